"""The PettingZoo environment, in which each seat is an agent."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from .._engine.rows import fields_of
from .._kernel.rules.state import NONE
from .._support.validation import whole_number
from ..game import Game
from ..observation import observation_space
from ..view import observe
from ._episodes import METADATA, Arrays, render_mode_of
from ._one_game import OneGame, Outcome

__all__ = ["CardAECEnv", "aec_env"]


def aec_env(game: str = "OneCard-v0", **settings: Any) -> "CardAECEnv":
    """A PettingZoo environment for "OneCard-v0" or "Uno-v0"; seat n is the agent "player_n"."""
    return CardAECEnv(game, **settings)


class CardAECEnv(AECEnv):
    """It takes the Gymnasium environment's keywords, but for `opponents` and `seat`."""

    def __init__(
        self, game: str = "OneCard-v0", *, render_mode: str | None = None, **settings: Any
    ) -> None:
        super().__init__()
        for name in ("opponents", "seat"):
            if settings.pop(name, None) is not None:
                raise ValueError(f"in PettingZoo the caller plays every seat, so leave out {name}")
        self.render_mode = render_mode_of(render_mode)
        self._batch = OneGame(game, opponents=None, **settings)
        self.rules = rules = self._batch.rules
        self.metadata = METADATA | {"name": f"{rules.game}_v0", "is_parallelizable": False}
        self.possible_agents = [f"player_{seat}" for seat in range(rules.players)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: spaces.Discrete(rules.num_actions) for agent in self._seats}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=observation_space(rules),
                action_mask=spaces.Box(0, 1, (rules.num_actions,), np.int8),
            )
            for agent in self._seats
        }
        seen = observation_space(rules)
        low = np.concatenate([np.tile(seen.low, rules.players), np.zeros(rules.players + 1)])
        high = np.concatenate([np.tile(seen.high, rules.players), np.ones(rules.players + 1)])
        self.state_space = spaces.Box(low.astype(np.float32), high.astype(np.float32))
        self._ready: tuple[int, Any] = (NONE, None)  # a seat's arrays, until they are handed out
        self._was_paid = False

    @property
    def game(self) -> Game:
        """A copy of the game in play. It shows every hand, so it is not for the agents."""
        self._batch.require_play()
        return self._batch.game(0)

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        dealt = self._batch.deal(None if seed is None else whole_number("seed", seed, 0))
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._skip_agent_selection = None
        self._pass_turn(*dealt)

    def step(self, action: Any) -> None:
        if self._batch.is_over and self.agents:
            self._was_dead_step(action)
            return
        arrays, outcome = self._batch.play(action)
        _, terminated, truncated, illegal, _ = outcome
        mover = self.agent_selection
        self._cumulative_rewards[mover] = 0.0
        if illegal or self.infos[mover]:
            self.infos[mover] = {"illegal_action": True} if illegal else {}
        rewards = arrays[2].tolist()[0]
        is_paid = any(rewards)
        if is_paid or self._was_paid:
            self.rewards = dict(zip(self.agents, rewards, strict=True))
            self._accumulate_rewards()
            self._was_paid = is_paid
        if terminated or truncated:
            self.terminations = dict.fromkeys(self.agents, terminated)
            self.truncations = dict.fromkeys(self.agents, truncated)
            ending = self._batch.ending_info(0)
            self.infos = {agent: info | ending for agent, info in self.infos.items()}
        self._pass_turn(arrays, outcome)

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        """The agent's own view. Off its turn the mask is all zeros; after the end, the draw."""
        seat, (ready_seat, arrays) = self._seats[agent], self._ready
        if seat == ready_seat:
            self._ready = (NONE, None)
            return {"observation": arrays[0][0], "action_mask": arrays[1][0]}
        self._batch.require_play()
        observation, mask = observe(self.rules, self._batch.rows, seat, self._batch.is_over)
        return {"observation": observation, "action_mask": mask}

    def state(self) -> np.ndarray:
        """Every seat's observation in seat order, the seat on turn one-hot, and 1 if play rises.

        Together they show every hand. Only the order of the stock is left out.
        """
        self._batch.require_play()
        seats, fields = range(self.rules.players), fields_of(self._batch.rows, self.rules)
        views = [
            observe(self.rules, self._batch.rows, seat, self._batch.is_over)[0] for seat in seats
        ]
        turn = [*(seat == fields["current_player"] for seat in seats), fields["direction"] == 1]
        return np.concatenate([*views, np.array(turn, np.float32)])

    def render(self) -> Any:
        return self._batch.render(0, self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def _pass_turn(self, arrays: Arrays, outcome: Outcome) -> None:
        self._ready = (outcome[4], arrays)
        self.agent_selection = self.possible_agents[outcome[4]]
        if self.render_mode == "human":
            self.render()
