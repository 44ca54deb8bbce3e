"""Indicators for which nothing could be corrected. They lead with a sensitivity range."""

from collections.abc import Sequence

from markupsafe import Markup

from fullsample.core.domain import EVERYONE
from fullsample.core.view import Section, View
from fullsample.methods.correction.report import words
from fullsample.methods.correction.report.results import ScenarioResults, by_variable, side_by_side
from fullsample.methods.correction.sums import BOUNDS, PATTERN_MIXTURE
from fullsample.report.charts import Estimate, forest
from fullsample.report.formats import interval, known, shown
from fullsample.report.parts import bullets, details, heading, paragraph, tiles

WHY = (
    "With no linked outcome, what is known of the population adds nothing to the usual weights. "
    "That is no evidence that the usual figure is right: those who did not take part may differ in "
    "ways that nothing here shows."
)
MEANING = (
    "The sensitivity range shows how far off the usual figure could be under stated assumptions "
    "about those who did not take part, with chance allowed for. It is not a confidence interval, "
    "and the truth can lie outside it."
)
_WEAK = 0.4


def nothing_corrected(view: View, results: Sequence[ScenarioResults], *, alone: bool) -> Section:
    """`results` are the uncorrected ones, and are `alone` if the wave has no other."""
    title = "The answer" if alone else "Where nothing could be corrected"
    overall = [each for each in results if each.domain == EVERYONE]
    if not overall:
        return Section(title, [])
    first, blocks = overall[0], []
    if alone and not words.many(view.wave):
        usual = f"95% interval: {interval(first.usual, first.style)}"
        figures = [
            ("Sensitivity range", first.span, "Not a confidence interval."),
            (words.usual(view.wave), shown(first.usual, "estimate", first.style), usual),
        ]
        blocks += [heading(first.title), tiles(figures)]
    which = "" if alone else " for the indicators below"
    blocks += [paragraph(f"Nothing could be corrected{which}. {WHY}"), paragraph(MEANING)]
    if len(overall) > 1 or not alone:
        blocks += _tables(overall)
    blocks += words.long_tails(view) if alone else []
    parts = by_variable((e.section, e.title, _parts(view, e)) for e in overall if e.ranges)
    blocks += [details("What each range is made of", *parts)] if words.many(view.wave) else parts
    blocks += [heading("What would narrow the range"), bullets(_remedies(view, overall))]
    return Section(title, blocks, f"{WHY} {MEANING}")


def _tables(overall: Sequence[ScenarioResults]) -> list[Markup]:
    main, rest = ([(e.title, e) for e in overall if e.derived == d] for d in (False, True))
    blocks = [side_by_side("Results for the whole population", "Result", main)] if main else []
    if rest:
        table = side_by_side("Everyone", "Result", rest)
        blocks.append(details("Totals and standardised figures", table))
    return blocks


def _parts(view: View, result: ScenarioResults) -> list[Markup]:
    said = {
        row["scenario"]: row["assumption"]
        for row in view.rows("scenarios", variable=result.section.variable)
    }
    lines = [Estimate(words.usual(view.wave), result.usual, said["weighted"], hollow=True)]
    for name, row in result.sensitivity.items():
        lines.append(
            Estimate(words.scenario(name, view.wave), row, row.get("assumption") or said[name])
        )
    caption = "What the range is made of. The dashed line is the usual figure."
    blocks = [forest(caption, lines, result.style, result.usual["estimate"])]
    if (proxy := result.ranges.get(PATTERN_MIXTURE)) is None:
        blocks.append(
            paragraph(
                "There is no pattern-mixture range. It needs weights that show who responded less, "
                "and cell variables that predict the answer."
            )
        )
    elif known(r := proxy["correlation"]):
        weak = " That is weak, so the pattern-mixture range is a rough guide." * (r < _WEAK)
        blocks.append(paragraph(f"The prediction's correlation with the answer is {r:.2f}.{weak}"))
    if known((worst := result.ranges.get(BOUNDS, {})).get("lower")):
        ends = " to ".join(result.style(worst[key]) for key in ("lower", "upper"))
        blocks.append(paragraph(f"With no assumption at all, it could be anything from {ends}."))
    return blocks


def _remedies(view: View, results: Sequence[ScenarioResults]) -> list[str]:
    survey = view.wave.survey
    assert survey is not None
    said = [
        "Something related to the answers that is known for both the participants and the "
        "population, such as hospital admissions. Name it under outcomes in [cells]."
    ]
    if survey.volunteers:
        return [*said, "A benchmark survey that asked some of the same questions, as covariates."]
    if survey.weight and not (survey.design_weight or survey.equal_probability):
        said.append(
            "Who responded less, which the published weights hide. Under [survey] name "
            "design_weight, or set equal_probability = true if everybody had the same chance of "
            "being invited."
        )
    if not all(each.section.calls for each in results):
        said.append("How the hardest to reach answered. Give the number of calls, as calls.")
    return said
