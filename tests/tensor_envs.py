"""Comparing an environment on tensors with the one on arrays, on any device."""

import gymnasium
import numpy as np
import torch

from onecard_env import Pool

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
