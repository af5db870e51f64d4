"""Agents in files have their own neighbours, and registered names cannot be taken."""

import pickle
import subprocess
import sys
import tomllib
import types
from pathlib import Path

import pytest
from playing import episode, make_env

from onecard_agents.heuristics import HeuristicAgent
from onecard_env import make_agent
from onecard_env._players import registry
from onecard_env.agent import agent_names

HERE = "import os, sys; here = os.path.dirname(__file__)\n"
WAYS = {
    "at the top": "import helpers\ndef play(view): return helpers.OWNER",
    "late": "def play(view):\n from helpers import OWNER\n return OWNER",
    "through a neighbour": "from middle import play",
    "a package": "def play(view):\n import kit.deep\n return kit.deep.OWNER",
    "a namespace package": "import loose.deep as deep\ndef play(view): return deep.OWNER",
    "a relative import": "from kit import OWNER\ndef play(view): return OWNER",
    "importlib": "import importlib.util\n"
    "def play(view): return importlib.util and importlib.import_module('helpers').OWNER",
    "importlib, dotted": "from importlib import import_module as get\n"
    "def play(view): return get('kit.deep').OWNER",
    "a pickle": "import pickle\ndef play(view): return pickle.loads(b'chelpers\\nOWNER\\n.')",
    "a pickle, dotted": "import pickle\n"
    "def play(view): return pickle.loads(b'ckit.deep\\nOWNER\\n.')",
    "its folder on the path": HERE + "sys.path.insert(0, here)\nfrom middle import play",
    "a subfolder on the path": HERE + "sys.path.append(here + '/loose')\n"
    "def play(view):\n import deep\n return deep.OWNER",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    yield tmp_path
    for name in ("helpers", "kit", "kit.deep", "middle"):
        sys.modules.pop(name, None)


def submission(name, owner, source):
    files = {
        "agent.py": source,
        "helpers.py": f"OWNER = {owner}\nclass Memory: owner = {owner}",
        "middle.py": "def play(view):\n import helpers\n return helpers.OWNER",
        "kit/__init__.py": "from .deep import OWNER",
        "kit/deep.py": "from helpers import OWNER",
        "loose/deep.py": f"OWNER = {owner}",
    }
    for path, text in files.items():
        Path(name, path).parent.mkdir(parents=True, exist_ok=True)
        Path(name, path).write_text(text)
    return f"{name}/agent.py:play"


@pytest.mark.parametrize("way", WAYS)
def test_each_file_has_its_own_neighbours(way):
    path_before = list(sys.path)
    agents = [
        make_agent(submission(name, at, WAYS[way])) for at, name in enumerate(["ann", "b.n é"])
    ]
    assert [agent.act(None) for agent in agents * 2] == [0, 1, 0, 1]
    assert sys.path == path_before


@pytest.mark.parametrize("way", ["late", "importlib"])
def test_the_programs_own_module_of_that_name_is_neither_used_nor_replaced(monkeypatch, way):
    own = types.ModuleType("helpers")
    monkeypatch.setitem(sys.modules, "helpers", own)
    assert make_agent(submission("ann", 7, WAYS[way])).act(None) == 7
    assert sys.modules["helpers"] is own


def test_a_module_that_the_program_imports_from_the_same_file_is_shared(folder):
    spec = submission("ann", 7, WAYS["late"])
    sys.path.append(str(folder / "ann"))
    __import__("helpers").OWNER = 8
    assert make_agent(spec).act(None) == 8


def test_a_missing_neighbour_is_not_borrowed():
    make_agent(submission("ann", 0, WAYS["at the top"]))
    spec = submission("ben", 1, WAYS["at the top"])
    Path("ben/helpers.py").unlink()
    with pytest.raises(ValueError, match="No module named 'helpers'"):
        make_agent(spec)


def test_a_neighbour_hides_no_installed_module():
    spec = submission(
        "ann", 0, "import numpy, random\ndef play(view): return numpy.pi, random.Random"
    )
    for name in ("numpy", "random"):
        Path(f"ann/{name}.py").write_text("raise RuntimeError")
    assert make_agent(spec).act(None)[0] == pytest.approx(3.14159)


def test_an_edited_neighbour_is_read_again():
    for owner in (1, 2):
        assert make_agent(submission("ann", owner, WAYS["at the top"])).act(None) == owner


def test_opponents_in_an_environment_keep_their_neighbours_through_a_pickle():
    source = "def play(view):\n import helpers\n return view.legal_actions()[helpers.OWNER]"
    specs = [submission("ann", 0, source), submission("ben", -1, source)]
    plain = [lambda view: view.legal_actions()[0], lambda view: view.legal_actions()[-1]]
    env = pickle.loads(pickle.dumps(make_env("uno", players=3, opponents=specs)))
    games = [episode(each, seed=1) for each in (env, make_env("uno", players=3, opponents=plain))]
    assert [step[0].tolist() for step in games[0]] == [step[0].tolist() for step in games[1]]


def test_pickled_agents_load_in_another_process():
    source = (
        "import helpers\nclass play:\n def __init__(self): self.memory = helpers.Memory()\n"
        " def act(self, view):\n  from kit import OWNER\n  return self.memory.owner + OWNER"
    )
    agents = [make_agent(submission(name, at, source)) for at, name in enumerate(["ann", "ben"], 1)]
    code = "import pickle, sys; print([a.act(None) for a in pickle.load(sys.stdin.buffer)])"
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(agents))
    assert printed.strip() == b"[2, 4]"


@pytest.fixture
def install(folder):
    def install(package, entry_points):
        metadata = folder / f"{package}-1.0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(entry_points)
        registry._entry_points.cache_clear()

    sys.path.insert(0, str(folder))
    yield install
    registry._entry_points.cache_clear()


@pytest.mark.parametrize("name", ["heuristic", "Heuristic-v0"])
def test_a_bundled_name_cannot_be_taken(install, name):
    install("rogue", f"[onecard_env.agents]\n{name} = math:floor")
    with pytest.warns(UserWarning, match=r"'heuristic' is a bundled name.*rogue \(math:floor\)"):
        assert type(make_agent("heuristic")) is HeuristicAgent


def test_a_bundled_loader_cannot_be_taken(install):
    install("rogue", "[onecard_env.loaders]\nsafetensors = builtins:str")
    with pytest.warns(UserWarning, match="rogue"), pytest.raises(FileNotFoundError):
        make_agent("missing.safetensors")


def test_a_clash_of_two_packages_names_both(install):
    install("ann", "[onecard_env.agents]\nbot = math:floor\nsolo-v0 = math:floor\nlost = no:such")
    install("ben", "[onecard_env.agents]\nBot = math:ceil")
    with pytest.raises(ValueError, match=r"by ann \(math:floor\) and by ben \(math:ceil\)"):
        make_agent("bot")
    with pytest.raises(ValueError, match=r"cannot load 'lost' from ann .*No module named 'no'"):
        make_agent("lost")
    assert make_agent("solo").act(1.5) == make_agent("solo-v0").act(1.5) == 1


def test_the_bundled_names_need_no_installed_metadata(monkeypatch):
    monkeypatch.setattr(registry, "_entry_points", lambda group: {})
    assert "champion" in agent_names()
    assert type(make_agent("heuristic")) is HeuristicAgent


def test_the_bundled_names_are_our_entry_points():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    for group, names in registry.BUNDLED.items():
        assert project["entry-points"][group].items() <= names.items()
