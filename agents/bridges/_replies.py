"""Finding the move in a language model's reply. A doubtful reply is refused, never guessed."""

import re
from collections.abc import Sequence

from onecard_env import View, action_id, card_name
from onecard_env._players.compiled import require_turn
from onecard_env.cards import COLOURS

from ._chat import answer_of

_MAX_LENGTH = 1_000_000  # characters
_MAX_DRAFTS = 200  # the last places before the answer that are searched for another move

_COLOUR = "(?:red|yellow|green|blue)"
_JSON_OBJECT = re.compile(r"""\{\s*+["'](?:[^{}]++|\{[^{}]*+\})*+\}""")
_JSON_FIELD = re.compile(
    r"""["'](?:move|action|answer|choice|card|colou?r|suit|value)["']\s*:\s*["']?([^"'{},]*)"""
)
_NAMING_WORD = (
    r"(?:and|i|i'll|will|with|as|to|the|new|it|is|colou?r|(?:cho+s|nam|pick|call|declar|select"
    r"|chang|set|switch|mak)(?:e|en|ed|ing|ting)?)"
)
_NAMING = rf"[-–—>→\s,.:(]++(?:{_NAMING_WORD}[ :]+){{0,7}}"  # between a wild and its colour
# In this order, these bring markup and the usual wordings to the plain "move: wild blue".
_REWRITES = {
    r"\\boxed\{|<(?:answer|move)>": " move: ",
    r"</?(?:del|strike)>": "~~",
    r"<[^<>]*+>|```\w*|\r|\bnull\b": "\n",
    r'\\[a-z]+\{|[\\{}\[\]*`"“”$#_\ufeff\ufe0e\ufe0f]': " ",
    "’": "'",
    r"\B'|'\B": " ",
    r"[^\S\n]+": " ",
    r"\s*\n\s*": "\n",
    r"\b(move|answer|action|choice|decision) ?(?:[-=]>|[-–—=→])": r"\1:",
    r"(?m)^ ?(move|final answer)$": r"\1:",
    rf"\b(wild|{_COLOUR}) (draw \w+) card\b": r"\1 \2",
    r"\b(?:draw|take) (?:a|one|the|\d+)(?: \d+| new)? cards?\b": "draw",
    r"\bdraw from the (?:stock|deck|pile)\b": "draw",
    r"\bkeep (?:it|(?:the|this|that|my)(?: drawn)? card)\b": "keep",
    r"\bchallenge (?:it|that|the (?:wild draw (?:four|4)|\+4))(?!\w)": "challenge",
    rf"(\bwild|(?:draw|plus) (?:four|4)|\+4)(?: card)?{_NAMING}({_COLOUR})\b": r"\1 \2",
}

# A move is announced where a sentence begins, with no other words before it than these.
_FILLER = r"(?:(?:-|>|so|but|thus|therefore|my|the|final|best|chosen),? ){0,4}"
_OPENING = rf"(?:^|[.!?\n]|, (?=so |but |move:)) ?{_FILLER}"
_LABEL = r"(?:(?:move|answer|action|choice|decision)(?: is ?:?| ?:)\s?)"
_VERB = r"(?:i(?:'ll| will)? )?(?:play|choose|pick|go with) "
_STATEMENT = rf"(?:{_VERB}|i(?:'ll| will)? (?=draw|keep|challenge))"
_LABELLED = re.compile(rf"{_OPENING}{_STATEMENT}?{_LABEL}{{1,3}}{_STATEMENT}?")
_STATED = re.compile(rf"{_OPENING}(?:(?=i\b){_STATEMENT}|best is )|^{_VERB}")
_MOVE_END = re.compile(r"[.,;!?()\n—]| (?:-|on|to|and|because|since|instead of|rather than) |$")

_RETRACTION = (
    r"\bno[,.!]|\b(?:nope|wait|hmm+|oops|sorry|actually|but|however|wrong|bad|worse|illegal"
    r"|mistake|scratch|reconsider\w*|rethink\w*|cancel\w* (?:that|this|it\b|my)|cancell?ed"
    r"|correction|second thoughts?|my mind|not legal|instead(?! of))\b"
)
_DOUBT = re.compile(
    rf"{_RETRACTION}|[?❌✗✘🚫~]|n't\b|\b(?:no|not|never|cannot|or|if|unless|then|next|maybe|would"
    r"|invalid|incorrect|error|typo|jok\w+|kidding|ignor\w+|disregard\w*|withdraw\w*|retract\w*"
    r"|reject\w*|undo\w*|void|draft|example|tentative\w*|(?:it|that|this) back|again|else"
    r"|slip|fault|chang\w+ (?:that|this|it|my))\b"
)
# No list holds every way to take a move back. So each clause after a move must also begin as a
# reason or a courtesy does.
_HARMLESS = re.compile(
    r"\W*+(?:$|(?:because|since|as|so|to|and|which|this|that|it|its|the|my|they|their|we|by|with"
    r"|a|an|both|now|for|in|only|same|best|safe|legal|reason\w*|explanation|rationale|why|note"
    r"|confidence|good|thanks?|uno|done|your"
    r"|(?:match|keep|sav|leav|chang|switch|forc|block|reduc|get|hold|mak|put|giv|avoid|preserv"
    r"|maintain|us|set|shed|help|play|hop)t?d?(?:e?s|ing)"
    rf"|{_COLOUR}|on (?:top|the)|let's (?:go|see)"
    r"|i (?:hold|have|want|need|keep|save|hope|still|also|can|chose|get|am|like|think|believe))\b)"
)
_CLAUSE_END = re.compile(r"[.;!()\n—–]| - ")
_CARD_WORD = re.compile(
    r"[\d♠♤♥♡♦♢♣♧]|\b(?:red|yellow|green|blue|wild|skip|reverse|draw|keep|pass|challenge|play"
    r"|zero|two|three|four|five|six|seven|eight|nine|ten|[jqkt][shdc]|a[hdc]|w[rygb]"
    r"|(?:spade|heart|diamond|club|jack|queen|king|ace)s?)\b"
)
_CARD_LINE = re.compile(rf"^(?:{_CARD_WORD.pattern})", re.MULTILINE)
_COMPARISON = re.compile(
    r"^(?: on|[ ,.(-]*(?:\w+ )?(?:than|instead of|(?:keep|sav)\w* my))(?: playing| the| my| a)*"
    rf"(?: ?(?:of )?(?:{_CARD_WORD.pattern})){{1,4}}"
)
# What comes between two different moves tells whether the second corrects the first, or follows it.
_SEQUEL = re.compile(
    rf"(?P<retraction>^[\w +]*\?|{_RETRACTION})"
    r"|(?P<later_turn>\b(?:(?:next|following|your|my|second) turn"
    r"|(?:turn|round) \d|(?:seat \d+|player \d+|opponents?|they|he|she|you)(?::| then| now)?"
    r" (?:play|dr[ae]w|respond|answer)\w*)|(?:top card|legal moves|your hand|opponent) ?:)"
)


def read_move(view: View, reply: str) -> int:
    """The legal action that `reply` chooses, or a ValueError whose reason is meant for the model.

    The move follows the last label, such as "Move:", or else the first "I play", or else it begins
    the answer. What comes after it may neither name another move nor take this one back.
    """
    require_turn(view)
    text = _plain_answer(reply)
    labels = list(_LABELLED.finditer(text))
    announcement = labels[-1] if labels else _STATED.search(text)
    start = announcement.end() if announcement else 0
    words = _move_words(text, start)
    try:
        action = _named_action(words, view)
    except ValueError as error:
        lacks_colour = "needs a colour" in str(error)
        raise ValueError(error if lacks_colour else 'it has no move alone after "Move: "') from None
    if _is_in_doubt(words, text[start + len(words) :], is_bare=not announcement):
        raise ValueError(f'what follows "{words.strip()}" leaves the move in doubt')
    if labels and _follows_another_move(text, labels, action, view):
        raise ValueError("it gives more than one move, and only this turn's is wanted")
    if action not in view.legal_actions():
        raise ValueError(f'"{words.strip()}" is not a legal move now')
    return action


def _plain_answer(reply: str) -> str:
    """The model's answer, in lower case and without markup."""
    if not isinstance(reply, str):
        raise TypeError(f"a reply must be text, not a {type(reply).__name__}")
    if len(reply) > _MAX_LENGTH:
        raise ValueError(f"it is longer than {_MAX_LENGTH:,} characters")
    text = answer_of(reply).lower()
    text = _JSON_OBJECT.sub(lambda each: f"\nmove: {' '.join(_JSON_FIELD.findall(each[0]))}", text)
    for pattern, replacement in _REWRITES.items():
        text = re.sub(pattern, replacement, text)
    return text.strip()


def _move_words(text: str, start: int) -> str:
    longest = 100  # no move's name comes near this
    return _MOVE_END.split(text[start : start + longest], maxsplit=1)[0]


def _named_action(words: str, view: View) -> int:
    name = re.sub(r"\b(?:the|my) |^a (?=\w+ \w)| card\b", "", words.strip())
    if view.drawn_card is not None:
        drawn = card_name(view.drawn_card, "uno")
        name = {"it": drawn, "drawn": drawn, f"keep {drawn}": "keep"}.get(name, name)
    return action_id(name, view.rules.game)


def _is_in_doubt(words: str, rest: str, is_bare: bool) -> bool:
    """Whether the `rest` of the answer may change the move in `words`."""
    rest = _COMPARISON.sub("", rest)
    if is_bare and re.match(r"\W*+(?!because)\w", rest):  # it was only the start of a sentence
        return True
    own_colour = set(words.split()) & set(COLOURS)
    names_a_move = bool(set(_CARD_WORD.findall(rest)) - own_colour)
    is_harmless = all(map(_HARMLESS.match, _CLAUSE_END.split(rest)))
    return names_a_move or not is_harmless or bool(_DOUBT.search(rest))


def _follows_another_move(
    text: str, labels: Sequence[re.Match[str]], action: int, view: View
) -> bool:
    """Whether an earlier move still stands, so that the last label may be for an invented turn."""
    *drafts, last = labels
    labelled = {label.end() for label in drafts}
    stated = {each.end() for each in _STATED.finditer(text, 0, last.start())}
    lines = {each.start() for each in _CARD_LINE.finditer(text, 0, last.start())}
    end = last.end()
    for start in sorted(labelled | stated | lines, reverse=True)[:_MAX_DRAFTS]:
        try:
            earlier = _named_action(_move_words(text, start), view)
        except ValueError:
            continue
        sequel = _SEQUEL.search(text[start:end])
        end = start
        if earlier == action:
            continue
        if sequel and sequel.lastgroup == "later_turn":
            return True
        if not sequel and start in labelled and "final" not in last[0]:
            return True
    return False
