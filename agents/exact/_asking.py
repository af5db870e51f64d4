"""Getting an agent's probabilities for many information sets at once."""

import math
import sys
from typing import Any

import numpy as np

from onecard_env import AgentError, action_name
from onecard_env._kernel.machine.bits import has_bit
from onecard_env._kernel.machine.compiler import kernel
from onecard_env._kernel.machine.memory import address_of
from onecard_env._kernel.rules.playout import IllegalPolicyMove, policy_action
from onecard_env._kernel.rules.state import NONE, seat_of, state_in
from onecard_env._players.compiled import bind
from onecard_env._players.making import is_strategy
from onecard_env._players.player import Fault, Player, Question
from onecard_env._players.spec import agent_label
from onecard_env._state.packed_views import pack_views
from onecard_env._state.rows import aligned_zeros, blank_row, dtype_for, empty_log
from onecard_env.rules import Rules

from .._network.inference import network_at, new_scores, score_actions, temperature_for
from ..heuristics import RandomAgent
from ..neural import _Network
from ._walk import replay

BATCH = 8192
_CHANCE_TRIALS = 16_384  # decisions that a Python agent makes twice, to show that it uses no chance


@kernel
def _ask_policy(rows: Any, policy: int, parameters: int, out: Any) -> bool:
    """Returns at once, with False, if the policy takes a random number."""
    for index in range(len(out)):
        state = state_in(rows, index)
        out[index] = policy_action(state, policy, parameters)
        seat = seat_of(state, state.current_player)
        if seat.rng != seat.rng_seed:
            return False
    return True


@kernel
def _ask_network(rows: Any, networks: Any, out: Any) -> None:
    """Weights in proportion to the probabilities with which our network plays."""
    scores, parameters = new_scores(), address_of(networks[0])
    for index in range(len(out)):
        state = state_in(rows, index)
        best = score_actions(state, parameters, scores)
        out[index, best], temperature = 1.0, temperature_for(network_at(parameters), state)
        for action in range(out.shape[1] if temperature else 0):
            if has_bit(state.legal, action):
                out[index, action] = math.exp((scores.of[action] - scores.of[best]) / temperature)


class _Module:
    """A torch network, as `train` takes it, that plays by the softmax of its legal logits."""

    def __init__(self, module: Any) -> None:
        self._module = module
        self.observation_options = getattr(module, "observation_options", None)

    def act_batch(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        torch, module = sys.modules["torch"], self._module
        device = next(module.parameters(), torch.empty(0)).device
        if isinstance(observations, dict):
            given = {key: torch.as_tensor(v, device=device) for key, v in observations.items()}
        else:
            given = torch.as_tensor(observations, device=device)
        legal, was_training = torch.as_tensor(masks, device=device), module.training
        try:
            with torch.no_grad():
                answer = module.eval()(given, legal)
        finally:
            module.train(was_training)
        logits = (answer[0] if isinstance(answer, tuple | list) else answer).double()
        return np.asarray(logits.masked_fill(legal == 0, -math.inf).softmax(1).cpu())

    probabilities = act_batch


class Asker:
    """One agent. `sets` are records of `INFORMATION_SET`, and `paths` lead to them."""

    def __init__(self, spec: Any, rules: Rules) -> None:
        self._rules, self.name = rules, agent_label(spec)
        is_module = isinstance(spec, getattr(sys.modules.get("torch.nn"), "Module", ()))
        if is_module and not any(hasattr(spec, name) for name in ("act", "act_batch", "act_views")):
            spec = _Module(spec)
        self._member = member = Player(spec, rules, self.name)
        method, agent = member.form.method, member.agent
        owner = getattr(getattr(agent, method, None), "__self__", None)  # behind `make_agent`
        self._mixture: Any = getattr(agent, "probabilities", getattr(owner, "probabilities", None))
        self._is_compiled = method == "compiled"
        self.remembers = member.form.wants_info or (method == "act" and not self._mixture)
        is_blind = not is_strategy(agent) if self._is_compiled else method == "act_batch"
        self.sees_its_seat = self.remembers or not is_blind
        self._rows = aligned_zeros((BATCH, dtype_for(rules).itemsize), np.uint8)
        self._rows[:], self._asked = blank_row(rules), 0

    def refuse_hidden_chance(self, sets: np.ndarray, paths: np.ndarray) -> None:
        """Ask twice about a sample, in growing batches so that a slow agent is refused soon."""
        if self._is_compiled or self._mixture or not len(sets):
            return
        sample = np.random.default_rng(0).integers(len(sets), size=_CHANCE_TRIALS)
        for some in np.split(sample, 2 ** np.arange(4, 14)):
            first, second = (self.ask(sets[some], paths[some], 0) for _ in range(2))
            if not np.array_equal(first, second):
                raise self._chance_error()

    def ask(self, sets: np.ndarray, paths: np.ndarray, starter: int) -> np.ndarray:
        """The probabilities of the legal actions, one set after the other."""
        seats, lengths = sets["seat"].astype(int) ^ starter, sets["length"].copy()
        paths = _mirrored(paths, self._rules) if starter else paths
        legal = _masks(sets["legal"], self._rules)
        answers, waiting = legal.astype(float), np.arange(len(sets))
        # An agent with a memory is shown each of its turns. Where it leaves a path, it never
        # reaches that set, and any answer will do.
        turn = 0 if self.remembers else NONE
        while len(waiting):
            taken, logs = np.empty(len(waiting), int), empty_log(len(waiting), paths.shape[1])
            rows, own = self._rows[: len(waiting)], seats[waiting]
            replay(paths[waiting], lengths[waiting], own, turn, rows, logs, taken)
            info = {"game": waiting, "seat": own, "new_game": np.full(len(own), turn == 0)}
            answer = self._answer(rows, logs, info)
            answers[waiting[taken == NONE]] = answer[taken == NONE]
            waiting = waiting[(taken != NONE) & (answer[np.arange(len(own)), taken] > 0)]
            turn += 1
        flat, counts = answers[legal], sets["count"]
        return np.asarray(flat / np.add.reduceat(flat, starts_of(counts)).repeat(counts))

    def _answer(self, rows: np.ndarray, logs: np.ndarray, info: dict[str, Any]) -> np.ndarray:
        """A row of weights for the actions of each game."""
        agent, rules = self._member.agent, self._rules
        legal = _masks(rows.view(dtype_for(rules))["legal"][:, 0], rules)
        weights, actions = np.zeros(legal.shape), np.empty(len(rows), int)
        if self._is_compiled and isinstance(agent, RandomAgent):
            return legal
        if self._is_compiled and isinstance(agent, _Network):
            _ask_network(rows, bind(agent, rules)[1], weights)
            return weights
        try:
            if self._is_compiled:
                policy, parameters = bind(agent, rules)
                if not _ask_policy(rows, policy, parameters.ctypes.data, actions):
                    raise self._chance_error()
            elif self._mixture:
                return self._checked(self._probabilities(self._question(rows, logs, info)), legal)
            else:
                actions = np.array(self._member.answer(self._question(rows, logs, info)))
        except (Fault, IllegalPolicyMove) as error:
            raise AgentError(f"agent {self.name} failed: {error}") from error
        weights = actions[:, None] == np.arange(rules.num_actions)
        if len(wrong := np.flatnonzero(~(weights & legal).any(axis=1))):
            names = [action_name(int(each), rules.game) for each in np.flatnonzero(legal[wrong[0]])]
            raise AgentError(f"agent {self.name} chose {actions[wrong[0]]}, not one of {names}")
        return weights

    def _question(self, rows: np.ndarray, logs: np.ndarray, info: dict[str, Any]) -> Question:
        observer, arguments = self._member.form.observer, (np.arange(len(rows)), info["seat"])
        seen = (pack_views if observer is None else observer.observe)(rows, logs, *arguments)
        self._asked += len(rows)
        return Question(seen, info, range(self._asked, self._asked + len(rows)))

    def _probabilities(self, question: Question) -> Any:
        member, mixture = self._member, self._mixture
        if member.form.observer is None:
            return [mixture(member.view_of(packed)) for packed in question.seen]
        return mixture(*question.seen, *[question.info] * member.form.wants_info)

    def _checked(self, answer: Any, legal: np.ndarray) -> np.ndarray:
        weights = np.asarray(answer, float)
        if weights.shape != legal.shape or not (
            weights.min() >= 0
            and np.allclose(weights.sum(axis=1), 1, atol=1e-3)
            and np.allclose(weights.sum(axis=1, where=legal), 1, atol=1e-3)
        ):
            raise AgentError(
                f"agent {self.name} must give {legal.shape[1]} probabilities for each decision, "
                "which add up to 1 and are 0 for illegal actions"
            )
        return weights

    def _chance_error(self) -> ValueError:
        return ValueError(
            f"agent {self.name} uses chance, and has no method `probabilities`, so no figure for "
            "it would be exact; give it one, or measure it in the arena"
        )


def starts_of(counts: np.ndarray) -> np.ndarray:
    return np.asarray(counts.cumsum(dtype=int) - counts)


def _masks(legal: np.ndarray, rules: Rules) -> np.ndarray:
    words = legal.astype("<i8")[:, None].view(np.uint8)
    return np.unpackbits(words, axis=1, count=rules.num_actions, bitorder="little").view(bool)


def _mirrored(paths: np.ndarray, rules: Rules) -> np.ndarray:
    """The paths with the seats exchanged: their hands, One Card's cuts, and who starts."""
    size, order = rules.initial_cards, np.arange(paths.shape[1])
    order[1 : 2 * size + 1] = np.roll(order[1 : 2 * size + 1], size)
    if rules.game == "onecard":
        order[2 * size + 1 : 2 * size + 3] = 2 * size + 2, 2 * size + 1
    mirrored = np.ascontiguousarray(paths[:, order])
    mirrored[:, 0] += 1
    return mirrored
