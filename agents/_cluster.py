"""Joining a Ray cluster."""

import contextlib
import logging
import socket
import urllib.parse
from collections.abc import Iterator

from onecard_env._support.extras import require_extra

require_extra("ray", "ray")

import ray  # noqa: E402

__all__ = ["connected", "ray"]

_CONNECT_SECONDS = 5


@contextlib.contextmanager
def connected(address: str) -> Iterator[None]:
    """Join the cluster for a while. A connection that the caller has made is used as it is."""
    if ray.is_initialized():
        yield
        return
    try:
        if (address := address.strip()) != "auto":
            _knock(address)
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ray.exceptions.RayError) as error:
        raise ValueError(f"cannot join the Ray cluster at {address}: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    """Fail at once where Ray would retry for many minutes."""
    parts = urllib.parse.urlsplit(address if "://" in address else f"//{address}")
    with contextlib.suppress(ValueError):  # a port that is no number
        if parts.hostname and parts.port:
            socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
            return
    raise ValueError(f"a Ray address is auto, HOST:PORT or ray://HOST:PORT, not {address!r}")
