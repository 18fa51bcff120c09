"""The results as they are printed during a run."""

from collections.abc import Iterable

from .analysis import Finding, figure, number
from .inits import FLOOR


def _line(finding: Finding, name: str) -> str:
    series = finding.row[name]
    if series.problem:
        return f"    {name:12} no figure: {series.problem}"
    notes = [f"{ratios[name]:.3g}× {rival}" for rival in (FLOOR.name, finding.best_peer)
             if name in (ratios := finding.ratios_to(rival))]
    growth = finding.growth(name)
    if growth and finding.smaller:
        warning = f" (!) where ×{number(finding.due_growth)} is due" * finding.grows_too_fast(name)
        notes.append(f"×{number(growth)} from {finding.smaller.size:,}{warning}")
    return (f"    {name:12} {figure(series, finding.measure.unit):16}"
            f"{len(series.samples):3} rounds  {', '.join(notes)}").rstrip()


def print_finding(finding: Finding, names: Iterable[str]) -> None:
    print(f"{finding.title}: {finding.measure.text}")
    for name in names:
        print(_line(finding, name))
    for verdict in finding.verdicts:
        print(f"    target {verdict}")
    print(end="", flush=True)


def print_targets(found: list[Finding]) -> None:
    lines = [f"  {finding.title:24} {verdict}" for finding in found for verdict in finding.verdicts]
    if lines:
        print("\nTargets (io_uring, epoll):", *lines, sep="\n")
