"""The PettingZoo environment, in which each seat is an agent."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from .._kernel.rules.state import NONE
from .._state.observers import ONE_GAME, ObservationEncoder, row_of
from .._state.rows import fields_of
from .._support.validation import whole_number
from ..game import Game
from ._arrays import Arrays
from ._keywords import show_keywords
from ._one_episode import OneEpisode, StepResult
from ._rendering import METADATA, render_game, render_mode_of
from ._suggestions import suggest
from ._variants import DEFAULT_ID, resolve_id

__all__ = ["CardAECEnv", "aec_env"]


def aec_env(game: str = DEFAULT_ID, **settings: Any) -> "CardAECEnv":
    """A PettingZoo environment for one of our ids, or a registered variant of one.

    Seat n is the agent "player_n".
    """
    return CardAECEnv(game, **settings)


class CardAECEnv(AECEnv):
    """It takes the Gymnasium environment's keywords, but for `opponents` and `seat`."""

    def __init__(
        self, game: str = DEFAULT_ID, *, render_mode: str | None = None, **settings: Any
    ) -> None:
        super().__init__()
        for name in ("opponents", "seat"):
            if settings.pop(name, None) is not None:
                raise ValueError(f"in PettingZoo the caller plays every seat, so leave out {name}")
        game, settings = resolve_id(game, settings, ("opponents", "seat", "threads", "device"))
        registered_mode = settings.pop("render_mode", None)
        self.render_mode = render_mode_of(render_mode or registered_mode)
        self._batch = OneEpisode(game, opponents=None, **settings)
        self.rules = rules = self._batch.rules
        self.metadata = METADATA | {"name": f"{rules.game}_v0", "is_parallelizable": False}
        self.possible_agents = [f"player_{seat}" for seat in range(rules.players)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: self._batch.action_space() for agent in self._seats}
        self.observation_spaces = {agent: self._new_observation_space() for agent in self._seats}
        seen: Any = self.observation_spaces["player_0"]["observation"]
        turn = np.zeros(rules.players + 1, seen.dtype)
        low = np.concatenate([np.tile(seen.low, rules.players), turn])
        high = np.concatenate([np.tile(seen.high, rules.players), turn + 1])
        self.state_space = spaces.Box(low, high, dtype=seen.dtype)
        self._all_seats = np.zeros(rules.players, np.int64), np.arange(rules.players)
        self._ready: tuple[int, Any] = (NONE, None)  # a seat's arrays, until they are handed out
        self._was_paid = False

    @property
    def game(self) -> Game:
        """A copy of the game in play. It shows every hand, so it is not for the agents."""
        return self._batch.game_in_play(0)

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def suggest(self, agent: Any) -> int:
        """The action that this agent would take for the seat on turn. Nothing changes."""
        return int(suggest(self._batch, agent)[0])

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """``options={"game": game}`` starts from that position."""
        seed = None if seed is None else whole_number("seed", seed, 0)
        with self._batch.lock:
            started = self._batch.begin_game(seed, options)
            self.agents = list(self.possible_agents)
            self.rewards = dict.fromkeys(self.agents, 0.0)
            self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
            self.terminations = dict.fromkeys(self.agents, False)
            self.truncations = dict.fromkeys(self.agents, False)
            self.infos: dict[str, dict[str, Any]] = {
                agent: {"illegal_action": False} for agent in self.agents
            }
            self._skip_agent_selection = None
            self._pass_turn(*started)

    def step(self, action: Any) -> None:
        with self._batch.lock:
            if self._batch.is_over and self.agents:
                self._remove_finished_agent(action)
            else:
                self._move(action)

    def _move(self, action: Any) -> None:
        arrays, result = self._batch.begin_move(action)
        _, terminated, truncated, illegal, _ = result
        mover = self.agent_selection
        self._cumulative_rewards[mover] = 0.0
        self.infos[mover] = {"illegal_action": illegal}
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
        self._pass_turn(arrays, result)

    def _remove_finished_agent(self, action: Any) -> None:
        self._batch.require_play()
        self._batch.in_play = action is not None  # which is refused before anything changes
        self._was_dead_step(action)
        self._batch.in_play = True

    def last(self, observe: bool = True) -> Any:
        self._batch.require_play()
        return super().last(observe)

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        """The agent's own view. Off its turn the mask is all zeros; after the end, the draw."""
        with self._batch.lock:
            self._batch.require_play()
            seat = self._seats[agent]
            ready_seat, arrays = self._ready
            if seat == ready_seat and not self._batch.observer.history:
                self._ready = (NONE, None)
                return {"observation": arrays[0][0], "action_mask": arrays[1][0]}
            observations, masks = self._observe(ONE_GAME, ONE_GAME + seat)
            return row_of(observations | {"action_mask": masks}, 0)

    def state(self) -> np.ndarray:
        """Every seat's observation in seat order, the seat on turn one-hot, and 1 if play rises.

        Together they show every hand. Only the order of the stock is left out.
        """
        with self._batch.lock:
            self._batch.require_play()
            # Each seat has a frame of its own, so only the real cards fit together.
            usual = ObservationEncoder(self.rules, self._batch.observer.kind)
            views = usual.observe(self._batch.rows, self._batch.logs, *self._all_seats)[0]
            fields = fields_of(self._batch.rows, self.rules)
            turn = [*(self._all_seats[1] == fields["current_player"]), fields["direction"] == 1]
        return np.concatenate([*views, np.array(turn, views.dtype)])

    def render(self) -> Any:
        return render_game(self._batch.game_in_play, 0, self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def _new_observation_space(self) -> spaces.Dict:
        seen = self._batch.observation_space()
        parts = seen if isinstance(seen, spaces.Dict) else {"observation": seen}
        return spaces.Dict(
            **parts, action_mask=spaces.Box(0, 1, (self.rules.num_actions,), np.int8)
        )

    def _observe(self, indices: np.ndarray, seats: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        batch = self._batch
        rows = batch.rows
        if batch.episodes["terminated"][0]:  # after a forfeit too, each mask allows the draw
            rows = rows.copy()
            fields_of(rows, self.rules)["is_over"] = True
        seen, masks = batch.observer.observe(rows, batch.logs, indices, seats)
        return seen if isinstance(seen, dict) else {"observation": seen}, masks

    def _pass_turn(self, arrays: Arrays, result: StepResult) -> None:
        self._ready = (result[4], arrays)
        self.agent_selection = self.possible_agents[result[4]]
        if self._batch.show_hands:
            for agent, hands in zip(self.agents, self._batch.hands(*self._all_seats), strict=True):
                self.infos[agent] = self.infos[agent] | {"hands": hands}
        if self._batch.frames is not None:
            real_actions = self._batch.observer.real_actions(self._batch.rows, *self._all_seats)
            for agent, own in zip(self.agents, real_actions, strict=True):
                self.infos[agent] = self.infos[agent] | {"real_actions": own}
        self._batch.finish()
        if self.render_mode == "human":
            self.render()


for _maker in (aec_env, CardAECEnv):
    show_keywords(_maker, without=("opponents", "seat"))
