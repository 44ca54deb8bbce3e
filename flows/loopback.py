"""Where a command's own Prefect server listens."""

import os

LOOPBACK = "127.0.0.1"


def no_proxy() -> dict[str, str]:
    """The environment variables that keep calls to loopback away from any proxy."""
    listed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    hosts = dict.fromkeys(filter(None, [*listed.split(","), LOOPBACK, "localhost"]))
    return dict.fromkeys(("NO_PROXY", "no_proxy"), "*" if listed == "*" else ",".join(hosts))
