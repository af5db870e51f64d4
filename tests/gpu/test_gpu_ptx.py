"""The PTX assembles, and the module from which it is emitted plays the CPU's games."""

import itertools
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
import torch
from simulated_gpu import simulated_gpu
from tensor_envs import CASES, COMPILED_MLP, assert_same_as_arrays

from onecard_env import GameBatch, make_agent, make_rules
from onecard_env._gpu.games import callees_of, games_in
from onecard_env._gpu.launch import gpu_kernel
from onecard_env._kernel import gpu
from onecard_env._kernel.machine import ptx
from onecard_env._state.observers import ObservationEncoder

pytestmark = pytest.mark.slow

GAMES = ("onecard", "uno", "UnoOfficial-v0")
FORMS = list(itertools.product(GAMES, ("vector", "compact", "extended")))
RULE_BASED = ("random", "first", "heuristic")
IS_THOROUGH = "ONECARD_ALL_PTX" in os.environ


def variants():
    """Each entry, and each kernel that can be linked into one. If thorough, their combinations."""
    yield "step_game", None, None, False, ()
    yield "suggest_action", "uno", None, False, ("champion",)
    yield "suggest_action", "uno", None, False, ("champion-v2",)
    yield "suggest_action", "uno", None, False, ("mlp",)
    yield "step_episode", "UnoOfficial-v0", "compact", True, RULE_BASED
    yield "step_episode", "uno", "vector", False, ("heuristic",)
    for form in FORMS:
        yield "observe_game", *form, True, ()
    for form in FORMS if IS_THOROUGH else ():
        yield "observe_game", *form, False, ()
        yield "step_episode", *form, False, ()
        yield "step_episode", *form, True, ()
        for agent in (*RULE_BASED, "champion", "best"):
            yield "step_episode", *form, True, (agent,)
            yield "suggest_action", form[0], None, False, (agent,)


def ptxas():
    """The one from the package nvidia-cuda-nvcc, or else the one on the path."""
    packaged = Path(sysconfig.get_path("purelib")).glob("nvidia/*/bin/ptxas")
    found = next(packaged, None) or shutil.which("ptxas")
    assert found, "ptxas is missing: pip install nvidia-cuda-nvcc"
    return found


@pytest.mark.parametrize("variant", dict.fromkeys(variants()), ids=str)
def test_the_ptx_assembles_and_needs_nothing_else(tmp_path, variant):
    entry, game, kind, canonical, agents = variant
    players = [make_agent(COMPILED_MLP if name == "mlp" else name) for name in agents]
    callees = {player._address(make_rules(game)) for player in players}
    if kind:
        callees |= callees_of(ObservationEncoder(make_rules(game), kind, canonical=canonical))
    code = ptx.ptx_of(getattr(gpu, entry), callees)
    assert not re.search(r"\.extern|\.func|\bcall\b", code)
    # Only arithmetic with a stated rounding gives the CPU's bits: ptxas may fuse the rest.
    assert not re.search(r"\b(add|sub|mul|mad)\.f(32|64)|\.approx|\.full|\.ftz", code)
    (tmp_path / "code.ptx").write_text(code)
    command = [ptxas(), "-arch=sm_90", "-O1", "--warning-as-error", "code.ptx"]
    subprocess.run(command, cwd=tmp_path, check=True)


@pytest.mark.parametrize("case", CASES if IS_THOROUGH else ["bluffs"])
def test_the_linked_module_gives_the_same_bytes_with_aligned_accesses(monkeypatch, case):
    with simulated_gpu(monkeypatch, form="module"):
        assert_same_as_arrays("cpu", games=70, **CASES[case])


@pytest.mark.skipif(not IS_THOROUGH, reason="it compiles for a minute")
@pytest.mark.parametrize("network", ["champion", "champion-v2", COMPILED_MLP])
def test_the_linked_networks_make_the_same_moves(monkeypatch, network):
    with simulated_gpu(monkeypatch, form="module"):
        assert_same_as_arrays("cpu", "UnoOfficial-v0", 256, 200, players=2, opponents=network)


def test_the_ptx_is_cached(monkeypatch):
    code = ptx.ptx_of(gpu.step_game, ())
    monkeypatch.delattr(ptx, "linked_module")
    assert ptx.ptx_of(gpu.step_game, ()) == code
    with pytest.raises(NameError):
        ptx.ptx_of(gpu.observe_game, ())


def test_the_stand_in_notices_a_misaligned_access(monkeypatch):
    games, actions = (
        GameBatch.deal(make_rules(), 1, device="cpu"),
        torch.zeros(2, dtype=torch.int64),
    )
    with simulated_gpu(monkeypatch, form="module"):
        kernel = gpu_kernel(gpu.step_game, frozenset(), games.device)
        with pytest.raises(AssertionError, match="misaligned"):
            kernel.launch(1, games_in(games._rows, games._logs), actions.data_ptr() + 4)
