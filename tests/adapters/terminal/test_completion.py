import pytest
from prompt_toolkit.document import Document

from panelist.adapters.terminal.completion import ChatCompleter
from panelist.core.team import Team


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("@", ["@analyst ", "@Änna ", "@panel "]),
        ("ask (@AN", ["@analyst "]),
        ("@än", ["@Änna "]),
        ("mail me@an", []),
        ("plain an", []),
        ("/p", ["/panel "]),
        ("/panel st", ["strategy ", "status ", "stop "]),
        ("@panel speaker d", ["dynamic ", "debate ", "decide "]),
        ("/panel agent ", ["add ", "edit ", "remove ", "import "]),
        ("/panel priority analyst=2 h", ["hidden="]),
    ],
)
def test_completion(typed, offered):
    team = Team(agents=[{"name": "analyst"}, {"name": "Änna"}, {"name": "hidden", "entry": False}])
    assert [c.text for c in ChatCompleter(team).get_completions(Document(typed), None)] == offered
