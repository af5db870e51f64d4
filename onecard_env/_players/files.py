"""Agents in files, each with the modules of its own folder.

Two agents may each have a ``helpers.py``, but `sys.modules` has one place for that name. So each
folder becomes a package below this module, and its code gets an ``__import__`` that turns
``import helpers`` into an import from that package, whenever the statement runs. The package's
name spells out the folder's path, so a pickled agent can be loaded in another process.

A library that imports for an agent, as `pickle` does, needs the plain name in `sys.modules`. It
gets a `_Proxy`, which passes each attribute on to the module of the agent that is running.
"""

import builtins
import functools
import hashlib
import importlib
import importlib.util
import os
import re
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

__path__: list[str] = []  # makes this module a package, whose children `_Finder` supplies

_PREFIX = __name__ + "."
_AGENT_FILE = re.compile(r"(\w+)__[0-9a-f]{16}")  # a file's escaped name, and its content's hash
_NEVER_NEIGHBOURS = {*sys.stdlib_module_names, "__main__", "onecard_agents", "onecard_env"}

_folders: dict[str, "_Folder"] = {}  # by package name


def import_code(place: Path | str) -> ModuleType:
    """An agent's file, or a module by its name."""
    if isinstance(place, Path):
        return _import_file(place)
    _drop_proxies()
    # Unlike ``python -m``, an installed command does not look in the working folder.
    package = place.partition(".")[0]
    is_here = os.path.isdir(package) or os.path.isfile(f"{package}.py")
    if is_here and package not in sys.modules and importlib.util.find_spec(package) is None:
        sys.path.append(os.getcwd())
    return importlib.import_module(place)


def _import_file(path: Path) -> ModuleType:
    """Run an agent's file as a module, and again once it or a neighbour has been edited."""
    digest = hashlib.sha256(os.fsencode(path) + path.read_bytes()).hexdigest()[:16]
    package = _PREFIX + _escaped(str(path.parent))
    if package in _folders and _folders[package].has_edited_neighbour():
        del _folders[package]
        for name in [name for name in sys.modules if _package_of(name) == package]:
            del sys.modules[name]
    importlib.invalidate_caches()
    return importlib.import_module(f"{package}.{_escaped(path.name)}__{digest}")


def folder_of(module_name: str) -> Path | None:
    """The agent's folder that this module was loaded from, if any."""
    folder = _folders.get(_package_of(module_name))
    return None if folder is None else folder.path


def _drop_proxies() -> None:
    """Free the plain names that proxies hold. They come back when they are needed."""
    for name, module in list(sys.modules.items()):
        if type(module) is _Proxy:
            del sys.modules[name]


def is_installed(place: str | Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(place).parts)


def _escaped(text: str) -> str:
    """Any text as an identifier."""
    return re.sub(rb"[^a-zA-Z]", lambda byte: b"_%02x" % ord(byte[0]), os.fsencode(text)).decode()


def _unescaped(name: str) -> str:
    return os.fsdecode(re.sub(rb"_(..)", lambda code: bytes([int(code[1], 16)]), name.encode()))


def _package_of(module_name: str) -> str:
    if not module_name.startswith(_PREFIX):
        return ""
    return _PREFIX + module_name.removeprefix(_PREFIX).partition(".")[0]


class _Folder:
    def __init__(self, package: str) -> None:
        self.package = package
        self.path = Path(_unescaped(package.removeprefix(_PREFIX)))
        self.builtins = {**vars(builtins), "__import__": self._import}
        self._importlib = ModuleType("importlib")
        vars(self._importlib).update(
            import_module=self._import_module, __getattr__=functools.partial(getattr, importlib)
        )
        self.neighbours: dict[Path, bytes] = {}  # their sources, as they ran
        self._is_loading = False
        self._common_path = list(sys.path)
        self._added: list[str] = []
        self._holds: dict[tuple[str, int], bool] = {}

    def search_path(self) -> list[str]:
        """The folder, after the entries that its code has added to `sys.path`."""
        new = [os.path.abspath(entry) for entry in self._new_entries()]
        own = [entry for entry in new if self._is_loading or Path(entry).is_relative_to(self.path)]
        return [*own, *self._added, str(self.path)]

    def run_agent_file(self, code: CodeType, module: ModuleType) -> None:
        """What the file adds to `sys.path` is kept for this folder alone."""
        self._common_path = list(sys.path)
        self._is_loading = True
        try:
            exec(code, vars(module))
        finally:
            self._is_loading = False
            new = self._new_entries()
            self._added[:0] = map(os.path.abspath, new)
            sys.path[:] = [entry for entry in sys.path if entry not in new]

    def holds(self, name: str) -> bool:
        """Whether the top-level `name` stands for a module of this folder."""
        if name in _NEVER_NEIGHBOURS:
            return False
        if f"{self.package}.{name}" in sys.modules:
            return True
        key = name, len(sys.path) + len(self._added)
        if key not in self._holds:
            self._holds[key] = self._prefers_own(name)
        return self._holds[key]

    def has_edited_neighbour(self) -> bool:
        sources = self.neighbours.items()
        return any(not path.exists() or path.read_bytes() != source for path, source in sources)

    def _new_entries(self) -> list[str]:
        new = [entry for entry in sys.path if entry not in self._common_path]
        return [entry for entry in new if isinstance(entry, str) and not is_installed(entry)]

    def _prefers_own(self, name: str) -> bool:
        own = PathFinder.find_spec(name, self.search_path())
        common = _common_spec(name)
        if own is None or common is None:
            return own is not None
        if own.origin is None:  # a folder without __init__.py yields to any real module
            return common.origin is None and not _is_installed_spec(common)
        if common.origin and os.path.realpath(common.origin) == os.path.realpath(own.origin):
            # The program can import this very file, and then the two share it.
            return name not in sys.modules and bool(self._new_entries())
        return not _is_installed_spec(common)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        top = name.partition(".")[0]
        # C code, such as pickle's, passes an empty list and then looks in sys.modules.
        if level or fromlist == [] or not self.holds(top):
            module = builtins.__import__(name, globals, locals, fromlist, level)
            return self._importlib if module is importlib else module
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{top}"]

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        is_own = not name.startswith(".") and self.holds(name.partition(".")[0])
        return importlib.import_module(f"{self.package}.{name}" if is_own else name, package)


def _common_spec(name: str) -> ModuleSpec | None:
    """What `name` means to code outside the agents' folders."""
    module = sys.modules.get(name)
    if module is not None and not isinstance(module, _Proxy):
        return getattr(module, "__spec__", None)
    others = (finder for finder in sys.meta_path if not isinstance(finder, _Finder))
    return next(filter(None, (finder.find_spec(name, None) for finder in others)), None)


def _is_installed_spec(spec: ModuleSpec) -> bool:
    return any(map(is_installed, spec.submodule_search_locations or [spec.origin or ""]))


class _Loader(SourceFileLoader):
    """Runs the source itself: Python's bytecode cache can miss an edit within the same second."""

    def exec_module(self, module: ModuleType) -> None:
        folder = _folders[_package_of(self.name)]
        path = Path(self.path)
        source = path.read_bytes()
        code = compile(source, path, "exec", dont_inherit=True)
        vars(module)["__builtins__"] = folder.builtins
        if _AGENT_FILE.fullmatch(self.name.rpartition(".")[2]):
            folder.run_agent_file(code, module)
        else:
            folder.neighbours[path] = source
            exec(code, vars(module))


def _running_folder() -> _Folder | None:
    """That of the nearest agent's code on this thread's stack."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if folder := _folders.get(_package_of(str(frame.f_globals.get("__name__")))):
            return folder
        frame = frame.f_back
    return None


def _owner_of(name: str) -> _Folder | None:
    """The running agent's folder if it holds this module. With no agent running, the first."""
    running = _running_folder()
    folders = list(_folders.values()) if running is None else [running]
    return next((folder for folder in folders if folder.holds(name.partition(".")[0])), None)


class _Proxy(ModuleType):
    def __getattr__(self, attribute: str) -> Any:
        folder = _owner_of(self.__name__)
        if folder is None or (attribute.startswith("__") and attribute != "__path__"):
            raise AttributeError(f"module {self.__name__!r} has no attribute {attribute!r}")
        return getattr(importlib.import_module(f"{folder.package}.{self.__name__}"), attribute)

    def __setattr__(self, attribute: str, value: Any) -> None:
        if attribute.startswith("__"):
            super().__setattr__(attribute, value)
        elif not isinstance(value, _Proxy) and (folder := _owner_of(self.__name__)):
            setattr(importlib.import_module(f"{folder.package}.{self.__name__}"), attribute, value)


class _Finder:
    """Finds the folders' packages and modules, and is itself the loader of proxies."""

    def find_spec(self, name: str, path: Any = None, _target: Any = None) -> ModuleSpec | None:
        if package := _package_of(name):
            return self._spec_in_folder(package, name, path)
        if "." in name:
            is_ours = isinstance(sys.modules.get(name.partition(".")[0]), _Proxy)
        else:
            is_ours = bool(_folders and _running_folder() and _owner_of(name))
        return ModuleSpec(name, self) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Proxy(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        folder = _owner_of(module.__name__)
        if folder is None:
            raise ModuleNotFoundError(f"No module named {module.__name__!r}", name=module.__name__)
        importlib.import_module(f"{folder.package}.{module.__name__}")

    def _spec_in_folder(self, package: str, name: str, path: Any) -> ModuleSpec | None:
        if name == package:
            _folders[package] = _Folder(package)
            return ModuleSpec(name, None, is_package=True)
        folder = _folders[package]
        (parent, _, child) = name.rpartition(".")
        if match := _AGENT_FILE.fullmatch(child):
            file = str(folder.path / _unescaped(match[1]))
            return importlib.util.spec_from_file_location(name, file, loader=_Loader(name, file))
        spec = PathFinder.find_spec(name, folder.search_path() if parent == package else path)
        if spec is not None and spec.origin is None:  # a namespace package: fix its folders
            spec.submodule_search_locations = list(spec.submodule_search_locations or ())
        elif spec is not None and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


sys.meta_path.insert(0, _Finder())
