"""Sections as one HTML page that loads nothing and runs nothing."""

from collections.abc import Sequence
from importlib.resources import files

from markupsafe import Markup

from fullsample.core.view import Section
from fullsample.report.parts import join


def page(title: str, standfirst: str, sections: Sequence[Section], banner: str = "") -> str:
    here = files("fullsample.report")
    link = Markup('<li><a href="#s{}">{}</a></li>')
    part = Markup('<section id="s{}"><h2>{}</h2>\n{}</section>\n')
    numbered = list(enumerate((each for each in sections if any(each.blocks)), 1))
    whole = Markup((here / "page.html").read_text("utf-8")).format(
        title=title,
        standfirst=standfirst,
        banner=banner,
        style=Markup((here / "page.css").read_text("utf-8")),
        contents=join(link.format(n, each.title) for n, each in numbered),
        sections=join(part.format(n, s.title, Markup("\n").join(s.blocks)) for n, s in numbered),
    )
    return str(whole)
