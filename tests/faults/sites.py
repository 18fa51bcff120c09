"""The places in the test build that can be made to fail, and where they are in the source."""

import collections
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, REPOSITORY

CALLS = dict(reversed(pair) for pair in re.findall(
    r"^(\w+)\((\w+)\)$", Path(__file__).with_name("calls.def").read_text(), re.M))
# The kernel has no way to refuse these as bonsai uses them; close frees its descriptor regardless.
INFALLIBLE = set("""clock_gettime close exit exit_group getegid geteuid getgid getpgrp getpid gettid
    getuid munmap pause rt_sigaction rt_sigprocmask sigtimedwait sync time timer_delete umask
    uname""".split())
# Called only as a kernel's init, and judged by its result in QEMU.
UNWRAPPED = {"reboot"}


@dataclass(frozen=True)
class Reached:
    key: int
    name: str
    frames: tuple
    phases: int


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def locate(return_addresses):
    """{address: (function, "file:line")}"""
    addresses = sorted(return_addresses)
    lines = output_of("addr2line", "-fe", BUILD / "bonsai",
                      *(hex(address - 1) for address in addresses)).splitlines()
    return {address: (function, place.split()[0].removeprefix(f"{REPOSITORY}/"))
            for address, function, place in zip(addresses, lines[::2], lines[1::2])}


def find_key(board, call, function):
    """Of such a site, once one has been reached."""
    sites = [site for site in board.reached() if site.name.decode() == call]
    places = locate(site.frames[0] for site in sites) if sites else {}
    return next((site.key for site in sites if places[site.frames[0]][0] == function), None)


def is_infallible(place):
    file, line = place.split(":")
    raw = re.search(r"SYS_(\w+)", (REPOSITORY / file).read_text().splitlines()[int(line) - 1])
    return raw and raw[1] in INFALLIBLE


def sites_in_program():
    """The places in bonsai's own code that call what can be made to fail, by return address."""
    code = output_of("objdump", "-d", "--no-show-raw-insn", BUILD / "bonsai")
    call = r"<(?:__wrap_(?!clock_gettime)\w+|injected_raw_syscall)>\n +([0-9a-f]+):"
    found = locate(int(address, 16) for address in re.findall(call, code))
    return {address: site for address, site in found.items()
            if site[1].startswith("init/") and not is_infallible(site[1])}


def check_nothing_escapes():
    """A system call that bonsai has begun to use must be added to calls.def."""
    headers = subprocess.run(["cc", "-E", "-dM", "-include", "sys/syscall.h", "-"], input="",
                             check=True, stdout=subprocess.PIPE, text=True).stdout
    archives = (REPOSITORY / "build").glob("faults/obj/*/libbonsai.a")
    used = set(output_of("nm", "-uj", *archives).split())
    missing = (used & set(re.findall(r"#define SYS_(\w+)", headers))) - set(CALLS)
    if missing := missing - INFALLIBLE - UNWRAPPED:
        sys.exit(f"tests/faults/calls.def lacks {', '.join(sorted(missing))}")


def report_coverage(failed, verbose):
    """`failed` has the return address of each call that was made to fail."""
    everywhere = sites_in_program()
    missed = collections.defaultdict(list)
    for address in sorted(everywhere.keys() - failed):
        function, place = everywhere[address]
        missed[place.partition(":")[0]].append(f"{function}:{place.partition(':')[2]}")
    print(f"{len(everywhere.keys() & failed)} of the program's {len(everywhere)} sites were failed")
    for file, sites in sorted(missed.items()) if verbose else ():
        print(f"  not in {file}: {' '.join(sites)}")
