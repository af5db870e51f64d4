"""Where the installed commands start.

Importing `onecard_env` takes a while, as it imports Gymnasium and NumPy. This module imports
nothing slow, so that Ctrl-C gives one line from the first moment on.
"""

import atexit
import importlib
import os
import signal


def launch(name: str, module: str) -> int:
    """Import a command's module, and return the exit status of its ``main()``."""

    def stop(*_: object) -> None:
        try:
            os.write(2, f"{name}: interrupted\n".encode())
        finally:
            os._exit(128 + signal.SIGINT)

    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:  # a background job
        return int(importlib.import_module(module).main())
    signal.signal(signal.SIGINT, stop)
    main = importlib.import_module(module).main
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        return int(main())
    except KeyboardInterrupt:
        stop()
        raise
    finally:
        atexit.register(signal.signal, signal.SIGINT, signal.SIG_DFL)  # for the last moments


def onecard() -> int:
    return launch("onecard", "onecard_env.terminal.command")


def advise() -> int:
    return launch("onecard-advise", "onecard_agents.advice.command")


def arena() -> int:
    return launch("onecard-arena", "onecard_agents.arena.command")


def review() -> int:
    return launch("onecard-review", "onecard_agents.review.command")


def train() -> int:
    return launch("onecard-train", "onecard_agents.training.command")


def unolang() -> int:
    return launch("unolang", "onecard_env.esolang.command")
