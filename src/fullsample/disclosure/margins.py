"""A population that is known only from margins. Its cells are fitted from the participants."""

import polars as pl

from fullsample.core.view import View
from fullsample.disclosure.basis import BASIS
from fullsample.readers.margins.known import gives
from fullsample.readers.margins.stored import stored_margins

_OF_THE_POPULATION = ("population", "non_participants_share", "total_share")


def without_fitted_shares(view: View) -> View:
    """`composition` with the population's shares only where one table gives them.

    Any other is a weighted count of participants, which the audit has not been told of.
    """
    table, wave = view.tables.get("composition"), view.wave
    if table is None or not (margins := stored_margins(view)):
        return view
    cells = wave.cells.columns if wave.cells else ()
    asked = {column for each in wave.indicators() for column, _ in each.among if column in cells}
    known = []
    for analysis, *names in table.select("analysis", "domain", "measure").rows():
        domains = filter(None, map(view.glossary.find_domain, names))
        variables = {column for domain in domains for column in domain.labels}
        variables |= asked if _is_routed(view, analysis) else set()
        known.append(tuple(sorted(variables)))
    given = {v: any(gives(t, v, view.tables[BASIS]) == "yes" for t in margins) for v in set(known)}
    fitted = pl.Series([not given[each] for each in known])
    shares = (table[c].set(fitted, None) for c in _OF_THE_POPULATION if c in table.columns)
    return view.with_tables({"composition": table.with_columns(shares)})


def _is_routed(view: View, analysis: str) -> bool:
    """An analysis is named after its question or, if it has several, may be of a routed one."""
    questions = {each.column for each in view.wave.indicators()}
    return analysis not in questions or bool(view.wave.routed(analysis).among)
