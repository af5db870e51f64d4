"""An agent that asks a language model."""

import copy
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from onecard_env import View, make_agent
from onecard_env._players.compiled import require_turn
from onecard_env._players.counts import count
from onecard_env._players.registry import BundledName
from onecard_env._support.validation import boolean, whole_number

from ._prompt import default_prompt, retry_prompt
from ._replies import read_move

_RANDOM = BundledName("random")


class TextAgent:
    """Plays by asking a language model: ``ask(prompt)`` returns its reply as text.

    Args:
        ask: your function. What it raises is not caught.
        prompt: a function from a `View` to the prompt, in place of `default_prompt`.
        retries: how often to ask again, with the reason, after a reply without a legal move.
        fallback: the agent that moves after that; anything that `make_agent` takes.
        threads: how many calls of `ask` may run at once, when several games wait.
        batched: `ask` takes a list of prompts, for all waiting games, and returns their replies.
        seed: for the fallback agent.

    A forced move is played without asking. `decisions`, `bad_replies` and `fallbacks` count the
    other moves, also those of its copies in this process and in the arena's workers.
    """

    default_prompt = staticmethod(default_prompt)

    def __init__(
        self,
        ask: Callable[[Any], Any],
        *,
        prompt: Callable[[View], str] = default_prompt,
        retries: int = 2,
        fallback: Any = _RANDOM,
        threads: int = 1,
        batched: bool = False,
        seed: int | None = 0,
    ) -> None:
        if not callable(ask):
            raise TypeError(f"ask must be a function from a prompt to a reply, not {ask!r}")
        if not callable(prompt):
            raise TypeError("prompt must be a function from a View to the text of a prompt")
        self._ask = ask
        self._prompt = prompt
        self._retries = whole_number("retries", retries, 0, 100)
        self._threads = whole_number("threads", threads, 1, 1024)
        self._batched = boolean("batched", batched)
        if self._batched and self._threads > 1:
            raise ValueError("a batched ask gets all the prompts in one call, so leave out threads")
        self._fallback = make_agent(fallback, seed)
        self._event_counts = Counter[str]()

    @property
    def decisions(self) -> int:
        """The moves that the model was asked about."""
        return self._event_counts["decisions"]

    @property
    def bad_replies(self) -> int:
        """The replies that held no legal move."""
        return self._event_counts["bad_replies"]

    @property
    def fallbacks(self) -> int:
        """The decisions that the fallback agent made."""
        return self._event_counts["fallbacks"]

    def act(self, view: View) -> int:
        return self.act_views([view])[0]

    def act_views(self, views: Sequence[View]) -> list[int]:
        """An action for each view. Their prompts are sent together, and so are the retries."""
        actions = {}
        prompts = {}
        for index, view in enumerate(views):
            require_turn(view)
            if len(view.legal_actions()) == 1:
                actions[index] = view.legal_actions()[0]
            else:
                prompts[index] = self._prompt(view)
        self._count("decisions", len(prompts))

        waiting = prompts
        for _ in range(self._retries + 1):
            replies = self._replies(list(waiting.values()))
            again = {}
            for index, reply in zip(waiting, replies, strict=True):
                try:
                    actions[index] = read_move(views[index], reply)
                except ValueError as reason:
                    again[index] = retry_prompt(prompts[index], reply, str(reason), views[index])
            self._count("bad_replies", len(again))
            waiting = again
        self._count("fallbacks", len(waiting))
        actions |= {index: self._fallback.act(views[index]) for index in waiting}
        return [actions[index] for index in range(len(views))]

    def _count(self, event: str, times: int) -> None:
        self._event_counts[event] += times
        count(event, times)

    def _replies(self, prompts: list[str]) -> list[str]:
        if not prompts:
            return []
        if self._batched:
            answer = self._ask(prompts)
            replies = [answer] if isinstance(answer, str | None) else list(answer)
            if isinstance(answer, str | None) or len(replies) != len(prompts):
                raise TypeError(f"a batched ask must return a list of {len(prompts)} replies")
        elif self._threads > 1:
            with ThreadPoolExecutor(self._threads) as pool:
                replies = list(pool.map(self._ask, prompts))
        else:
            replies = [self._ask(prompt) for prompt in prompts]
        for reply in replies:
            if not isinstance(reply, str | None):
                raise TypeError(f"ask must return the reply's text, not a {type(reply).__name__}")
        return [reply or "" for reply in replies]  # some providers give None for a refusal

    def __deepcopy__(self, memo: dict[int, Any]) -> "TextAgent":
        """Copies share `ask`, with its model, and the counts."""
        twin = copy.copy(self)
        twin._fallback = copy.deepcopy(self._fallback, memo)
        return twin
