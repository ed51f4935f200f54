"""A measured ratio beside its target, and the little statistics that the benchmark needs."""

from dataclasses import dataclass
from math import ceil, comb, sqrt

MB = 2**20


@dataclass
class Figure:
    name: str
    ours: float
    baseline: float
    unit: str
    against: str
    """What the baseline is."""
    most: float | None = None
    least: float | None = None
    """The target for the ratio. A figure with neither is there to explain another."""
    note: str = ""

    @property
    def ratio(self):
        return self.ours / self.baseline

    @property
    def met(self):
        if self.most is not None:
            return self.ratio <= self.most
        return None if self.least is None else self.ratio >= self.least

    @property
    def target(self):
        if self.most is not None:
            return f"at most {self.most:.3g}"
        return "" if self.least is None else f"at least {self.least:.3g}"

    def __str__(self):
        line = f"{self.name}: {self.ours:.5g} {self.unit}"
        line += f" / {self.against} {self.baseline:.5g} = {self.ratio:.3f}"
        if self.target:
            line += f"; {self.target}: {'met' if self.met else 'MISSED'}"
        return f"{line}\n    {self.note}" if self.note else line


def percentile(values, percent):
    """Return the percentile by nearest rank, so that it is a value that was measured."""
    return sorted(values)[max(0, ceil(len(values) * percent / 100) - 1)]


def wilson(hits, trials):
    """Return the 95% interval for a proportion. `hits` may be a sum of fractions of trials."""
    z = 1.959964
    centre = (hits + z * z / 2) / (trials + z * z)
    half = z * sqrt(hits * (trials - hits) / trials + z * z / 4) / (trials + z * z)
    return max(0.0, centre - half), min(1.0, centre + half)


def sign_test(ours, theirs):
    """Compare scores on the same tasks. Return our wins, our losses and the two-sided p."""
    pairs = list(zip(ours, theirs, strict=True))
    wins, losses = sum(a > b for a, b in pairs), sum(a < b for a, b in pairs)
    tail = sum(comb(wins + losses, k) for k in range(min(wins, losses) + 1))
    return wins, losses, min(1.0, 2 * tail / 2 ** (wins + losses))
