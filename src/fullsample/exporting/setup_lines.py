"""The lines that open an exported file in R, Stata or SPSS, and declare its design.

A name from the user's file enters a script only as a quoted string, or if it is a plain word.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import wrap

_STATA_LONELY = {"certainty": "certainty", "adjust": "centered", "average": "scaled"}
_R_READS = {
    ".sav": "haven::read_sav({})",
    ".dta": "haven::read_dta({})",
    ".parquet": "arrow::read_parquet({})",
    ".csv": 'read.csv({}, fileEncoding = "UTF-8-BOM", check.names = FALSE, na.strings = "")',
}
_STATA_READS = {
    ".sav": 'import spss using "{}", clear',
    ".dta": 'use "{}", clear',
    ".csv": 'import delimited using "{}", varnames(1) case(preserve) asdouble clear',
}
_SPSS_READS = {".sav": 'GET FILE="{}".', ".dta": 'GET STATA FILE="{}".'}
_OPEN_IT = "Open {} first, or export it again as {}."


@dataclass(frozen=True)
class FileDesign:
    """A weight, and the columns from which its variances come."""

    weight: str
    purpose: str
    """Which variables it is for."""
    replicates: str | None = None
    """The replicates' names, less their numbers."""
    scale: Sequence[float] = ()
    """By replicate, what multiplies its square."""
    mse: bool = False
    df: int = 0
    clusters: Mapping[str, str] = field(default_factory=dict)
    """Without replicates: the columns of `stratum`, `psu` and any `fpc`."""
    lonely: str | None = None


@dataclass(frozen=True)
class FileImputations:
    """The columns of completed data in the long layout."""

    number: str
    person: str
    imputed: Sequence[str]
    fixed_weights: bool
    """Whether everybody has one weight in all the imputations."""


@dataclass(frozen=True)
class SetUp:
    file: Path
    designs: Sequence[FileDesign]
    """The first is the one for general use."""
    no_answer: Mapping[tuple[str, ...], Sequence[str]] = field(default_factory=dict)
    """Numbers that only the wave file declares missing, with the columns that hold them."""
    imputations: FileImputations | None = None

    def scripts(self) -> dict[str, str]:
        """By each script's ending."""
        found = {".R": self._r(), ".do": self._stata(), ".sps": self._spss()}
        return {ending: "\n".join(lines) + "\n" for ending, lines in found.items()}

    def _r(self) -> list[str]:
        read = _R_READS[self.file.suffix.lower()].format(_quoted([self.file.name]))
        lines = ["library(survey)", f"data <- as.data.frame({read})"]
        for codes, columns in self.no_answer.items():
            lines += _folded(f"for (name in c({_quoted(columns)}))", "", whole=columns)
            lines.append(f"  data[[name]][data[[name]] %in% c({', '.join(codes)})] <- NA")
        if not self.imputations:  # SPSS and Stata have no missing text, but an empty one.
            lines.append('data[] <- lapply(data, function(x) replace(x, x %in% "", NA))')
        data = "data"
        if long := self.imputations:
            data, first = "sets", f"data${long.number} == 0"
            lines += [
                "data[] <- lapply(data, function(x) "
                'if (is.character(x)) factor(x, exclude = c(NA, "")) else as.vector(x))',
                f"sets <- mitools::imputationList(split(data, data${long.number})[-1])",
            ]
        for number, design in enumerate(self.designs, 1):
            name = f"design{number}" if number > 1 else "design"
            lines += [f"# {_comment(design.purpose)}", *_r_design(name, data, design)]
        if not long:
            return [*lines, "# For example: svymean(~variable, design, na.rm = TRUE)"]
        weight = self.designs[0].weight
        kept = _quoted([long.number, long.person, weight, *long.imputed])
        return [
            *lines,
            "# For example: mitools::MIcombine(with(design, svymean(~variable, na.rm = TRUE)))",
            "# For mice, whose standard errors ignore the design. Give every model the weights:",
            f"# mice::pool(with(as_mids(), lm(variable ~ 1, weights = {weight})))",
            "as_mids <- function() {",
            f"  data${weight}[{first}] <- NA  # so that each imputation keeps its own",
            f'  mice::as.mids(data[c({kept})], .imp = "{long.number}", .id = "{long.person}")',
            "}",
        ]

    def _stata(self) -> list[str]:
        read = _STATA_READS.get(self.file.suffix.lower(), "* " + _OPEN_IT.format("{}", ".dta"))
        lines, long = [read.format(self.file.name)], self.imputations
        for codes, columns in self.no_answer.items():
            lines += _each_plain(columns, "mvdecode {}, " + f"mv({' '.join(codes)})", " ///")
        if long and not long.fixed_weights:
            return [
                *lines,
                "* The weights differ between imputations, which mi svyset does not allow.",
                *_stata_design(self.designs[0], ""),
                f"* For example: svy, subpop(if {long.number} == 1): mean variable",
                "* Do that for each imputation, and combine the results by Rubin's rules.",
            ]
        if long:
            imputed = " ".join(filter(_is_plain, long.imputed))
            return [
                *lines,
                f"foreach name of varlist {imputed} {{",
                "    capture confirm string variable `name'",
                "    if !_rc {",
                "        encode `name', generate(_as_number)",
                "        drop `name'",
                "        rename _as_number `name'",
                "    }",
                "}",
                f"mi import flong, m({long.number}) id({long.person}) imputed({imputed}) clear",
                *_stata_design(self.designs[0], "mi "),
                f"* For example: mi estimate{', vceok' * bool(self.designs[0].replicates)}: "
                "svy: mean variable",
            ]
        for number, design in enumerate(self.designs):
            declared = _stata_design(design, "* " * bool(number))
            lines += [f"* {_comment(design.purpose)}", *declared]
        return [*lines, "* For example: svy: mean variable"]

    def _spss(self) -> list[str]:
        read = _SPSS_READS.get(self.file.suffix.lower(), "* " + _OPEN_IT.format("{}", ".sav"))
        lines = [read.format(self.file.name)]
        for codes, columns in self.no_answer.items():
            lines += _each_plain(columns, "RECODE {} " + f"({', '.join(codes)} = SYSMIS).", "")
        lines.append("* These weights give the right estimates, but not their standard errors.")
        lines.append("* SPSS takes a weight for a count of people: use R or Stata for those.")
        if long := self.imputations:
            lines += [f"SORT CASES BY {long.number}.", f"SPLIT FILE LAYERED BY {long.number}."]
        for number, design in enumerate(self.designs):
            lines.append(f"* {_comment(design.purpose)}")
            lines.append(f"{'* ' * bool(number)}WEIGHT BY {design.weight}.")
        return lines


def _r_design(name: str, data: str, design: FileDesign) -> list[str]:
    given = f"data = {data}, weights = ~{design.weight}"
    if design.replicates:
        first, same = design.scale[0], len(set(design.scale)) == 1
        each = f"rep(1, {len(design.scale)})" if same else f"c({_numbers(design.scale, ', ')})"
        return [
            f"{name} <- svrepdesign(",
            f'  {given}, repweights = "^{design.replicates}[0-9]+$",',
            f'  type = "other", combined.weights = TRUE, mse = {str(design.mse).upper()},',
            *_folded(f"  scale = {first if same else 1!r}, rscales = {each}", ""),
            ")",
        ]
    roles = {"psu": "ids", "stratum": "strata", "fpc": "fpc"}
    named = ", ".join(f"{roles[role]} = ~{column}" for role, column in design.clusters.items())
    rule = [f'options(survey.lonely.psu = "{design.lonely}")'] if design.lonely else []
    return [*rule, f"{name} <- svydesign({named}, {given})"]


def _stata_design(design: FileDesign, prefix: str) -> list[str]:
    """The jackknife's multipliers can state any kind of replicate's scale exactly."""
    weight, columns = f"[pweight = {design.weight}]", design.clusters
    if stem := design.replicates:
        scale = design.scale[:1] if len(set(design.scale)) == 1 else design.scale
        line = (
            f"svyset {weight}, vce(jackknife) jkrweight({stem}1-{stem}{len(design.scale)}, "
            f"multiplier({_numbers(scale, ' ')})) dof({max(design.df, 1)}){' mse' * design.mse}"
        )
    else:
        line = f"svyset {columns['psu']} {weight}, strata({columns['stratum']})"
        line += f" fpc({columns['fpc']})" if "fpc" in columns else ""
        line += f" singleunit({_STATA_LONELY[design.lonely]})" if design.lonely else ""
    return _folded(prefix + line, " ///")


def _each_plain(columns: Sequence[str], command: str, carry: str) -> list[str]:
    plain = [name for name in columns if _is_plain(name)]
    lines = _folded(command.format(" ".join(plain)), carry) if plain else []
    if len(plain) < len(columns):
        others = _comment(", ".join(name for name in columns if name not in plain))
        lines.append(f"* These hold such codes too, under the names that they get here: {others}")
    return lines


def _folded(line: str, carry: str, whole: Sequence[str] = ()) -> list[str]:
    """Over several lines, of which all but the last end in `carry`. `whole` names stay whole."""
    if any(" " in name for name in whole):
        return [line]
    *first, last = wrap(
        line, 96, subsequent_indent="    ", break_on_hyphens=False, break_long_words=False
    )
    return [*(each + carry for each in first), last]


def _is_plain(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,31}", name))


def _comment(text: str) -> str:
    """One short sentence, with nothing that could end a comment or open another."""
    return re.sub(r"[^\w ,:-]", "_", text)[:200] + "."


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(json.dumps(name, ensure_ascii=False) for name in names)


def _numbers(values: Sequence[float], separator: str) -> str:
    return separator.join(f"{value:.15g}" for value in values)
