"""Lists the functions that bonsai runs when it wraps a command, for the linker to keep together.

Usage: startup_order.py BONSAI, an unstripped release build. Run it inside a PID namespace.
"""

import bisect
import ctypes
import os
import subprocess
import sys
from pathlib import Path

TRACE_ME, SINGLE_STEP = 0, 9
# The child is not traced, and runs these.
IN_CHILD = {"lane_run", "fail", "must", "place", "arrange_descriptors", "execute", "search_path",
            "run_program", "program_is_path", "program_next_candidate", "raw_syscall5"}


def addresses(command: list[str], backend: str) -> set[int]:
    ptrace = ctypes.CDLL(None).ptrace
    pid = os.fork()
    if pid == 0:
        ptrace(TRACE_ME, 0, 0, 0)
        os.execve(command[0], command, {**os.environ, "BONSAI_BACKEND": backend})
    seen = set()
    while os.WIFSTOPPED(os.waitpid(pid, 0)[1]):
        seen.add(int(Path(f"/proc/{pid}/syscall").read_text().split()[-1], 16))
        ptrace(SINGLE_STEP, pid, 0, 0)
    return seen


def main() -> None:
    bonsai = sys.argv[1]
    table = subprocess.check_output(["nm", "--numeric-sort", "--defined-only", bonsai], text=True)
    symbols = [line.split() for line in table.splitlines()]
    starts = [int(symbol[0], 16) for symbol in symbols]
    names = set(IN_CHILD)
    hit = set()
    for backend in ("io_uring", "epoll"):
        # One command outlasts the set-up of the loop, and the other does not.
        for command in (["true"], ["sleep", "1"]):
            for address in addresses([bonsai, "--", *command], backend):
                if address < starts[-1]:
                    hit.add(starts[bisect.bisect(starts, address) - 1])
    # A function may have several names, and its section has one of them.
    names |= {symbol[2].split(".")[0] for symbol in symbols if int(symbol[0], 16) in hit}
    print("/* Written by `make startup-order`. A name that is stale or missing only costs time. */")
    for name in sorted(names):
        print(f"*(.text.{name} .text.{name}.*)")


if __name__ == "__main__":
    main()
