"""Who and what was left out in deriving outcomes, and when the result is in doubt."""

from fullsample.core.notes import NoteCode

UNUSABLE_ROWS = NoteCode("unusable_rows", "Some rows {fault}, so they were not counted.", "warning")
NO_ROWS = NoteCode("no_rows", "The file has no rows, so nobody has an event in it.", "warning")
SHORT_COVERAGE = NoteCode(
    "short_coverage",
    "The {span}, which is less than this outcome's window. Check baseline and years, or set "
    "end_of_data.",
    "warning",
)
UNMATCHED = NoteCode(
    "unmatched_diagnoses",
    "No row of the {file} has {codes}. Check how the file writes its codes.",
    released="Some of this outcome's codes were not needed in the {file}.",
)
ADMITTED_AFTER_DEATH = NoteCode(
    "admitted_after_death",
    "Some people have a listed admission dated after their death. It was counted.",
)
SEVERAL_DEATHS = NoteCode(
    "several_deaths", "Some people have more than one date of death. The earliest was used."
)

MOSTLY_UNREGISTERED = NoteCode(
    "mostly_unregistered",
    "Most people in the {file} are not in this register. Check the ids.",
    "warning",
)
INCOMPLETE_PEOPLE = NoteCode(
    "incomplete_people", "Some people have no birth date or lack a demographic, and are in no cell."
)
GONE_BY_BASELINE = NoteCode(
    "gone_by_baseline", "Some people had died or left by baseline, and are in no cell."
)
EMIGRANTS = NoteCode(
    "emigrants", "Some people emigrated during follow-up, and stay in their cells."
)

OUTSIDE_AGES = NoteCode(
    "outside_ages", "Some respondents are outside the ages, and left the survey."
)
NO_AGE = NoteCode("no_age", "Some respondents have no known age, and count as non-participants.")
NON_CONSENTERS_WITHOUT_AGE = NoteCode(
    "non_consenters_without_age",
    "Some who refused linkage have no known age, so they are left out even of the sections that "
    "use no linkage. Give the survey's column of ages as age under [records].",
    "warning",
)
NO_LINK = NoteCode(
    "no_link",
    "Some respondents have no link. Their outcomes are unknown, so they count as non-participants.",
)
IMPOSSIBLE_MATCH = NoteCode(
    "impossible_match",
    "Some respondents matched somebody who is not in the population, or had died by baseline.",
)

NOBODY_HAS_OUTCOME = NoteCode(
    "nobody_has_outcome",
    "Nobody in the population has this outcome. Check its codes and its window.",
    "warning",
)
NO_RESPONDENT_HAS_OUTCOME = NoteCode(
    "no_respondent_has_outcome",
    "No respondent has this outcome. Check that the records use the linked ids.",
    "warning",
)
UNEQUAL_FOLLOW_UP = NoteCode(
    "unequal_follow_up",
    "Respondents are followed for a different time than the population, on average. Set baseline "
    "to the middle of fieldwork.",
    "warning",
)
