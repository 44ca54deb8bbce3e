"""The few SVG shapes that the pictures need. All text is escaped here."""

import textwrap
from collections.abc import Iterable
from html import escape
from unicodedata import east_asian_width

INK, SOFT, LINE, RULE = "#1b2530", "#4f5b67", "#5b6672", "#dde2e7"
MARGIN, LEADING = 16, 14
Point = tuple[float, float]


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def wrapped(text: str, letters: int = 24) -> list[str]:
    return textwrap.wrap(printable(text), letters, max_lines=5, placeholder="…") or [""]


def width(lines: Iterable[str]) -> float:
    """Enough for the longest of these lines, in 12-pixel Arial or a font like it."""

    def advance(letter: str) -> float:
        if letter in "MWmw%@…→" or east_asian_width(letter) in "WF":
            return 12
        return 3.6 if letter in "fijlrtI .,:;'|!()[]-/" else 8.8 if letter.isupper() else 6.8

    return max((sum(map(advance, line)) for line in lines), default=0)


class Canvas:
    def __init__(self, title: str) -> None:
        self.title, self.width, self.height = title, 0.0, 0.0
        self.shapes: list[str] = []
        self.texts: list[str] = []

    def _reach(self, x: float, y: float) -> None:
        self.width, self.height = max(self.width, x + MARGIN), max(self.height, y + MARGIN)

    def text(
        self,
        at: Point,
        text: str,
        anchor: str = "start",
        size: int = 12,
        bold: bool = False,
        colour: str = INK,
    ) -> None:
        if not text:
            return
        overhang = {"start": 1, "middle": 0.5, "end": 0}[anchor] * width([text]) * size / 12
        self._reach(at[0] + overhang * (1.08 if bold else 1), at[1])
        style = f' text-anchor="{anchor}"' * (anchor != "start") + ' font-weight="bold"' * bold
        style += f' font-size="{size}"' * (size != 12) + f' fill="{colour}"' * (colour != INK)
        self.texts.append(f'<text x="{at[0]:.1f}" y="{at[1]:.1f}"{style}>{escape(text)}</text>')

    def circle(self, at: Point, radius: float, fill: str) -> None:
        self._reach(at[0] + radius, at[1] + radius)
        self.shapes.append(
            f'<circle cx="{at[0]:.1f}" cy="{at[1]:.1f}" r="{radius}" fill="{fill}" stroke="{INK}"/>'
        )

    def line(self, points: Iterable[Point], dashed: bool = False, colour: str = LINE) -> None:
        """Through the points, left to right, level at each."""
        (x, y), *rest = points
        path = f"M{x:.1f} {y:.1f}"
        for next_x, next_y in rest:
            middle = (x + next_x) / 2
            bend = f"C{middle:.1f} {y:.1f} {middle:.1f} {next_y:.1f} {next_x:.1f} {next_y:.1f}"
            path += f"H{next_x:.1f}" if next_y == y else bend
            x, y = next_x, next_y
            self._reach(x, y)
        dashes = ' stroke-dasharray="5 3"' * dashed
        self.shapes.append(f'<path d="{path}" fill="none" stroke="{colour}"{dashes}/>')

    def arrowhead(self, tip: Point) -> None:
        self.shapes.append(f'<path d="M{tip[0]:.1f} {tip[1]:.1f}l-8 -3.5v7z" fill="{LINE}"/>')

    def label(self, left: float, right: float, bottom: float, text: str, figure: str) -> None:
        """An edge's label and its figure, standing on a line at `bottom`."""
        lines = wrapped(text)
        for i, line in enumerate(lines):
            self.text((left + 6 * (i > 0), bottom - 4 - (len(lines) - 1 - i) * LEADING), line)
        self.text((right, bottom - 4), figure, "end", colour=SOFT)

    def headings(self, names: Iterable[str], lefts: Iterable[float]) -> float:
        """Head the columns; return the first free height below them."""
        heads = [wrapped(name, 20) for name in names]
        bottom = MARGIN + LEADING * max(map(len, heads))
        for lines, left in zip(heads, lefts, strict=False):
            for i, line in enumerate(reversed(lines)):
                self.text((left, bottom - i * LEADING), line, size=13, bold=True)
        return bottom + 14

    def key(self, text: str) -> None:
        """Say under the picture how to read it."""
        top, letters = self.height + 12, max(60, int((self.width - 2 * MARGIN) / 5.4))
        for i, line in enumerate(textwrap.wrap(printable(text), letters)):
            self.text((MARGIN, top + i * LEADING), line, size=11, colour=SOFT)

    def svg(self, style: str = "") -> str:
        across, down = round(self.width), round(self.height)
        return "\n".join(
            [
                f'<svg xmlns="http://www.w3.org/2000/svg" width="{across}" height="{down}" '
                f'viewBox="0 0 {across} {down}"' + f' style="{style}"' * bool(style) + ">",
                f"<title>{escape(printable(self.title))}</title>",
                f'<rect width="{across}" height="{down}" fill="#ffffff"/>',
                *self.shapes,
                f'<g font-family="Arial, Helvetica, sans-serif" font-size="12" fill="{INK}">',
                *self.texts,
                "</g></svg>\n",
            ]
        )


def label_width(variable: str, arrows: Iterable[tuple[str, str]]) -> float:
    """Room for a column's heading, and for any of its labels with its figure."""
    labels = (width(wrapped(label)) + 14 + width([figure]) for label, figure in arrows)
    return max(56, 1.17 * width(wrapped(variable, 20)) - 40, *labels)
