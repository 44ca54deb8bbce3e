"""A safe haven's disclosure rules."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from fullsample.core.errors import SettingsError
from fullsample.core.loading import validate
from fullsample.core.settings import Settings
from fullsample.core.toml_files import read_toml

_NO_RELIABILITY_RULE = {"withhold_below": 0, "caution_below": 0}
PRESETS: dict[str, dict[str, Any]] = {
    "standard": {},
    "opensafely": {"threshold": 8, "shares_from_rounded_counts": True, **_NO_RELIABILITY_RULE},
    "acro": _NO_RELIABILITY_RULE,
}


class Policy(Settings):
    """A policy file: a preset, and any of its values that the safe haven sets otherwise."""

    preset: Literal["standard", "opensafely", "acro"] = "standard"
    threshold: int = Field(10, ge=3, le=1000)
    """The fewest real people on whom a figure, a share's numerator or its complement may rest."""
    round_to: int = Field(5, ge=1, le=1000)
    """Counts of people are rounded to the nearest multiple of this."""
    dominance: float = Field(0.9, gt=0, le=1)
    """The two largest contributors must make less than this share of a total."""
    degrees_of_freedom: int = Field(10, ge=0)
    """The fewest that a fitted model must leave."""
    withhold_below: int = Field(30, ge=0)
    """An estimate from fewer participants is withheld as unreliable."""
    caution_below: int = Field(50, ge=0)
    """An estimate from fewer participants is marked as of low reliability."""
    stop_on_warnings: bool = False
    """Refuse to release a version with a warning among its notes or checks."""
    extra_digits: int = Field(0, ge=0, le=5)
    """Digits to give beyond the usual. Rounding is protection, so more is then withheld."""
    decimal_from: int = Field(10_000, ge=1000)
    """A group's share under 10% gets a decimal if the group has this many participants."""
    shares_from_rounded_counts: bool = False
    """Work each estimated share out from its rounded numerator and base."""
    parts_of_groups: bool = True
    """Protect small counts in the parts of a group that its usual and corrected figures tell
    apart, from a reader who knows every corrected weight."""
    priority: tuple[str, ...] = ()
    """Tables, variables or groupings (such as "sex,age") to clear first, the most wanted first."""
    separate_approver: bool = False
    """The approver must not be the user who ran the version."""

    @property
    def title(self) -> str:
        """The preset's name, unless any of its rules has been changed."""
        usual = Policy(**PRESETS[self.preset], preset=self.preset)
        same = self.model_dump(exclude={"priority"}) == usual.model_dump(exclude={"priority"})
        return self.preset if same else "amended"

    def record(self) -> dict[str, Any]:
        """For a manifest. An amended policy does not bear its preset's name."""
        return self.model_dump(mode="json") | {"preset": self.title}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Release 0.1.0 recorded no `extra_digits`, and gave seven digits. Releases that recorded
        no `decimal_from` gave a decimal from 1,000."""
        return cls(**{"extra_digits": 5, "decimal_from": 1000, **record, "preset": "standard"})

    @cached_property
    def ranked(self) -> list[set[Hashable]]:
        """What each entry of `priority` may mean: a name, or a grouping's columns."""
        return [{each, frozenset(map(str.strip, each.split(",")))} for each in self.priority]

    @model_validator(mode="after")
    def _rounding_never_gives_zero(self) -> Self:
        if self.round_to > 2 * self.threshold:
            raise ValueError("round_to may be at most twice threshold, or a count could show as 0.")
        return self

    def in_words(self) -> list[str]:
        said = [
            f"A figure is withheld if it rests on fewer than {self.threshold} real people, zero "
            "included. For a share, the numerator and the rest must each reach that number. For "
            "a mean, so must those who differ from an answer that most gave.",
            "A mean, a shift or a standard error is withheld if its two largest contributors make "
            f"{self.dominance:.0%} or more of it.",
            f"A model is withheld if it leaves fewer than {self.degrees_of_freedom} degrees of "
            "freedom.",
            f"A quantile is rounded until {self.threshold} participants share its value; the "
            "column rounded_to gives the step.",
            "Further figures are withheld where sums and differences of the others, in any table "
            "or earlier release about the same people, would give those away.",
            "Shares are rounded to a whole per cent, or under 10% to one decimal if they are of "
            f"everybody and 1,000 or more people, or of a group of {self.decimal_from:,}; means to "
            "a thirtieth of the answers' standard deviation or finer; standard errors to two "
            "digits."
            + (f" This policy gives {self.extra_digits} more digits." if self.extra_digits else ""),
            f"A row is left out if fewer than {self.threshold} people hold one of its labels.",
        ]
        if self.round_to > 1:
            said.append(f"Counts are rounded to the nearest {self.round_to}, and may not add up.")
        if not self.parts_of_groups:
            said.append(
                "A small count in a part of a group, such as its people with a linked outcome, is "
                "not protected from a reader who knows the corrected weights."
            )
        if self.shares_from_rounded_counts:
            said.append("Estimated shares are worked out from rounded counts.")
        if self.withhold_below:
            said.append(f"Estimates from under {self.withhold_below} participants are withheld.")
        if self.caution_below:
            said.append(f"Estimates from under {self.caution_below} participants are marked.")
        return said


def load_policy(source: str | Path) -> Policy:
    """A policy file, or a preset by its name."""
    path = Path(source)
    if path.is_file():
        given = read_toml(path)
    elif str(source).lower() in PRESETS:
        given = {"preset": str(source).lower()}
    else:
        raise SettingsError(f"'{source}' is not a policy file or a preset ({', '.join(PRESETS)}).")
    return validate(Policy, PRESETS.get(str(given.get("preset")), {}) | given, str(path), Path())
