"""The published tables that stand for the population: how they were reconciled, and their gaps."""

from fullsample.core.standard_tables import ASSOCIATIONS_KNOWN, MARGINS
from fullsample.core.view import Section, View
from fullsample.report.formats import Percent
from fullsample.report.parts import Column, columns_of, paragraph, table

_SOURCES = {
    "yes": "Known from {}",
    "partly": "Known in part from {}, and otherwise assumed from the participants",
    "no": "Assumed from the participants",
}


def margins_section(view: View) -> Section:
    title = "The published tables"
    if not (rows := view.rows(MARGINS.name)):
        return Section(title, [])
    columns = [
        *columns_of(MARGINS, "margin", "variables", "among", "total", "used"),
        Column("Total changed by", "difference", Percent(2)),
        Column("Largest change to a count", "largest_change", Percent(2)),
    ]
    sources = [
        Column("Association", "variables"),
        Column("Source", lambda row: _SOURCES[row["known"]].format(row["margin"])),
    ]
    known = view.rows(ASSOCIATIONS_KNOWN.name)
    blocks = [
        table(MARGINS.title, rows, columns),
        table(ASSOCIATIONS_KNOWN.title, known, sources),
    ]
    if any(row["known"] != "yes" for row in known):
        blocks.append(
            paragraph(
                "Where no table gives an association, it is taken to be the same in the population "
                "as among the participants. Bias remains if taking part depends on it."
            )
        )
    return Section(title, blocks)
