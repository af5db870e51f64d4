"""What all commands share: errors that take one line."""

import argparse
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from .extras import MissingExtra
from .text import printable


class Parser(argparse.ArgumentParser):
    """An argument parser whose errors take one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)} (see --help)\n")


def run_command(name: str, body: Callable[[], int | None]) -> int:
    """Run a command's body and return its exit status; bad input gives a message and 1."""
    try:
        status = body() or 0
        sys.stdout.flush()
    except BrokenPipeError:
        # The interpreter flushes once more on exit, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        print(f"{name}: interrupted", file=sys.stderr)
        return 130
    except (OSError, ValueError, MissingExtra) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename and error.strerror:
            message = f"{error.filename}: {error.strerror}"
        print(f"{name}: " + "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
        return 1
    return status
