"""Starting or joining Ray, and waiting for it without waiting for ever."""

import logging
import socket
import threading
import warnings
from typing import Any, NamedTuple

from eliteness._util.extras import needing
from eliteness.cluster.ray_internals import on_loopback
from eliteness.errors import ClusterError, ElitenessError

with needing("a sharded build or search", "ray", "ray"):
    import ray
    from ray import cloudpickle
    from ray.exceptions import ActorUnavailableError, GetTimeoutError, RayError

__all__ = ["ActorUnavailableError", "GetTimeoutError", "RayError", "cloudpickle", "ray"]

LOCAL = "local"
# This is how long work may wait for a node, before that is taken to mean that there is none.
UNREACHABLE_SECONDS = 60.0
RETRIES = 3
_connecting, _addresses = threading.Lock(), set[str]()


def connect(address: str) -> None:
    """Start or join Ray. A process has only one, so if the program has started it already, that one is used."""
    with _connecting:
        if ray.is_initialized():
            if _addresses - {address}:
                raise ClusterError(f"this process is on the Ray at {min(_addresses)}, and cannot also use {address}")
            return
        _addresses.clear()
        quietly: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False, "configure_logging": False}
        try:
            with warnings.catch_warnings(action="ignore"):
                if address == LOCAL:
                    with on_loopback():
                        ray.init(LOCAL, include_dashboard=False, num_gpus=0, **quietly)
                else:
                    _require_listener(address)
                    ray.init(address, **quietly)
        except (OSError, ValueError, RuntimeError, RayError) as error:
            raise ClusterError(f"cannot reach Ray at {address}: {str(error).strip().splitlines()[0]}") from error
        _addresses.add(address)


def _require_listener(address: str) -> None:
    """Fail at once if nothing listens there, since Ray itself would go on trying for minutes."""
    host, _, port = address.rpartition(":")
    if port.isdecimal() and "://" not in host:
        socket.create_connection((host.strip("[]"), int(port)), 10).close()


class Failed(NamedTuple):
    """An error of ours, returned so that it is raised as it is, and so that Ray does not try again."""

    error: ElitenessError


def result_of(reference: Any, what: str, seconds: float | None = None) -> Any:
    try:
        result = ray.get(reference, timeout=seconds)
    except GetTimeoutError:
        raise
    except RayError as error:
        raise ClusterError(f"{what} failed: {str(error).strip().splitlines()[-1]}") from error
    if isinstance(result, Failed):
        raise result.error
    return result
