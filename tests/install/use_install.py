"""Use a bare, read-only install from a user's own folder. .ci/wheel runs this, given the clone."""

import errno
import importlib.metadata
import importlib.util
import json
import subprocess
import sys
import sysconfig
from pathlib import Path

CLONE, SITE = Path(sys.argv[1]), Path(sysconfig.get_path("purelib"))
commands_run = set()

PLAY = """
import gymnasium
from agents.mine import play

for env_id in ("OneCard-v0", "Uno-v0"):
    env = gymnasium.make(f"onecard_env:{env_id}", opponents="champion", render_mode="rgb_array")
    _, info = env.reset(seed=0)
    while not env.unwrapped.game.is_over:
        env.step(play(env.unwrapped.game.view()))
    print(env.render().shape, len(env.unwrapped.game.winners))
"""


def run(command, *arguments, status=0):
    print(f"wheel: {command}", *(argument.strip().split("\n")[0] for argument in arguments))
    commands_run.add(command)
    result = subprocess.run(
        [Path(sysconfig.get_path("scripts"), command), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def check_the_setting():
    for module in ("torch", "stable_baselines3", "matplotlib", "ray"):
        assert importlib.util.find_spec(module) is None, f"the bare install has {module}"
    try:
        (SITE / "onecard_env" / "probe").touch()
    except OSError as error:
        if error.errno not in (errno.EROFS, errno.EACCES):
            raise
    else:
        raise AssertionError("the install can be written to")


def check_the_files():
    installed = {str(file) for file in importlib.metadata.files("onecard-env")}
    tops = {name.split("/")[0] for name in installed if ".dist-info/" not in name}
    assert tops == {"..", "onecard_agents", "onecard_env"}, tops  # ".." leads to the commands
    for folder, package in (("onecard_env", "onecard_env"), ("agents", "onecard_agents")):
        sources = [*(CLONE / folder).rglob("*.py"), *(CLONE / folder).glob("weights/*")]
        names = ["py.typed", *(path.relative_to(CLONE / folder) for path in sources)]
        missing = {f"{package}/{name}" for name in names} - installed
        assert not missing, f"the wheel lacks {sorted(missing)}"


def check_play_beside_a_users_agents_package():
    Path("agents").mkdir()
    Path("agents/__init__.py").touch()
    Path("agents/mine.py").write_text("def play(view):\n    return view.legal_actions()[0]\n")
    assert run("python", "-c", PLAY).stdout == "(720, 1280, 3) 1\n" * 2

    entrants = ["agents.mine:play", "champion"]
    report = run("onecard-arena", *entrants, "--games", "200", "--workers", "2", "--json", "-")
    assert [result["agent"] for result in json.loads(report.stdout)["results"]] == entrants


def check_the_other_commands():
    run("onecard", "--auto", "--bots", "champion", "--seed", "0", "--record", "game.json")
    assert json.loads(Path("game.json").read_text())["end"]["is_over"]

    run("onecard-review", "game.json", "--deals", "400", "--html", "game.html")
    assert "<script" in Path("game.html").read_text("utf-8")

    position = ["--hand", "spade 2, spade Jack", "--top", "spade 9", "--others", "3,5,1"]
    advice = json.loads(run("onecard-advise", *position, "--deals", "100", "--json").stdout)
    assert {move["name"] for move in advice["moves"]} == {"spade 2", "spade Jack"}

    Path("hi.uno").write_text(run("unolang", "say", "Hi").stdout)
    assert run("unolang", "run", "hi.uno").stdout == "Hi"

    assert "--steps" in run("onecard-train", "--help").stdout


def check_that_missing_extras_are_named():
    for extra, *command in (
        ("train", "onecard-train"),
        ("train", "onecard-arena", "sb3:game.json", "random"),
        ("train", "python", "-c", "import onecard_env.sb3"),
        ("plot", "onecard-arena", "first", "random", "--plot", "arena.png"),
    ):
        message = run(*command, status=1).stderr
        assert "pip install" in message, message
        assert f"[{extra}]" in message, message
        assert command[0] == "python" or "Traceback" not in message, message


check_the_setting()
check_the_files()
check_play_beside_a_users_agents_package()
check_the_other_commands()
check_that_missing_extras_are_named()
points = importlib.metadata.distribution("onecard-env").entry_points
assert points.select(group="console_scripts").names <= commands_run, "a command was not run"
print("wheel: passed")
