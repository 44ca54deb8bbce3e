"""The margins as tables of a version, so that a release can rake as the run did."""

from collections.abc import Sequence

from fullsample.core.margins import MarginTable
from fullsample.core.standard_tables import MARGIN_COUNTS, MARGIN_LABELS
from fullsample.core.tables import Tables, merge
from fullsample.core.view import View


def as_tables(margins: Sequence[MarginTable]) -> Tables:
    counts = (
        (table.name, level, domain, people)
        for table in margins
        for level, (domain, people) in enumerate(zip(table.domains, table.people, strict=True))
    )
    labels = (
        (table.name, column, label, place, variable in table.where)
        for table in margins
        for variable, column, places in zip(
            table.variables, table.columns, table.places, strict=True
        )
        for label, place in sorted(places.items())
    )
    return merge([MARGIN_COUNTS.from_tuples(counts), MARGIN_LABELS.from_tuples(labels)])


def stored_margins(view: View) -> list[MarginTable]:
    """Those of a version whose restricted tables are in the view."""
    if MARGIN_LABELS.name not in view.tables:
        return []
    found = []
    for (name,), rows in view.tables[MARGIN_COUNTS.name].group_by("margin", maintain_order=True):
        places: dict[str, dict[str, int]] = {}
        partial = {}
        for row in view.rows(MARGIN_LABELS.name, margin=name):
            places.setdefault(row["column"], {})[row["label"]] = row["place"]
            partial[row["column"]] = row["partial"]
        domains = [view.glossary.domain(each) for each in rows["domain"]]
        where = tuple(v for v, is_ in zip(domains[0].labels, partial.values(), strict=True) if is_)
        people, axes = rows["count"].to_numpy(), tuple(places.values())
        found.append(MarginTable(name, tuple(places), domains, people, not where, axes, where))
    return found
