"""What a method needs to write its part of the report. Every block escapes the text it is given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup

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


def heading(text: str) -> Markup:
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
    line = Markup('<tr><th scope="row">{}</th>%s</tr>') % join(
        Markup("<td%s>{}</td>") % kind for kind in kinds[1:]
    )
    body = join(line.format(*(c.text(row) for c in columns)) for row in rows[:MOST_ROWS])
    if len(rows) > MOST_ROWS:
        caption += f" (the first {MOST_ROWS} of {len(rows):,} rows; the CSV file has them all)"
    return Markup(
        '<div class="scroll" tabindex="0" role="group" aria-label="{0}"><table>'
        "<caption>{0}</caption><thead><tr>{1}</tr></thead><tbody>{2}</tbody></table></div>"
    ).format(caption, head, body)
