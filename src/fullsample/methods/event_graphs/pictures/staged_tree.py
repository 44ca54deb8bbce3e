"""The staged tree: one row per leaf, one column per variable."""

from itertools import accumulate

from fullsample.methods.event_graphs.pictures.canvas import (
    INK,
    LEADING,
    MARGIN,
    SOFT,
    Canvas,
    label_width,
    wrapped,
)
from fullsample.methods.event_graphs.pictures.content import Content, Vertex

RADIUS, FAN = 12, 46


def draw_tree(content: Content) -> Canvas:
    canvas = Canvas(f"Staged tree: {content.name}")
    widths = [
        label_width(
            variable,
            ((a.label, a.figure) for v in content.tree.values() if v.column == i for a in v.arrows),
        )
        for i, variable in enumerate(content.variables)
    ]
    xs = list(accumulate((FAN + w + 6 + RADIUS for w in widths), initial=float(MARGIN + RADIUS)))
    floor = canvas.headings(content.variables, (x + FAN for x in xs))
    lowest = [floor] * len(widths)  # of the lines drawn so far in each column

    def draw(vertex: Vertex) -> float:
        """Draw a situation and all below it; return its height."""
        nonlocal floor
        x, column, heights = xs[vertex.column], vertex.column, []
        right = x + FAN + widths[column]
        for arrow in vertex.arrows:
            # A long label pushes its whole branch down, clear of the line above.
            floor = max(floor, lowest[column] + LEADING * (len(wrapped(arrow.label)) - 1))
            if arrow.target:
                child = content.tree[arrow.target]
                y, end = draw(child), xs[child.column] - RADIUS
                lowest[column : child.column] = [y] * (child.column - column)
            else:
                y = floor = lowest[column] = floor + LEADING + 6
                end = right + 6
                if arrow.stub:
                    canvas.text((end + 5, y + 3), arrow.stub, size=10, colour=SOFT)
                else:
                    canvas.circle((end + 2, y), 2, INK)
            canvas.label(x + FAN, right, y, arrow.label, arrow.figure)
            heights.append((y, end, arrow.dashed))
        middle = (heights[0][0] + heights[-1][0]) / 2
        for y, end, dashed in heights:
            canvas.line([(x + RADIUS, middle), (x + FAN - 3, y), (end, y)], dashed)
        canvas.circle((x, middle), RADIUS, vertex.colour)
        canvas.text((x, middle + 3.5), vertex.stage, "middle", size=10)
        floor = max(floor, middle + 6) + 2
        return middle

    draw(content.tree["s0"])
    canvas.key(
        "Each circle is a situation, marked with its stage: situations in one stage share their "
        "chances of the next answer. Edges show numbers of people; dashed ones are missing or "
        "unrecorded answers."
    )
    return canvas
