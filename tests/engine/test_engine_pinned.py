"""Seeded results never change: records and published figures depend on them."""

import hashlib
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from pins import pinned_file
from playing import ENV_IDS, GAMES, STACKING, hands_of, legal_choices

from onecard_env import Game, OneCardRules, UnoRules, action_name, card_name

FOLDER = Path(__file__).parents[1] / "data" / "playthroughs"
PLAYTHROUGHS = {
    "onecard-default": OneCardRules(),
    "onecard-house-rules": OneCardRules(3, 14, 1, 2, free_draw=True, mixed_stacking=True),
    "uno-default": UnoRules(),
    "uno-house-rules": UnoRules(2, 3, action_copies=1, target_score=80, stacking=True),
}


def assert_pinned(name, lines):
    stored = pinned_file(FOLDER / f"{name}.txt", "\n".join([*lines, ""]).encode())
    assert lines == stored.decode().splitlines()


def narrate(game):
    name, dealt = game.rules.game, 0
    yield f"{game.rules}, seed {game.seed}"
    for step in range(150):
        if game.round > dealt:
            dealt = game.round
            yield f"round {dealt}, scores {game.scores}, top card {card_name(game.top_card, name)}"
            for seat, hand in enumerate(hands_of(game)):
                yield f"  seat {seat} holds {', '.join(card_name(card, name) for card in hand)}"
        legal, seat = game.legal_actions(), game.current_player
        action = legal[step % len(legal)]
        game.step(action)
        yield f"seat {seat}: {action_name(action, name)}; hand sizes {game.hand_sizes}"
        if game.is_over:
            break
    yield f"scores {game.scores}, winners {game.winners}, hands {hands_of(game)}"


@pytest.mark.parametrize("name", PLAYTHROUGHS)
def test_playthrough(name):
    assert_pinned(name, list(narrate(Game(PLAYTHROUGHS[name], seed=2024))))


def vector_digest(name, settings):
    envs = gymnasium.make_vec(ENV_IDS[name], 48, **settings)
    observations, info = envs.reset(seed=list(range(7, 55)))
    digest = hashlib.sha256(observations.tobytes())
    for step in range(300):
        *arrays, info = envs.step(legal_choices(info["action_mask"], step))
        for array in [*arrays, info["action_mask"], info["seat"], info.get("rewards", ())]:
            digest.update((np.asarray(array, "<f4") + np.float32(0)).tobytes())  # -0.0 is 0.0
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("name", GAMES)
def test_vector_environment(name):
    house = {"free_draw": True, STACKING[name]: True, "decks": 1, "rounds": 3, "max_turns": 150}
    cases = [
        {"opponents": None},
        {"opponents": "random"},
        {"opponents": "first", "skip_forced": True},
        {"opponents": None, "players": 2, "reward": "score", **house},
        {"opponents": ["random", "first"], "players": 3, "reward": "margin", "seat": 1, **house},
        {"opponents": "random", "players": 12 if name == "onecard" else 10, "initial_cards": 7},
    ]
    assert_pinned(f"{name}-vector", [f"{vector_digest(name, case)} {case}" for case in cases])
