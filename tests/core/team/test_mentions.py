import pytest
from hypothesis import given
from hypothesis import strategies as st

from panelist.core.support.errors import AgentNotFoundError, InvalidTaskFormatError
from panelist.core.team import Team
from panelist.core.team.mentions import read_mentions, require_known

TEAM = Team(
    agents=[
        {"name": "analyst", "display_name": "Data Analyst"},
        {"name": "tax"},
        {"name": "tax-expert"},
        {"name": "分析师"},
        {"name": "Résumé_Bot"},
    ]
)


@pytest.mark.parametrize(
    ("text", "agents"),
    [
        ("@tax @analyst @TAX", ["tax", "analyst"]),
        ("@tax-expert, then @tax.", ["tax-expert", "tax"]),
        ("hi @data analyst!", ["analyst"]),
        ("(@analyst) *@tax* _@tax-expert_", ["analyst", "tax", "tax-expert"]),
        ("__@analyst__ ~~@tax~~", ["analyst", "tax"]),
        ("@analyst's view? “@tax”", ["analyst", "tax"]),
        ("@analyst,@tax", ["analyst", "tax"]),
        ("@analyst/@tax", ["analyst", "tax"]),
        ("＠ａｎａｌｙｓｔ", ["analyst"]),
        ("请@分析师看一下", ["分析师"]),
        ("@analystさん", ["analyst"]),
        ("@re\u0301sume\u0301_bot", ["Résumé_Bot"]),
        ("❤️@analyst", ["analyst"]),
        ("> quoted\n@analyst well?", ["analyst"]),
        ("```\ncode\n```\n@analyst", ["analyst"]),
        ("```x = 1\ny = 2```\n@analyst", ["analyst"]),
        ("```x``` @analyst", ["analyst"]),
        ("it`s late, @analyst", ["analyst"]),
        ("    @analyst indented", ["analyst"]),
        ("joe@analyst.com joe_@tax joe.x@tax", []),
        ("https://example.com/@analyst www.example.com/?q=@tax", []),
        ("npm i @analyst/core", []),
        ("`@analyst` ``a ` @tax``", []),
        ("```py\n@analyst\n```", []),
        ("see ```a\n@analyst\n```", []),
        ("~~~\n@analyst", []),
        ("> @analyst said so", []),
        (">>> all\n@analyst", []),
        ("@analysts @tax-man @analyst2", []),
    ],
)
def test_what_is_a_mention(text, agents):
    assert list(read_mentions(text, TEAM).agents) == agents


def test_the_app_and_strangers():
    mentions = read_mentions("@Panel ask @anlyst, not @scope/package", TEAM)
    assert (mentions.agents, mentions.app, mentions.unknown) == ((), True, ("anlyst",))


def test_only_unknown_names_are_an_error_that_names_the_nearest_agent():
    with pytest.raises(AgentNotFoundError, match="Did you mean @analyst"):
        require_known(read_mentions("@anlyst hi", TEAM), TEAM)


@pytest.mark.parametrize("text", ["@a@b", "@analyst@tax"])
def test_a_malformed_mention_is_an_error(text):
    with pytest.raises(InvalidTaskFormatError):
        require_known(read_mentions(text, TEAM), TEAM)


@pytest.mark.slow
@given(st.text())
def test_a_leading_mention_counts_whatever_follows(rest):
    assert read_mentions(f"@tax {rest}", TEAM).agents[0] == "tax"
