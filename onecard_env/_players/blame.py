"""One line for an error in a user's code."""

import sysconfig
import traceback
from pathlib import Path

from .files import folder_of, is_installed

_OURS = ("onecard_env", "onecard_agents")
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_LONGEST = 500


def reason_for(error: BaseException) -> str:
    """The error, and where in the user's own code it came from, if anywhere."""
    return f"{type(error).__name__}: {error}"[:_LONGEST] + _place_of(error)


def _place_of(error: BaseException) -> str:
    """The last line in the first of the user's files that the error passed through."""
    places = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if _is_users(str(frame.f_globals.get("__name__")), frame.f_code.co_filename)
    ]
    if not places:
        return ""
    file, line = [place for place in places if place[0] == places[0][0]][-1]
    return f" ({Path(file).name}, line {line})"


def _is_users(module: str, file: str) -> bool:
    if folder_of(module):
        return True
    is_library = is_installed(file) or file.startswith(_STANDARD_LIBRARY)
    return module.partition(".")[0] not in _OURS and not is_library
