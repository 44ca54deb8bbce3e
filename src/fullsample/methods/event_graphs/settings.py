"""The [[event_graph]] section of the wave file."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from fullsample.core.settings import Kind, Label, MethodSettings, Needs, Settings, nearest
from fullsample.core.sources import File, Labels, Layout, Source

if TYPE_CHECKING:
    from fullsample.core.method import Method
    from fullsample.core.wave import BaseWave

STUDY = "study"
"""The variable that pooling adds."""
StageSearch = Literal["ahc", "refined", "parsimonious"]
Chosen = Annotated[Labels, Field(min_length=1)]
SampleSize = Annotated[float, Field(ge=1e-6, le=1e9)]


def columns(labels: Iterable[str], count: str | None) -> dict[str, Kind]:
    """What to ask of the reader."""
    kinds: dict[str, Kind] = dict.fromkeys(labels, "label")
    return kinds | ({count: "number"} if count else {})


class PooledStudy(Source):
    """One of several studies to pool. A variable that its file lacks is `unrecorded` there."""

    name: Label
    """The study's label in the variable `study`."""
    count: str | None = None
    """The number of people in a row. Without it each row is one person."""


class Prior(Settings):
    """What was believed about one variable before these data were seen."""

    variable: str
    """The variable that the belief is about."""
    probabilities: dict[Label, Annotated[float, Field(ge=1e-6, le=1)]]
    """The probability of each of its labels. They sum to 1."""
    where: dict[str, Chosen] = Field(default_factory=dict)
    """Earlier answers to which the belief is confined. The last prior that fits is used."""

    @field_validator("probabilities")
    @classmethod
    def _sum_to_one(cls, probabilities: dict[str, float]) -> dict[str, float]:
        if not math.isclose(total := sum(probabilities.values()), 1, abs_tol=1e-6):
            raise ValueError(f"these sum to {total:g}. Make them sum to 1.")
        return probabilities


class EventGraph(Layout, MethodSettings):
    """A chain event graph: which paths through some categories lead to the same outcome."""

    name: str = "graph"
    """Names the graph in tables and in the pictures' file names."""
    file: File | None = None
    """One row per person, or counts. Without it, or `studies`, the graph reads [survey]."""
    count: str | None = None
    """The number of people in a row: a whole number, never a survey weight."""
    variables: tuple[str, ...] = Field(min_length=1, max_length=30)
    """The categories, in the order of the tree."""
    outcome: dict[str, Chosen] = Field(default_factory=dict)
    """The answers that count as the outcome. A person who gave any one of them has it."""
    search: Literal["auto"] | StageSearch = "auto"
    """How stages are found. `auto` is `ahc` in a small tree and `parsimonious` in a larger one."""
    equivalent_sample_size: SampleSize | None = None
    """The prior's weight, in people. The default is the most labels that any variable has."""
    skip: Label = "(skip)"
    """The label that means "does not apply": the path goes on to the next variable."""
    zeros: Literal["fill", "observed"] = "fill"
    """Whether an answer that is possible, but that nobody there gave, has an edge (`fill`)."""
    structural_zeros: tuple[Annotated[dict[str, Chosen], Field(min_length=1)], ...] = ()
    """Combinations of answers that cannot occur. They get no edge and no prior weight."""
    missing_reasons: dict[str, str] = Field(default_factory=dict)
    """For a variable, the column that says why it is missing. Each reason gets its own edge."""
    severity: tuple[Label, ...] = ()
    """The outcome's levels, mildest first. Levels above one that `outcome` names count too."""
    collection: tuple[str, ...] = ()
    """The variables that say how the data were collected. Their routes are compared."""
    compare: str | None = None
    """A variable, such as disease group, whose groups are compared path by path."""
    studies: tuple[PooledStudy, ...] = ()
    """Studies to pool, in place of `file`. Put `study` first in `variables` to tell them apart."""
    prior: tuple[Prior, ...] = ()
    """Informed priors. Elsewhere a situation's weight is split equally among its edges."""
    sweep: bool | Annotated[tuple[SampleSize, ...], Field(max_length=20)] = False
    """Refit at these equivalent sample sizes; `true` is 1/4, 4, 16 and 64 times the graph's own."""
    subsets: dict[str, tuple[str, ...]] = Field(default_factory=dict, max_length=30)
    """Named lists of variables, each with a graph. The final graph keeps those that matter."""
    other_order: tuple[str, ...] = ()
    """The same variables in another order, for a second graph."""

    @staticmethod
    def implementation() -> Method:
        from fullsample.methods.event_graphs.method import METHOD

        return METHOD

    @property
    def reads_survey(self) -> bool:
        return self.file is None and not self.studies

    def asks_who_skipped(self, variable: str) -> bool:
        """Whether the outcome is a missing answer to it, and no other key speaks of its answers."""
        labels = [label.casefold().partition(":")[0] for label in self.outcome.get(variable, ())]
        named = [*self.structural_zeros, *({p.variable: (), **p.where} for p in self.prior)]
        free = not self.severity and not any(variable in each for each in named)
        return free and set(labels) == {"missing"}

    def needs(self, wave: BaseWave) -> Needs:
        names = (*self.variables, *self.missing_reasons.values())
        return Needs(survey=columns(names, self.count) if self.reads_survey else {})

    def check_against(self, wave: BaseWave) -> None:
        names = [graph.name.casefold() for graph in wave.all(EventGraph)]
        own = self.name.casefold()
        if sum(name == own or name.startswith(f"{own}: ") for name in names) > 1:
            raise ValueError("give each [[event_graph]] a name of its own.")
        if not self.reads_survey:
            return
        if wave.survey is None:
            raise ValueError(f"event graph '{self.name}' has no data. Give it a file, or [survey].")
        if self.count and self.count in (wave.survey.weight, wave.survey.design_weight):
            raise ValueError(
                f"event graph '{self.name}' counts with the survey weight '{self.count}'. "
                "Its score needs real people: remove count."
            )
        if options := list(
            self.model_dump(include=set(Layout.model_fields), exclude_defaults=True)
        ):
            raise ValueError(
                f"event graph '{self.name}' reads [survey], so move {', '.join(options)} there."
            )

    @model_validator(mode="after")
    def _names_are_variables(self) -> Self:
        if len(set(self.variables)) < len(self.variables) or self.count in self.variables:
            raise ValueError("name each column once in variables and count.")
        named: dict[str, Iterable[str]] = {
            "outcome": self.outcome,
            "structural_zeros": (name for zero in self.structural_zeros for name in zero),
            "missing_reasons": self.missing_reasons,
            "collection": self.collection,
            "compare": [self.compare] if self.compare else [],
            "prior": (name for prior in self.prior for name in (prior.variable, *prior.where)),
            "subsets": (name for subset in self.subsets.values() for name in subset),
        }
        for key, names in named.items():
            for name in names:
                if name not in self.variables:
                    hint = nearest(name, self.variables)
                    raise ValueError(f"{key} names '{name}', which is not in variables. {hint}")
        if self.other_order and sorted(self.other_order) != sorted(self.variables):
            raise ValueError("other_order must hold the same names as variables, each once.")
        return self

    @model_validator(mode="after")
    def _options_fit(self) -> Self:
        for key in ("severity", "collection", "compare", "subsets"):
            if getattr(self, key) and not self.outcome:
                raise ValueError(f"{key} needs an outcome. Add one.")
        if self.severity and len(self.outcome) > 1:
            raise ValueError("severity needs an outcome of one variable.")
        last = max(map(self.variables.index, self.outcome), default=0)
        for name in filter(None, (*self.collection, self.compare)):
            if self.variables.index(name) >= last:
                raise ValueError(f"put '{name}' before the outcome in variables.")
        for prior in self.prior:
            if not set(prior.where) <= set(self.variables[: self.variables.index(prior.variable)]):
                raise ValueError(
                    f"where, in a prior for '{prior.variable}', takes earlier answers."
                )
        if self.studies and (self.file is not None or self.count):
            raise ValueError("with studies, give file and count for each study instead.")
        if len({study.name.casefold() for study in self.studies}) < len(self.studies):
            raise ValueError("give each study a name of its own.")
        if not self.name.strip():
            raise ValueError("the name is empty. Give one.")
        return self
