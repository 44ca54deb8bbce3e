"""What a method needs to write its part of the report. Every block escapes the text it is given."""

import html
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from markupsafe import Markup, escape

from fullsample.core.roles import GROUPING_COLUMNS
from fullsample.core.table_spec import TableSpec
from fullsample.core.view import Row
from fullsample.report.formats import Format, count, number, shown

MOST_ROWS = 300
"""A page is no place for more. The table's own file has them all."""


@dataclass(frozen=True)
class Column:
    heading: str
    value: str | Callable[[Row], str]
    """A key of the row, or a function that gives the cell's text."""
    style: Format | None = None
    """How to write a number. A column with a style is set to the right; one without is text."""

    def text(self, row: Row) -> str:
        if isinstance(self.value, str):
            return shown(row, self.value, self.style or str)
        return self.value(row)


def columns_of(spec: TableSpec, *names: str, style: Format = number) -> list[Column]:
    """A table's columns, headed and written as their roles say: these, or all that may leave.

    `style` writes the figures that have no style of their own.
    """
    leaving = (n for n, role in spec.columns.items() if role.leaves_as and role.stored)
    found = []
    for name in names or [name for name in leaving if spec.columns[name] is not GROUPING_COLUMNS]:
        role = spec.columns[name]
        default = {int: count, float: style}.get(role.dtype)
        heading = role.heading or name.replace("_", " ").capitalize()
        found.append(Column(heading, name, role.style or default))
    return found


def join(blocks: Iterable[Markup]) -> Markup:
    return Markup("").join(blocks)


def heading(text: str, anchor: str = "") -> Markup:
    if anchor:
        return Markup('<h3 id="{}">{}</h3>').format(anchor, text)
    return Markup("<h3>{}</h3>").format(text)


def paragraph(text: str) -> Markup:
    return Markup("<p>{}</p>").format(text)


def warning(text: str) -> Markup:
    return Markup('<p class="warning"><strong>Take care.</strong> {}</p>').format(text)


def bullets(items: Iterable[str]) -> Markup:
    return Markup("<ul>{}</ul>").format(join(Markup("<li>{}</li>").format(each) for each in items))


def facts(pairs: Iterable[tuple[str, str]]) -> Markup:
    """Names and their values."""
    rows = (Markup("<dt>{}</dt><dd>{}</dd>").format(*pair) for pair in pairs)
    return Markup('<dl class="facts">{}</dl>').format(join(rows))


def tiles(items: Iterable[tuple[str, str, str]]) -> Markup:
    """A few headline figures in large type: each a name, a figure and a remark."""
    tile = Markup('<div><dt>{}</dt><dd class="big">{}</dd><dd>{}</dd></div>')
    return Markup('<dl class="tiles">{}</dl>').format(join(tile.format(*each) for each in items))


def details(summary: str, *blocks: Markup) -> Markup:
    """Blocks folded away on screen, and open in print."""
    return Markup("<details><summary>{}</summary>{}</details>").format(summary, join(blocks))


def figure(picture: str, caption: str, alternative: str) -> Markup:
    """A method's own SVG, which it must have escaped itself. A wide one scrolls."""
    return Markup(
        '<figure><figcaption>{}</figcaption><div class="scroll" tabindex="0" role="img" '
        'aria-label="{}">{}</div></figure>'
    ).format(caption, alternative, Markup(picture))


def table(caption: str, rows: Sequence[Row], columns: Sequence[Column]) -> Markup:
    """The first column names the row. With no rows there is no table."""
    if not rows:
        return Markup()
    kinds = [Markup(' class="n"' if column.style else "") for column in columns]
    head = join(
        Markup('<th scope="col"{}>{}</th>').format(kind, column.heading)
        for kind, column in zip(kinds, columns, strict=True)
    )
    line = _ROW % "".join(f"<td{kind}>{{}}</td>" for kind in kinds[1:])
    body = "".join(line.format(*(escape(c.text(r)) for c in columns)) for r in rows[:MOST_ROWS])
    return _table(
        _noting_the_rest(caption, len(rows)), "", f"<tr>{head}</tr>", f"<tbody>{body}</tbody>"
    )


def two_way_table(
    caption: str,
    blocks: Sequence[str],
    headings: Sequence[str],
    parts: Mapping[str, Sequence[Sequence[str]]],
) -> Markup:
    """Each block has the same `headings`. `parts` are titled sets of rows, each a label and then
    the cells of every block."""
    width = len(blocks) * len(headings)
    top = "".join(
        f'<th scope="colgroup" colspan="{len(headings)}">{escape(b)}</th>' for b in blocks
    )
    below = "".join(f'<th scope="col">{escape(each)}</th>' for each in headings) * len(blocks)
    head = f'<tr><th scope="col" rowspan="2">Group</th>{top}</tr><tr>{below}</tr>'
    line, body, room = _ROW % ("<td>{}</td>" * width), [], MOST_ROWS
    for title, rows in parts.items():
        if shown_rows := rows[:room]:
            named = f'<tr><th scope="rowgroup" colspan="{width + 1}">{escape(title)}</th></tr>'
            own = "".join(line.format(*map(_escaped, row)) for row in shown_rows)
            body.append(f"<tbody>{named * bool(title)}{own}</tbody>")
            room -= len(shown_rows)
    caption = _noting_the_rest(caption, sum(map(len, parts.values())))
    return _table(caption, ' class="two-way"', head, "".join(body))


_ROW = '<tr><th scope="row">{}</th>%s</tr>'
_escaped = lru_cache(maxsize=4096)(html.escape)
"""Most of a large table's cells repeat."""


def _noting_the_rest(caption: str, rows: int) -> str:
    rest = f" (the first {MOST_ROWS} of {rows:,} rows; the CSV file has them all)"
    return caption + rest * (rows > MOST_ROWS)


def _table(caption: str, kind: str, head: str, body: str) -> Markup:
    """All but the caption are markup already."""
    return Markup(
        f'<div class="scroll" tabindex="0" role="group" aria-label="{escape(caption)}">'
        f"<table{kind}><caption>{escape(caption)}</caption><thead>{head}</thead>{body}</table></div>"
    )
