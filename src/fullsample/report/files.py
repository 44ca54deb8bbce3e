"""The files that methods keep beside the report, under names that are safe anywhere."""

import hashlib
import re

from fullsample.core.view import View


def safe_name(name: str) -> str:
    """A plain file name. One that had to change gains a digest, so that two never collide."""
    stem, _, suffix = name.rpartition(".")
    plain = re.sub(r"[^a-z0-9_-]+", "_", stem.lower()).strip("_-")[:60]
    if plain != stem or not plain or re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", plain):
        plain += "_" + hashlib.sha256(stem.encode()).hexdigest()[:8]
    return f"{plain}.{suffix}"


def files(view: View) -> dict[str, str]:
    """The text of each file, by its path in a version or a release."""
    return {
        f"figures/{safe_name(name)}": text
        for method in view.wave.methods()
        for name, text in method.files(view).items()
    }
