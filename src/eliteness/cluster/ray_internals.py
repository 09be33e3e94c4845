"""Everything that relies on Ray's internals. Check this module before raising the upper bound on Ray's version."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch


@contextmanager
def on_loopback() -> Iterator[None]:
    """Make a Ray that is started inside this block neither listen to other machines nor speak to them."""
    settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with (
        patch.dict(os.environ, settings),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Even with no dashboard and no reporting, this process asks the cloud's metadata addresses where it is.
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield
