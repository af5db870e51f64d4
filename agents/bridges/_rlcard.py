"""RLCard's UNO agents in our game, and our agents in RLCard's."""

import copy
from collections import Counter, OrderedDict
from typing import Any

import numpy as np

from onecard_env import (
    DRAW,
    KEEP,
    Agent,
    AgentError,
    Game,
    UnoRules,
    View,
    action_card,
    action_name,
    action_suit,
    make_agent,
)
from onecard_env._players.compiled import require_turn
from onecard_env._support.extras import require_extra
from onecard_env.cards import COLOURS, WILD, WILD_DRAW_FOUR

_LETTERS = "rygb"  # RLCard's colours, in the order of COLOURS
_TRAITS = (*"0123456789", "skip", "reverse", "draw_2", "wild", "wild_draw_4")
_RLCARD_RULES = UnoRules(players=2)  # the nearest to RLCard's game


def _card_text(card: int, colour: str | None = None) -> str:
    """A card as RLCard writes it. Its wilds always have a colour, so ours are red until played."""
    if card < WILD:
        return f"{_LETTERS[card // 13]}-{_TRAITS[card % 13]}"
    return f"{(colour or 'red')[0]}-{_TRAITS[13 + card - WILD]}"


def _action_text(action: int) -> str:
    card = action_card(action)
    return "draw" if card is None else _card_text(card, COLOURS[action_suit(action) or 0])


_ACTIONS = {_action_text(action): action for action in range(KEEP)}
_CARDS = {
    _card_text(card, colour): card for card in range(WILD_DRAW_FOUR + 1) for colour in COLOURS
}


def from_rlcard(agent: Any) -> Agent:
    """An agent that asks one written for RLCard's UNO, raw or encoded, with ``eval_step``.

    It is offered only the moves that RLCard would offer: it never draws by choice, keeps a
    playable card that it drew, bluffs or challenges.
    """
    require_extra("rlcard", "rlcard")
    if isinstance(agent, type) or not (hasattr(agent, "eval_step") or hasattr(agent, "step")):
        raise TypeError(f"an RLCard agent is an object with eval_step(state), not {agent!r}")
    return _FromRLCard(agent)


class _FromRLCard:
    def __init__(self, agent: Any) -> None:
        self.__name__ = type(agent).__name__
        self._agent = agent

    def act(self, view: View) -> int:
        from rlcard.games.uno.utils import ACTION_LIST

        require_turn(view)
        if view.rules.game != "uno":
            raise ValueError(f"RLCard's agents play UNO, not {view.rules.title}")
        offered = _offered(view.legal_actions())
        if len(offered) == 1:
            return offered[0]
        agent = self._agent
        state = _rlcard_state(view, offered)
        answer = agent.eval_step(state)[0] if hasattr(agent, "eval_step") else agent.step(state)
        is_id = not isinstance(answer, str) and answer in range(len(ACTION_LIST))
        action = _ACTIONS.get(ACTION_LIST[int(answer)] if is_id else str(answer))
        if action is not None and action in view.legal_actions():
            return action
        # RLCard's own environment lets such an answer pass, and so its agents may give one.
        if is_id:
            return int(np.random.choice(offered))
        raise ValueError(f"it chose {answer!r}, but was offered {state['raw_legal_actions']}")

    def __deepcopy__(self, _memo: Any) -> "_FromRLCard":
        """Each game gets a copy, and a DQN would take its replay memory along."""
        return copy.copy(self)


def _offered(legal: list[int]) -> list[int]:
    """As in RLCard: a wild draw four only with nothing else to play, and else the draw."""
    plays = [action for action in legal if action_card(action) is not None]
    others = [play for play in plays if action_card(play) != WILD_DRAW_FOUR]
    return others or plays or [DRAW]


def _rlcard_state(view: View, offered: list[int]) -> dict[str, Any]:
    from rlcard.games.uno.utils import ACTION_SPACE, encode_hand, encode_target

    legal = [_action_text(action) for action in offered]
    target = _card_text(view.top_card, view.colour)
    planes = np.zeros((4, 4, 15), int)
    at_most_two = Counter(view.hand) & Counter(2 * list(set(view.hand)))  # all that it can encode
    encode_hand(planes[:3], [_card_text(card) for card in at_most_two.elements()])
    encode_target(planes[3], target)
    moves = [event for event in view.history if event.kind in ("play", "draw")]
    return {
        "obs": planes,
        "legal_actions": OrderedDict.fromkeys(ACTION_SPACE[text] for text in legal),
        "raw_obs": {
            "hand": [_card_text(card) for card in view.hand],
            "target": target,
            "played_cards": [*map(_card_text, view.discard), target],
            "legal_actions": legal,
            "num_cards": view.hand_sizes,
            "num_players": view.rules.players,
            "current_player": view.seat,
        },
        "raw_legal_actions": list(legal),
        "action_record": [
            (move.seat, "draw" if move.card is None else _card_text(move.card, move.colour))
            for move in moves
        ],
    }


def to_rlcard(spec: Any, seed: int | None = None) -> Any:
    """An agent for ``rlcard.make("uno")``, from anything that `make_agent` takes.

    Its view is of the position alone, with no history.
    """
    return _ToRLCard(make_agent(spec, seed))


class _ToRLCard:
    use_raw = True

    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def step(self, state: dict[str, Any]) -> str:
        if "target" not in state.get("raw_obs", ()):
            raise ValueError("to_rlcard's agents play only in rlcard.make('uno')")
        offered = state["raw_legal_actions"]
        if len(set(offered)) == 1:
            return str(offered[0])
        hand = [_CARDS[text] for text in state["raw_obs"]["hand"]]
        answer = self._ask(state, hand)
        if answer not in offered:  # RLCard allows a wild draw four less often than we do
            answer = self._ask(state, [card for card in hand if card != WILD_DRAW_FOUR])
        return answer

    def eval_step(self, state: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        return self.step(state), {}

    def _ask(self, state: dict[str, Any], hand: list[int]) -> str:
        game = _position(state, hand)
        action = self._agent.act(game.view())
        if action not in game.legal_actions():
            legal = ", ".join(action_name(move, "uno") for move in game.legal_actions())
            raise AgentError(f"the agent chose action {action!r}, but may play {legal}", game)
        return _action_text(action)


def _position(state: dict[str, Any], hand: list[int]) -> Game:
    """A game whose seat on turn sees what RLCard's player does. The other hand is a placeholder."""
    seen = state["raw_obs"]
    seat = seen["current_player"]
    top = _CARDS[seen["target"]]
    discard = [_CARDS[text] for text in seen["played_cards"][:-1]]
    unseen = Counter(dict(enumerate(_RLCARD_RULES.pack)))
    unseen.subtract([*hand, *discard, top])
    if unseen[top] < 0:  # RLCard shuffles the top card into a new stock, so it can be drawn
        hand = hand.copy()
        hand.remove(top)
    hands = [list(unseen.elements())[: seen["num_cards"][1 - seat]]] * 2
    hands[seat] = hand
    colour = _colour_on_wild(state) if top >= WILD else None
    return Game.from_position(
        _RLCARD_RULES, hands, top, current_player=seat, colour=colour, discard=discard, seed=0
    )


def _colour_on_wild(state: dict[str, Any]) -> str:
    """The colour in force. RLCard's "target" keeps the colour that the wild had in the pack."""
    seen = state["raw_obs"]
    fitting = [text for text in state["raw_legal_actions"] if _CARDS[text] < WILD]
    if fitting or seen["played_cards"]:
        return COLOURS[_LETTERS.index((fitting or seen["played_cards"])[-1][0])]
    # A reshuffle has just emptied the pile. All that shows is that no coloured card fits.
    held = {text[0] for text in seen["hand"] if _CARDS[text] < WILD}
    return next(colour for colour in COLOURS if colour[0] not in held)
