"""The samples that have been taken, kept in a JSON file from one run to the next."""

import json
import os
import platform
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass
class Series:
    """One init's samples, one for each round, or the reason why it has none."""

    run: str
    samples: list[float] = field(default_factory=list)
    problem: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.samples)


Row = dict[str, Series]


def describe_machine() -> str:
    models = [line.partition(":")[2].strip() for line in
              Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    version = ".".join(platform.release().split(".")[:2])
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return (f"{len(os.sched_getaffinity(0))} CPUs ({models[0] if models else platform.machine()}), "
            f"{memory:.0f} GiB, Linux {version}, {system}")


class Results:
    def __init__(self, path: Path) -> None:
        self._path = path
        saved = json.loads(path.read_text()) if path.exists() else {"machine": "", "rows": {}}
        self.machine: str = saved["machine"]
        self._rows: dict[str, dict[int, Row]] = {
            measure: {int(size): {init: Series(**series) for init, series in row.items()}
                      for size, row in rows.items()}
            for measure, rows in saved["rows"].items()}

    def rows(self, measure: str) -> dict[int, Row]:
        """By size, from the smallest."""
        return dict(sorted(self._rows.get(measure, {}).items()))

    def record(self, measure: str, size: int, row: Row) -> None:
        """Replaces what these inits had in this row, and saves."""
        self._rows.setdefault(measure, {}).setdefault(size, {}).update(row)
        self.machine = describe_machine()
        draft = self._path.with_suffix(".new")
        draft.write_text(json.dumps({"machine": self.machine, "rows": self._rows}, default=asdict))
        draft.replace(self._path)
