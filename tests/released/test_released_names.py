"""Every released module, name, argument, flag and id is still there. More may be added."""

import contextlib
import importlib
import inspect
import io
import re
import runpy
import sys

import gymnasium
import pytest
from pins import pinned

from onecard_env.agent import agent_names

MODULES = [
    "onecard_env",
    *(
        f"onecard_env.{name}"
        for name in (
            *("agent", "cards", "envs.aec", "envs.single", "envs.vector", "esolang"),
            *("esolang.command", "game", "history", "observation", "records", "render", "rules"),
            *("compiled", "openspiel", "selfplay", "sb3", "terminal.command", "view"),
        )
    ),
    *(
        f"onecard_agents.{name}"
        for name in (
            *("advice", "advice.command", "arena", "arena.command", "heuristics", "neural"),
            *("search", "training.command", "training.policy"),
            *("training.saved_model", "bridges", "review"),
            *("exact", "review.command", "training", "training.comparison"),
            *("training.saved_network", "web.study"),
        )
    ),
]
COMMANDS = {
    "onecard": ["onecard_env.terminal.command:main"],
    "onecard-advise": ["onecard_agents.advice.command:main"],
    "onecard-arena": ["onecard_agents.arena.command:main"],
    "onecard-train": ["onecard_agents.training.command:main"],
    "unolang run": ["onecard_env.esolang.command:main", "run"],
    "onecard-review": ["onecard_agents.review.command:main"],
    "onecard-compare": ["onecard_agents.training.comparison:main"],
    "onecard-study": ["onecard_agents.web.study:main"],
    "tuning": ["onecard_agents.tuning"],
}


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("onecard_")


def parameters_of(function):
    """Each as its name, its kind, and its default if it has a plain one."""
    return [
        [
            each.name,
            each.kind.name,
            "required"
            if each.default is each.empty
            else re.sub(r" at 0x\w+", "", repr(each.default)),
        ]
        for each in inspect.signature(function).parameters.values()
    ]


def surface(module):
    """The module's public names and their classes' members, with parameters if they take any."""
    names = {}
    for name in getattr(module, "__all__", ()):
        thing = getattr(module, name)
        names[name] = parameters_of(thing) if inspect.isfunction(thing) else None
        if inspect.isclass(thing) and is_ours(thing):
            own = {key for base in filter(is_ours, thing.__mro__) for key in vars(base)}
            for key in sorted(own | set(getattr(thing, "__dataclass_fields__", ()))):
                if key == "__init__" or not key.startswith("_"):
                    member = getattr(thing, key, None)
                    is_function = inspect.isfunction(member) or inspect.ismethod(member)
                    names[f"{name}.{key}"] = parameters_of(member) if is_function else None
    return names


def assert_calls_still_work(name, old, new):
    positional = [each for each in old if each[1].startswith("POSITIONAL")]
    assert [each[:2] for each in new[: len(positional)]] == [each[:2] for each in positional], name
    defaults = {each[0]: each[2] for each in new if not each[1].startswith("VAR_")}
    for parameter, kind, default in old:
        if kind.startswith("VAR_"):
            assert kind in [each[1] for each in new], (name, parameter)
        else:
            assert default in ("required", defaults.pop(parameter)), (name, parameter)
    assert "required" not in defaults.values(), name


@pytest.mark.parametrize("module", MODULES)
def test_names_and_arguments(module):
    now = surface(importlib.import_module(module))
    released = pinned("names", module, now)
    assert released
    for name, parameters in released.items():
        assert name in now
        if parameters is not None:
            assert_calls_still_work(name, parameters, now[name])


@pytest.mark.parametrize("new", [lambda b, a=1: 0, lambda a, b=2: 0, lambda a, b=1, *, c: 0])
def test_a_changed_signature_is_noticed(new):
    with pytest.raises(AssertionError):
        assert_calls_still_work("f", parameters_of(lambda a, b=1: 0), parameters_of(new))


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("command", COMMANDS)
def test_flags(command, monkeypatch):
    target, *words = COMMANDS[command]
    module, _, function = target.partition(":")
    monkeypatch.setattr(sys, "argv", [command, *words, "--help"])
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        if function:
            getattr(importlib.import_module(module), function)()
        else:
            runpy.run_module(module, run_name="__main__")
    options = " ".join(re.findall(r"^  (-.*?)(?:  |$)", text.getvalue(), re.MULTILINE))
    flags = sorted(set(re.findall(r"(?<!\S)--?[a-z][a-z-]*", options)))
    assert set(pinned("flags", command, flags)) <= set(flags)


def test_ids_and_agents():
    ids = [name for name, spec in gymnasium.registry.items() if "onecard" in str(spec.entry_point)]
    assert set(pinned("flags", "ids", ids)) <= set(ids)
    assert set(pinned("flags", "agents", agent_names())) <= set(agent_names())
