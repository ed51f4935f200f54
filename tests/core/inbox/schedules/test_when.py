"""The ways in which people write a time."""

from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from panelist.core.inbox.schedules.times import describe, to_stored_time
from panelist.core.inbox.schedules.when import BadTime, NotATime, parse, split

ZONE = "Europe/Berlin"
NOW = to_stored_time(datetime.fromisoformat("2030-01-07T10:00+01:00"))  # a Monday


@pytest.mark.parametrize(
    ("typed", "cron"),
    [
        ("every monday 9:00", "0 9 * * 1"),
        ("Every  Monday at 9am", "0 9 * * 1"),
        ("mondays at 9", "0 9 * * 1"),
        ("9.30 every tues and thurs", "30 9 * * 2,4"),
        ("each Mon, Wed & Fri, 12:15 p.m.", "15 12 * * 1,3,5"),
        ("every sun-thu 12am", "0 0 * * 7,1,2,3,4"),
        ("every monday to friday at noon", "0 12 * * 1,2,3,4,5"),
        ("every weekday 8:30", "30 8 * * 1-5"),
        ("weekends 10h00", "0 10 * * 6,7"),
        ("every week on sunday 18:00", "0 18 * * 7"),
        ("daily at 7", "0 7 * * *"),
        ("every day 17:00", "0 17 * * *"),
        ("everyday 17:00:00", "0 17 * * *"),
        ("every morning at 9", "0 9 * * *"),
        ("every friday evening 7pm", "0 19 * * 5"),
        ("every month on the 1st and 15th at 9:00", "0 9 1,15 * *"),
        ("last day of the month 16:00", "0 16 L * *"),
        ("every first monday of the month 9:00", "0 9 * * 1#1"),
        ("every 30 minutes", "*/30 * * * *"),
        ("every 2h", "0 */2 * * *"),
        ("hourly", "0 */1 * * *"),
        ("0 9 * * mon", "0 9 * * mon"),
        ("`*/20 9-17 * * MON-FRI`", "*/20 9-17 * * mon-fri"),
    ],
)
def test_repeating(typed, cron):
    assert parse(typed, ZONE, NOW).cron == cron


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("tomorrow 14:00", "Tue 2030-01-08 14:00"),
        ("2pm tomorrow", "Tue 2030-01-08 14:00"),
        ("today at 17", "Mon 2030-01-07 17:00"),
        ("9:00", "Tue 2030-01-08 09:00"),
        ("monday 9:00", "Mon 2030-01-14 09:00"),
        ("monday 11:00", "Mon 2030-01-07 11:00"),
        ("next monday 11:00", "Mon 2030-01-14 11:00"),
        ("on Friday at 5pm", "Fri 2030-01-11 17:00"),
        ("2030-03-01 08:00", "Fri 2030-03-01 08:00"),
        ("January 5th, 9am", "Sun 2031-01-05 09:00"),
        ("3 march 2031 9:00", "Mon 2031-03-03 09:00"),
        ("2030-03-01T08:00", "Fri 2030-03-01 08:00"),
        ("tonight 20:00", "Mon 2030-01-07 20:00"),
        ("tomorrow at 9 in the morning", "Tue 2030-01-08 09:00"),
        ("9:00 1 august", "Thu 2030-08-01 09:00"),
        ("in 90 minutes", "Mon 2030-01-07 11:30"),
        ("in an hour", "Mon 2030-01-07 11:00"),
        ("in 3 days at 9:00", "Thu 2030-01-10 09:00"),
        ("tomorrow 9:00 america/new_york", "Tue 2030-01-08 15:00"),
        ("tomorrow 9:00 UTC", "Tue 2030-01-08 10:00"),
    ],
)
def test_once(typed, shown):
    when = parse(typed, ZONE, NOW)
    assert (when.cron, describe(when.first_run, ZONE)) == ("", shown)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("every monday", "one time of day"),
        ("every day 9:00 and 17:00", "one time of day"),
        ("every monday 25:00", "25:00 is no time"),
        ("today 9:00", "already passed in Europe/Berlin"),
        ("3/4 9:00", "either way round"),
        ("30 february 9:00", "day"),
        ("every evening at 7", "am or pm"),
        ("every monday 9am PST", "like Europe/Berlin"),
        ("tomorrow 9:00 UTC+2", "like Europe/Berlin"),
        ("every 7 minutes", "evenly"),
        ("every 2 weeks 9:00", "evenly"),
        ("every other monday 9:00", "every other"),
        ("every hour on weekdays", "stands alone"),
        ("61 9 * * *", "bad minute"),
        ("0 9 31 2 *", "day"),
    ],
)
def test_a_time_that_cannot_be_is_refused_with_the_cause(typed, cause):
    with pytest.raises(BadTime, match=cause):
        parse(typed, ZONE, NOW)


@pytest.mark.parametrize(
    "typed",
    [
        "a call with the bank",
        "tomorrow",
        "a meeting monday 9:00",
        "every task",
        "dinner tonight at 7",
        "a test",
        "",
        "q3 plan",
    ],
)
def test_other_words_are_no_time(typed):
    with pytest.raises(NotATime):
        parse(typed, ZONE, NOW)


def test_the_task_begins_after_the_first_colon_outside_a_time():
    assert split("every monday 9:00: at 10:30: go") == ("every monday 9:00", "at 10:30: go")
    assert split("9:00:@writer hi") == ("9:00", "@writer hi")
    assert split("tomorrow 9:00") == ("tomorrow 9:00", "")


WORDS = """every other day days week month monthly weekly in at on the of first last mon friday may
    tomorrow next 0 1 31st 9999 9:00 13pm noon minutes hours * */0 - , 2030-02-30 UTC"""


@pytest.mark.slow
@settings(max_examples=200)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=6).map(" ".join))
def test_any_words_give_a_later_time_or_a_refusal(typed):
    try:
        first_run = parse(typed, ZONE, NOW).first_run
    except (BadTime, NotATime):
        return
    assert first_run > NOW
