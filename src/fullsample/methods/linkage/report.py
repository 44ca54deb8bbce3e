"""The linkage's part of the report, in the order of the GUILD guidance."""

from markupsafe import Markup

from fullsample.core.text import listed
from fullsample.core.view import Row, Section, View
from fullsample.methods.linkage.settings import Linkage
from fullsample.report.charts import bars
from fullsample.report.formats import count, number, percent, places, shown
from fullsample.report.parts import Column, details, paragraph, table, tiles

_STATUSES = {
    "accepted": "Accepted",
    "review": "Doubtful: for clerical review",
    "unlinked": "No likely match",
    "too_few_identifiers": "Too few identifiers to be found",
}


def report(view: View) -> list[Section]:
    settings = view.wave.linkage
    assert settings is not None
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
                Column("Respondents", "respondents", count),
                Column("Linked", "rate", percent),
                Column("Standardised difference", "standardised_difference", places(2)),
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
    respondents = Column("Respondents", "respondents", count)
    status = Column("Status", lambda row: _STATUSES[row["status"]])
    return [
        table("Status of the links", view.rows("link_statuses"), [status, respondents]),
        table(
            "Probability of the best candidate",
            view.rows("link_probabilities"),
            [Column("Probability", "probability"), respondents],
        ),
        table(
            "Completeness of the identifiers",
            view.rows("link_fields"),
            [
                Column("Field", "field"),
                Column("File", "file"),
                Column("People", "people", count),
                Column("Missing or unusable", "missing", count),
                Column("Distinct values", "distinct_values", count),
            ],
        ),
        table(
            "Candidate pairs",
            view.rows("link_blocks"),
            [
                Column("Agreeing on", "rule"),
                Column("Pass", "pass", count),
                Column("Pairs", "pairs", count),
            ],
        ),
        table(
            "Agreement in true matches (m) and by chance (u), before term frequencies",
            view.rows("link_model"),
            [
                Column("Field", "field"),
                Column("Level", "level"),
                Column("m", "m", number),
                Column("u", "u", number),
                Column("Weight (bits)", "weight", places(1)),
            ],
        ),
    ]


def _methods(settings: Linkage) -> str:
    words = []
    if settings.exact:
        words.append("Respondents were joined to the register on a trusted identifier.")
    if settings.fields:
        fields = listed([name.replace("_", " ") for name in settings.fields])
        words.append(
            f"{'The rest' if settings.exact else 'Respondents'} were linked on {fields} by a "
            "Fellegi-Sunter model, fitted by EM with each respondent's candidates in competition, "
            "and allowing for common values and for households. Links are one to one, and counted "
            "at a probability of 0.5 or more; each imputation draws its own from the probabilities."
        )
    if settings.decisions:
        words.append("Clerical decisions overrode the model.")
    return " ".join(words)
