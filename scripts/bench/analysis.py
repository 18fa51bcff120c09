"""What the samples mean: spreads, ratios, targets and growth."""

import statistics
from dataclasses import dataclass

from .catalog import Measure, Target
from .inits import BONSAI, FLOOR
from .results import Results, Row, Series

BACKENDS = [init.name for init in BONSAI]
# How much faster than it should a figure may grow before that is pointed out.
GROWTH_TOLERANCE = 1.5
FEWEST_PAIRS = 5


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.3g}"


def quantity(value: float, unit: str) -> str:
    if unit == "ns":
        for scale, name in ((1e9, "s"), (1e6, "ms"), (1e3, "µs")):
            if abs(value) >= scale:
                return f"{number(value / scale)} {name}"
    return f"{number(value)} {unit}".strip()


def figure(series: Series, unit: str) -> str:
    """The median and, given enough rounds, half of the interquartile range."""
    text = quantity(series.median, unit)
    if len(series.samples) < 3 or not series.median:
        return text
    low, _, high = statistics.quantiles(series.samples, method="inclusive")
    return f"{text} ±{(high - low) / 2 / abs(series.median):.0%}"


def ratio(ours: Series, theirs: Series) -> float:
    """Taken round by round where enough rounds are shared, which cancels the machine's drift."""
    if ours.run != theirs.run or min(len(ours.samples), len(theirs.samples)) < FEWEST_PAIRS:
        return ours.median / theirs.median
    return statistics.median(a / b for a, b in zip(ours.samples, theirs.samples))


@dataclass(frozen=True)
class Verdict:
    target: str
    # What each backend reached, and the backends that fell short.
    reached: list[str]
    missed_by: list[str]

    def __str__(self) -> str:
        outcome = "MISSED" if self.missed_by else "met" if self.reached else "not judged"
        return f"{self.target}: {outcome}" + (f" ({', '.join(self.reached)})" * bool(self.reached))


@dataclass(frozen=True)
class Finding:
    """One measure at one size."""

    measure: Measure
    size: int
    row: Row
    smaller: "Finding | None"

    @property
    def title(self) -> str:
        return f"{self.measure.name}, {self.size:,}"

    @property
    def figures(self) -> Row:
        return {init.name: self.row[init.name] for init in self.measure.inits
                if init.name in self.row and self.row[init.name].samples}

    @property
    def ours(self) -> Row:
        return {name: series for name, series in self.figures.items() if name in BACKENDS}

    @property
    def best_peer(self) -> str | None:
        peers = [name for name in self.figures if name not in (*BACKENDS, FLOOR.name)]
        return min(peers, key=lambda name: self.row[name].median) if peers else None

    def ratios_to(self, rival: str | None) -> dict[str, float]:
        theirs = self.figures.get(rival or "")
        if not theirs or not all(theirs.samples):
            return {}
        return {name: ratio(series, theirs) for name, series in self.ours.items()}

    @property
    def peer_is_ahead(self) -> bool:
        peer = self.best_peer
        return bool(peer and any(self.row[peer].median < series.median
                                 for series in self.ours.values()))

    def _judge(self, target: Target) -> Verdict:
        unit = self.measure.unit
        if target.rival:
            rival = target.rival.name
            text = f"{target.limit:g}× {rival}"
            # Figures from separate runs are too far apart to decide a target.
            values = {name: value for name, value in self.ratios_to(rival).items()
                      if self.row[name].run == self.row[rival].run}
            reached = [f"{value:.3g}×" for value in values.values()]
        else:
            text = quantity(target.limit, unit)
            values = {name: series.median for name, series in self.ours.items()}
            reached = [quantity(value, unit) for value in values.values()]
        failed = [name for name in BACKENDS if name in self.row and self.row[name].problem]
        return Verdict(text, reached,
                       failed + [name for name, value in values.items() if value > target.limit])

    @property
    def verdicts(self) -> list[Verdict]:
        return [self._judge(target) for target in self.measure.targets if target.size == self.size]

    def growth(self, name: str) -> float | None:
        """How many times this init's figure at the next smaller size it is."""
        before = self.smaller.figures.get(name) if self.smaller else None
        if not before or not before.median or name not in self.figures:
            return None
        return self.row[name].median / before.median

    @property
    def due_growth(self) -> float:
        return self.size / self.smaller.size if self.smaller and self.measure.is_linear else 1

    def grows_too_fast(self, name: str) -> bool:
        return (self.growth(name) or 0) > GROWTH_TOLERANCE * self.due_growth


def findings(results: Results, measure: Measure) -> list[Finding]:
    found: list[Finding] = []
    for size, row in results.rows(measure.name).items():
        found.append(Finding(measure, size, row, found[-1] if found else None))
    return found
