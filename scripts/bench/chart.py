"""Draws the rows that have a target as an SVG: a panel of bars for each, with its own scale."""

from html import escape

from .analysis import BACKENDS, Finding, quantity
from .inits import FLOOR

COLUMNS = 3
PANEL_WIDTH, PANEL_HEIGHT = 300, 112
NAME_WIDTH, BAR_WIDTH, BAR_HEIGHT, BAR_PITCH = 78, 140, 13, 18
HEADER_HEIGHT = 34
# Mid-tones on no background, which show on a light page and on a dark one.
INK, PEER_COLOUR = "#787f87", "#d9822b"
COLOURS = {BACKENDS[0]: "#2a9d5c", BACKENDS[1]: "#2b8fc7", FLOOR.name: "#8c939b"}


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(text)}</text>'


def _panel(finding: Finding, left: int, top: int) -> list[str]:
    medians = {name: finding.row[name].median
               for name in (FLOOR.name, *BACKENDS, finding.best_peer or "")
               if name in finding.figures}
    longest = max(medians.values()) or 1
    title = finding.measure.name + f", {finding.size:,} workers" * (finding.size > 1)
    shapes = [_text(left, top + 12, title, ' font-size="14" font-weight="bold"')]
    for index, (name, median) in enumerate(medians.items()):
        y, width = top + 22 + index * BAR_PITCH, max(1, BAR_WIDTH * median / longest)
        shapes += [
            _text(left, y + 11, name),
            f'<rect x="{left + NAME_WIDTH}" y="{y}" width="{width:.1f}" height="{BAR_HEIGHT}" '
            f'fill="{COLOURS.get(name, PEER_COLOUR)}"/>',
            _text(left + NAME_WIDTH + width + 5, y + 11, quantity(median, finding.measure.unit))]
    return shapes


def draw_chart(found: list[Finding]) -> str:
    shown = [finding for finding in found if finding.verdicts and finding.ours]
    width = COLUMNS * PANEL_WIDTH
    height = HEADER_HEIGHT + -(-len(shown) // COLUMNS) * PANEL_HEIGHT
    caption = "bonsai on io_uring and on epoll, beside the floor and the best peer. Less is better."
    shapes = [_text(8, 16, caption, ' font-size="14"')]
    for index, finding in enumerate(shown):
        row, column = divmod(index, COLUMNS)
        shapes += _panel(finding, 8 + column * PANEL_WIDTH, HEADER_HEIGHT + row * PANEL_HEIGHT)
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="{INK}">',
        f"<title>{caption}</title>", *shapes, "</svg>\n"])
