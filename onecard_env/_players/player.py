"""An agent that was resolved once, and serves many games and seats."""

import copy
from typing import Any, Self

import numpy as np

from .._kernel.policies import draw_fractions
from .._kernel.rules.playout import IllegalPolicyMove
from .._state.errors import AgentError, action_array, action_number, refusal
from .._state.observers import in_real_cards
from .._state.packed_views import pack_views
from .._state.rows import masks_of
from ..batch import GameBatch
from ..game import Game
from ..rules import Rules
from ..view import View, unpack_view
from .batched import checked_probabilities, draw_actions
from .blame import reason_for
from .copies import Prototype
from .making import is_factory, is_reseeded, make_agent
from .requests import Info, Interface, Request, interface_of, probabilities_method, rows_of_info
from .spec import AgentSpec

_ANY_ACTION = 64  # above every action's number
_VIEWS_AT_ONCE = 64  # so that they stay in the processor's cache


class Fault(Exception):
    """The agent raised, or gave no action, in this row of a request."""

    def __init__(self, row: int, error: BaseException) -> None:
        super().__init__(reason_for(error))
        self.row = row


class Player:
    """`spec` is an `AgentSpec`, or anything that `make_agent` takes.

    An agent with `act` may remember its game, so each seat of each game gets its own: a class is
    called anew, and an object is copied. All other agents serve every game themselves.

    The methods take a `GameBatch` and ``[n]`` indices of games in which the player is on turn.
    """

    agent: Any
    _draws_by_game = False

    def __init__(self, spec: Any, rules: Rules, name: str | None = None) -> None:
        self.spec = AgentSpec.parse(spec)
        self.name = self.spec.label if name is None else name
        self.rules = rules
        self.agent = make_agent(self.spec, 0)
        self.interface = interface_of(self.agent, rules)
        self.has_played = False  # a run may seat it in many batches
        self._instances: dict[tuple[int, int], Any] = {}  # by game and seat
        self._prototype: Prototype | None = None
        if self.is_compiled:
            self.agent._parameters(rules)  # refuses weights for the other game
        elif self.interface.method == "act" and not self._takes_seed:
            self._prototype = self._checked_prototype()

    @property
    def is_compiled(self) -> bool:
        return self.interface.method == "compiled"

    def reseed(self, seed: int) -> None:
        """Make a batched agent again with this seed. An object that takes none stays as it is."""
        if self.interface.is_batched:
            self.agent = make_agent(self.spec, seed)

    def fresh(self, seed: int) -> Self:
        """The player as it was before any game. Its play changes nothing in this one.

        A compiled agent becomes one that is asked from Python, move by move.
        """
        twin = copy.copy(self)
        twin._instances = {}
        if not self._takes_seed:
            isolated = (self._prototype or Prototype(self.agent)).isolated()
            twin.spec = self.spec.standing_for(isolated)
            twin._prototype = self._prototype and Prototype(isolated)
        if self.interface.method != "act":
            twin.agent = make_agent(twin.spec, seed)
        if self.is_compiled:
            twin.interface = Interface("function")
        return twin

    def for_one_seat(self, seed: int) -> Self:
        """`fresh`, with one instance that answers every request by its ``act``."""
        twin = self.fresh(seed)
        if self.interface.method == "act":
            twin.agent = make_agent(twin.spec, seed)
        twin.interface = Interface("function")
        return twin

    def for_playouts(self) -> Self:
        """A policy then draws its moves by each seat's generator, as a compiled agent does.

        So copies of a game meet the same chance, whatever else is in the batch.
        """
        twin = copy.copy(self)
        if self.interface.is_policy:
            twin._draws_by_game = True
            twin.interface = self.interface._replace(skips_forced=True)
        return twin

    def choose(self, games: GameBatch, indices: np.ndarray, info: Info | None = None) -> np.ndarray:
        """``[n]`` legal actions, or an `AgentError`. A compiled player is asked by kernels."""
        if self._draws_by_game:
            fractions = np.empty(len(indices))
            draw_fractions(games._rows, indices, fractions)
            return draw_actions(self.probabilities(games, indices), fractions)
        answers: list[int] = []
        at_once = _VIEWS_AT_ONCE
        if self.interface.is_batched:
            at_once = self.interface.most_rows or len(indices)
        while len(answers) < len(indices):
            part = slice(len(answers), len(answers) + at_once)
            request = self.request(games, indices[part], info and rows_of_info(info, part))
            try:
                answers += self.answer(request)
            except Fault as fault:
                game = games.game(indices[part][fault.row])
                raise self.error(str(fault), game) from fault.__cause__
        actions = np.array(answers, np.int64)
        for row, reason in illegal_moves(games, indices, actions):
            raise self.error(reason, games.game(indices[row]))
        return actions

    def probabilities(
        self, games: GameBatch, indices: np.ndarray, info: Info | None = None
    ) -> np.ndarray:
        """``[n, actions]``: those with which it plays, if it ``has_probabilities``.

        A compiled agent raises `UnknownChance` if it uses chance in a way that it cannot tell.
        """
        if self.is_compiled:
            return self._ask_compiled(self.agent._probabilities, games, indices)
        return self._ask_method(probabilities_method(self.agent), games, indices, info)

    def preferences(self, games: GameBatch, indices: np.ndarray) -> np.ndarray:
        """`probabilities`, but of a network that plays its best move, the softmax of its scores."""
        if self.is_compiled:
            return self._ask_compiled(self.agent._preferences, games, indices)
        method = getattr(self.agent, "preferences_batch", None) or probabilities_method(self.agent)
        return self._ask_method(method, games, indices, None)

    def error(self, reason: str, game: Game | None = None) -> AgentError:
        return AgentError(f"agent {self.name} failed: {reason}", game)

    def request(self, games: GameBatch, indices: np.ndarray, info: Info | None = None) -> Request:
        """What the player is told of these games. It can be sent to another process."""
        encoder = self.interface.encoder
        seats = games._states["current_player"][indices].astype(np.int64)
        show: Any = pack_views if encoder is None else encoder.observe
        seen = show(games._rows, games._logs, indices, seats)
        if encoder is not None and encoder.canonical:
            real_actions = encoder.real_actions(games._rows, indices, seats)
            return Request(len(indices), seen, info, real_actions=real_actions)
        if self.interface.method != "act":
            return Request(len(indices), seen, info)
        # Half of the seat's own seed: the whole of it would give the game's seed away.
        seeds = games._states["seats"]["rng_seed"][indices, seats] >> np.uint64(32)
        return Request(len(indices), seen, info, seeds.tolist())

    def answer(self, request: Request) -> list[int]:
        """An action for each row, which may be illegal. Raises `Fault`."""
        actions: list[int] = []
        try:
            with self.spec.working():
                if self.interface.is_batched:
                    return self.answer_together(request)
                for row in range(request.rows):
                    actions.append(self.answer_row(request, row))
        except (Exception, SystemExit) as error:
            raise Fault(len(actions), error) from error
        return actions

    def answer_row(self, request: Request, row: int) -> int:
        """The action of an agent that is not batched."""
        is_shared = self.interface.method == "function"
        agent = self.agent if is_shared else self._instance(request, row)
        view = unpack_view(self.rules, request.seen[row], _make_game)
        action = agent.act(view)
        if type(action) is int and 0 <= action < _ANY_ACTION:
            return action
        action = action_number(action)
        if action.bit_length() > 32:  # it would not fit an array
            raise refusal(view, action)
        return action

    def answer_together(self, request: Request) -> list[int]:
        """The actions of a batched agent."""
        if self.interface.method == "act_views":
            answer = self.agent.act_views([self._view(packed) for packed in request.seen])
        else:
            answer = self.agent.act_batch(*self._arguments(request))
        actions = action_array(answer, request.rows)
        if request.real_actions is not None:
            actions = in_real_cards(actions, request.real_actions)
        return list(actions.tolist())

    @property
    def _takes_seed(self) -> bool:
        """Whether `make_agent` gives a new agent each time."""
        return is_factory(self.spec.source) or is_reseeded(self.spec.source)

    def _checked_prototype(self) -> Prototype:
        prototype = Prototype(self.agent)
        try:
            prototype.copy()
        except Exception as error:  # whatever the agent's own code raises
            raise ValueError(
                f"agent {self.name} is copied for each game, but cannot be ({error}); "
                "give its class or a function instead"
            ) from error
        return prototype

    def _ask_compiled(self, method: Any, games: GameBatch, indices: np.ndarray) -> np.ndarray:
        try:
            return np.asarray(method(self.rules, games._rows, indices))
        except IllegalPolicyMove as error:
            raise self.error(str(error)) from None

    def _ask_method(
        self, method: Any, games: GameBatch, indices: np.ndarray, info: Info | None
    ) -> np.ndarray:
        request = self.request(games, indices, info)
        try:
            with self.spec.working():
                if self.interface.encoder is None:
                    masks = masks_of(games._states["legal"][indices], self.rules)
                    answer = [self._row_probabilities(request, row) for row in range(request.rows)]
                else:
                    masks = request.seen[1].copy()  # the agent may change its own
                    answer = method(*self._arguments(request))
            probabilities = checked_probabilities(answer, masks)
        except (Exception, SystemExit) as error:
            raise self.error(reason_for(error)) from error
        if request.real_actions is None:
            return probabilities
        in_real_order = np.empty_like(probabilities)
        np.put_along_axis(in_real_order, request.real_actions, probabilities, axis=1)
        return in_real_order

    def _arguments(self, request: Request) -> list[Any]:
        return [*request.seen, request.info] if self.interface.wants_info else [*request.seen]

    def _view(self, packed: bytes) -> View:
        return unpack_view(self.rules, packed, _make_game)

    def _row_probabilities(self, request: Request, row: int) -> Any:
        """Without info, an agent with `act` is asked as one that has seen no game."""
        has_instance = self.interface.method == "act" and request.info is not None
        agent = self._instance(request, row) if has_instance else self.agent
        return probabilities_method(agent)(self._view(request.seen[row]))

    def _instance(self, request: Request, row: int) -> Any:
        info: Any = request.info
        key = int(info["game"][row]), int(info["seat"][row])
        if info["new_game"][row] or key not in self._instances:
            if self._prototype is None:
                self._instances[key] = make_agent(self.spec, request.seeds[row])
            else:
                self._instances[key] = self._prototype.copy()
        return self._instances[key]


_make_game = Game._continuing


def illegal_moves(
    games: GameBatch, indices: np.ndarray, actions: np.ndarray
) -> list[tuple[int, str]]:
    """The row and the reason of each action that is illegal in its game."""
    rows = games._illegal(indices, actions).tolist()
    return [(row, str(refusal(games.game(indices[row]), int(actions[row])))) for row in rows]
