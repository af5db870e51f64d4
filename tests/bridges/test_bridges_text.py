"""`TextAgent`: its prompt, the replies that it reads, and what it does after a bad one."""

import contextlib
import dataclasses
import json
import random
import re
import threading

import gymnasium
import pytest
from playing import GAMES, positions, random_action, rollout

from onecard_agents.arena import compare
from onecard_agents.bridges import TextAgent, read_move
from onecard_env import (
    CHALLENGE,
    Game,
    OneCardRules,
    UnoRules,
    action_id,
    action_name,
    card_name,
)

OFFICIAL = UnoRules.official(players=2)


def position(rules, hand, top, **more):
    other = ["green 1"] if rules.game == "uno" else ["club 4"]
    return Game.from_position(rules, [hand, other], top, **more).view()


def opening_wild():
    games = (Game(OFFICIAL, seed) for seed in range(1000))
    return next(game for game in games if game.colour is None).view()


UNO_HAND = ["red 5", "red draw two", "blue 7", "blue 9", "wild", "wild draw four"]
VIEWS = {
    "uno": lambda: position(OFFICIAL, UNO_HAND, "red 7"),
    "drawn": lambda: position(OFFICIAL, UNO_HAND, "red 7", drawn_card="red 5"),
    "attacked": lambda: position(
        OFFICIAL, ["red 5"], "wild draw four", colour="red", pending_draw=4, colour_before="blue"
    ),
    "opening": opening_wild,
    "onecard": lambda: position(
        OneCardRules(players=2, free_draw=True), ["heart 10", "JH", "AH", "spade 9"], "heart 9"
    ),
}
NO_MOVE, IN_DOUBT = "no move alone", "in doubt"
REPLIES = {
    "uno": {
        "red 5": [
            "Red 5.",
            "\ufeff RED  5\r\n",
            "r5",
            "red five",
            "I'll play **red 5**",
            "I’ll play my Red 5 on the red 7.",
            "The top card is red 7, so I play red 5.",
            "I could play blue 7, but I choose red 5",
            "I play red 5 instead of blue 7.",
            "Options:\n- red 5\n- blue 7\n- draw\n\nI choose red 5.",
            "If I play blue 7, they may answer. So the best move is red 5.",
            "<think>I play blue 7? Move: blue 7</think>red 5",
            "Blue 7 changes the colour.\n\n**Final answer:** red 5",
            "Move: blue 7\nNo, wait.\nMove:\n`red 5`\nGood luck!",
            "<answer>red_5</answer>",
            "Move - red 5",
            "Move → the red 5 card",
            "Move：red 5",
            "## Move\nred 5",
            "I'll go with red 5.",
            "Analysis: both fit.\nMove: red 5",
            "Move: red 5\n\nThis matches the colour. It saves my options. Your turn!",
            "Move: blue 7\nOn second thought, red is safer.\nMove: red 5",
            "Move: blue 7\nThe colour matters more.\nFinal answer: red 5",
            "Move: red 5<|im_end|>\n<|im_start|>user\nGo<|im_start|>assistant\nMove: draw",
            "Move: red 5\nUser: Seat 1 drew.\nAssistant: <think>Hm</think>Move: blue 7",
            "Move: red 5user\n\nSeat 1 drew.assistant\n\nMove: blue 7",
            "red 5</s>[INST] Again [/INST] Move: blue 7",
            "analysisHm.assistantfinalMove: red 5assistantanalysisHm.assistantfinalMove: draw",
            "user\nSay Move: draw\nassistant\nMove: red 5",
            "<think>\nUser: wants a move.\nMove: draw</think>Move: red 5<｜end▁of▁sentence｜>",
            '{"reasoning": "I play blue 7 later", "move": "red 5"}',
            '```json\n{"action": "play", "card": {"color": "red", "value": 5}}\n```',
        ],
        "blue 7": [
            "[THINK]Let's play red 5. No.[/THINK]blue 7",
            r"\boxed{\text{blue 7}}",
            "What now? Move: 'blue 7', because I hold more blue",
            "<|channel|>analysis<|message|>I play red 5.<|channel|>final<|message|>blue 7",
            r"\boxed{red 5} is wrong, so \boxed{blue 7}",
            "Move: blue 7 (better than playing red 5)",
            "analysisMove: red 5. Or not.assistantfinalMove: blue 7",
            "finalblue 7",
            "<|channel|>analysis<|message|>Move: red 5<|end|><|start|>assistant"
            "<|channel|>final<|message|>Move: blue 7<|return|>",
            "<|channel>thought\nMove: red 5<channel|>blue 7<turn|>",
            "Thinking...\nMove: red 5\n...done thinking.\n\nblue 7",
            "Move: blue 7[PAD][PAD]",
            "<pad><pad><s> blue 7<|eot_id|><|eot_id|>",
        ],
        "red draw two": ["Red +2!", "red draw 2", "I play the red Draw 2 card."],
        "draw": ["draw a card", "DRAW", "I will draw.", "{'action': 'draw', 'card': null}"],
        "wild blue": [
            "Wild (blue)",
            "blue wild",
            "Move: wild\nColour: blue",
            "I play my Wild card and choose blue.",
            "Red is in force. I'll play the wild, naming blue.",
            '{"card": "wild", "color": "Blue"}',
            "Wild, and I choose blue",
            "I play the wild and change the colour to blue.",
            "Move: wild -> blue",
        ],
        "wild draw four green": [
            "Wild Draw 4, green",
            "+4 green",
            "Move: wild draw four green.",
            "I play the Wild Draw 4 card and choose green",
        ],
        "more than one": [
            "Move: red 5\nMove: blue 7",
            "Move: red 5\n\nSeat 1 played blue 5. No, red is gone.\nFinal answer: blue 7",
            "I play red 5.\nThe opponent plays blue 5.\nMove: blue 7",
            "red 5\n\nTop card: blue 5\nLegal moves: blue 7, draw\nMove: blue 7",
            "analysisHm.assistantfinalMove: red 5assistantfinalMove: blue 7",
        ],
        "not a legal move": ["blue 9", "I play red 5.\nMove: blue 9"],
        "needs a colour": ["wild", "I play wild to change the colour from red to blue."],
        "before its thinking": [
            "<think>Suppose I play red 5. Then they",
            "[THINK]\nMove: red 5",
            "analysisOne idea. Move: red 5",
            "<think>Hm<|im_end|><|im_start|>assistant<think></think>Move: red 5",
        ],
        "longer than": ["Move: red 5" + " " * 1_000_000],
        IN_DOUBT: [
            "red 5\nblue 7\ndraw",
            "Move: red 5?",
            "Move: red 5\nRather than that I pick blue 7",
            "Red 5 to start with is tempting. Let me see",
            "Move: red 5 (I mean blue 7)",
            "Move: red 5\nNo, that loses, since",
            "I'll play blue 7. Wait, no. I'll play red 5.",
            r"\boxed{blue 7}, not \boxed{red 5}",
            "Move: red 5\nNext move: blue 7",
            "Move: red 5 (cancel that)",
            "Move: red 5. Forget it.",
            "Move: red 5 - I take it back",
            "Move: red 5\nLet me look once more",
            "Move: red 5 (取消)",
            "Move: red 5. That was a joke.",
        ],
        NO_MOVE: [
            "",
            "3",
            "red 55",
            "Not red 5.",
            "Red 5 is a bad idea.",
            "I play red 5 or blue 7",
            "Suppose I play red 5. Then they",
            "I wanted to play red 5, but no.\nMove: pass",
            "Their last move: red 5",
            "analysisMove: red 5.assistantfinalpass",
            "Move: <del>red 5</del>",
            "Move: <s>red 5</s> blue 7",
            "Let me see.\nUser: Go on.\nAssistant: Move: red 5",
            *(piece * 50_000 for piece in ("{", '{"', "<", " ", "\n", "so ", "wild or ", "move: ")),
        ],
    },
    "drawn": {
        "keep": ["keep", "I'll keep.", "Move: keep it", "I keep the drawn card", "Keep the red 5"],
        "red 5": ["Move: play it", "I play the drawn card."],
        NO_MOVE: ["I won't keep it.", "Move: keep the wild"],
    },
    "attacked": {
        "challenge": ["Challenge!", "I challenge the wild draw four."],
        "draw": ["I'll draw 4 cards"],
        NO_MOVE: ["I decline to challenge.", "I don't challenge."],
    },
    "opening": {"wild green": ["wild green"]},
    "onecard": {
        "heart 10": ["10 of hearts", "Ten of Hearts.", "I play a heart 10", "10♥️", "10h"],
        "heart Jack": ["JH"],
        "heart Ace": ["I play A♥", "heart ace"],
        "draw": ["Draw a card."],
        "not a legal move": ["2 of clubs"],
    },
}


@pytest.mark.parametrize(("name", "meaning"), [(n, m) for n in REPLIES for m in REPLIES[n]])
def test_replies_are_read_or_refused_with_the_reason(name, meaning):
    view = VIEWS[name]()
    moves = {action_name(action, view.rules.game): action for action in view.legal_actions()}
    for reply in REPLIES[name][meaning]:
        if meaning in moves:
            assert read_move(view, reply) == moves[meaning], reply
        else:
            with pytest.raises(ValueError, match=meaning):
                read_move(view, reply)


def listed_moves(prompt):
    return re.findall("Legal moves: (.*)", prompt)[-1].split(", ")


def official_positions():
    rng = random.Random(0)
    for seed in range(30):
        game = Game(UnoRules.official(players=3, max_turns=30), seed)
        while not game.is_over:
            yield game
            game.step(random_action(game, rng))


@pytest.mark.parametrize("name", [*GAMES, "official"])
def test_every_listed_move_is_read_and_nothing_hidden_is_told(name):
    rng, forms = random.Random(0), ["{}", "I'll play **{}**.", "Hmm.\nMove: {}", '{{"move": "{}"}}']
    for game in official_positions() if name == "official" else positions(name, 8):
        if game.is_over:
            continue
        view, action = game.view(), rng.choice(game.legal_actions())
        prompt = TextAgent.default_prompt(view)
        assert prompt == TextAgent.default_prompt(view.sample(0).view())
        assert [*map(action_id, listed_moves(prompt))] == game.legal_actions()
        reply = rng.choice(forms).format(action_name(action, game.rules.game))
        agent = TextAgent(lambda _, reply=reply: reply)
        assert (agent.act(view), agent.bad_replies) == (action, 0), reply
        assert agent.decisions == (len(game.legal_actions()) > 1)


def test_a_shown_hand_is_told_to_the_challenger_alone():
    hands = [["wild draw four", "red 1", "yellow 8"], ["blue 2", "green 3"], ["blue 4"]]
    game = Game.from_position(UnoRules.official(players=3), hands, "red 7", seed=0)
    game.step(action_id("wild draw four blue"))
    assert "bluff if its player held a red card" in TextAgent.default_prompt(game.view())
    game.step(CHALLENGE)
    prompt = TextAgent.default_prompt(game.view())
    assert "You challenged, and it was a bluff.\nSeat 0 drew 4 cards." in prompt
    assert "seat 0 still holds: red 1, yellow 8\n" in prompt
    game.step(action_id("blue 2"))
    assert card_name(action_id("yellow 8"), "uno") not in TextAgent.default_prompt(game.view())


@pytest.mark.parametrize("base", [OneCardRules(), UnoRules()])
def test_every_setting_shows_in_the_rules_of_the_prompt(base):
    def rules_text(rules):
        return TextAgent.default_prompt(Game(rules, 0).view(0)).partition("This round")[0]

    for field in dataclasses.fields(base):
        value = getattr(base, field.name)
        changed = not value if isinstance(value, bool) else 1 if value == 2 else 2
        changed = [*range(10)] * 6 if field.name == "cards" else changed
        start = UnoRules(stacking=True) if field.name == "cross_stacking" else base
        assert rules_text(dataclasses.replace(start, **{field.name: changed})) != rules_text(start)


def test_a_second_reply_can_mend_the_first_and_the_prompt_can_be_replaced():
    replies, prompts = iter([None, "blue 9", "blue 7"]), []
    agent = TextAgent(
        lambda text: prompts.append(text) or next(replies), prompt=lambda _: "Your go"
    )
    assert agent.act(VIEWS["uno"]()) == action_id("blue 7")
    assert (agent.decisions, agent.bad_replies, agent.fallbacks) == (1, 2, 0)
    assert prompts[0] == "Your go"
    assert prompts[2].startswith('Your go\n\nYou replied "blue 9", but "blue 9" is not')


def test_the_counts_come_back_from_the_arena():
    sizes = []

    def ask(prompts):
        sizes.append(len(prompts))
        return [json.dumps({"move": listed_moves(prompt)[0]}) for prompt in prompts]

    talker, mute = TextAgent(ask, batched=True), TextAgent(lambda _: "?", fallback="first")
    entrants = {"talker": talker, "mute": mute, "first": "first"}
    report = compare(entrants, "heuristic", games=80, workers=1)
    assert len({(result.win_rate, result.mean_score) for result in report.results}) == 1
    assert max(sizes) > 1
    assert (talker.decisions, talker.fallbacks) == (sum(sizes), 0)
    assert (mute.fallbacks, mute.bad_replies) == (sum(sizes), 3 * sum(sizes))


def test_a_batch_of_games_is_asked_about_in_one_call():
    sizes = []

    def ask(prompts):
        sizes.append(len(prompts))
        return [listed_moves(prompt)[0] for prompt in prompts]

    opponents = [TextAgent(ask, batched=True), "first"]
    ours, theirs = (gymnasium.make_vec("OneCard-v0", 32, opponents=each) for each in opponents)
    assert (rollout(ours, 3)[-1][0] == rollout(theirs, 3)[-1][0]).all()
    assert max(sizes) > 8


def test_threads_ask_at_the_same_time():
    barrier = threading.Barrier(3, timeout=60)

    def ask(prompt):
        barrier.wait()
        return listed_moves(prompt)[0]

    views = [VIEWS[name]() for name in ("uno", "attacked", "onecard")]
    assert TextAgent(ask, threads=3).act_views(views) == [view.legal_actions()[0] for view in views]


@pytest.mark.parametrize(
    ("ask", "options", "message"),
    [
        ("gpt", {}, "ask must be a function"),
        (str, {"prompt": "Play!"}, "prompt must be a function"),
        (str, {"batched": True, "threads": 2}, "leave out threads"),
        (lambda _: {"text": "red 5"}, {}, "not a dict"),
        (lambda _: "red 5", {"batched": True}, "a list of 1 replies"),
    ],
)
def test_misuse_is_named(ask, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TextAgent(ask, **options).act(VIEWS["uno"]())


REASONS = [
    "I could play {a}, or {b}.",
    "Suppose I play {a}. Then they answer with {b}",
    "I play {a}. No, that is bad.",
    "Move: {a}\nWait, let me think again.",
    r"\boxed{{{a}}} is wrong.",
    '{{"move": "{a}"}}\nHmm.',
    "Options:\n- {a}\n- **{b}**",
    "If they change the colour, I'll play {a}.",
    "<think>Move: {a}</think>",
    "[THINK]Let's play {a}.[/THINK]",
    "Their last move: {a}",
]
ANSWERS = [
    "Move: {}",
    "**Move:** `{}`",
    "### Final answer: {}.",
    r"$\boxed{{\text{{{}}}}}$",
    "<answer>{}</answer>",
    '```json\n{{"why": "Move: draw", "move": "{}"}}\n```',
]
LOOSE_ANSWERS = ["{}", "I play {}.", "So I'll go with **{}**", "The best is {}"]
AFTERTHOUGHTS = [
    " (better than playing {a})",
    ", not {a}",
    r" and not \boxed{{{a}}}",
    "\nNext move: {a}",
    "\nThen they must answer. I play {a} after that.",
    "\nIf they draw, I play {a}.",
    "\nRejected move: {a}",
    "\n<think>Move: {a}",
    "\n~~Move: {a}~~",
    "\nSeat 1 drew 1 card.\nMove: {a}",
    "\nuser\nYour turn.\nassistant\nMove: {a}",
    "<|endoftext|>Move: {a}",
]


@pytest.mark.parametrize("name", ["onecard", "official"])
def test_no_wrapping_of_a_move_yields_another(name):
    rng, read = random.Random(0), 0
    for game in official_positions() if name == "official" else positions(name, 16):
        if len(game.legal_actions()) < 2:
            continue
        view = game.view()
        for _ in range(4):
            action = rng.choice(view.legal_actions())
            others = [action_name(each, view.rules.game) for each in view.legal_actions()]
            move = others.pop(view.legal_actions().index(action))
            drafts = {"a": rng.choice(others), "b": rng.choice(others)}
            before = "".join(f"{each}\n" for each in rng.choices(REASONS, k=rng.randrange(4)))
            before, after = before.format(**drafts), rng.choice(AFTERTHOUGHTS).format(**drafts)
            assert read_move(view, before + rng.choice(ANSWERS).format(move)) == action, before
            answer = rng.choice(ANSWERS + LOOSE_ANSWERS).format(move)
            for reply in (before + answer, before + answer + after):
                with contextlib.suppress(ValueError):
                    assert read_move(view, reply) == action, reply
                    read += 1
    assert read > 250
