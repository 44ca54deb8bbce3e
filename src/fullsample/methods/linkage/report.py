"""The linkage's part of the report, in the order of the GUILD guidance."""

from markupsafe import Markup

from fullsample.core.table_spec import TableSpec
from fullsample.core.text import listed
from fullsample.core.view import Row, Section, View
from fullsample.methods.linkage import tables
from fullsample.methods.linkage.settings import Linkage
from fullsample.report.charts import bars
from fullsample.report.formats import count, percent, shown
from fullsample.report.parts import Column, columns_of, details, paragraph, table, tiles

_STATUSES = {
    "accepted": "Accepted",
    "review": "Doubtful: for clerical review",
    "unlinked": "No likely match",
    "too_few_identifiers": "Too few identifiers to be found",
}


def report(view: View) -> list[Section]:
    settings = view.wave.one(Linkage)
    flow = [row | {"stage": row["stage"].capitalize()} for row in view.rows("link_flow")]
    meaning = {
        "population": "The register covers the population. A respondent with no link has unknown "
        "outcomes, and is never taken as unharmed.",
        "events_only": "The register lists only people with events. A respondent who gave enough "
        "identifiers and has no match is taken to have had none.",
    }
    blocks = [
        *(tiles(_headlines(row)) for row in view.rows("link_quality")),
        paragraph(meaning[settings.register_covers]),
        bars("People at each stage", flow, "stage", {"People": "count"}, count),
        table(
            "Link rates by group. A standardised difference beyond 0.1 is worth a look",
            view.rows("link_rates"),
            [
                Column("Group", lambda row: f"{row['variable']}: {row['level']}"),
                *columns_of(tables.RATES, "respondents", "rate", "standardised_difference"),
            ],
        ),
        details("How the links were made", *_workings(view)),
    ]
    return [Section("Linkage", blocks, _methods(settings))]


def _headlines(row: Row) -> list[tuple[str, str, str]]:
    def about(key: str, words: str) -> str:
        return f"about {shown(row, key, count)} {words}" if key in row else "from the probabilities"

    return [
        (
            "Linked",
            shown(row, "link_rate", percent),
            f"of {shown(row, 'respondents', count)} respondents",
        ),
        (
            "Links expected to be right",
            shown(row, "expected_precision", percent),
            about("expected_false", "false"),
        ),
        (
            "True links found, at most",
            shown(row, "expected_recall", percent),
            about("expected_missed", "missed, or more"),
        ),
    ]


def _workings(view: View) -> list[Markup]:
    def drawn(spec: TableSpec, *columns: str, caption: str = "") -> Markup:
        return table(caption or spec.title, view.rows(spec.name), columns_of(spec, *columns))

    status = Column("Status", lambda row: _STATUSES[row["status"]])
    columns = [status, *columns_of(tables.STATUSES, "respondents")]
    return [
        table("Status of the links", view.rows(tables.STATUSES.name), columns),
        drawn(tables.PROBABILITIES, caption="Probability of the best candidate"),
        drawn(tables.FIELDS),
        drawn(tables.BLOCKS, "rule", "pass", "pairs"),
        drawn(
            tables.MODEL,
            caption="Agreement in true matches (m) and by chance (u), before term frequencies",
        ),
    ]


def summary(view: View) -> str:
    [quality] = view.rows(tables.QUALITY.name)
    return (
        f"Linked {quality['linked']:,} of {quality['respondents']:,} respondents; about "
        f"{quality['expected_false']:,.0f} of the links are expected to be false."
    )


def _methods(settings: Linkage) -> str:
    words = []
    if settings.exact:
        words.append("Respondents were joined to the register on a trusted identifier.")
    if settings.fields:
        fields = listed([name.replace("_", " ") for name in settings.fields])
        words.append(
            f"{'The rest' if settings.exact else 'Respondents'} were linked on {fields} by a "
            "Fellegi-Sunter model, fitted by EM with each respondent's candidates in competition, "
            "and allowing for common values, heaped birth dates and relatives. Links are one to "
            "one, and counted at a probability of 0.5 or more; "
            "each imputation draws its own from the probabilities."
        )
    if settings.decisions:
        words.append("Clerical decisions overrode the model.")
    return " ".join(words)
