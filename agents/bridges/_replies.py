"""Finding the move in a language model's reply. A doubtful reply is refused, never guessed."""

import re

from onecard_env import View, action_id
from onecard_env._players.compiled import require_turn
from onecard_env.cards import COLOURS

_MAX_LENGTH = 1_000_000  # characters

_THINKING = re.compile(
    r"[<\[◁]\|?(/|end_)?(?:\w{1,9}[_:])??(?:think|thought|reason|analysis|scratch|draft|reflect)"
    r"\w{0,9}(?: \w{1,20}=[^<>]{0,80})?\|?[>\]▷]"
)
_JSON_OBJECT = re.compile(r"""\{\s*+["'](?:[^{}]++|\{[^{}]*+\})*+\}""")
_JSON_FIELD = re.compile(
    r"""["'](?:move|action|answer|choice|card|colou?r|suit|value)["']\s*:\s*["']?([^"'{},]*)"""
)
# In this order, these bring markup and the usual wordings to the plain "move: wild blue".
_REWRITES = {
    r"\\boxed\{|<(?:answer|move)>": " move: ",
    r"<[^<>]*+>|```\w*|\r|\bnull\b": "\n",
    r'\\[a-z]+\{|[\\{}\[\]*`"“”$#_\ufeff\ufe0e\ufe0f]': " ",
    "’": "'",
    r"\B'|'\B": " ",
    r"[^\S\n]+": " ",
    r"\s*\n\s*": "\n",
    r"\bdraw (?:a|one|\d+) cards?\b": "draw",
    r"\b(wild|four|4)(?: card)?[\s,:(]+(?:and )?(?:choos\w+ |nam\w+ |colou?r ?: ?)?"
    r"(red|yellow|green|blue)\b": r"\1 \2",
}
# A move is announced where a sentence begins, with no other words before it than these.
_FILLER = r"(?:(?:-|>|so|but|thus|therefore|my|the|final|best|chosen),? ){0,4}"
_OPENING = rf"(?:^|[.!?\n]|, (?=so |but |move:)) ?{_FILLER}"
_LABEL = r"(?:(?:move|answer|action|choice|decision)(?: is ?:?| ?:)\s?)"
_VERB = r"(?:i(?:'ll| will)? )?(?:play|choose) (?:(?:the|my|a) )?"
_STATEMENT = rf"(?:{_VERB}|i(?:'ll| will)? (?=draw|keep|challenge))"
_LABELLED = re.compile(rf"{_OPENING}{_STATEMENT}?{_LABEL}{{1,3}}{_STATEMENT}?")
_STATED = re.compile(rf"{_OPENING}(?=i\b){_STATEMENT}|^{_VERB}")
_MOVE_END = re.compile(r"[.,;!?()\n—]| (?:-|on|to|and|because|since|instead of|rather than) |$")
_DOUBT = re.compile(
    r"\?|n't\b|\b(?:no|not|nope|never|wait|hmm+|oops|sorry|actually|but|however|or|if|unless|then"
    r"|next|maybe|would|wrong|bad|worse|illegal|mistake|scratch|reconsider|instead(?! of))\b"
)
_CARD_WORD = re.compile(
    r"[\d♠♤♥♡♦♢♣♧]|\b(?:red|yellow|green|blue|wild|skip|reverse|draw|keep|pass|challenge|play"
    r"|zero|two|three|four|five|six|seven|eight|nine|ten|[jqkt][shdc]|a[hdc]|w[rygb]"
    r"|(?:spade|heart|diamond|club|jack|queen|king|ace)s?)\b"
)
_COMPARISON = re.compile(
    r"^(?: on|[ ,.(-]*(?:\w+ )?(?:than|instead of|(?:keep|sav)\w* my))(?: playing| the| my| a)*"
    rf"(?: ?(?:of )?(?:{_CARD_WORD.pattern})){{1,4}}"
)


def read_move(view: View, reply: str) -> int:
    """The legal action that `reply` chooses, or a ValueError whose reason is meant for the model.

    The move follows the last label, such as "Move:", or else the first "I play", or else it begins
    the reply. What comes after it may neither name another move nor take this one back.
    """
    require_turn(view)
    text = _plain_answer(reply)
    labels, statement = list(_LABELLED.finditer(text)), _STATED.search(text)
    start = labels[-1].end() if labels else statement.end() if statement else 0
    answer = text[start:]
    words = _MOVE_END.split(answer, maxsplit=1)[0]
    try:
        action = action_id(words, view.rules.game)
    except ValueError as error:
        is_wild = "needs a colour" in str(error)
        raise ValueError(error if is_wild else 'it has no move alone after "Move: "') from None
    rest = _COMPARISON.sub("", answer.removeprefix(words))
    is_prose = not start and re.match(r"\W*+(?!because)\w", rest)  # a bare move must stay bare
    own_colour = set(words.split()) & set(COLOURS)
    if is_prose or _DOUBT.search(rest) or set(_CARD_WORD.findall(rest)) - own_colour:
        raise ValueError(f'what follows "{words.strip()}" leaves the move in doubt')
    if action not in view.legal_actions():
        raise ValueError(f'"{words.strip()}" is not a legal move now')
    return action


def _plain_answer(reply: str) -> str:
    """What follows the model's thinking, in lower case and without markup."""
    if not isinstance(reply, str):
        raise TypeError(f"a reply must be text, not a {type(reply).__name__}")
    if len(reply) > _MAX_LENGTH:
        raise ValueError(f"it is longer than {_MAX_LENGTH:,} characters")
    text = reply.lower().replace("<|channel|>analysis", "<think>")
    *thinking, text = _THINKING.split(text.replace("<|channel|>final", "</think>"))
    if thinking and not thinking[-1]:
        raise ValueError("it ends before its thinking does")
    text = _JSON_OBJECT.sub(lambda each: f"\nmove: {' '.join(_JSON_FIELD.findall(each[0]))}", text)
    for pattern, replacement in _REWRITES.items():
        text = re.sub(pattern, replacement, text)
    return text.strip()
