"""Turn a TOML file, or a dict of its shape, into settings, and say what is wrong with it."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from fullsample.core.errors import SettingsError
from fullsample.core.settings import Settings

S = TypeVar("S", bound=Settings)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid TOML: {error}.") from None


def validate(model: type[S], given: Mapping[str, Any], origin: str, folder: Path) -> S:
    """Check `given` against `model`, with paths relative to `folder`; report every fault."""
    try:
        return model.model_validate(given, context={"folder": folder})
    except ValidationError as error:
        raise SettingsError(*(_explain(origin, each) for each in error.errors())) from None


def _explain(origin: str, fault: ErrorDetails) -> str:
    key = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in fault["loc"])
    plain = {"missing": "this key is required. Add it.", "tuple_type": "give a list, in [...]."}
    message = plain.get(fault["type"], fault["msg"].removeprefix("Value error, "))
    return f"{origin}, {key[1:]}: {message}" if key else f"{origin}: {message}"
