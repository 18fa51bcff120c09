"""What /proc says of the processes under measurement."""

from collections.abc import Iterable
from pathlib import Path


def _of_each_thread(pid: int, file: str) -> list[list[str]]:
    return [(task / file).read_text().split() for task in Path(f"/proc/{pid}/task").iterdir()]


def children(pid: int) -> list[int]:
    return [int(child) for words in _of_each_thread(pid, "children") for child in words]


def cpu_ns(pid: int) -> int:
    return sum(int(words[0]) for words in _of_each_thread(pid, "schedstat"))


def family(pid: int, except_program: str) -> list[int]:
    """A process and its descendants, less those that run this program."""
    found = [pid]
    for parent in found:
        found += [child for child in children(parent)
                  if str(Path(f"/proc/{child}/exe").readlink()) != except_program]
    return found


def total(pids: Iterable[int], file: str, field: str) -> int:
    """The sum of the number after `field:` in each process's file."""
    return sum(int(line.split()[1]) for pid in pids
               for line in Path(f"/proc/{pid}/{file}").read_text().splitlines()
               if line.startswith(field + ":"))
