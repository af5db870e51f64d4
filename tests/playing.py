"""Seeded settings, moves and checks that many tests share."""

import contextlib
import functools
import itertools
import random
from collections import Counter

import gymnasium
import numpy as np

import onecard_env
from onecard_agents._network.features import describe_batch as move_features  # noqa: F401
from onecard_env import CHALLENGE, DRAW, KEEP, Game, action_id, make_rules
from onecard_env._kernel.knowledge.evidence import SUIT_LANE
from onecard_env._state.settings import rules_class_of, settings_of
from onecard_env.history import has_history

GAMES = ("onecard", "uno")
ENV_IDS = {"onecard": "onecard_env:OneCard-v0", "uno": "onecard_env:Uno-v0"}
STACKING = {"onecard": "mixed_stacking", "uno": "stacking"}


@functools.cache
def house_rules(name):
    """Every combination of the settings that are choices rather than sizes."""
    options = {
        setting.name: (1, 2) if setting.limits else (False, True)
        for setting in settings_of(rules_class_of(name))
        if setting.default is False or setting.limits == (1, 2)
    }
    combinations = []
    for row in itertools.product(*options.values()):
        with contextlib.suppress(ValueError):  # settings that do not go together
            make_rules(name, **(settings := dict(zip(options, row, strict=True))))
            combinations.append(settings)
    return combinations


def random_rules(name, rng, **fixed):
    """Small tables mostly, and often a deal that leaves almost no stock."""
    most_players = 32 if name == "onecard" else 10
    players = rng.choice([2, 2, 3, 4, 4, 5, rng.randint(2, most_players)])
    decks = max(rng.choice([1, 1, 1, 2, 3]), 2 if players > 25 else 1)
    room = (52 * decks - 1) // players - 1 if name == "onecard" else (76 * decks - 1) // players
    settings = {
        "players": players,
        "decks": decks,
        "initial_cards": min(room, rng.choice([1, 2, 3, 5, 7, room])),
        "rounds": rng.choice([1, 1, 2, 3, 5]),
        "max_turns": rng.choice([None, 300, 300, 300, rng.randint(1, 40)]),
        **rng.choice(house_rules(name)),
    }
    if name == "uno" and rng.random() < 0.25:
        settings |= {"rounds": 1, "target_score": rng.choice([1, 60, 500])}
    return make_rules(name, **settings | fixed)


def small_rules(name, rng, **fixed):
    """One round, mostly without reshuffles, with a random pack that often lacks a suit."""
    while True:
        suits = rng.sample(range(4), rng.randint(1, 4))
        kinds = [13 * suit + rank for suit in suits for rank in (0, 1, 1, 5, 9, 10, 11, 12)]
        kinds += [52, 53, 53] * len(suits) * (name == "uno")
        settings = {
            "players": rng.choice([2, 2, 3, 4]),
            "initial_cards": rng.randint(1, 4),
            "cards": rng.choices(kinds, k=rng.randint(5, 24)),
            "reshuffle": rng.random() < 0.25,
            "max_turns": rng.choice([100, 100, 100, rng.randint(1, 12)]),
            **rng.choice(house_rules(name)),
            **fixed,
        }
        settings.pop("action_copies", None)
        with contextlib.suppress(ValueError):  # too few cards
            return make_rules(name, **settings)


def random_action(game, rng, hoarding=0.0):
    """A legal action; with chance `hoarding` the draw, if that is one."""
    legal = game.legal_actions()
    return DRAW if DRAW in legal and rng.random() < hoarding else rng.choice(legal)


def positions(name, games, seed=0, every=7, limit=300):
    """Games in play under random settings, each shown at every few moves and at its end."""
    rng = random.Random(seed)
    for number in range(games):
        rules = (small_rules if number % 4 == 3 else random_rules)(name, rng)
        game = Game(rules, rng.getrandbits(64))
        hoarding = rng.choice([0, 0, 0.8])
        for move in range(limit):
            if move % every == 0 or game.is_over:
                yield game
            if game.is_over:
                break
            game.step(random_action(game, rng, hoarding))


def midgame(name, moves=12, seed=0, **settings):
    game, rng = Game(make_rules(name, **settings), seed), random.Random(seed)
    for _ in range(moves):
        game.step(random_action(game, rng))
    assert not game.is_over
    return game


def play(game, *moves):
    for move in moves:
        game.step(action_id(move))
    return game


def finish(game, seed=0):
    """Play to the end at random. Returns the actions."""
    rng, actions = random.Random(seed), []
    while not game.is_over:
        actions.append(random_action(game, rng))
        game.step(actions[-1])
    return actions


def legal_choices(masks, step):
    """One legal action a row, varied by `step` and the row without any random generator."""
    counts = np.cumsum(masks, axis=-1)
    wanted = (7 * step + np.arange(len(masks))) % counts[:, -1]
    return (counts > wanted[:, None]).argmax(axis=1)


PUBLIC_FACTS = (
    "rules", "current_player", "top_card", "pending_draw", "direction", "stock_size",
    "discard_size", "discard", "attack_rank", "colour", "hand_sizes", "round", "turns", "scores",
    "colour_before", "round_points", "is_over", "truncated", "winners",
)  # fmt: skip


def public_facts(game_or_view):
    return {name: getattr(game_or_view, name) for name in PUBLIC_FACTS}


def hands_of(game):
    return [game.hand(seat) for seat in range(game.rules.players)]


def snapshot(game):
    """All that can be read from a game."""
    hidden = {"hands": hands_of(game), "legal": game.legal_actions(), "drawn": game.drawn_card}
    history = game.view(0).history if has_history(game._state) else None
    return public_facts(game) | hidden | {"history": history}


def seen(view):
    """All that can be read from a view."""
    return public_facts(view) | {
        "seat": view.seat,
        "hand": view.hand,
        "unseen": view.unseen,
        "legal": view.legal_actions(),
        "drawn": view.drawn_card,
        "history": view.history,
        "shown": view.shown_hands,
        "observation": view.observation().tolist(),
        "mask": view.action_mask().tolist(),
    }


def detailed_opponents(view):
    """The seats that the observation details, in its order."""
    players = view.rules.players
    others = [(view.seat + steps * view.direction) % players for steps in range(1, players)]
    return others if len(others) <= 9 else others[:7] + others[-2:]


def assert_evidence_holds(view, hands):
    """No hand has more of a card, or of a suit, than what is held for certain leaves room for."""
    for hand, ruled_out in zip(hands, view._state["seats"]["ruled_out"].tolist(), strict=True):
        lanes = Counter(hand) + Counter(SUIT_LANE + card // 13 for card in hand if card < 52)
        assert all(count <= len(hand) - ruled_out[lane] for lane, count in lanes.items())


def make_env(name, **settings):
    """The Gymnasium environment without wrappers."""
    return gymnasium.make(ENV_IDS[name], **settings).unwrapped


def episode(env, seed=None):
    """Each step's results in one episode of legal moves, with the reset as a step of its own."""
    observation, info = env.reset(seed=seed)
    steps = [(observation, 0.0, False, False, info)]
    while not (steps[-1][2] or steps[-1][3]):
        steps.append(env.step(legal_choices(steps[-1][4]["action_mask"][None], len(steps))[0]))
    return steps


def rollout(envs, steps, seed=0):
    """A vector environment's reset, and then each step's results, under legal moves."""
    results = [envs.reset(seed=list(range(seed, seed + envs.num_envs)))]
    for step in range(steps):
        results.append(envs.step(legal_choices(results[-1][-1]["action_mask"], step)))
    return results


def lowest_card(view):
    """The agent "first", in Python."""
    return min(view.legal_actions(), key=lambda action: (action in (DRAW, KEEP, CHALLENGE), action))


class Interface:
    """One game in one of the four interfaces, behind the same few calls.

    `reset` and `step` give the observation and the info of the seat to move, as a single env does.
    """

    KINDS = ("single", "vector", "sb3", "aec")

    def __init__(self, kind, env_id, **settings):
        self.kind, self.ended = kind, False
        if kind == "single":
            self.env = gymnasium.make(env_id, disable_env_checker=True, **settings).unwrapped
        elif kind == "vector":
            self.env = gymnasium.make_vec(env_id, 1, **settings)
        elif kind == "sb3":
            self.env = onecard_env.sb3.make_vec_env(env_id, 1, **settings)
        else:
            self.env = onecard_env.aec_env(env_id, **settings)

    @property
    def game(self):
        return self.env.game if self.kind in ("single", "aec") else self.env.game(0)

    def suggest(self, agent):
        return int(np.ravel(self.env.suggest(agent))[0])

    def reset(self, seed=None, game=None):
        if self.kind == "sb3":
            self.env.seed(seed)
            self.env.set_options({"game": game})
            results = self._first(self.env.reset()), self.env.reset_infos[0]
        elif self.kind == "vector":
            results = map(self._first, self.env.reset(seed=seed, options={"games": [game]}))
        else:
            results = self.env.reset(seed=seed, options={"game": game}) or self._on_turn()
        self.ended = False
        return tuple(results)

    def step(self, action):
        if self.kind == "aec":
            self.env.step(action)
            self.ended = any(self.env.last()[2:4])
            return self._on_turn()
        if self.kind == "single":
            observation, _, terminated, truncated, info = self.env.step(action)
            self.ended = terminated or truncated
            return observation, info
        observations, _, *ends, infos = self.env.step(np.array([action]))
        self.ended = bool(np.any(ends))
        return self._first(observations), self._first(infos)

    def _on_turn(self):
        seen, *_, info = self.env.last()
        seat = int(self.env.agent_selection.removeprefix("player_"))
        info = info | {"action_mask": seen.pop("action_mask"), "seat": seat}
        return seen if "history" in seen else seen["observation"], info

    def _first(self, rows):
        if isinstance(rows, dict):
            return {name: self._first(part) for name, part in rows.items()}
        return rows[0]
