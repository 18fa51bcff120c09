"""Takes one row: the inits have turns, round by round, so that noise falls on them all alike."""

import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from .catalog import Measure
from .inits import BONSAI
from .results import Row, Series
from .trial import Init, NoFigure, Trial


@dataclass(frozen=True)
class Runner:
    programs: Path
    tools: Path
    # Tells the samples of this run from those of others.
    run: str
    most_rounds: int
    # An init that has used this much of a row's time sits out the remaining rounds.
    seconds_each: float

    def _sample(self, measure: Measure, size: int, init: Init) -> float:
        # In memory, because s6 and runit write a status file at every change.
        with tempfile.TemporaryDirectory(prefix="bench-", dir="/dev/shm") as home:
            Path(home).chmod(0o755)
            return measure.run(Trial(init, replace(measure.tree, size=size), self.programs,
                                     self.tools, Path(home)))

    def take_row(self, measure: Measure, size: int, inits: list[Init]) -> Row:
        row = {init.name: Series(self.run) for init in inits}
        spent = dict.fromkeys(row, 0.0)
        for number in range(1 if measure.is_steady else self.most_rounds):
            # To and fro, so that none always follows the same one.
            for init in reversed(inits) if number % 2 else inits:
                if all(each.name in row and row[each.name].problem for each in BONSAI):
                    return {each.name: row[each.name] for each in BONSAI}
                if row[init.name].problem or spent[init.name] >= self.seconds_each:
                    continue
                began = time.monotonic()
                try:
                    row[init.name].samples.append(self._sample(measure, size, init))
                except NoFigure as problem:
                    row[init.name] = Series(self.run, problem=str(problem))
                spent[init.name] += time.monotonic() - began
        return row
