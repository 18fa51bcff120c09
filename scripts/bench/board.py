"""The driver's side of tools/board.h: the shared file of orders and time stamps, and the gates."""

import fcntl
import mmap
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

SLOTS = 65536
FIELDS = ("job", "actors", "stride", "amount", "batch", "company", "go",
          "launched", "answered", "waiting", "started", "died", "finished", "terminated", "served")


class Job(IntEnum):
    IDLE = 0
    CRASH = 1
    ORPHANS = 2
    LOG = 3


class Company(IntEnum):
    NONE = 0
    THREAD = 1
    CHILD = 2


@dataclass(frozen=True)
class Orders:
    """What `actors` of the workers do once the job's gate opens."""

    job: Job = Job.IDLE
    actors: int = 0
    amount: int = 0
    batch: int = 1

    @property
    def total(self) -> int:
        return self.actors * self.amount


def _create(path: Path) -> Path:
    path.touch()
    path.chmod(0o666)  # a worker may run as another user
    return path


class Board:
    def __init__(self, path: Path, orders: Orders, size: int, company: Company) -> None:
        self.path = _create(path)
        length = 8 * (len(FIELDS) + 2 * SLOTS)
        with path.open("r+b") as file:
            file.truncate(length)
            self._words = memoryview(mmap.mmap(file.fileno(), length)).cast("q")
        for field, value in vars(orders).items():
            self[field] = value
        self["stride"] = size // max(orders.actors, 1)
        self["company"] = company

    def __getitem__(self, field: str) -> int:
        return self._words[FIELDS.index(field)]

    def __setitem__(self, field: str, value: int) -> None:
        self._words[FIELDS.index(field)] = value

    def births(self) -> list[int]:
        return sorted(self._words[len(FIELDS):][:self["started"]])

    def deaths(self) -> list[int]:
        return sorted(self._words[len(FIELDS) + SLOTS:][:self["died"]])


class Gate:
    """Holds up whoever waits at it until it is opened."""

    def __init__(self, path: Path) -> None:
        self.path = _create(path)
        self._file = path.open()
        fcntl.flock(self._file, fcntl.LOCK_EX)

    def open(self) -> None:
        self._file.close()
