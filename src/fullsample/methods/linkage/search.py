"""Find each respondent's candidates in the register, and weigh them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fullsample.core.errors import InputError
from fullsample.methods.linkage import chance, model, relatives
from fullsample.methods.linkage.fields import BlockingRule, passes
from fullsample.methods.linkage.inputs import Inputs
from fullsample.readers.registers import Registers

_FOUND = 0.99
"""A respondent with a candidate this probable needs no second pass."""
_IMPLAUSIBLE = 1e-4
"""At lower odds a pair would count for nothing even if a reviewer ruled out all its rivals."""
_NAMESAKES = 0.01
"""With a heaped birth date, a link is reviewed if this many strangers should agree as well."""


@dataclass(frozen=True, repr=False)
class Search:
    pairs: pl.DataFrame
    """The plausible pairs: respondent, person_id, odds, whether the person may be a
    `look_alike`, and each field's level and values."""
    chance: chance.Chance
    fit: model.LinkageFit
    blocks: list[tuple[int, BlockingRule, int]]
    """Each pass, rule and number of pairs."""


def search(db: Registers, inputs: Inputs, most_pairs: int) -> Search | None:
    """None where there is no candidate at all."""
    fields, respondents = inputs.fields, len(inputs.respondents)
    if not set(fields) - {"sex"}:
        return None
    u = chance.estimate(db, inputs)
    sought, blocks, fit = np.arange(respondents), list[tuple[int, BlockingRule, int]](), None
    for number, rules in enumerate(passes(fields, chance.typical(u.frequency)), 1):
        if not rules or not len(sought):
            break
        db.put("sought", pl.DataFrame({"respondent": sought}))
        made = dict(db.rows("linkage/block", rules=rules, histories=inputs.histories))
        blocks += [(number, rule, made.get(i, 0)) for i, rule in enumerate(rules)]
        _refuse_too_many(blocks, inputs, most_pairs)
        pairs = db.frame(
            "linkage/compare", fields=fields, first=number == 1, histories=inputs.histories
        )
        if pairs.is_empty():
            continue
        respondent = pairs["respondent"].to_numpy().astype(np.intp)
        levels = pairs.select(list(fields)).to_numpy()
        sizes = [len(field.levels) for field in fields.values()]
        by_field = u.of(pairs)
        strangers = u.between_strangers(pairs, by_field)
        kin = relatives.look_alikes(pairs, by_field, strangers, u)
        fit = model.fit(
            respondent, levels, sizes, strangers, u.findable, inputs.people, kin, u.heaps.heaped
        )
        sure = model.probabilities(respondent, fit.odds) >= _FOUND
        sought = np.setdiff1d(sought, respondent[sure])
    if not fit:
        return None
    order = np.lexsort((-fit.odds, respondent))
    rank = np.arange(len(order)) - np.searchsorted(respondent, respondent)
    kept = order[(rank == 0) | (fit.odds[order] >= _IMPLAUSIBLE)]
    namesake = u.heaps.heaped[respondent] & (strangers * inputs.people >= _NAMESAKES)
    weighed = pairs.select(
        "pair",
        odds=fit.odds,
        look_alike=relatives.may_be_a_relative(fields) | pl.Series(namesake),
    )
    db.put("plausible", weighed[kept])
    return Search(db.frame("linkage/shown", fields=fields), u, fit, blocks)


def _refuse_too_many(
    blocks: list[tuple[int, BlockingRule, int]], inputs: Inputs, most: int
) -> None:
    if (total := sum(pairs for _, _, pairs in blocks)) > most:
        _, worst, _ = max(blocks, key=lambda block: block[2])
        shared = " and ".join(inputs.fields[name].label for name in worst)
        raise InputError(
            f"The linkage has too many candidate pairs: {total:,}, against a limit of {most:,}. "
            f"Most share {shared}. Add any value that stands for 'unknown' to placeholders under "
            "[linkage], compare more fields, or raise most_pairs."
        )
