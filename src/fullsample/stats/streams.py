"""Random streams that depend on what they are for, never on the order of the work."""

from hashlib import blake2b

import numpy as np


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    key = int.from_bytes(blake2b(repr(purpose).encode(), digest_size=16).digest())
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence([seed, key])))
