"""``onecard-arena --exact``: the figures of a small game from its whole tree, with no games."""

import itertools
import json
from typing import Any

import onecard_env
from onecard_env.rules import Rules

from ..exact import GameTree
from ._output.text import caption, markdown_table
from ._playing.entrants import Entrant, named

_FORMAT = {"format": "onecard-exact", "version": 1, "release": onecard_env.__version__}
JSON_KIND = "an exact report", r'\s*\{\s*"format":\s*"onecard-exact"'


def exact_report(entrants: list[str], against: str | None, rules: Rules) -> tuple[str, str]:
    """As text and as JSON. Without `against`, each pair of entrants meets."""
    tree = GameTree(rules)
    specs = named(entrants)
    rivals = named(against or [])
    plans = {name: tree._plans(spec) for name, spec in (rivals | specs).items()}
    pairs = itertools.product(specs, rivals) if against else itertools.permutations(specs, 2)
    gaps = {name: tree.exploitability(plans[name]) for name in specs}
    rates = [(one, other, tree.win_rate(plans[one], plans[other])) for one, other in pairs]
    entered = [Entrant(name, spec, rules) for name, spec in (rivals | specs).items()]
    networks = {each.name: each.network for each in entered if each.network}

    tables = [
        [["agent", "exploitability in points"], *([n, f"{100 * gaps[n]:.6f}"] for n in gaps)],
        [["agent", "against", "win rate"], *([*pair, f"{rate:.4%}"] for *pair, rate in rates)],
    ]
    title = f"{caption(rules)}: exact, over {tree.histories:,} histories"
    title += "".join(f", {name} is {fixed}" for name, fixed in networks.items())
    content: dict[str, Any] = _FORMAT | {"rules": rules.to_dict(), "networks": networks}
    content["exploitability"] = gaps
    content["results"] = [{"agent": a, "against": b, "win_rate": rate} for a, b, rate in rates]
    text = "\n\n".join([title, *(markdown_table(rows) for rows in tables if rows[1:])])
    return text, json.dumps(content, indent=2) + "\n"
