"""One trial: which init runs, what it is asked to run, and where."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .board import Company

SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
Command = list[str]


class NoFigure(Exception):
    """A trial could not run, or did not finish. The text says why."""


def installed(program: str) -> str:
    """Its whole path, so that no search for it is timed."""
    path = shutil.which(program, path=SEARCH_PATH)
    if not path:
        raise NoFigure(f"{program} is not installed")
    return path


@dataclass(frozen=True)
class Tree:
    """The workers. Peers heed `size` and `log`, and the floor `size` and `order`."""

    size: int = 1
    order: str = "parallel"
    strategy: str = "one_for_one"
    log: str = "inherit"
    depth: int = 1
    replicated: bool = False
    worker_keys: str = ""
    company: Company = Company.NONE
    # Whether a bare relay stands in for bonsai.
    is_relayed: bool = False

    @property
    def is_captured(self) -> bool:
        return self.log != "inherit"


@dataclass(frozen=True)
class Init:
    name: str
    # Writes the init's files into the trial's home, and returns its command line.
    prepare: Callable[["Trial"], Command]
    environment: Mapping[str, str] = field(default_factory=dict)
    # The largest tree that it is given in the long form, and in the short one.
    most_workers: int = 1_000_000
    most_workers_when_short: int = 1_000_000
    # Seconds after a start in which it would hold back a restart.
    throttle: float = 0
    # Seconds between crashes that let it finish with one before the next.
    crash_spacing: float = 0.005


@dataclass(frozen=True)
class Trial:
    init: Init
    tree: Tree
    programs: Path
    tools: Path
    home: Path

    def program(self, name: str) -> str:
        return str(self.programs / name)

    def tool(self, name: str) -> str:
        return str(self.tools / name)

    def write(self, name: str, text: str) -> str:
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return str(path)

    @property
    def environment(self) -> dict[str, str]:
        return {"PATH": SEARCH_PATH, "BONSAI_SOCKET": str(self.home / "control"),
                **self.init.environment}
