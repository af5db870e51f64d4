"""What a user gave as an agent: a name, a path, ``module:Thing`` or an object.

Only this module reads such text. `AgentSpec.parse` runs none of a user's code; `source` does.
"""

import contextlib
import functools
import glob
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .._support.validation import suggestion
from ..rules import Rules
from .files import import_code
from .registry import (
    AGENTS,
    BEST,
    BUNDLED,
    LOADERS,
    BundledName,
    load_registered,
    plain_name,
    registered_names,
)
from .saved_files import FILE_IN_RUN, model_files, split_network, weights_file
from .working_folder import in_folder_of_agent

Respell = Callable[[str], str]  # gives another spelling of a path


def agent_label(given: Any) -> str:
    """What to call an agent in a message."""
    if isinstance(given, AgentSpec):
        return given.label
    if isinstance(given, str | os.PathLike):
        return str(given).strip()
    return str(getattr(given, "__name__", type(given).__name__))


def name_for_path(path: str | os.PathLike[str]) -> str:
    """A name that loads the weights or the run at this path, and can mean nothing else."""
    text = os.fspath(path)
    is_clear = os.path.isabs(text) or (os.sep in text and ":" not in text and text[0] != "~")
    return text if is_clear else os.path.join(os.curdir, text)


class AgentSpec:
    """An agent before it is made. This class stands for a class, a function or an object.

    Its subclasses stand for the kinds of names.
    """

    is_named = False
    inner: "AgentSpec | None" = None  # the spec inside a name such as "lbr:mine.py:play"

    def __init__(self, given: Any, folder: Path | None = None) -> None:
        self.given = given
        self.label = agent_label(given)
        self._folder = folder

    @staticmethod
    def parse(given: Any) -> "AgentSpec":
        if isinstance(given, AgentSpec):
            return given
        if not isinstance(given, str | os.PathLike):
            return AgentSpec(given)
        text = str(given).strip()
        prefix, _, rest = text.partition(":")
        prefix = prefix.lower()
        if isinstance(given, str) and plain_name(text) in registered_names(AGENTS):
            return _Registered(given, text, is_explicit=isinstance(given, BundledName))
        if prefix == "bundled" and plain_name(rest) in BUNDLED[AGENTS]:
            return _Registered(given, rest, is_explicit=True)
        if rest and prefix in registered_names(LOADERS):
            return _LOADER_SPECS.get(prefix, _Loaded)(given, prefix, rest)
        place, _, attribute = text.rpartition(":")
        names_code = place and all(map(str.isidentifier, attribute.split(".")))
        if names_code and not os.path.exists(os.path.expanduser(text)):
            return _Code(given, place, attribute)
        return _Weights(given, text)

    @functools.cached_property
    def source(self) -> Any:
        """The class, factory, function or object that it stands for. It is loaded once."""
        return self._load()

    @property
    def files(self) -> list[Path]:
        """The files that it reads, as far as its name tells."""
        own = [Path(path).resolve() for path in self._paths()]
        return own + (self.inner.files if self.inner else [])

    @property
    def folder(self) -> Path | None:
        """For code from a file, that file's folder. The code works there."""
        return self.inner.folder if self.inner else self._folder

    @property
    def module(self) -> str | None:
        """The module that it imports by name, if any."""
        return self.inner.module if self.inner else None

    @property
    def runs_code(self) -> bool:
        """Whether a user's code may run. Bundled agents and saved weights have none."""
        is_ours = type(self.given).__module__.startswith("onecard_agents.")
        return not (is_ours and hasattr(self.given, "_policy"))

    @property
    def is_network(self) -> bool:
        """Whether it is a network in Python, which is quick only in large batches."""
        marks = "_skips_forced", "probabilities_batch", "state_dict"
        return any(hasattr(self.given, name) for name in marks)

    def fixed_name(self, rules: Rules) -> str:
        """Its name in a report or a record, where "best" becomes the network that it plays."""
        kind = self.given if isinstance(self.given, type) else type(self.given)
        is_best = f"{kind.__module__}:{kind.__name__}" == BUNDLED[AGENTS]["best"]
        return BEST[rules.game] if is_best else self.label

    def working(self) -> contextlib.AbstractContextManager[None]:
        """A block in which its code may run, and finds the files beside it."""
        return (
            contextlib.nullcontext() if self._folder is None else in_folder_of_agent(self._folder)
        )

    def standing_for(self, thing: Any) -> "AgentSpec":
        """A spec for an object that was loaded from this one. It works in the same folder."""
        return AgentSpec(thing, self._folder)

    def inside(self, loader: str) -> "AgentSpec":
        """A named spec behind a loader that takes an agent, as in "lbr:AGENT"."""
        search = _Search(f"{loader}:{self.label}", loader, self.label)
        search.inner = self
        search.runs_code = self.runs_code
        return search

    def respelled(self, respell: Respell) -> str:
        """The name, with another spelling of each of its paths."""
        return self.label

    def expanded(self) -> list["AgentSpec"]:
        """A spec for each match, if its first path is a pattern. No shell expands ``*.py:play``."""
        path = next(iter(self._patterns()), "")
        if set(path).isdisjoint("*?[") or os.path.exists(os.path.expanduser(path)):
            return [self]
        matches = sorted(glob.glob(os.path.expanduser(path), recursive=True))
        if not matches:
            raise ValueError(f"no file matches {path}")
        names = [self.label.replace(path, match, 1) for match in matches]
        return [AgentSpec.parse(Path(name) if name in matches else name) for name in names]

    def _load(self) -> Any:
        return self.given

    def _paths(self) -> list[str]:
        return []

    def _patterns(self) -> list[str]:
        """The paths as they were typed."""
        return self.inner._patterns() if self.inner else []

    def __repr__(self) -> str:
        return f"<AgentSpec {self.label}>"


class _Named(AgentSpec):
    is_named = True
    is_network = False
    runs_code = True

    def fixed_name(self, rules: Rules) -> str:
        return self.label


class _Registered(_Named):
    """A bundled agent, or one that another package registers."""

    def __init__(self, given: Any, name: str, is_explicit: bool) -> None:
        super().__init__(given)
        self._name = plain_name(name)
        self._is_explicit = is_explicit
        self.runs_code = self._name not in BUNDLED[AGENTS]

    def fixed_name(self, rules: Rules) -> str:
        if self._name == "best":
            return BEST[rules.game]
        return self.label.rpartition(":")[2].strip()

    def _load(self) -> Any:
        if not self._is_explicit and os.path.isfile(os.path.join(self.label, FILE_IN_RUN)):
            other = "rename it" if self.runs_code else f"write 'bundled:{self._name}'"
            raise ValueError(
                f"{self.label!r} names an agent, and also a run in this folder; "
                f"write {name_for_path(self.label)!r} for the run, or {other} for the other"
            )
        return load_registered(AGENTS, self._name)


class _Weights(_Named):
    """Saved weights or a run's folder. Any text that is nothing else is taken for those."""

    runs_code = False

    def __init__(self, given: Any, path: str) -> None:
        super().__init__(given)
        self._text = path
        self._path = os.path.expanduser(path)

    def respelled(self, respell: Respell) -> str:
        return name_for_path(respell(weights_file(self._path)))

    def _load(self) -> Any:
        text = self._text
        suffix = Path(self._path).suffix.lower()
        if suffix == ".zip":
            raise ValueError(
                f"loading an SB3 model unpickles it; if you trust it, write 'sb3:{text}'"
            )
        if suffix == ".py":
            raise ValueError(f"name the agent in the file, as in '{text}:MyAgent'")
        if text and (os.path.exists(self._path) or suffix == ".safetensors" or os.sep in text):
            return functools.partial(load_registered(LOADERS, "safetensors"), Path(self._path))
        raise ValueError(
            f"unknown agent {text!r}; {suggestion(text, registered_names(AGENTS))} "
            "(or give the path of saved weights, or 'module:Thing')"
        )

    def _paths(self) -> list[str]:
        return [weights_file(self._path)]

    def _patterns(self) -> list[str]:
        return [self._text]


class _Code(_Named):
    """``file.py:Thing`` or ``package.module:Thing``."""

    def __init__(self, given: Any, place: str, attribute: str) -> None:
        self._place = place
        self._attribute = attribute
        self._file = Path(place).expanduser().resolve() if place.lower().endswith(".py") else None
        super().__init__(given, self._file and self._file.parent)

    @property
    def module(self) -> str | None:
        return None if self._file else self._place

    def respelled(self, respell: Respell) -> str:
        return f"{respell(str(self._file))}:{self._attribute}" if self._file else self.label

    def _load(self) -> Any:
        try:
            with self.working():
                module = import_code(self._file or self._place)
        except (Exception, SystemExit) as error:
            reason = f"{type(error).__name__}: {error}"
            raise ValueError(f"cannot load {self._place}: {reason}") from error
        try:
            return functools.reduce(getattr, self._attribute.split("."), module)
        except AttributeError:
            public = [name for name in vars(module) if not name.startswith("_")]
            hint = suggestion(self._attribute, public) if public else "it defines nothing"
            raise ValueError(f"{self._place} has no {self._attribute!r}; {hint}") from None

    def _paths(self) -> list[str]:
        return [str(self._file)] if self._file else []

    def _patterns(self) -> list[str]:
        return [self._place]


class _Loaded(_Named):
    """``LOADER:TEXT``. The text is a path, if there is such a file."""

    def __init__(self, given: Any, loader: str, text: str) -> None:
        super().__init__(given)
        self._loader = loader
        self._text = text
        self._path = os.path.expanduser(text)

    def respelled(self, respell: Respell) -> str:
        parts = [respell(path) for path in self._paths()]
        if self.inner:
            parts.append(self.inner.respelled(respell))
        return f"{self._loader}:{'+'.join(parts)}" if parts else self.label

    def _load(self) -> Any:
        return functools.partial(load_registered(LOADERS, self._loader), self._path)

    def _paths(self) -> list[str]:
        return [self._path] if os.path.isfile(self._path) else []

    def _patterns(self) -> list[str]:
        return [self._text]


class _Safetensors(_Loaded):
    runs_code = False

    def _paths(self) -> list[str]:
        return [weights_file(self._path)]


class _Model(_Loaded):
    """``sb3:MODEL`` or ``sb3:MODEL+STATISTICS``."""

    is_network = True

    def _load(self) -> Any:
        return load_registered(LOADERS, self._loader)(self._path)

    def _paths(self) -> list[str]:
        with contextlib.suppress(FileNotFoundError):  # loading says so
            return [path for path in model_files(self._path) if path]
        return []


class _TorchRun(_Loaded):
    """``torch:RUN`` or ``torch:RUN+CLASS``."""

    is_network = True

    def __init__(self, given: Any, loader: str, text: str) -> None:
        super().__init__(given, loader, text)
        self._path, network = split_network(self._path)
        self.inner = None if network is None else AgentSpec.parse(network)

    def _load(self) -> Any:
        network = self.inner and self.inner.given
        return load_registered(LOADERS, self._loader)(self._path, network)

    def _paths(self) -> list[str]:
        return [weights_file(self._path)]

    def _patterns(self) -> list[str]:
        return [self._text.partition("+")[0] if self.inner else self._text]


class _Search(_Loaded):
    """``lbr:AGENT`` or ``search:AGENT``."""

    inner: AgentSpec

    def __init__(self, given: Any, loader: str, text: str) -> None:
        super().__init__(given, loader, text)
        self.inner = AgentSpec.parse(text)
        self.runs_code = self.inner.runs_code

    def fixed_name(self, rules: Rules) -> str:
        return self.label.removesuffix(self.inner.label) + self.inner.fixed_name(rules)

    def _load(self) -> Any:
        return functools.partial(load_registered(LOADERS, self._loader), self.inner)

    def _paths(self) -> list[str]:
        return []

    def _patterns(self) -> list[str]:
        return self.inner._patterns()


_LOADER_SPECS: dict[str, type[_Loaded]] = {
    "safetensors": _Safetensors,
    "sb3": _Model,
    "torch": _TorchRun,
    "lbr": _Search,
    "search": _Search,
}
