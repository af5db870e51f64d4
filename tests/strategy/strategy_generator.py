"""Seeded programs like those that students write, with the slips and corners of Python in them.

A program is drawn from a grammar. In a rule, ``<name>`` is drawn from that name's rules, and
``<name:x>`` may also use the new variable x. Earlier rules are the simple ones, which end a branch.
"""
# ruff: noqa: E501

import random
import re

HEAD = """
import collections, math, random, sys
import numpy as np
from onecard_env import DRAW, action_card, action_suit, card_id, rank_of, suit_of
WEIGHTS, GRID, ORDER, SEEN = [0.1, 2, -1.5, 3], [[1, 2], [3, 4.5]], (2, 0, 3, 1), []
WORTH, SPECIAL, ARRAY = {0: 2, 1: 1.5, 9: -1, None: 4}, {0, 1, 9}, np.array([0.5, 1, 2, 3])
DICE, CALLS = random.Random(0), 0

def longest(items, extra=0):
    return max([items.count(item) for item in items], default=0) + extra

def grow(items, item):
    items.append(item)
    return len(items)

def depth(n):
    return 0 if n < 1 else 1 + depth(n - 1)

def play(view, rng, weight=1.5, bonus=2):
    moves, hand = view.legal_actions(), view.hand
    suits = [action_suit(move) for move in moves]
    n, x, kept, w = len(hand), 0.1, [], [0, 0]
"""

GRAMMAR = {
    "int": """$ | $ | n | bonus | 1 | 2 | 7 | -3 | view.top_card | view.turns | view.pending_draw
        | view.stock_size | view.seat | view.direction | view.round | view.discard_size | len(moves)
        | view.rules.players | (view.drawn_card or 0) | (view.attack_rank or 0) | <card> % 13
        | (<int> + <int>) | (<int> - <int>) | <int> * <int> | <int> // <small> | <int> % <small>
        | (<int>) ** 2 | -<int> | abs(<int>) | len(<list>) | sum(<list>) | <list>.count(<int>)
        | max(<list>, default=0) | min(<int>, <int>) | int(<number>) | round(<number>)
        | math.floor(<number>) | math.ceil(<number>) | (rank_of(<card>) or 0) | longest(<list>)
        | suits.count(action_suit(<move>)) | (action_card(<move>) or 0) | ORDER[<int> % 4]
        | (<int> if <test> else <int>) | sum(1 for a in <list> if <test:a>) | rng.randrange(5)
        | sum(<test:a> for a in <list>) | next((a for a in <list> if <test:a>), -1) | rng.choice(hand)
        | view.hand_sizes[(view.seat + view.direction) % view.rules.players] | (<test>) * 3
        | sum(i * a for i, a in enumerate(<list>, 1)) | sum(a - b for a, b in zip(<list>, <list>))
        | longest(<list>, extra=<int>) | grow(kept, <int>) | hand.index(<card>) | (<list> + [4])[-1]""",
    "small": "2 | 3 | 13 | -4 | n",
    "card": "hand[0] | hand[-1] | view.top_card | hand[<int> % len(hand)] | card_id('heart 2')",
    "move": "moves[0] | moves[-1] | moves[<int> % len(moves)]",
    "number": """x | weight | 0.1 | 0.05 | 2.5 | -0.7 | w[0] | w[1] | <int> | <int> | <int> | <int> / <small>
        | (<number> + <number>) | (<number> - <number>) | <number> * <number> | 0.1 * <int>
        | <number> // 0.3 | <number> % 0.7 | <number> % -2 | math.sqrt(abs(<number>)) | float(<int>)
        | math.log(1 + abs(<number>)) | math.exp(-abs(<number>)) | abs(<number>) ** 0.5 | 2 ** -n
        | WEIGHTS[<int> % 4] | WORTH.get(rank_of(<card>), 0) | max(<number>, <number>) | rng.random()
        | sum(0.1 * a for a in <list>) | sum([<number>, <int>, <number>], 0.3) | (<number> or <int>)
        | (<number> if <test> else <int>) | min((<number:a> for a in <list>), default=0.5)""",
    "test": """n > 3 | kept | view.pending_draw | <int> == <int> | <number> < <number> | <int> >= <number>
        | 0 < <int> <= <int> | <int> in <list> | <int> not in (0, 1, 5) | rank_of(<card>) in SPECIAL
        | (not <test>) | (<test> and <test>) | (<test> or <test>) | action_suit(<move>) is None
        | action_suit(<move>) == suit_of(view.top_card) | any(<test:a> for a in <list>)
        | all(<test:a> for a in <list>) | view.colour == 'red' | view.colour_before is not None
        | (<int>, <number>) > (<int>, <number>) | <list> == <list> | <list> < <list>
        | <int> in range(2, 9) | (view.rules.game == 'uno' and view.rules.challenge) | <int> in WORTH""",
    "list": """hand | moves | view.hand_sizes | kept | view.scores | view.discard | view.unseen[:9]
        | [<int>, <int>] | [<int:a> for a in <list>] | [a for a in <list> if <test:a>] | <list>[1:]
        | <list>[-2:<int>] | (<list> + <list>) | ([<int>] * 3) | sorted(<list>, reverse=True)
        | sorted(<list>, key=lambda a: <key:a>) | list(reversed(<list>)) | list(range(<int> % 5))
        | list(map(lambda a: <int:a>, <list>)) | list(filter(lambda a: <test:a>, <list>))
        | [a + b for a in hand[:3] for b in range(3, 0, -1) if <test:b>] | <list>.copy()""",
    "key": "<number> | <int> | (<int>, <number>) | (not <test>, -<number>)",
    "line": """n += <int> % 3 | x = <number> | x += <number> | kept.append(<int>) | w[0] = <number>
        | w[0], w[1] = 0.1, 0.9 | w[0], w[1] = w[1], <number> | w[<int> % 2] += <number> | x *= 0.5
        | kept = <list> | kept += <list> | other = kept; other.append(<int>) | pass | x: float = <int>
        | kept = hand; kept += [hand[0]] | hand.sort(key=lambda a: <key:a>, reverse=True)
        | hand.sort(key=hand.count) | rest = hand.copy(); rest.remove(<card>); x -= sum(rest)
        | if <test>:<block> | if <test>:<block>~elif <test>:<block>~else:<block>
        | for b in <list>[:4]:<block:b> | if <test>: return <move>
        | for b in range(<int> % 4):~    if <test:b>: continue~    x += b~    if <test>: break~else: x -= 1
        | k = 0~while k < <int> % 9:~    k += 2~    x += <number:k>
        | for b in kept:~    if len(kept) < 6: kept.append(b + 1)
        | def more(a): return <number:a>~x += more(<int>)""",
    # Each of these goes wrong in a careless compiler, or in Python itself.
    "corner": """x = round(0.05 * <int> + 0.1 * <int>, 1) | x = (sys.maxsize + <int>) % 1000
        | f = filter(lambda a: a % 2, moves)~if any(f): x = min(f, default=9)
        | g = (a for a in hand); x = sum(g) + sum(g) | x = math.log(<int> % 3) | x = math.sqrt(<int>)
        | x = (<int> + 5) ** 40 % 11 | x = <int> * 10 ** 12 * 10 ** 7 % 13 | x = <number> / (<int> % 2)
        | x = <int> % (n - n) if <test> else 1 | x = (-<number>) ** 0.5 | x = math.exp(100 * <int>) > 1
        | x = float('inf') * (n % 2) < 1 | x = <list>[<int>] | x = rank_of(<move>) + 1 | x = max(kept)
        | x = hand[<number>] | x = WORTH[rank_of(<card>)] | x = ORDER[<test>] | x = suit_of(<int>) or 0
        | if <test>: late = 1~x = late | assert <test> | if <test>: raise KeyError(n) | a, b = <list>
        | WEIGHTS[0] += 1; x = WEIGHTS[0] | mine = WEIGHTS; mine[1] += 1; x = mine[1]
        | GRID[0][n % 2] += 1; x = GRID[0][0] | x = grow(SEEN, 1) | x = GRID[n % 2][1]
        | mine = SEEN if <test> else kept; mine += hand; x = len(SEEN) | globals()['CALLS'] += 1; x = CALLS
        | rows = [[0]] * 2; rows[0].append(1); x = len(rows[1]) | x = sorted(suits)[0] or 0
        | x = len(view.history) | x = DICE.random() | x = collections.Counter(suits)[0] | x = depth(n)
        | try: x = 1 / (n % 2)~except ZeroDivisionError: x = 5 | x = next(iter(set(hand)))
        | c = {}~for a in hand: c[a % 13] = c.get(a % 13, 0) + 1~x = max(c, key=c.get) | x = n << 62 >> 60
        | x = (ARRAY[0] > 0) + (ARRAY[1] > 0) | x = [f() for f in [lambda: a for a in hand]][0]
        | x = (y := <int>) + y | x = int(str(n)[0]) | x = (True + True) * (1 == 1.0) + ((1, 2) == [1, 2])
        | x = 2 ** 47 * 2 - 2 ** 47 + n * 0.1 | x = sum([0.1] * 10) == 1 | x = round(n + 0.5) + 7 // -2
        | x = len([0] * (n * 3000)) | x = ((n, 1), 2) < ((3, 1), n) | x = view.rules.stacking""",
    "end": """return max(moves, key=lambda a: <key:a>) | return min(moves, key=lambda a: x * <number:a>)
        | return moves[int(1e6 * (x + <number>) + sum(kept) + 10 * w[0]) % len(moves)]
        | return moves[int(97 * x + <int> + len(kept) + hand[0]) % len(moves)]
        | return sorted([(<number:a> + x, a) for a in moves])[-1][1]
        | best, choice = float('-inf'), None~for a in moves:~    score = <number:a> + x * a % 1~    if score > best: best, choice = score, a~return choice
        | cards = [a for a in moves if a != DRAW]~return max(cards, key=lambda a: <key:a>)""",
}  # fmt: skip
RULES = {name: re.split(r"\s+\|\s+", text) for name, text in GRAMMAR.items()}
_SIMPLE = {"int": 20, "number": 8, "test": 3, "list": 7, "card": 3, "move": 2, "line": 5}


def _draw(rng, name, depth, variables):
    if name == "block":
        lines = "~".join(_draw(rng, "line", depth - 1, variables) for _ in range(rng.randint(1, 2)))
        return ("~" + lines).replace("~", "~    ")
    rules = RULES[name][: _SIMPLE.get(name)] if depth <= 0 else RULES[name]
    uses_variable = name in ("int", "number") and variables and rng.random() < 0.3
    rule = ("$" if uses_variable else rng.choice(rules)).replace("$", rng.choice(variables or "n"))

    def part(match):
        return _draw(rng, match[1], depth - 1, variables + (match[2] or ""))

    return re.sub(r"<(\w+)(?::(\w))?>", part, rule)


def program(seed):
    """The source of a module with the function `play`. Every third has a corner, each in turn."""
    rng = random.Random(seed)
    lines = [_draw(rng, "line", 3, "") for _ in range(rng.randint(1, 3))]
    if seed % 3 == 0:
        corner = RULES["corner"][seed // 3 % len(RULES["corner"])]
        lines.append(re.sub(r"<(\w+)>", lambda match: _draw(rng, match[1], 1, ""), corner))
    lines.append(_draw(rng, "end", 3, ""))
    return HEAD + "".join(f"    {line}\n" for line in "~".join(lines).split("~"))
