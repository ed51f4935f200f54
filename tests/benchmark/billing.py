"""What a provider would bill for prompts, if it cached every prefix that it had seen."""

import json
from bisect import bisect_left

from tests.servers.model import text_of

CACHED_PRICE = 0.1


def flatten(body):
    """A request's prompt in the order in which providers cache it: tools, then messages."""
    tools = json.dumps(body["tools"]) if body.get("tools") else ""
    turns = (f"{m['role']} {m.get('name', '')}\n{text_of(m)}\n" for m in body["messages"])
    return (tools + "".join(turns)).encode()


def shared_prefix(one, other):
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        if one[low:middle] == other[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low


class Meter:
    def __init__(self):
        self.sent = self.repeated = 0
        self._seen = []

    def add(self, prompt):
        """In sorted order, the longest shared prefix is with one of the two neighbours."""
        at = bisect_left(self._seen, prompt)
        neighbours = self._seen[max(0, at - 1) : at + 1]
        self.sent += len(prompt)
        self.repeated += max((shared_prefix(prompt, other) for other in neighbours), default=0)
        if at and prompt.startswith(self._seen[at - 1]):
            self._seen[at - 1] = prompt
        else:
            self._seen.insert(at, prompt)

    @property
    def billed(self):
        return self.sent - self.repeated * (1 - CACHED_PRICE)
