"""The part of the report that says what each outcome means and how common it is."""

from fullsample.core.text import listed
from fullsample.core.view import Section, View
from fullsample.methods.records.settings import Outcome, Records
from fullsample.methods.records.tables import CODES, OUTCOMES
from fullsample.report.parts import bullets, columns_of, details, table


def report(view: View) -> list[Section]:
    records = view.wave.one(Records)
    meanings = [f"{name}: {_meaning(records, each)}." for name, each in records.outcomes.items()]
    columns = columns_of(OUTCOMES, "outcome", "group", "people", "share", "years")
    shares = table(OUTCOMES.title, view.rows(OUTCOMES.name), columns)
    columns = columns_of(CODES, "outcome", "file", "system", "code", "label", "source")
    codes = table("Codes searched for", view.rows(CODES.name), columns)
    ages = " Only ages {} to {} were kept.".format(*records.ages) if records.ages else ""
    methods = (
        "Outcomes were derived from records by the same rules for respondents and population, "
        f"counting each person once. Age is in completed years on {records.baseline}.{ages}"
    )
    return [
        Section(
            "Outcomes from records",
            [bullets(meanings), shares, details("The codes", codes)],
            methods,
        )
    ]


def _meaning(records: Records, outcome: Outcome) -> str:
    def event(kind: str, codes: tuple[str, ...]) -> str:
        return f"any {kind}" if "any" in map(str.lower, codes) else f"{kind} coded {listed(codes)}"

    kinds = {"admission": outcome.admissions, "death": outcome.deaths}
    events = " or ".join(event(kind, codes) for kind, codes in kinds.items() if codes)
    before, after = records.span(outcome)
    spans = [
        f"{n} year{'s' * (n > 1)} {side}" for n, side in ((before, "up to"), (after, "after")) if n
    ]
    end = f", ending no later than {records.end_of_data}" if after and records.end_of_data else ""
    what = f"days with {events}" if outcome.bands else events
    return f"{what}, in the {' and the '.join(spans)} {records.baseline}{end}"
