"""The pictures as DOT, for those who would restyle them in Graphviz."""

from fullsample.methods.event_graphs.pictures.canvas import printable
from fullsample.methods.event_graphs.pictures.content import Arrow, Content


def dot(content: Content, ordinal: bool) -> str:
    """The ordinal graph, or else the staged tree."""
    name, variables = content.name, [*content.variables, ""]
    vertices = content.graph if ordinal else content.tree
    lines = [
        "rankdir=LR",
        'node [shape=ellipse style=filled fontname="Arial"]',
        'edge [fontname="Arial"]',
    ]
    columns: dict[int, list[str]] = {}
    for vertex in vertices.values():
        columns.setdefault(vertex.column, []).append(vertex.name)
        title, asked = f"{vertex.name} {vertex.stage}".strip(), variables[vertex.column]
        label = _quoted(title, asked, vertex.percent, f"n = {vertex.people}")
        lines.append(f'{vertex.name} [label={label} fillcolor="{vertex.colour}"]')
        bundles: dict[str, list[Arrow]] = {}
        for i, arrow in enumerate(vertex.arrows):
            target = arrow.target or f"{vertex.name}_{i}"
            if not arrow.target:
                shape = "plaintext style=solid" if arrow.stub else "point"
                lines.append(f"{target} [label={_quoted(arrow.stub)} shape={shape}]")
            bundles.setdefault(target, []).append(arrow)
        for target, arrows in bundles.items():
            label = _quoted(*(f"{arrow.label} ({arrow.figure})" for arrow in arrows))
            style = " style=dashed" * all(arrow.dashed for arrow in arrows)
            lines.append(f"{vertex.name} -> {target} [label={label}{style}]")
    # Invisible edges within a rank keep the ordinal order.
    joint = " -> " if ordinal else "; "
    lines += (
        f"{{rank=same; edge [style=invis]; {joint.join(names)}}}" for names in columns.values()
    )
    return f"digraph {_quoted(name)} {{\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _quoted(*lines: str) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines if line) + '"'
