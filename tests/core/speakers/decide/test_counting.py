from hypothesis import given
from hypothesis import strategies as st

from panelist.core.chat.decisions import Ballot, Decision, Evidence
from panelist.core.speakers.decide.counting import counted

OPTIONS = ("A", "B", "C", "D")
some_options = st.lists(st.sampled_from(OPTIONS), unique=True).map(tuple)
ballots = st.builds(
    Ballot, agent=st.just("x"), choice=st.none() | st.sampled_from(OPTIONS), refutes=some_options
)


def count(rules_out, cast):
    evidence = (Evidence(agent="x", text="", rules_out=rules_out),)
    return counted(Decision(question="?", options=OPTIONS, evidence=evidence, ballots=tuple(cast)))


@given(some_options, st.lists(ballots, max_size=6), st.randoms())
def test_the_count_does_not_depend_on_the_order_of_ballots(rules_out, cast, random):
    first, second = count(rules_out, cast), count(rules_out, random.sample(cast, len(cast)))
    assert (first.choice, first.ruled_out) == (second.choice, second.ruled_out)
    assert first.choice not in first.ruled_out


def test_half_of_the_ballots_do_not_refute_an_objection():
    cast = [Ballot(agent="x", choice="A", refutes=("A",)), Ballot(agent="y", choice="B")]
    assert count(("A",), cast).choice == "B"
    assert count(("A",), [cast[0], Ballot(agent="y")]).choice == "A"


def test_the_last_option_standing_wins_without_a_vote():
    assert count(("A", "B", "C"), [Ballot(agent="x", choice="A")]).choice == "D"
