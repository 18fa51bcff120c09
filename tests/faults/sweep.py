"""Fails each allocation and each system call site of the test build in turn: see `make faults`.

Every scenario first runs with no fault, to learn the sites that it reaches. Then each site fails
once, and from then on, on both backends. The errors take turns unless --all is given.
"""

import argparse
import collections
import errno
import itertools
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from conftest import copy_programs, has_io_uring, make_folder
from harness import BUILD, REPOSITORY, Bonsai
from scenarios import SCENARIOS
from trial import ERRORS, Fault, Trial

CALLS = dict(reversed(pair) for pair in re.findall(
    r"^(\w+)\((\w+)\)$", Path(__file__).with_name("calls.def").read_text(), re.M))
# The kernel has no way to refuse these as bonsai uses them; close frees its descriptor regardless.
INFALLIBLE = set("""clock_gettime close exit exit_group getegid geteuid getgid getpgrp getpid gettid
    getuid munmap pause rt_sigaction rt_sigprocmask sigtimedwait sync time timer_delete umask
    uname""".split())
# Called only as a kernel's init, and judged by its result in QEMU.
UNWRAPPED = {"reboot"}


@dataclass(frozen=True)
class Run:
    scenario: str
    backend: str
    fault: Fault = Fault()
    site: tuple = ()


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


def sites_in_program():
    """The places in bonsai's own code that call what can be made to fail, by return address."""
    code = output_of("objdump", "-d", "--no-show-raw-insn", BUILD / "bonsai")
    call = r"<(?:__wrap_(?!clock_gettime)\w+|injected_raw_syscall)>\n +([0-9a-f]+):"
    found = locate(int(address, 16) for address in re.findall(call, code))
    return {address: site for address, site in found.items() if site[1].startswith("init/")}


def check_nothing_escapes():
    """A system call that bonsai has begun to use must be added to calls.def."""
    headers = subprocess.run(["cc", "-E", "-dM", "-include", "sys/syscall.h", "-"], input="",
                             check=True, stdout=subprocess.PIPE, text=True).stdout
    archives = (REPOSITORY / "build").glob("faults/obj/*/libbonsai.a")
    used = set(output_of("nm", "-uj", *archives).split())
    missing = (used & set(re.findall(r"#define SYS_(\w+)", headers))) - set(CALLS)
    if missing := missing - INFALLIBLE - UNWRAPPED:
        sys.exit(f"tests/faults/calls.def lacks {', '.join(sorted(missing))}")


def perform(job):
    """Returns the run, whether the fault fired, what went wrong, and the sites reached."""
    run, programs, depth = job
    bonsai = Bonsai(make_folder(0o777), programs, run.backend)
    trial = Trial(bonsai, run.fault, depth)
    problem = None
    try:
        try:
            trial.run(SCENARIOS[run.scenario])
        finally:
            said = f"status {trial.init.status}\n{trial.messages[-600:]}" if trial.init else ""
            bonsai.close()
    except AssertionError as error:
        problem = f"{str(error)[:3000]}; {said}"
    reached = [] if run.fault.key else [
        Reached(site.key, site.name.decode().removeprefix("SYS_"),
                tuple(filter(None, site.frames)), site.phases) for site in trial.board.reached()]
    return run, bool(trial.board.fired), problem, reached


def faults_for(site, function, turns, everything):
    errors = [errno.ENOMEM] if CALLS.get(site.name) == "ALLOCATES" else ERRORS
    phases = [phase for phase in range(64) if site.phases >> phase & 1]
    if everything:
        choices = itertools.product(phases, errors, (False, True))
    else:
        turn = next(turns)
        choices = [(phases[turn % len(phases)], errors[turn % len(errors)], turn % 2 == 1)]
    return [Fault(site.key, *choice, site.name, function) for choice in choices]


def plan(surveys, options):
    """Each site is failed in the first scenario that reaches it, with a tree and without."""
    places = locate({frame for *_, sites in surveys for site in sites for frame in site.frames})
    turns = collections.defaultdict(lambda: itertools.count(len(turns)))
    seen = collections.defaultdict(int)
    for survey, _, _, sites in surveys:
        for site in sorted(sites, key=lambda site: site.frames):
            names = (site.name, *(" ".join(places[frame]) for frame in site.frames))
            where = (survey.backend, survey.scenario.startswith("wrap"), site.key)
            known = seen[where]
            seen[where] |= site.phases
            is_new = site.phases & ~known if options.all else not known
            if is_new and site.name not in INFALLIBLE and re.search(options.only, " ".join(names)):
                for _ in range(1 if options.all else 2):
                    for fault in faults_for(site, places[site.frames[0]][0], turns[site.key],
                                            options.all):
                        yield Run(survey.scenario, survey.backend, fault, names)


def describe(run):
    how = "from then on" if run.fault.lasting else "once"
    error = errno.errorcode.get(run.fault.error, "no fault")
    return (f"{run.scenario} on {run.backend}, phase {run.fault.phase}, {error} {how}: "
            + " < ".join(run.site))


def report(outcomes):
    """Prints each failure as it comes. Returns the runs whose fault fired, and the failures."""
    fired, failures = [], 0
    for run, has_fired, problem, _ in outcomes:
        fired += [run] if has_fired else []
        if problem:
            failures += 1
            print(f"FAILED {describe(run)}\n    " + problem.strip().replace("\n", "\n    "),
                  flush=True)
    return fired, failures


def report_coverage(surveys, verbose):
    everywhere = sites_in_program()
    reached = {site.frames[0] for *_, sites in surveys for site in sites}
    missed = collections.defaultdict(list)
    for address in sorted(everywhere.keys() - reached):
        function, place = everywhere[address]
        missed[place.partition(":")[0]].append(f"{function}:{place.partition(':')[2]}")
    print(f"{len(everywhere.keys() & reached)} of {len(everywhere)} sites are reached, and not:")
    for file, sites in sorted(missed.items()):
        print(f"  {file}: {' '.join(sites) if verbose else len(sites)}")


def read_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="every error, in every phase")
    parser.add_argument("--depth", type=int, choices=range(1, 5), default=2,
                        help="above 1, a site is failed for each chain of its callers this long")
    parser.add_argument("--only", default="", help="a pattern for the call, function or file")
    parser.add_argument("--jobs", type=int, default=4 * os.cpu_count())
    parser.add_argument("--verbose", action="store_true", help="name each site that is not reached")
    return parser.parse_args()


def main():
    options = read_options()
    check_nothing_escapes()
    backends = ["io_uring", "epoll"] if has_io_uring() else ["epoll"]
    programs = copy_programs()
    try:
        with multiprocessing.Pool(options.jobs) as pool:
            surveys = pool.map(perform, [(Run(*pair), programs, options.depth)
                                         for pair in itertools.product(SCENARIOS, backends)], 1)
            if report(surveys)[1]:
                return 1
            runs = [(run, programs, options.depth) for run in plan(surveys, options)]
            print(f"{len(runs)} runs", flush=True)
            fired, failures = report(pool.imap_unordered(perform, runs))
    finally:
        shutil.rmtree(programs)
    report_coverage(surveys, options.verbose)
    print(f"{len(runs)} runs on {' and '.join(backends)}; the fault fired in {len(fired)}, at "
          f"{len({run.fault.key for run in fired})} sites; {failures} failed")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
