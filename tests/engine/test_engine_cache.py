"""Compiled code is kept between runs, and never outlives its source."""

import errno
import itertools
import os
import pickle
import platform
import shutil
import subprocess
import sys
import types
import zipfile
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.bytecode import FunctionIdentity

import onecard_agents
import onecard_env
from onecard_env._kernel.machine.compiler import inline, kernel
from onecard_env._kernel.machine.memory import clear, policy_address
from onecard_env._kernel.rules.state import STATE

RULE = "@kernel\ndef rule():\n    return {}\n"
CALLER = "@kernel\ndef answer():\n    return callee.rule() + 100\n"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.core.config, "CACHE_DIR", str(tmp_path))
    return tmp_path / "onecard-env"


def load(source, name="house_rules", **names):
    """A module as a new process would import it: nothing of it is compiled yet."""
    module = types.ModuleType(name)
    vars(module).update(kernel=kernel, inline=inline, **names)
    exec(source, vars(module))
    return module


def run(function, *arguments):
    """The result, and whether the code came from the cache."""
    return function(*arguments), bool(function.stats.cache_hits)


def python(program, folder, **variables):
    variables = {name: str(value) for name, value in (os.environ | variables).items() if value}
    command = [sys.executable, "-B", "-c", program]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.slow
def test_a_second_start_compiles_nothing(tmp_path):
    """A fingerprint must not depend on which callees were described before it."""
    program = "import gymnasium; gymnasium.make('onecard_env:OneCard-v0').reset(seed=0)"
    starts = [python(program, tmp_path, NUMBA_CACHE_DIR=tmp_path).stderr for _ in range(2)]
    assert ["compiling" in errors for errors in starts] == [True, False]


def test_editing_a_file_outside_any_package_takes_effect(tmp_path):
    header = "from onecard_env._kernel.machine.compiler import kernel\n"
    for number in (1, 2):
        (tmp_path / "lone.py").write_text(header + RULE.format(number))
        done = python("import lone; print(lone.rule())", tmp_path, NUMBA_CACHE_DIR=tmp_path)
        assert (done.stdout, done.stderr.count("compiling")) == (f"{number}\n", 1)


def test_editing_a_callee_or_a_constant_recompiles_its_callers(cache):
    def answer(rule, limit):
        return run(load(CALLER, callee=load(RULE.format(rule), LIMIT=limit)).answer)

    assert [answer("LIMIT", 1), answer("LIMIT", 1)] == [(101, False), (101, True)]
    assert [answer("LIMIT", 2), answer("-LIMIT", 2)] == [(102, False), (98, False)]


def test_a_constant_that_changes_in_a_process_never_gets_the_old_key(cache):
    def modules(limit):
        callee = load(RULE.format("LIMIT"), LIMIT=limit)
        return callee, load(CALLER, callee=callee)

    modules(1)[1].answer()
    callee, caller = modules(1)
    assert run(caller.answer) == (101, True)
    for path in cache.iterdir():
        path.unlink()
    callee.LIMIT = 2
    assert load(CALLER, callee=callee).answer() == 102
    callee, caller = modules(1)
    assert (caller.answer(), callee.rule()) == (101, 1)


def test_a_value_that_the_cache_cannot_watch_is_refused(cache):
    with pytest.raises(TypeError, match="cannot use this object"):
        load(RULE.format("LIMIT"), LIMIT=object()).rule()


def test_a_full_disk_never_leaves_the_old_code_under_the_new_key(cache, monkeypatch):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    assert load(RULE.format(1)).rule() == 1
    with monkeypatch.context() as full_disk:
        full_disk.setattr(Path, "write_bytes", write_half)
        assert load(RULE.format(2)).rule() == 2
    assert len(list(cache.iterdir())) == 1
    assert [run(load(RULE.format(2)).rule) for _ in range(2)] == [(2, False), (2, True)]


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: b"",
        lambda own, other: own[: len(own) // 2],
        lambda own, other: own[:-99] + bytes(99),
        lambda own, other: other,
    ],
    ids=["empty", "cut off", "overwritten", "swapped"],
)
def test_a_damaged_file_is_a_miss_and_is_written_again(cache, damage):
    assert [load(RULE.format(number)).rule() for number in (1, 2)] == [1, 2]
    paths = list(cache.iterdir())
    contents = [path.read_bytes() for path in paths]
    for path, own, other in zip(paths, contents, contents[::-1], strict=True):
        path.write_bytes(damage(own, other))
    results = [run(load(RULE.format(number)).rule) for number in (1, 2, 1, 2)]
    assert results == [(1, False), (2, False), (1, True), (2, True)]


def test_array_fields_of_two_shapes_get_their_own_code(cache):
    source = """
@inline
def wipe(field):
    clear(field)

@kernel
def wipe_both(records):
    wipe(records[0].short)
    wipe(records[0].long)
"""
    records = np.ones(1, [("short", "u1", 2), ("gap", "u1", 8), ("long", "u1", 8)])
    load(source, clear=clear).wipe_both(records)
    assert records.tobytes() == bytes(2) + bytes([1] * 8) + bytes(8)


def test_functions_with_one_name_and_one_counter_keep_their_own_code(cache, monkeypatch):
    def answer(number):
        monkeypatch.setattr(
            FunctionIdentity, "_unique_ids", itertools.count(10**6)
        )  # as at a start
        return load(RULE.format(number)).rule

    for number in (1, 2):
        answer(number)()
    both = "@kernel\ndef both():\n    return first(), second()\n"
    assert load(both, first=answer(1), second=answer(2)).both() == (1, 2)


def test_turning_the_compiler_off_is_refused_by_name():
    command = [sys.executable, "-c", "from onecard_env import Game"]
    done = subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True)
    assert done.stderr.strip().endswith(b"unset NUMBA_DISABLE_JIT")


@pytest.fixture
def archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "packages.zip", "w") as packages:
        for package in (onecard_env, onecard_agents):
            root = Path(package.__file__).parent
            for path in root.rglob("*.*"):
                if "__pycache__" not in path.parts:
                    packages.write(path, Path(package.__name__, path.relative_to(root)))
    return tmp_path / "packages.zip"


def test_code_from_a_zip_file_is_cached_for_the_user(archive, tmp_path):
    program = "from onecard_env._kernel.machine import rng; print(rng.__file__)\n"
    program += "from onecard_env._kernel.machine.compiler import kernel\n"
    program += "print(kernel(lambda: rng.scale_word(rng.derive(1, 2), 1))())"
    home = {"HOME": tmp_path, "XDG_CACHE_HOME": tmp_path / "cache"}
    done = python(program, tmp_path, PYTHONPATH=archive, NUMBA_CACHE_DIR="", **home)
    assert done.stdout.startswith(str(archive))
    assert done.stdout.endswith("\n0\n")
    assert list(tmp_path.rglob("lambda-*.nbc"))


PLAY = """
import hashlib, onecard_env
from onecard_env import Game, make_agent, make_rules
moves = []
for name, games in ("heuristic", 2), ("champion", 600):
    agent = make_agent(name, 0)
    for seed in range(games):
        game = Game(make_rules(("onecard", "uno")[seed % 2]), seed)
        while not game.is_over:
            moves.append(agent.act(game.view()))
            game.step(moves[-1])
print(hashlib.sha256(bytes(moves)).hexdigest(), onecard_env.__file__)
"""


@pytest.mark.slow
def test_agents_play_the_same_games_from_a_zip_file_on_a_processor_without_fma(archive, tmp_path):
    """Either alone would compile everything anew."""
    elsewhere = {"PYTHONPATH": archive, "NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": tmp_path}
    moves, file = python(PLAY, tmp_path, **elsewhere).stdout.split(maxsplit=1)
    assert file.startswith(str(archive))
    assert moves == python(PLAY, tmp_path).stdout.split()[0]


def test_nothing_is_written_beside_the_installed_package(tmp_path):
    """Pip would leave it behind, and the empty package would hide a later install."""
    site, home = tmp_path / "site", tmp_path / "home"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(onecard_env.__file__).parent, site / "onecard_env", ignore=ignored)
    installed = sorted(site.rglob("*"))
    program = (
        "from onecard_env._kernel.machine import exponential as module;"
        "print(module.exponential(0.0), module.__file__)"
    )
    done = python(program, site, HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR="")
    assert done.stdout.startswith(f"1.0 {site}")
    assert sorted(site.rglob("*")) == installed
    assert list(home.rglob("exponential-*"))


def test_only_kernels_get_machine_code_and_an_address(cache):
    source = "@inline\ndef rule(state, number):\n    return number * 1234567891\n"
    source += "@kernel\ndef answer(number):\n    return rule(0, number)\n"
    assert [run(load(source).answer, 2) for _ in range(2)] == [
        (2469135782, False),
        (2469135782, True),
    ]
    in_machine_code = (1234567891).to_bytes(4, "little")
    files = {path.name.partition("-")[0]: path.read_bytes() for path in cache.iterdir()}
    objects = {name: pickle.loads(content[32:])[0][2][0] for name, content in files.items()}
    assert in_machine_code not in objects["rule"]
    assert platform.machine() != "x86_64" or in_machine_code in objects["answer"]
    with pytest.raises(TypeError, match="make it a @kernel"):
        policy_address(load(source).rule, STATE)
