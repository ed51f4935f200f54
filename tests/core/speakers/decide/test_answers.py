"""Which options a statement speaks of."""

import pytest

from panelist.core.speakers.decide.answers import options_spoken_of


@pytest.mark.parametrize(
    ("text", "options", "named"),
    [
        ("That hall is shut.", ["Elm Hall", "Oak Hall"], []),
        ("Elm's hall is shut.", ["Elm Hall", "Oak Hall"], ["Elm Hall"]),
        ("Nobody works on Friday.", ["Ship on Friday", "Ship on Monday"], ["Ship on Friday"]),
        ("C++ is too slow to build.", ["C++", "Rust"], ["C++"]),
        ("会場は東京では取れません。", ["東京", "大阪"], ["東京"]),
    ],
)
def test_an_option_is_named_in_full_or_by_a_word_of_its_own(text, options, named):
    assert options_spoken_of(text, options) == named
