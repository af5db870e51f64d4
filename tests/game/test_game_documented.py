"""The docs' reference tables say what the code does."""

import re
from pathlib import Path

import pytest

from onecard_env import Game, OneCardRules, UnoRules, View, observation_slices
from onecard_env._state.observers import SLICES_OF
from onecard_env._state.settings import settings_of
from onecard_env.observation import observation_space

DOCS = Path(__file__).parents[2] / "docs"


def page(name):
    return (DOCS / name).read_text("utf-8")


def slice_table(form):
    """The lines of a table in environments.md."""
    layouts = {"onecard": "onecard", "uno": "uno", "uno-challenge": "UnoOfficial-v0"}
    parts = {layout: {part.name: part for part in SLICES_OF[form][layout]} for layout in layouts}

    def place(layout, name):
        if name not in parts[layout]:
            return ""
        where, shape = observation_slices(layouts[layout], form)[name], parts[layout][name].shape
        span = f"{where.start}:{where.stop}" if shape else str(where.start)
        return span + (f" ({shape[0]} × {shape[1]})" if len(shape) == 2 else "")

    names = list(parts["uno-challenge"])
    names.insert(names.index("pending_draw") + 1, "attack_rank")
    assert set(names) == {name for layout in parts.values() for name in layout}
    if form == "extended":  # only what it adds
        names = names[names.index("direction") :]
    heads = [
        "part",
        "One Card",
        "UNO",
        "with `challenge`",
        *["unit"] * (form != "compact"),
        "meaning",
    ]
    yield f"| {' | '.join(heads)} |"
    yield "|---" * len(heads) + "|"
    for name in names:
        first, *_, last = [layout[name] for layout in parts.values() if name in layout] * 2
        unit = str(first.unit) + f" (UNO: {last.unit})" * (last.unit != first.unit)
        cells = [f"`{name}`", *(place(layout, name) for layout in layouts)]
        yield f"| {' | '.join([*cells, *[unit] * (form != 'compact'), first.meaning])} |"


@pytest.mark.parametrize("form", SLICES_OF)
def test_the_observation_tables(form):
    text, table = page("environments.md"), "\n".join(slice_table(form))
    assert f"\n\n{table}\n\n" in text, f"the table should be:\n{table}"
    ids = "OneCard-v0", "Uno-v0", "UnoOfficial-v0"
    sizes = [observation_space(env_id, form).shape[0] for env_id in ids]
    assert "{}, {} or {} ".format(*sizes) in text


@pytest.mark.parametrize("rules", [OneCardRules, UnoRules])
def test_the_settings_have_their_defaults_and_limits(rules):
    lines = page("rules.md").splitlines()
    for setting in settings_of(rules):
        line = next(line for line in lines if line.startswith(f"| `{setting.name}` |"))
        common, _, of_uno = line.split("|")[2].strip().partition("; UNO ")
        assert str(setting.default) == (of_uno if of_uno and rules is UnoRules else common)
        if setting.limits and setting.name not in ("initial_cards", "max_turns"):
            assert f"{setting.limits[1]:,}" in line


def test_every_member_of_game_and_view_is_described():
    text = page("games.md")
    members = {name for name in [*dir(Game), *dir(View)] if not name.startswith("_")}
    assert [name for name in members if not re.search(rf"[`.]{name}[`(]", text)] == []
