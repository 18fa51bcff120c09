"""Measures bonsai beside its peers and the floor, each as PID 1 of its own namespaces."""

import argparse
import contextlib
import fnmatch
import math
import os
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from . import terminal
from .analysis import Finding, findings
from .catalog import MEASURES, Measure
from .chart import draw_chart
from .inits import BONSAI, EVERY_INIT
from .page import update_page
from .results import Results
from .rounds import Runner
from .trial import Init

MOST_ROUNDS = {False: 21, True: 41}
SECONDS_EACH = {False: 2.0, True: 5.0}
# A row with a target gets more of the long form's time than one without.
TARGET_WEIGHT = 3
WANTED_DESCRIPTORS = 65536
LARGEST_SIZE = 20_000
MORE_TO_DO = 3


def _size(word: str) -> int:
    if not 1 <= int(word) <= LARGEST_SIZE:
        raise argparse.ArgumentTypeError(f"{word} is not from 1 to {LARGEST_SIZE}")
    return int(word)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench", description=__doc__, epilog=f"The measures: {', '.join(MEASURES)}.")
    add = parser.add_argument
    add("measures", nargs="*", metavar="MEASURE", help="a name, or a pattern such as 'boot*'")
    add("--full", action="store_true", help="every measure and size, not only those with a target")
    add("--sizes", nargs="+", type=_size, metavar="N", help="numbers of workers")
    add("--inits", nargs="+", choices=[init.name for init in EVERY_INIT])
    add("--rounds", type=_size, metavar="N", help="exactly this many, however long they take")
    add("--seconds", type=float, metavar="S", help="the time that each init gets for a row")
    add("--resume", action="store_true", help="skip the rows that the results already have")
    add("--within", type=float, default=math.inf, metavar="S",
        help=f"start no row after this long, and exit with {MORE_TO_DO} if any is left")
    add("--publish", type=Path, metavar="PAGE", help="measure nothing; write the page and chart")
    add("--programs", type=Path, default=Path("build"), help="where bonsai and bonsaictl are")
    add("--folder", type=Path, default=Path("build/bench"), help="has the tools and results.json")
    options = parser.parse_args()
    for pattern in options.measures:
        if not fnmatch.filter(MEASURES, pattern):
            parser.error(f"no measure is named {pattern}")
    return options


def _inits(options: argparse.Namespace, measure: Measure, size: int) -> list[Init]:
    able = [init for init in measure.inits if size <= init.most_workers]
    if options.inits:
        return [init for init in able if init.name in options.inits]
    if options.full:
        return able
    return [init for init in (BONSAI if measure.is_slow else able)
            if size <= init.most_workers_when_short]


def _rows(options: argparse.Namespace) -> Iterator[tuple[Measure, int, list[Init]]]:
    for measure in MEASURES.values():
        if options.measures and not any(fnmatch.fnmatch(measure.name, pattern)
                                        for pattern in options.measures):
            continue
        short_sizes = measure.target_sizes or (measure.sizes if options.measures else ())
        sizes = measure.sizes if options.full else short_sizes
        if options.sizes and sizes and len(measure.sizes) > 1:
            sizes = sorted(options.sizes)
        for size in sizes:
            if inits := _inits(options, measure, size):
                yield measure, size, inits


def _runner(options: argparse.Namespace, tools: Path, has_target: bool) -> Runner:
    weight = TARGET_WEIGHT if options.full and has_target else 1
    seconds = math.inf if options.rounds else weight * SECONDS_EACH[options.full]
    return Runner(options.programs.resolve(), tools, f"{time.time():.3f}",
                  options.rounds or MOST_ROUNDS[options.full], options.seconds or seconds)


def _measure(options: argparse.Namespace, results: Results, tools: Path) -> int:
    deadline = time.monotonic() + options.within
    rows = [(measure, size, inits) for measure, size, inits in _rows(options)
            if not (options.resume and size in results.rows(measure.name))]
    taken: list[Finding] = []
    for measure, size, inits in rows:
        if taken and time.monotonic() > deadline:
            break
        row = _runner(options, tools, size in measure.target_sizes).take_row(measure, size, inits)
        results.record(measure.name, size, row)
        taken += [finding for finding in findings(results, measure) if finding.size == size]
        terminal.print_finding(taken[-1], row)
    terminal.print_targets(taken)
    if len(taken) < len(rows):
        print(f"\n{len(rows) - len(taken)} rows are left: --resume takes them.")
        return MORE_TO_DO
    return 0


def _publish(results: Results, page: Path) -> int:
    found = [finding for measure in MEASURES.values() for finding in findings(results, measure)]
    if not found:
        sys.exit("bench: there are no results yet: run make bench")
    update_page(page, results.machine, found)
    page.with_suffix(".svg").write_text(draw_chart(found))
    return 0


def _raise_descriptor_limit() -> None:
    """Only the hard one, since an init raises its soft limit itself. It takes CAP_SYS_RESOURCE."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, max(hard, WANTED_DESCRIPTORS)))


def main() -> int:
    options = _parse()
    results = Results(options.folder / "results.json")
    if options.publish:
        return _publish(results, options.publish)
    if os.geteuid() != 0:
        sys.exit("bench: only root can make the namespaces")
    _raise_descriptor_limit()
    # A copy, because a worker of another user may not be able to reach the build.
    with tempfile.TemporaryDirectory(prefix="bench-") as tools:
        shutil.copytree(options.folder, tools, dirs_exist_ok=True)
        Path(tools).chmod(0o755)
        return _measure(options, results, Path(tools).resolve())


if __name__ == "__main__":
    sys.exit(main())
