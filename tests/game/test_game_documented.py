"""The docs' reference tables say what the code does."""

import dataclasses
import re
from pathlib import Path

import pytest

from onecard_env import Game, OneCardRules, UnoRules, View, observation_slices
from onecard_env._kernel.knowledge.vector_layout import SIZE, SLICES

DOCS = Path(__file__).parents[2] / "docs"


def page(name):
    return (DOCS / name).read_text("utf-8")


def observation_table():
    """The lines of the table in environments.md."""
    parts = {game: {part.name: part for part in SLICES[game]} for game in SLICES}
    names = list(parts["onecard"])
    names.insert(names.index("attack_rank") + 1, "target_gap")
    assert set(names) == {*parts["onecard"], *parts["uno"]}

    def place(game, name):
        if name not in parts[game]:
            return ""
        where, shape = observation_slices(game)[name], parts[game][name].shape
        span = f"{where.start}:{where.stop}" if shape else str(where.start)
        return span + (f" ({shape[0]} × {shape[1]})" if len(shape) == 2 else "")

    yield "| part | One Card | UNO | unit | meaning |"
    yield "|---|---|---|---|---|"
    for name in names:
        first, *others = [parts[game][name] for game in parts if name in parts[game]]
        unit = str(first.unit)
        unit += "".join(f" (UNO: {uno.unit})" for uno in others if uno.unit != first.unit)
        cells = [f"`{name}`", place("onecard", name), place("uno", name), unit, first.meaning]
        yield f"| {' | '.join(cells)} |"


def test_the_observation_table():
    text, table = page("environments.md"), "\n".join(observation_table())
    assert f"\n\n{table}\n\n" in text, f"the table should be:\n{table}"
    assert f"{SIZE['onecard']} values in One Card and {SIZE['uno']} in UNO" in text


@pytest.mark.parametrize(("name", "rules"), [("one-card.md", OneCardRules), ("uno.md", UnoRules)])
def test_the_tables_of_settings(name, rules):
    rows = re.findall(r"^\| `(\w+)` \| (\w+) \|(.*?)\|", page(name), re.MULTILINE)
    fields = dataclasses.fields(rules)
    assert [row[:2] for row in rows] == [(field.name, str(field.default)) for field in fields]
    for field, _, limits in rows:
        if field in rules._RANGES and field != "initial_cards":
            low, high = rules._RANGES[field]
            assert limits.strip() == f"{low}–{'2⁶²' if high == 2**62 else f'{high:,}'}"


def test_every_member_of_game_and_view_is_described():
    text = page("games.md")
    members = {name for name in [*dir(Game), *dir(View)] if not name.startswith("_")}
    assert [name for name in members if not re.search(rf"[`.]{name}[`(]", text)] == []
