"""Taking a chat model's answer out of its output, which may also hold thinking and later turns."""

import enum
import re
import unicodedata

_THOUGHT = r"(?:\w{1,9}[_:])??(?:think|thought|reason|analysis|scratch|draft|reflect)\w{0,9}"
_ATTRIBUTE = r"(?: \w{1,20}=[^<>]{0,80})?"
_CHANNEL = r"(?:<\|end\|>\s?)?(?:<\|start\|>assistant)?<\|channel\|>"
_TURN = r"(?:<\|?(?:im_start|start_header_id|start_of_turn|start|turn)\|?>)"
_OTHERS = "(?:user|human|system|tool|observation|instruction)"

# A decoder that skips special tokens leaves only the words between them, without any space:
# "analysisBoth fit.assistantfinalMove: red 5", or "Move: red 5user\n\nSeat 1 played".
_MARKS = {
    "stop_thinking": [
        rf"[<\[◁]\|?(?:/|end_){_THOUGHT}\|?[>\]▷]",
        rf"{_CHANNEL}final",
        r"(?-i:assistant ?final|\Afinal(?![\s:,]|ly))",
        r"<channel\|>|\.\.\.done thinking\.|here is my response:|\[begin final response\]",
    ],
    "start_thinking": [
        rf"[<\[◁]\|?{_THOUGHT}{_ATTRIBUTE}\|?[>\]▷]",
        rf"{_CHANNEL}(?:analysis|commentary)",
        r"(?-i:(?:assistant ?|\A)(?:analysis|commentary)(?! ?:)|\Athought\n)",
        r"<\|channel>thought|\Athinking\.\.\.\n|\Ahere (?:is|are) my (?:thought|reasoning) \w+:",
    ],
    "other_speaker": [
        rf"{_TURN}{_OTHERS}|<\|{_OTHERS}(?:_token)?\|>|\[inst\]",
        rf"^[#* ]{{0,6}}{_OTHERS}\*{{0,2}}:|(?<! )(?-i:user|system)\n",
    ],
    "model_speaks": [
        rf"{_TURN}(?:assistant|model)|<\|(?:assistant|chatbot_token)\|>|\[/inst\]",
        r"^[#* ]{0,6}(?:assistant|ai)\*{0,2}:|(?<! )(?-i:assistant|^model)\n",
    ],
    "end_of_turn": [
        r"<\|?(?:im_end|eo[stm](?:_id)?|end|return|call|turn|pad|end.?of.?(?:text|turn|sentence))\|?>",
        r"</?s>|\[(?:pad\d*|eos|sep|end final response|\|endofturn\|)\]",
    ],
}
_MARK = re.compile(
    "|".join(f"(?P<{kind}>{'|'.join(forms)})" for kind, forms in _MARKS.items()),
    re.IGNORECASE | re.MULTILINE,
)


class _Part(enum.Enum):
    ANSWER = enum.auto()
    THINKING = enum.auto()
    PROMPT = enum.auto()  # which some decoders repeat before the reply


def answer_of(output: str) -> str:
    """What the model says in its first turn, after its thinking.

    A ValueError says why there is no such answer, in words that are meant for the model.
    """
    text = unicodedata.normalize("NFKC", output).replace("\r\n", "\n").lstrip()
    part = _Part.ANSWER
    start = 0  # of the answer
    has_thought = False
    for mark in _MARK.finditer(text):
        kind = mark.lastgroup
        answer = text[start : mark.start()].strip() if part is _Part.ANSWER else ""
        start = mark.end()
        if part is _Part.PROMPT:
            part = _Part.ANSWER if kind == "model_speaks" else part
        elif kind == "stop_thinking":
            if has_thought and answer:
                raise ValueError("it has more than one answer")
            part = _Part.ANSWER
            has_thought = True
        elif part is _Part.THINKING:
            if kind == "end_of_turn":
                break
        elif kind == "start_thinking":
            if answer and "assistant" in mark[0]:  # this begins a new turn
                return answer
            part = _Part.THINKING
        elif answer:
            return answer
        elif kind == "other_speaker":
            part = _Part.PROMPT
    if part is _Part.THINKING:
        raise ValueError("it ends before its thinking does")
    return text[start:] if part is _Part.ANSWER else ""
