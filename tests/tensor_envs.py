"""Comparing an environment on tensors with the one on arrays, on any device."""

import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch

from onecard_env import GameBatch, IllegalAction, Pool

COMPILED_MLP = str(Path(__file__).parent / "data" / "training" / "run-v5")
_EVERYTHING = {"history": 6, "show_hands": True, "canonical": True}
CASES = {
    "default": {"env_id": "OneCard-v0"},
    "self-play": {"env_id": "Uno-v0", "players": 2, "opponents": None, "observation": "compact"},
    "rounds": {"env_id": "OneCard-v0", "rounds": 2, "reward": "margin", "opponents": None}
    | {"observation": "compact", "skip_forced": True, **_EVERYTHING},
    "official": {"env_id": "UnoOfficial-v0", "players": 3, "initial_cards": 3, **_EVERYTHING},
    "bluffs": {"env_id": "UnoOfficial-v0", "players": 2, "observation": "compact", "seat": 1}
    | {"opponents": "random", "max_turns": 60, **_EVERYTHING},
    "nearest": {"env_id": "UnoUnmasked-v0", "target_score": 30, "reward": "score", "stacking": True}
    | {"opponents": ["first", "aggressive", "random"], "initial_cards": 2, **_EVERYTHING},
    "pool": {"env_id": "Uno-v0", "players": 3, "opponents": Pool(["random", "heuristic"])}
    | {"observation": "compact", "max_episode_steps": 20, "illegal_action": "first", **_EVERYTHING},
    "extended": {"env_id": "UnoOfficial-v0", "players": 3, "observation": "extended"}
    | {"opponents": None, "initial_cards": 2, **_EVERYTHING},
    "over at once": {"env_id": "OneCard-v0", "players": 11, "initial_cards": 1, **_EVERYTHING},
    "tiny": {"env_id": "UnoTiny-v0", "opponents": None, "history": 3},
}


class Linear(torch.nn.Module):
    """Its logits lie so far apart that its moves do not depend on chance."""

    observation_options = {"observation": "compact", "history": 2, "canonical": True}  # noqa: RUF012

    def __init__(self):
        super().__init__()
        self.weights = torch.nn.Parameter(torch.randperm(62, generator=torch.Generator()).float())

    def forward(self, seen, masks):
        shift = seen["observation"].sum(1) + seen["history"].sum((1, 2))
        return (self.weights + shift[:, None]) % 62 * 1000


def make(env_id, device=None, games=8, **settings):
    settings |= {"autoreset_mode": "same_step"} if device is None else {"device": device}
    return gymnasium.make_vec(f"onecard_env:{env_id}", games, **settings)


def _parts(observations):
    return observations if isinstance(observations, dict) else {"observation": observations}


def _assert_same(tensors, arrays, rows=slice(None)):
    for name, array in arrays.items():
        if not name.startswith(("_", "final")):
            tensor = tensors[name].cpu().numpy()
            assert tensor[rows].tobytes() == array.astype(tensor.dtype)[rows].tobytes(), name


def assert_same_as_arrays(device, env_id, games=8, steps=80, **settings):
    """Play seeded games with a few illegal moves, and compare every byte that a step gives."""
    usual, envs = make(env_id, None, games, **settings), make(env_id, device, games, **settings)
    (expected, expected_info), (seen, info) = usual.reset(seed=7), envs.reset(seed=7)
    _assert_same(_parts(seen) | info, _parts(expected) | expected_info)
    rng, endings = np.random.default_rng(0), 0
    usual.unwrapped._batch._has_warned = envs.unwrapped._batch._has_warned = True
    for step in range(steps):
        agent = ("random", "heuristic")[step % 2]
        actions = usual.suggest(agent)
        _assert_same({"move": envs.suggest(agent)}, {"move": actions})
        _assert_same({"mask": envs.action_masks()}, {"mask": usual.action_masks()})
        actions = np.where(rng.random(games) < 0.02, rng.integers(53, size=games), actions)
        expected, *outcomes, expected_info = usual.step(actions)
        seen, *tensors, info = envs.step(torch.tensor(actions, device=envs.device))
        names = ("reward", "terminated", "truncated")
        _assert_same(
            dict(zip(names, tensors, strict=True)), dict(zip(names, outcomes, strict=True))
        )

        ended, last = outcomes[1] | outcomes[2], expected_info.get("final_info", {})
        expected_info["illegal_action"] |= last.get("illegal_action", False)
        _assert_same(_parts(seen) | info, _parts(expected) | expected_info | {"final": 0})
        assert (info["_final_obs"].cpu().numpy() == ended).all()
        final = _parts(info["final_obs"]) | info["final_info"]
        _assert_same(final, last, ended)
        for name in ("action_mask", "seat", "win_share", *_parts(seen)):
            assert not final[name].cpu().numpy()[~ended].any()
        for index in np.flatnonzero(ended):
            row = {name: part[index] for name, part in _parts(info["final_obs"]).items()}
            _assert_same(row, _parts(expected_info["final_obs"][index]))
        if settings.get("reward", "win") == "win" and settings.get("opponents", 1) is not None:
            assert torch.equal(info["win_share"], tensors[0].clamp(min=0))
        endings += ended.sum()
    assert endings
    for index in range(0, games, max(1, games // 8)):
        game, twin = usual.game(index), envs.game(index)
        assert game.view()._packed == twin.view()._packed
        assert game.view(0).hand == twin.view(0).hand


def assert_same_batches(device, rules):
    """Copy, step, observe and sample a `GameBatch` on the device, beside one on arrays."""
    usual, games = (GameBatch.deal(rules, 6, seed=0, device=each) for each in (None, device))
    rng, frame = np.random.default_rng(0), {"canonical": True}
    for step in range(150):
        if step % 25 == 0:
            chosen = rng.integers(len(usual), size=3)
            usual = usual[chosen].repeat(2)
            games = games[torch.tensor(chosen, device=games.device)].repeat(2)
        if step == 5:
            usual, games = usual.sample(1), games.sample(1)
        if step % 10 == 0:
            for ask in [
                lambda each: _parts(each.observe()),
                lambda each: each.observe("compact", history=9, seat=1, **frame),
                lambda each: {"usual": each.masks(), "canonical": each.masks(**frame)},
                lambda each: {"real": each.real_actions(), "hands": each.hands()},
                lambda each: {"same": each.real_actions(canonical=False)},
                lambda each: {"seat": each.current_player, "end": each.is_over},
                lambda each: {"wins": each.win_shares},
            ]:
                _assert_same(ask(games), ask(usual))
        options = frame if step % 2 else {}
        actions = (usual.masks(**options) * rng.random((6, rules.num_actions))).argmax(axis=1)
        if step == 3:
            for wrong in (-1, 64, usual.masks(**options)[5].argmin()):
                with pytest.raises(IllegalAction, match="game 5"):
                    games.step(torch.tensor([*actions[:5], wrong], device=games.device), **options)
        usual.step(actions, **options)
        games.step(torch.tensor(actions, device=games.device), **options)
    assert usual.is_over.any()
    games = pickle.loads(pickle.dumps(games))
    for each in (usual, games):
        each.play_out("heuristic")
    assert games.device.type == device
    assert games.game(5).view().history == usual.game(5).view().history
    assert (games.to(None).win_shares == usual.win_shares).all()
