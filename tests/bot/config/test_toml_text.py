import re
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from panelist.bot.config.toml_text import parse_toml
from panelist.core.support.errors import ConfigError


@given(st.lists(st.sampled_from([*"“”‘’\"'=[],#\n \u00a0\\", "a b", "True", '"""', "”””"])))
def test_any_text_is_parsed_or_explained(pieces):
    try:
        assert isinstance(parse_toml("".join(pieces), Path("t.toml")), dict)
    except ConfigError as error:
        assert re.match(r"t\.toml, line \d+: ", str(error))
