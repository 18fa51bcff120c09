"""Fails each allocation and each system call site of the test build in turn: see `make faults`.

Every scenario first runs with no fault, to learn the sites that it reaches. Then each site fails
once, and from then on, on both backends. The errors take turns unless --all is given. A site that
only such a failure led to is then failed as well, after that one.
"""

import argparse
import collections
import contextlib
import errno
import itertools
import multiprocessing
import os
import re
import shutil
import sys
from dataclasses import dataclass

from conftest import copy_programs, has_io_uring, make_folder
from guest import Guest
from harness import Bonsai
from scenarios import SCENARIOS
from sites import CALLS, INFALLIBLE, Reached, check_nothing_escapes, locate, report_coverage
from trial import ERRORS, INDISPENSABLE, Fault, Trial


@dataclass(frozen=True)
class Run:
    scenario: str
    backend: str
    fault: Fault = Fault()
    site: tuple = ()
    address: int = 0


Outcome = collections.namedtuple("Outcome", "run fired problem reached")


class Host:
    """Performs runs in namespaces of this machine, several at once."""

    def __init__(self, options):
        self.options = options
        self.programs = copy_programs()
        self.pool = multiprocessing.Pool(options.jobs)
        backends = ["io_uring", "epoll"] if has_io_uring() else ["epoll"]
        self.scenarios = list(itertools.product(SCENARIOS, backends))

    def close(self):
        self.pool.terminate()
        shutil.rmtree(self.programs)

    def takes(self, _place):
        return True

    def perform(self, runs):
        return self.pool.imap(perform, [(run, self.programs, self.options.depth) for run in runs])


def perform(job):
    """Returns whether the fault fired, what went wrong, and the sites reached."""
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
    return bool(trial.board.fired), problem, [
        Reached(site.key, site.name.decode(), tuple(filter(None, site.frames)), site.phases)
        for site in trial.board.reached()]


def describe(run):
    how = "from then on" if run.fault.lasting else "once"
    error = errno.errorcode.get(run.fault.error, "no fault")
    earlier = f", after {run.fault.earlier}" if run.fault.earlier else ""
    return (f"{run.scenario} on {run.backend}, phase {run.fault.phase}, {error} {how}: "
            + " < ".join(run.site) + earlier)


class Sweep:
    def __init__(self, stage, options):
        self.stage, self.options = stage, options
        self.turns = collections.defaultdict(lambda: itertools.count(len(self.turns)))

    def perform(self, runs):
        """Prints each failure as it comes."""
        runs, outcomes = list(runs), []
        for run, result in zip(runs, self.stage.perform(runs)):
            outcomes.append(Outcome(run, *result))
            if problem := outcomes[-1].problem:
                print(f"FAILED {describe(run)}\n{problem.strip()}".replace("\n", "\n    "),
                      flush=True)
        return outcomes

    def choices(self, site, call):
        """(phase, error, lasting)"""
        errors = [errno.ENOMEM] if CALLS.get(call) == "ALLOCATES" else ERRORS
        phases = [phase for phase in range(64) if site.phases >> phase & 1]
        if self.options.all:
            return itertools.product(phases, errors, (False, True))
        return [(phases[turn % len(phases)], errors[turn % len(errors)], turn % 2 == 1)
                for turn in itertools.islice(self.turns[site.key], 2)]

    def plan(self, findings):
        """Runs that fail each site as it was reached, given as (run, site)."""
        places = locate({frame for _, site in findings for frame in site.frames})
        for run, site in findings:
            call = site.name.removeprefix("SYS_")
            names = (call, *(" ".join(places[frame]) for frame in site.frames))
            if (call in INFALLIBLE or not self.stage.takes(names[1])
                    or not re.search(self.options.only, " ".join([run.scenario, *names]))):
                continue
            for choice in self.choices(site, call):
                fault = Fault(site.key, *choice, call, places[site.frames[0]][0],
                              run.fault if run.fault.key else None)
                yield Run(run.scenario, run.backend, fault, names, site.frames[0])

    def first_findings(self, surveys):
        """Each site is failed in the first scenario that reaches it, with a tree and without."""
        seen = collections.defaultdict(int)
        for run, _, _, reached in surveys:
            for site in sorted(reached, key=lambda site: site.frames):
                where = (run.backend, run.scenario.startswith("wrap"), site.key)
                known = seen[where]
                seen[where] |= site.phases
                if site.phases & ~known if self.options.all else not known:
                    yield run, site

    def later_findings(self, surveys, outcomes):
        seen = {site.frames[0] for survey in surveys for site in survey.reached}
        for run, fired, problem, reached in outcomes:
            for site in reached if fired and not problem else ():
                if site.frames[0] not in seen and not run.fault.strikes(*INDISPENSABLE):
                    seen.add(site.frames[0])
                    yield run, site

    def run(self):
        surveys = self.perform(Run(*pair) for pair in self.stage.scenarios)
        if any(survey.problem for survey in surveys):
            return surveys
        first = self.perform(self.plan(list(self.first_findings(surveys))))
        return first + self.perform(self.plan(list(self.later_findings(surveys, first))))


def read_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="every error, in every phase")
    parser.add_argument("--depth", type=int, choices=range(1, 5), default=2,
                        help="above 1, a site is failed for each chain of its callers this long")
    parser.add_argument("--only", default="", help="matches a scenario, call, function or file")
    parser.add_argument("--on", nargs="+", choices=["host", "guest"], default=["host"],
                        help="the guest is a VM, for the machine's and the cgroups' sites")
    parser.add_argument("--jobs", type=int, default=4 * os.cpu_count())
    parser.add_argument("--verbose", action="store_true", help="name each site that is not failed")
    return parser.parse_args()


def main():
    options = read_options()
    check_nothing_escapes()
    outcomes = []
    for name in options.on:
        with contextlib.closing({"host": Host, "guest": Guest}[name](options)) as stage:
            outcomes += Sweep(stage, options).run()
    fired = [outcome.run for outcome in outcomes if outcome.fired]
    failures = sum(bool(outcome.problem) for outcome in outcomes)
    report_coverage({run.address for run in fired}, options.verbose and fired)
    print(f"{len(outcomes)} runs, and the fault fired in {len(fired)}; {failures} failed")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
