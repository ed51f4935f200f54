import pytest

from panelist.core.speakers.decide.question import read_question
from panelist.core.support.errors import PanelistError


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Which?\nOptions: A; B; C", ("A", "B", "C")),
        ("Which? options: A;B;.\r\nThanks", ("A", "B")),
        ("Which?\n**Options:** $1,000, $2,000 or nothing", ("$1,000", "$2,000", "nothing")),
        ("Options: red, or pink; blue", ("red, or pink", "blue")),
        ("Options:\n- Oslo\n\n2. Rome\nc) oslo\nWhich?\n- not this", ("Oslo", "Rome")),
        ("どこ？ Options：東京；大阪", ("東京", "大阪")),
        ("Options: A | B Vote: 5m Review: 2 weeks", ("A", "B")),
        ("What are our options here?", ()),
    ],
)
def test_options_as_people_write_them(text, options):
    assert read_question(text).options == options


def test_the_vote_and_the_review_take_a_length_of_time():
    decision = read_question("Review: the lease\nOptions: A; B\nVote: 90s\nReview: in 2 weeks")
    assert (decision.vote_seconds, decision.review_seconds) == (90, 14 * 86_400)
    assert decision.question == "Review: the lease"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("Options: A", "lists 1"), ("Vote: 10", "such as `2h`"), ("Vote: 8 days", "at most 7 days")],
)
def test_an_unclear_line_is_refused_with_the_fix(text, cause):
    with pytest.raises(PanelistError, match=cause):
        read_question(text)
