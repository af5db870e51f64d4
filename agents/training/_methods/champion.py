"""The champion's method: policy iteration with a critic that sees every hand."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from onecard_env import Pool
from onecard_env._inference.models import model_of
from onecard_env._kernel.rules.playout import IllegalPolicyMove
from onecard_env._players.compiled import bind, is_compiled
from onecard_env._players.pool import agents_of
from onecard_env._state.rows import aligned_zeros, blank_row
from onecard_env._support.seeding import stream
from onecard_env.agent import AgentError
from onecard_env.rules import Rules

from .._champion_schedules import schedule_for
from .._networks.champion_networks import ChampionNetworks
from .._networks.choices import log_softmax_by
from .._networks.soap import Soap
from .._recipes import ChampionRecipe, recipe_named
from .._settings import Objects, Settings
from .champion_critic import HEURISTIC, OTHER, RANDOM, SELF
from .champion_rollouts import BELIEF_SAMPLE, BELIEF_SPACING, SETUP, collect
from .league import Opponents
from .learner import Learner, MatchRecord, Update

_POSITIONS = 1024  # in one update
_PART = 128  # positions with the same rules and opponents; fewer would miss the ends of long games
_MOVES_PER_POSITION = 6  # room for the average; an update ends early if it runs out
_SNAPSHOT_UPDATES = 256
_KINDS = {"self": SELF, "heuristic": HEURISTIC, "random": RANDOM}


class ChampionLearner(Learner):
    """A step is a position."""

    log_spacing = 16
    networks: ChampionNetworks

    def __init__(self, settings: Settings, objects: Objects) -> None:
        super().__init__(settings)
        self._schedule = schedule_for(settings.init, settings.recent_moves)
        self._rng = np.random.default_rng(stream("training", settings.seed, 1))
        torch.manual_seed(int(self._rng.integers(2**63)))
        self.networks = networks = ChampionNetworks(
            settings.rules, self._schedule, settings.recent_moves, settings.init is not None
        )
        actor = list(networks.actor.parameters())
        groups = [{"params": actor}, {"params": list(networks.parameters())[len(actor) :]}]
        self._optimiser = Soap(groups, settings.learning_rate, self._schedule.weight_decay, 1e-10)
        self._optimisers = [self._optimiser]

        self._rule_shares = settings.rule_shares
        self._games = [aligned_zeros(blank_row(each).shape, np.uint8) for each in self._rule_shares]
        for rows, each in zip(self._games, self._rule_shares, strict=True):
            rows[:] = blank_row(each)
        self.opponents = Opponents(settings, objects, networks, _SNAPSHOT_UPDATES)
        self._pool = self.opponents.chosen
        if not isinstance(self._pool, Pool):
            self._pool = Pool({self.opponents.names[0]: self._pool})
        self._bound: dict[str, tuple[Any, int, np.ndarray]] = {}  # agent, policy and parameters
        moves = _MOVES_PER_POSITION * _POSITIONS
        self._samples: list[np.ndarray] = [
            np.zeros((_POSITIONS, self.networks.critic.width), np.float32),
            np.zeros(_POSITIONS, np.float32),
            np.zeros((moves, self.networks.actor.width), np.float32),
            np.zeros(moves, np.float32),
            np.zeros(moves, np.int64),
        ]
        questions = _POSITIONS // BELIEF_SPACING
        self._beliefs = np.zeros(questions * settings.recent_moves, BELIEF_SAMPLE)

    def _bind_opponents(self) -> None:
        for name, source in agents_of(self._pool).items():
            if name not in self._bound or self._bound[name][0] is not source:
                agent = model_of(source, self.settings.rules, "the champion's method").agent
                if not is_compiled(agent):
                    raise ValueError(f"the champion's method needs a compiled agent, not {name}")
                self._bound[name] = source, *bind(agent, self.settings.rules)

    def _shares(self, rules: Rules) -> Mapping[str, float]:
        """Of the opponents. A recipe's own mix may differ for two players."""
        recipe = recipe_named(self.settings.recipe)
        weights = self._pool.weights
        if isinstance(recipe, ChampionRecipe) and weights == recipe.pool:
            return recipe.shares(rules)
        return {name: weight / sum(weights.values()) for name, weight in weights.items()}

    def reset_envs(self) -> None:
        if self.updates:
            seed = stream("training", self.settings.seed, 1, self.updates)
            self._rng = np.random.default_rng(seed)
        else:
            self._inform_opponents()
        self._bind_opponents()

    def update(self, share_done: float, give_up: Callable[[], bool] = bool) -> Update | None:
        self._bind_opponents()  # a callback may have changed the pool
        results = dict.fromkeys(self._pool.names, MatchRecord(0.0, 0))
        samples = self._collect(give_up, results)
        if samples is None:
            return None
        positions, outcomes, moves, values, decision_index = samples
        first, last = self._schedule.first_temperature, self._schedule.last_temperature
        temperature = first * (last / first) ** share_done
        log_probs = log_softmax_by(self.networks.actor(moves), decision_index, len(positions))
        # Subtracting a position's own value changes no gradient, and keeps the sums small.
        gains = values - outcomes[decision_index] - temperature * log_probs
        logits = self.networks.critic(positions)
        losses = {
            "train/policy_loss": -(log_probs.exp() * gains).sum() / len(positions),
            "train/value_loss": functional.binary_cross_entropy_with_logits(logits, outcomes),
        }
        if self.networks.belief is not None:
            beliefs = self._beliefs[: -(-len(positions) // BELIEF_SPACING)]
            losses["train/belief_loss"], losses["train/card_loss"] = self.networks.belief.losses(
                beliefs
            )

        actor, others = self._optimiser.param_groups
        actor["lr"] = self.settings.learning_rate * _rate(share_done, self._schedule.critic_only)
        others["lr"] = self._schedule.critic_rate * _rate(share_done, 0.0)
        self._optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        self._optimiser.step()
        self.steps += len(positions)
        self.updates += 1
        self._inform_opponents()
        figures = {name: loss.item() for name, loss in losses.items()}
        figures |= {"train/learning_rate": actor["lr"], "train/temperature": temperature}
        return Update(figures, results)

    def _collect(
        self, give_up: Callable[[], bool], results: dict[str, MatchRecord]
    ) -> list[torch.Tensor] | None:
        """Fresh samples, in parts that each draw their rules and their opponent."""
        setups = np.zeros(1, SETUP)
        setup = setups[0]
        setup["rng"] = self._rng.integers(2**63)
        for name in ("horizon", "trace", "forced_share", "draw_cost", "margin"):
            setup[name] = getattr(self._schedule, name)
        setup["recent_moves"] = self.settings.recent_moves
        setup["network"] = self.networks.compiled.ctypes.data
        setup["critic"] = self.networks.compiled_critic.ctypes.data
        parts = _POSITIONS // _PART
        arrays = [*self._samples, self._beliefs]
        rule_sets = self._rng.choice(len(self._games), parts, p=list(self._rule_shares.values()))
        all_shares = [self._shares(rules) for rules in self._rule_shares]
        for part, rule_set in enumerate(rule_sets, 1):
            if give_up():
                return None
            shares = all_shares[rule_set]
            opponent = list(shares)[self._rng.choice(len(shares), p=list(shares.values()))]
            _, setup["opponent_policy"], parameters = self._bound[opponent]
            setup["opponents"] = _KINDS.get(opponent, OTHER)
            setup["wins"] = 0
            setup["games"] = 0
            setup["opponent_parameters"] = parameters.ctypes.data
            try:
                collect(self._games[rule_set], setups, _PART * part, *arrays)
            except IllegalPolicyMove as error:
                raise AgentError(f"agent {opponent} failed: {error}") from None
            wins, games = results[opponent]
            results[opponent] = MatchRecord(
                wins + float(setup["wins"]), games + int(setup["games"])
            )
        self.games += sum(tally.games for tally in results.values())
        counts = [setup["positions"]] * 2 + [setup["moves"]] * 3
        pairs = zip(self._samples, counts, strict=True)
        return [torch.from_numpy(array[:count]) for array, count in pairs]


def _rate(share_done: float, delay: float) -> float:
    """A short linear warm-up after the delay, and then half a cosine down to 0."""
    if share_done < delay:
        return 0.0
    return min(50 * (share_done - delay) + 0.05, (1 + math.cos(math.pi * share_done)) / 2)
