"""Refuse an outcome in which a label for no answer would count as not having it."""

import re
from collections.abc import Collection

from fullsample.core.errors import InputError
from fullsample.core.labels import fold
from fullsample.core.sources import Layout
from fullsample.methods.event_graphs.model import TreeModel
from fullsample.methods.event_graphs.tree import ANSWERED, UNRECORDED, is_missing
from fullsample.readers.no_answer import suspect_labels

_FIELDWORK = re.compile(
    r"particip|respon|repl(y|ied)|interview|contact|eligib|complet|productive|(took|takes?).part"
    r"|consent|return|attend|moved",
    re.IGNORECASE,
)
"""Where the outcome is taking part, a refusal is a known result and not a lack of one."""


def refuse_undeclared_labels(model: TreeModel, sources: Collection[Layout]) -> None:
    """A label that `recode` gives, or that `outcome` or `severity` names, is meant as an answer."""
    for variable, counted in model.outcome.items():
        if any(map(is_missing, counted)):
            continue
        labels = [
            label
            for label in model.counts.labels(variable)
            if not is_missing(label) and label not in (UNRECORDED, ANSWERED)
        ]
        suspect = suspect_labels(labels)
        plain = [label for label in labels if label not in suspect]
        if set(suspect) & set(counted) or set(plain) <= set(counted):
            continue  # They are the outcome, or all that stands against it.
        if any(map(_FIELDWORK.search, (variable, *plain))):
            continue
        recoded = (label for each in sources for label in each.recode.get(variable, {}).values())
        meant = {fold(str(label)) for label in (*recoded, *model.levels)}
        if any(fold(label) not in meant for label in suspect):
            raise InputError(
                f"a label of '{variable}' may mean no answer, as \"Refused\" or -9 does, and would "
                f'count as not having the outcome. List it, as in missing = {{ "{variable}" = '
                '["Refused"] }, or if it is an answer, give the column a `recode` that keeps it.'
            )
