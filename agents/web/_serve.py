"""Starting and stopping ``onecard --web``."""

import argparse
import asyncio
import contextlib
import ipaddress
import logging
import socket
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock
from aiohttp import web
from aiohttp.http import HttpProcessingError

from onecard_env import Game
from onecard_env._table import prompt

from ._addresses import Addresses
from ._lobby import Lobby
from ._server import Server
from ._setup import Setup

_TICK = 0.1  # seconds between looks at whether to stop


def serve(options: argparse.Namespace) -> None:
    """Run until the process is interrupted."""
    host = options.host or "127.0.0.1"
    port = 8000 if options.port is None else options.port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    setup = Setup(options)
    with socket.create_server((host, port), family=family) as listener, _locked(setup.folder):
        addresses = _addresses(listener, host, options.public_url)
        server = Server(Lobby(setup), addresses)
        with contextlib.suppress(ValueError):  # this compiles what a first visitor would wait for
            prompt.hint(Game(setup.rules, 0).view())
        print(addresses.public_url or addresses.own_url, flush=True)
        proxy = f" Your proxy must lead to {addresses.own_url}" if addresses.public_url else ""
        print(f"Open that address.{proxy}\nGames are saved in {setup.folder}", file=sys.stderr)
        logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
        _run(server.app, listener)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other servers out of the folder. The system frees it however this process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise ValueError(
            f"another server is using {folder}; stop it, or start this one with another folder"
        ) from None
    with lock:
        for leftover in folder.glob(".*.partial.json"):  # of a server that was killed
            leftover.unlink()
        yield


def _addresses(listener: socket.socket, host: str, public_url: str | None) -> Addresses:
    number, port, *_ = listener.getsockname()
    address = ipaddress.ip_address(number)
    name = socket.gethostname() if address.is_unspecified else host
    return Addresses(name, port, address.is_loopback, public_url)


def _is_our_fault(entry: logging.LogRecord) -> bool:
    """A request that is no proper HTTP gets status 400, and needs no traceback."""
    return not (entry.exc_info and isinstance(entry.exc_info[1], HttpProcessingError))


def _run(app: web.Application, listener: socket.socket) -> None:
    """The event loop has a thread of its own, so that Ctrl-C breaks into no request."""
    stop = threading.Event()

    async def answer_requests() -> None:
        runner = web.AppRunner(app, shutdown_timeout=0.5)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        while not stop.is_set():
            await asyncio.sleep(_TICK)
        await runner.cleanup()

    with ThreadPoolExecutor(1) as thread:
        try:
            serving = thread.submit(asyncio.run, answer_requests())
            while not serving.done():
                stop.wait(_TICK)  # on Windows, Ctrl-C does not end a wait without a limit
            serving.result()
        finally:
            stop.set()
