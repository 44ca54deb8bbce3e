"""The linkage's caveats."""

from fullsample.core.notes import NoteCode

FIELD_NOT_COMPARED = NoteCode(
    "field_not_compared",
    "One of the files has no usable value of this field, so it was not compared.",
    "warning",
)
NO_IDENTIFIERS = NoteCode(
    "no_identifiers",
    "Some respondents are not in the file of identifiers, so they have no link.",
    "warning",
)
STALE_DECISIONS = NoteCode(
    "stale_decisions",
    "Some decisions are about people who are not in this linkage, and were not used.",
    "warning",
)
NOT_CONVERGED = NoteCode(
    "linkage_not_converged",
    "The model did not settle, so its probabilities are rough. Compare more fields.",
    "warning",
)
NOBODY_LINKED = NoteCode(
    "nobody_linked",
    "Nobody was linked. Check that the two files are about the same people.",
    "warning",
)
NO_MATCH_IS_NO_EVENT = NoteCode(
    "no_match_is_no_event",
    "The register lists only people with events, so no match is taken as no event. A missed link "
    "therefore hides an event.",
)
LOW_LINK_RATE = NoteCode(
    "low_link_rate",
    "Many respondents have no link. If the register lists only people with events, set "
    'register_covers = "events_only".',
    "warning",
)
UNEVEN_LINK_RATES = NoteCode(
    "uneven_link_rates",
    "Link rates differ between the groups of this variable by more than chance.",
    "warning",
)
AWAIT_REVIEW = NoteCode("await_review", "Some respondents await clerical review in link_review.")
LOST_CANDIDATE = NoteCode(
    "lost_candidate", "Some respondents lost their best candidate to a more probable respondent."
)
TOO_FEW_IDENTIFIERS = NoteCode(
    "too_few_identifiers", "Some respondents gave too few identifiers to be found."
)
