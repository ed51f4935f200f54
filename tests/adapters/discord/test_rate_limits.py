"""The pace of previews."""

import random

from panelist.adapters.discord.rate_limits import RateLimits


def test_previews_leave_the_hidden_limit_to_final_text():
    """Ten minutes of replies that would preview at every chance, one every 6 to 40 seconds."""
    clock, calls, chance = 0.0, [], random.Random(1)
    limits = RateLimits(clock=lambda: clock)
    replies = 0
    while clock < 600:
        started, ends = False, clock + chance.uniform(6, 40)
        while (clock := clock + 0.3) < ends:
            if limits.allows_preview("channel", started):
                started = True
                limits.count_call("channel")
                calls.append(clock)
        limits.count_call("channel")
        calls.append(clock)
        replies += 1
    assert len(calls) > 3 * replies
    assert max(sum(start <= call < start + 60 for call in calls) for start in calls) <= 22
