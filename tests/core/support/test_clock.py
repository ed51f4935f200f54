import time
from datetime import UTC, datetime

import pytest

from panelist.core.support.clock import SECOND, now


def minute():
    return f"{datetime.fromtimestamp(now() / SECOND, UTC):%Y-%m-%d %H:%M}"


def test_the_default_is_the_system_time_in_microseconds():
    before = time.time_ns() // 1000
    assert before <= now() <= time.time_ns() // 1000


def test_the_clock_can_be_set_and_advanced(clock):
    clock.set("2030-01-07T09:00:00+01:00")
    assert minute() == "2030-01-07 08:00"
    clock.advance(days=1, minutes=5)
    assert minute() == "2030-01-08 08:05"


@pytest.mark.parametrize(("start", "end"), [("23:59:00", "23:55"), ("12:00:00", "12:00")])
def test_only_a_clock_near_midnight_steps_back(clock, start, end):
    clock.set(f"2030-01-07T{start}Z")
    clock.step_back_from_midnight()
    clock.advance(seconds=1)
    assert minute() == f"2030-01-07 {end}"
