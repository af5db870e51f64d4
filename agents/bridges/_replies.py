"""Finding the move in a language model's reply. A doubtful reply is refused, never guessed."""

import bisect
import re
from typing import NamedTuple

from onecard_env import (
    CHALLENGE,
    DRAW,
    KEEP,
    View,
    action_card,
    action_id,
    action_name,
    action_suit,
    card_actions,
)
from onecard_env.cards import COLOURS, WILD, WILD_DRAW_FOUR

_MAX_LENGTH = 20_000  # characters read, from the reply's end

_THINKING = re.compile(r"(?s)\A.*</think(?:ing)?>")
_JSON_OBJECT = re.compile(r"\{[^{}]*\}")
_JSON_FIELD = re.compile(
    r"""["'](?:\w{1,12}_)?(?:move|action|answer|choice|play|card|colou?r|suit|value|rank)["']"""
    r"""\s*:\s*(?:["']([^"']*)["']|(\d+))"""
)
_LABELLED = re.compile(
    r"(?<!next )(?:(?:answer|move|action|choice|decision)(?: is)?[* ]*[:=]"
    r"|<answer>|<move>|\\boxed\{)"
    r"[\s*]*([^\n<]*(?:\s+\W{0,3}colou?r\b.*)?)"
)
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*")
_MARKUP = re.compile(r"[*`\"“”\[\]{}\ufeff\ufe0e\ufe0f]")
_CLAUSE_END = re.compile(r"[.!?;,:\n()—]| - |\b(?:but|because|since|so|which|and)\b")

_COLOUR = "|".join(COLOURS)
_NUMBER = r"\d+|zero|one|two|three|four|five|six|seven|eight|nine"
_SUIT = r"(?:spade|heart|diamond|club)s?|[♠♤♥♡♦♢♣♧]"
_RANK = rf"{_NUMBER}|ten|jack|queen|king|ace|[jqk]|(?<=[♠♤♥♡♦♢♣♧])a|a(?=[♠♤♥♡♦♢♣♧]| of)"
_DRAWS = (
    rf"(?P<draw>(?:draw|take|pick)(?: up)? (?:the )?(?:an?|{_NUMBER}) (?:new |more )?cards?"
    r"|pick up|take the (?:penalty|cards)|draw|drawing)"
)
_MOVES = {
    "onecard": rf"(?P<card>(?:{_SUIT})[ -]?(?:{_RANK})|(?:{_RANK}) ?(?:of )?(?:{_SUIT}))|{_DRAWS}",
    "uno": (
        rf"(?P<card>(?:{_COLOUR})[ -]?(?:(?:draw|plus|\+)[ -]?(?:two|2)|skip|reverse|{_NUMBER})"
        rf"|(?:draw two|skip|reverse|\d) (?:of )?(?:{_COLOUR})(?![ -]?\d))"
        rf"|(?P<four>(?:wild[ -]?)?(?:draw|plus|\+)[ -]?(?:four|4)(?! (?:more )?cards)"
        r"|wild[ -]?draw[ -]?(?:four|4))"
        r"|(?P<kind>(?:draw|plus|\+)[ -]?(?:two|2)(?! (?:more )?cards)|(?<!to )(?:skip|reverse))"
        r"|(?P<wild>wild(?:card)?)|(?P<keep>keep|pass)|(?P<it>(?<=play )(?:it|the (?:drawn )?card))"
        r"|(?P<accept>accept|(?:not?|don't|won't) challenge)|(?P<challenge>challenge)"
        rf"|{_DRAWS}|(?P<colour>{_COLOUR})"
    ),
}
_MOVE = {game: re.compile(rf"(?<!\w)(?:{moves})(?!\w)") for game, moves in _MOVES.items()}

# These are matched against the words of a clause that come before a move.
_NOT_CHOSEN = re.compile(
    r"n't\b|\b(?:not|cannot|never|no|avoid\w*|instead of|rather than|if|could|might)\b"
    r"|\b(?:on|onto|over|top card is|match\w*|against|keep\w*|sav\w+|hold\w*|ha(?:ve|s)(?! to)"
    r"|challenge|accept|them|they|opponents?|player|seat \d+)\b(?! play)(?: \S+){0,3} $"
)
_CHOSEN = re.compile(
    r"(?:\b(?:play|playing|choose|pick|select|use|go with|put down|(?:move|choice|answer) is)"
    r"(?: (?:the|my|a|to|card))*|\bi(?:'ll| will| must| have to| choose to)?|\blet's) $"
)
# And these against the words of its clause that follow it, its whole clause, and the gap before it.
_REJECTED = re.compile(r" (?:is|would be)(?:n't| not| \S{0,3} ?(?:bad|worse|risky|weak|illegal))")
_FOR_LATER = re.compile(r"\b(?:next (?:turn|move)|later|afterwards)\b")
_LIST_GAP = re.compile(r"(?:,|,? (and|or)) (?:a |the |my )?")
_SEVERAL = frozenset[int]()  # the meaning of a list of moves


class UnreadableReply(ValueError):
    """A reply holds no legal move. The message is for the model."""


class _Mention(NamedTuple):
    actions: frozenset[int]  # those that the words can mean
    words: str
    clause: int
    is_chosen: bool  # as in "I play ..."
    stands_alone: bool  # nothing else is in its clause


def read_move(reply: str, view: View) -> int:
    """The legal action that `reply` chooses, or `UnreadableReply` with the reason."""
    text = _THINKING.sub("", reply[-_MAX_LENGTH:].lower()).replace("’", "'")
    objects = [_JSON_FIELD.findall(each) for each in _JSON_OBJECT.findall(text)]
    answers = [" ".join(map("".join, fields)) for fields in objects if fields][-1:]
    answers += _LABELLED.findall(text)[-1:]
    for part in [*answers, text]:
        mentions = _mentions(part, view)
        if mentions:
            bold = [found for each in _BOLD.findall(part) for found in _mentions(each, view)]
            return _legal_action(_decide(mentions, {each.words for each in bold}), view)
    raise UnreadableReply("it names no move")


def _mentions(text: str, view: View) -> list[_Mention]:
    """The moves that the text names, less those that it rejects or only refers to."""
    text = re.sub(r"[^\S\n]+", " ", _MARKUP.sub("", text).replace("_", " ")).strip(" \n.!'")
    if len(text) <= 4:  # a short form such as "r5" or "JD"
        try:
            return [_Mention(frozenset([action_id(text, view.rules.game)]), text, 0, True, True)]
        except ValueError:
            pass
    mentions: list[_Mention] = []
    colours, last_end, was_wanted = [], -1, False
    breaks = [(0, 0), *(each.span() for each in _CLAUSE_END.finditer(text)), (len(text),) * 2]
    starts = [end for _, end in breaks[:-1]]
    for match in _MOVE[view.rules.game].finditer(text):
        clause = bisect.bisect_right(starts, match.start()) - 1
        before = text[max(starts[clause], match.start() - 200) : match.start()].lstrip(" -'")
        after = text[match.end() : min(breaks[clause + 1][0], match.end() + 200)].rstrip(" -'")
        is_a_plan = _FOR_LATER.search(before + after) or (
            before.startswith("then ") and any(mention.is_chosen for mention in mentions)
        )
        is_wanted = not (is_a_plan or _NOT_CHOSEN.search(before) or _REJECTED.match(after))
        if match.lastgroup == "colour":
            colours += [(len(mentions), clause, COLOURS.index(match[0]))] * is_wanted
            continue
        if not (actions := _meanings(match, view)):
            continue
        gap = _LIST_GAP.fullmatch(text, last_end, match.start()) if last_end >= 0 else None
        last_end = match.end()
        if gap and (gap[1] or not after):  # one more item in a list
            if was_wanted:
                mentions[-1] = mentions[-1]._replace(actions=_SEVERAL, stands_alone=False)
        elif was_wanted := is_wanted:
            is_chosen = bool(_CHOSEN.search(before))
            mentions.append(_Mention(actions, match[0], clause, is_chosen, not before + after))
    plays = frozenset(action for action in view.legal_actions() if action_card(action) is not None)
    if colours and not mentions and plays and min(plays) > DRAW:  # only wilds, so a colour will do
        return [
            _Mention(_of_colour(plays, hue), COLOURS[hue], 0, False, True) for *_, hue in colours
        ]
    return [_with_colour(each, index, colours) for index, each in enumerate(mentions)]


def _meanings(match: re.Match[str], view: View) -> frozenset[int]:
    """The actions that a mention can stand for; none if it is no move in this position."""
    kind, legal = match.lastgroup, frozenset(view.legal_actions())
    if kind == "card":
        try:
            return frozenset([action_id(match[0].replace(" of ", " "), view.rules.game)])
        except ValueError:  # such as "red 12"
            return frozenset([-1])
    if kind == "four":
        takes_four = match[0].startswith("draw") and view.pending_draw == 4
        return frozenset(card_actions(WILD_DRAW_FOUR) + [DRAW] * takes_four)
    if kind == "kind":  # an action card without its colour
        cards = {action_id(f"{colour} {match[0]}", "uno") for colour in COLOURS}
        takes_two = match[0].startswith("draw") and view.pending_draw == 2
        return frozenset([*cards, *[DRAW] * takes_two])
    meanings = {
        "wild": card_actions(WILD),
        "draw": [DRAW],
        "keep": legal & {KEEP},
        "it": legal - {KEEP} if KEEP in legal else [],
        "challenge": legal & {CHALLENGE},
        "accept": [DRAW] if view.pending_draw else [],
    }
    return frozenset(meanings[str(kind)])


def _of_colour(actions: frozenset[int], colour: int) -> frozenset[int]:
    return frozenset(action for action in actions if action_suit(action) == colour)


def _with_colour(mention: _Mention, index: int, colours: list[tuple[int, int, int]]) -> _Mention:
    """A card without a colour takes the first one named after it, or one before in its clause.

    Each of `colours` is the number of mentions before it, its clause, and the colour.
    """
    after = [colour for place, _, colour in colours if place > index]
    before = [colour for _, clause, colour in colours if clause == mention.clause]
    if len(mention.actions) <= 1 or not (after or before):
        return mention
    return mention._replace(actions=_of_colour(mention.actions, (after or before[::-1])[0]))


def _decide(mentions: list[_Mention], bold: set[str]) -> _Mention:
    """The last move that is stated as the choice, or else the only one that stands out."""
    chosen = [mention for mention in mentions if mention.is_chosen]
    latest = chosen[-1] if chosen else mentions[-1]
    if chosen:
        later = [each for each in mentions if each.stands_alone and each.clause > latest.clause]
        groups = [later, [each for each in mentions if each.clause == latest.clause]]
    else:
        alone = [mention for mention in mentions if mention.stands_alone]
        concluding = [each for each in mentions if each.clause == latest.clause and not alone[1:]]
        groups = [[each for each in mentions if each.words in bold], alone, concluding, mentions]
    for group in groups:
        if len({mention.actions for mention in group}) == 1:
            return group[-1]
    return latest._replace(actions=_SEVERAL)


def _legal_action(mention: _Mention, view: View) -> int:
    actions = sorted(mention.actions.intersection(view.legal_actions()))
    if len(actions) == 1:
        return actions[0]
    if mention.actions == _SEVERAL:
        raise UnreadableReply("it names more than one move")
    if not actions:
        raise UnreadableReply(f'"{mention.words[:40]}" is not a legal move now')
    example = action_name(actions[-1], view.rules.game)
    raise UnreadableReply(f'"{mention.words}" needs a colour, as in "{example}"')
