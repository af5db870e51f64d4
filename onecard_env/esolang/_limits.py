"""The sizes beyond which a program is refused or stopped, and the error that says so."""

DEFAULT_MAX_STEPS = 10_000_000
MAX_SOURCE_CHARACTERS = 5_000_000
MAX_PLAYERS = 1_000
MAX_NUMBER_BITS = 4_096
MAX_STACK_DEPTH = 1_000_000


class EsolangError(ValueError):
    """A program is invalid, failed or passed a limit. `output` is what it had written by then."""

    output: str = ""
