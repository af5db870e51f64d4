"""What a release did, kept in tests/data/released. Later releases must do the same.

``ONECARD_REPIN=1`` adds the pins that are missing. It never changes one that is there.
"""

import hashlib
import json
import os
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "data" / "released"


def pinned(file, key, value):
    """The stored value for `key`. Only when pinning is `value` stored in its place."""
    path = FOLDER / f"{file}.json"
    stored = json.loads(path.read_text()) if path.exists() else {}
    if key not in stored and os.environ.get("ONECARD_REPIN"):
        stored[key] = json.loads(json.dumps(value))
        lines = (f"{json.dumps(name)}: {json.dumps(stored[name])}" for name in sorted(stored))
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return stored[key]


def pinned_file(path, content):
    """The same for a whole file of bytes."""
    if not path.exists() and os.environ.get("ONECARD_REPIN"):
        path.write_bytes(content)
    return path.read_bytes()


def digest(arrays):
    total = hashlib.sha256()
    for array in arrays:
        total.update((np.asarray(array, "<f4") + np.float32(0)).tobytes())  # -0.0 is 0.0
    return total.hexdigest()[:16]
