"""A run's settings as ``settings.json``."""

import dataclasses
import json
from typing import Any

from onecard_env._support import VERSION as RELEASE
from onecard_env._support.files import PathLike, read_text, write_atomically
from onecard_env._support.validation import refuse_unknown, whole_number
from onecard_env.rules import make_rules

from ._recipes import champions_pool
from ._settings import DECLARATIONS, LEAGUE, Settings

FORMAT = "onecard-run"
VERSION = 5
MAX_BYTES = 2**22


def save_settings(path: PathLike, settings: Settings) -> None:
    content = {"format": FORMAT, "version": VERSION, "release": RELEASE}
    content |= dataclasses.asdict(settings) | {"rules": settings.rules.to_dict()}
    write_atomically(path, json.dumps(content, indent=2) + "\n")


def load_settings(path: PathLike) -> Settings:
    text = read_text(path, MAX_BYTES)
    try:
        return _from_content(json.loads(text, object_pairs_hook=_without_repeats))
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {error.lineno}: not JSON: {error.msg}") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for key, value in pairs:
        if key in content:
            raise ValueError(f"{key!r} is given twice")
        content[key] = value
    return content


def _plain(content: dict[str, Any]) -> dict[str, Any]:
    """With keys in one spelling, and whole numbers such as 2e7 as integers."""
    pairs = []
    for key, value in content.items():
        is_whole = isinstance(value, float) and value.is_integer()
        pairs.append((key.strip().lower(), int(value) if is_whole else value))
    return _without_repeats(pairs)


def _from_content(content: Any) -> Settings:
    content = _plain(content) if isinstance(content, dict) else {}
    if content.pop("format", None) != FORMAT:
        raise ValueError("these are not the settings of a training run")
    if (version := whole_number("version", content.pop("version", None), 1)) > VERSION:
        raise ValueError(
            f"the format's version is {version}, and this onecard-env reads up to version {VERSION}"
        )
    content.pop("release", None)
    names = ["rules", *(name for name, each in DECLARATIONS.items() if each.since <= version)]
    refuse_unknown(content, names, "a run")
    if missing := [name for name in names if name not in content]:
        raise ValueError(f"{missing[0]!r} is missing")
    if not isinstance(content["rules"], dict):
        raise ValueError('rules must be an object, such as {"game": "uno"}')
    content["rules"] = make_rules(**_plain(content["rules"]))
    if content.get("network") == "mlp" and isinstance(content.get("network_arguments"), dict):
        content["network_arguments"] = _plain(content["network_arguments"])
    if version == 2 and (content["method"], content["opponents"]) == ("champion", [LEAGUE]):
        pool = champions_pool(content["recipe"])  # there, "league" stood for a fixed mix
        content |= {"opponents": list(pool), "weights": list(pool.values())}
    return Settings(**content)
