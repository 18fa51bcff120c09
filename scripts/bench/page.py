"""Writes the generated parts of docs/performance.md, each between a pair of comments."""

import re
from collections.abc import Iterable
from pathlib import Path

from .analysis import BACKENDS, Finding, figure, number, quantity
from .catalog import MEASURES
from .inits import FLOOR


def _table(heads: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (heads, *rows)]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def _figure(finding: Finding, name: str) -> str:
    if name in finding.figures:
        return figure(finding.row[name], finding.measure.unit)
    return "no figure" if name in finding.row else ""


def _pair(ratios: dict[str, float]) -> str:
    return ", ".join(f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"
                     for value in ratios.values())


def _growth(finding: Finding) -> str:
    worst = max((finding.growth(name) or 0 for name in BACKENDS))
    text = f"×{number(worst)}" if worst else ""
    return f"**{text}**" if any(map(finding.grows_too_fast, BACKENDS)) else text


def _cells(finding: Finding) -> list[str]:
    peer = finding.best_peer
    return ["" if finding.smaller else f"`{finding.measure.name}`", f"{finding.size:,}",
            *(_figure(finding, name) for name in (*BACKENDS, FLOOR.name)),
            f"{peer} {_figure(finding, peer)}" if peer else "",
            _pair(finding.ratios_to(FLOOR.name)), _pair(finding.ratios_to(peer)), _growth(finding),
            "; ".join(f"{verdict.target}: **missed**" if verdict.missed_by else
                      f"{verdict.target}: {'met' if verdict.reached else 'not judged'}"
                      for verdict in finding.verdicts)]


def _figures(found: list[Finding]) -> str:
    return _table(["Measure", "Workers", *BACKENDS, "Floor", "Best peer", "To floor", "To peer",
                   "Growth", "Target"], map(_cells, found))


def _missed(finding: Finding) -> list[str]:
    return [f"the target is {verdict.target}, and {' and '.join(verdict.missed_by)} "
            f"{'miss' if len(verdict.missed_by) > 1 else 'misses'} it "
            f"({', '.join(verdict.reached) or 'no figure'})"
            for verdict in finding.verdicts if verdict.missed_by]


def _behind(finding: Finding) -> list[str]:
    if not finding.best_peer or not finding.peer_is_ahead:
        return []
    return [", ".join(f"{name} {quantity(finding.row[name].median, finding.measure.unit)}"
                      for name in (finding.best_peer, *finding.ours))]


def _outgrown(finding: Finding) -> list[str]:
    if not finding.smaller or not any(map(finding.grows_too_fast, BACKENDS)):
        return []
    floor = finding.growth(FLOOR.name)
    return [f"{_growth(finding).strip('*')} from {finding.smaller.size:,}, where "
            f"×{number(finding.due_growth)} is due"
            + (f"; the floor's is ×{number(floor)}" if floor else "")]


def _absent(finding: Finding) -> list[str]:
    names: dict[str, list[str]] = {}
    for name, series in finding.row.items():
        names.setdefault(series.problem, []).append(name)
    return [f"{' and '.join(who)}: {problem}" for problem, who in names.items() if problem]


SHORTFALLS = (
    ("Targets missed", _missed),
    ("A peer is ahead", _behind),
    ("Growing faster than the work", _outgrown),
    ("Rows that could not run", _absent),
)


def _shortfalls(found: list[Finding]) -> str:
    sections = []
    for heading, remarks in SHORTFALLS:
        items = [f"- `{finding.measure.name}` at {finding.size:,}: {remark}."
                 for finding in found for remark in remarks(finding)]
        sections.append(f"### {heading}\n\n" + ("\n".join(items) or "None."))
    return "\n\n".join(sections)


def _coverage(found: list[Finding]) -> str:
    rows = {(measure.name, size) for measure in MEASURES.values() for size in measure.sizes}
    missing = rows - {(finding.measure.name, finding.size) for finding in found}
    return f" {len(missing)} of the {len(rows)} rows were not measured." if missing else ""


def update_page(path: Path, machine: str, found: list[Finding]) -> None:
    parts = {
        "machine": f"Measured on {machine}.{_coverage(found)}",
        "shortfalls": _shortfalls(found),
        "figures": _figures(found),
        "measures": _table(["Measure", "What it is", "Due growth"], (
            [f"`{measure.name}`", measure.text, "linear" if measure.is_linear else "none"]
            for measure in MEASURES.values())),
    }
    path.write_text(re.sub(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)",
                           lambda part: f"{part[1]}{parts[part[2]]}\n{part[3]}",
                           path.read_text(), flags=re.DOTALL))
