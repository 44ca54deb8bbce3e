"""Turn the keys of a TOML file into settings, and say what is wrong with them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from fullsample.core.errors import SettingsError
from fullsample.core.settings import Settings
from fullsample.core.shorthand import Placed

S = TypeVar("S", bound=Settings)


def validate(model: type[S], given: Mapping[str, Any], origin: str, folder: Path) -> S:
    """Check `given` against `model`, with paths relative to `folder`; report every fault."""
    try:
        return model.model_validate(given, context={"folder": folder})
    except ValidationError as error:
        faults = (_explain(origin, given, each) for each in error.errors())
        raise SettingsError(*dict.fromkeys(faults)) from None


def _explain(origin: str, given: Mapping[str, Any], fault: ErrorDetails) -> str:
    at = fault["loc"]
    sections = given.get(str(at[0])) if len(at) > 1 and isinstance(at[1], int) else None
    key = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in at)
    if isinstance(sections, list) and isinstance(section := sections[int(at[1])], Placed):
        place = section.places.get(str(at[2]), section.place) if at[2:] else section.place
        origin, _, written = place.rpartition(", ")
        key = f".{written}{key.partition(']')[2]}"
    plain = {"missing": "this key is required. Add it.", "tuple_type": "give a list, in [...]."}
    if at[-2:-1] == ("by",):
        key = key.rpartition("[")[0]
        plain["tuple_type"] = (
            'give a list of lists: [["sex"], ["age"]] for each alone, or [["sex", "age"]] crossed.'
        )
    message = plain.get(fault["type"], fault["msg"].removeprefix("Value error, "))
    return f"{origin}, {key[1:]}: {message}" if key else f"{origin}: {message}"
