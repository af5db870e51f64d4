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
        sources += (CLONE / folder).glob("benchmark/baselines/**/*.json")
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
check_that_missing_extras_are_named()
print("wheel: passed")
