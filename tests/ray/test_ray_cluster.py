import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import ray

import onecard_agents
from onecard_agents.arena import compare
from onecard_agents.arena.command import main
from onecard_env import AgentError, Record, make_agent, make_rules

ADDRESS = "127.0.0.1:6379"
EXAMPLE = Path(__file__).parents[2] / "examples" / "rllib_ppo.py"
AGENTS = """
import os, random, signal
from pathlib import Path
import numpy as np
from tastes.order import best

WEIGHTS = np.load(Path(__file__).with_name("weights.npy"))

def weighted(view):
    return best(view.legal_actions(), WEIGHTS + random.random() * np.arange(53) / 53)

def raises(view):
    if len(view.history) > 12:
        raise RuntimeError(__file__)
    return weighted(view)

class Mortal:
    moves = 0

    def act(self, view):
        Mortal.moves += 1
        if Mortal.moves == 3000 and os.getppid() != {driver} and not os.path.exists({grave!r}):
            Path({grave!r}).touch()
            os.kill(os.getppid(), signal.SIGKILL)  # Ray's own process, which started this one
        return weighted(view)
"""


@pytest.fixture(scope="module", autouse=True)
def cluster(tmp_path_factory):
    """A head node that knows nothing of the tests' folders. It ends with the confinement."""
    start = "start --head --port 6379 --num-cpus 2 --include-dashboard false"
    for line in ("get-auth-token --generate", start):  # the token goes into the scratch HOME
        subprocess.run(
            [sys.executable, "-m", "ray.scripts.scripts", *line.split()],
            cwd=tmp_path_factory.mktemp("head"),
            stdout=subprocess.DEVNULL,
            check=True,
            timeout=120,
        )


@pytest.fixture
def agents(tmp_path, monkeypatch):
    folder = tmp_path / "agents"
    (folder / "tastes").mkdir(parents=True)
    (folder / "tastes" / "__init__.py").touch()
    (folder / "tastes" / "order.py").write_text(
        "def best(actions, weights): return max(actions, key=weights.__getitem__)"
    )
    np.save(folder / "weights.npy", np.random.default_rng(0).random(53))
    source = AGENTS.format(driver=os.getpid(), grave=str(tmp_path / "grave"))
    (folder / "mine.py").write_text(source)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.syspath_prepend(folder)
    yield folder
    for name in ("mine", "lazy", "tastes", "tastes.order"):
        sys.modules.pop(name, None)


def test_files_and_weights_travel_and_a_killed_worker_changes_nothing(agents, tmp_path):
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import VecNormalize

    model = MaskablePPO("MlpPolicy", "onecard_env:OneCard-v0", seed=0)
    model.save("model")
    VecNormalize(model.env).save("moments.pkl")
    weights = Path(onecard_agents.__file__).with_name("weights") / "champion-onecard.safetensors"
    shutil.copy(weights, "net.safetensors")
    entrants = ["../agents/mine.py:Mortal", "mine:weighted", "net.safetensors", "sb3:model"]
    entrants.append("sb3:model+moments.pkl")
    on_ray = compare(entrants, "heuristic", games=800, seed=2, ray=ADDRESS)
    assert (tmp_path / "grave").exists()
    assert on_ray == compare(entrants, "heuristic", games=800, seed=2, workers=1)
    assert not ray.is_initialized()


def test_the_files_inside_a_name_travel(agents):
    from onecard_agents.training import train

    rules = make_rules("UnoTiny-v0")
    train("mlp", rules=rules, steps=2000, eval_games=4, out="runs/mine")
    train(rules=rules, steps=2000, eval_games=4, out="runs/ours")
    (agents / "fixed.py").write_text(
        "import numpy as np\nfrom onecard_env.compiled import strategy\n"
        "AT = len(np.load('weights.npy')) - 54\n"
        "@strategy\ndef play(view):\n    return view.legal_actions()[AT]"
    )
    names = [
        "torch:runs/mine",
        "lbr:runs/ours",
        "lbr:../agents/fixed.py:play",
        "lbr:torch:runs/mine",
    ]
    options = {"rules": rules, "games": 8}
    assert compare(names, "first", ray=ADDRESS, **options) == compare(names, "first", **options)


def test_a_connection_of_the_callers_is_used_and_left_open(agents):
    ray.init(ADDRESS)
    try:
        names = ["first", "random", "heuristic"]
        assert compare(names, precision=0.01, ray="auto") == compare(names, precision=0.01)
        with pytest.raises(AgentError, match=r"RuntimeError: .*/runtime_resources/.*/mine\.py"):
            compare("mine:raises", "first", ray="auto")
        assert ray.is_initialized()
    finally:
        ray.shutdown()


def test_a_second_run_finds_a_module_agents_files_and_its_edits(agents):
    (agents / "lazy.py").write_text(
        "from pathlib import Path\nimport numpy as np\n"
        "def play(view):\n"
        "    from tastes.order import best\n"
        "    return best(view.legal_actions(), np.load(Path(__file__).with_name('weights.npy')))"
    )
    for seed in range(3):
        np.save(agents / "weights.npy", np.random.default_rng(seed).random(53))
        on_ray = compare("lazy:play", "first", games=40, ray=ADDRESS)
        assert on_ray == compare("lazy:play", "first", games=40, workers=1)


SUBMISSIONS = {
    "ann": "def play(view):\n from kit.taste import pick\n return pick(view.legal_actions())",
    "ben": "def play(view):\n from kit.taste import pick\n return pick(view.legal_actions())",
    "counter": "class play:\n seat = None\n def act(self, view):\n"
    "  assert self.seat in (None, view.seat) and open('kit/taste.py').read()\n"
    "  self.seat = view.seat\n  return view.legal_actions()[-1]",
    "compiled": "from onecard_env.compiled import strategy\n"
    "@strategy\ndef play(view):\n    return view.legal_actions()[-1]",
    "memory": "class play:\n observation_options = {'observation': 'compact', 'history': 4}\n"
    " def act_batch(self, seen, masks, info):\n"
    "  last = masks.shape[1] - 1 - masks[:, ::-1].argmax(1)\n"
    "  is_calm = info['new_game'] | (seen['history'][:, -1, 0] == 2)\n"
    "  return (masks.argmax(1) - last) * is_calm + last",
}


@pytest.fixture
def submissions(agents):
    for name, source in SUBMISSIONS.items():
        Path(name, "kit").mkdir(parents=True)
        Path(name, "agent.py").write_text(source)
        Path(name, "kit", "taste.py").write_text(f"pick = {'min' if name == 'ann' else 'max'}")


def test_every_kind_of_entrant_and_the_estimator(submissions):
    entrants = ["*/agent.py:play", make_agent("ben/agent.py:play")]
    options = {"games": 80, "estimator": "advantage", "playouts": 4, "until_clear": True}
    on_ray = compare(entrants, "heuristic", ray=ADDRESS, **options)
    assert on_ray == compare(entrants, "heuristic", workers=1, **options)
    ann, ben, compiled, counter, _, as_object = (result.ci95 for result in on_ray.results)
    assert ann != ben == compiled == counter == as_object


def test_a_tournament_with_broken_entrants_leaves_no_process(submissions):
    broken = {"dies": "import os\ndef play(view): os._exit(0)", "syntax": "def ("}
    for name, source in broken.items():
        Path(name).mkdir()
        Path(name, "agent.py").write_text(source)
    options = {"tournament": True, "games": 200, "on_fault": "forfeit", "move_time": 60}
    ray.init(ADDRESS)  # so that the workers live on
    try:
        on_ray = compare(["*/agent.py:play", "champion"], ray="auto", **options)
        deadline = time.monotonic() + 60
        while agent_processes():
            assert time.monotonic() < deadline
            time.sleep(0.2)
    finally:
        ray.shutdown()
    assert on_ray == compare(["*/agent.py:play", "champion"], **options)
    assert [bool(each.withdrawn) for each in on_ray.results] == [False] * 6 + [True] * 2


def agent_processes():
    """The confinement's /proc shows only its own processes."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found += [path] * (b"onecard-arena-" in path.read_bytes())
    return found


def test_the_command_saves_a_fault_from_the_cluster(agents, capsys):
    assert main(["../agents/mine.py:raises", "--against", "first", "--ray", "auto"]) == 1
    assert "/runtime_resources/" in capsys.readouterr().err  # the worker ran its own copy
    [saved] = Path().glob("arena-fault-*.json")
    assert len(Record.load(saved).game_after().view().history) > 12


def test_the_command_prints_only_its_json():
    line = f"heuristic --against random --games 20000 --json - --ray {ADDRESS}"
    code = "import sys; from onecard_agents.arena.command import main; sys.exit(main())"
    out = subprocess.check_output([sys.executable, "-c", code, *line.split()], timeout=120)
    assert json.loads(out) == json.loads(compare("heuristic", "random", games=20000).to_json())


def test_a_wrong_address_is_refused_at_once(capsys):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert main(["first", "random", "--ray", f"127.0.0.1:{silent.getsockname()[1]}"]) == 1
    assert "cannot join the Ray cluster" in capsys.readouterr().err
    assert main(["first", "random", "--ray", "127.0.0.1:port"]) == 1
    assert "HOST:PORT" in capsys.readouterr().err


@pytest.mark.parametrize("form", [[], ["--self-play", "--runners", "1"]], ids=["vector", "self"])
def test_the_rllib_example_trains(form):
    short = f"--address {ADDRESS} --iterations 2 --batch 1024 --games 400".split()
    run = subprocess.run(
        [sys.executable, EXAMPLE, *short, *form], capture_output=True, text=True, timeout=400
    )
    assert run.returncode == 0, run.stderr
    assert "iteration 2: 2," in run.stdout
    rows = [row.split("|") for row in run.stdout.splitlines() if "| random" in row]
    assert {row[1].strip() for row in rows} == {"trained", "untrained"}
    assert rows[0][3:] != rows[1][3:]


def test_seeds_train_on_the_cluster_as_they_do_here(agents):
    from onecard_agents.training import train

    network = Path(__file__).parents[1] / "training" / "networks.py:Small"
    settings = {"envs": 16, "rollout_steps": 4, "steps": 128, "eval_games": 8, "curve_games": 8}
    settings |= {"pool": ["self", "champion"], "snapshot_steps": 64}
    far = train(str(network), seeds=2, ray=ADDRESS, out="far", **settings)[1]
    near = train(str(network), seed=1, out="near", **settings)
    assert far.results == near.results
    assert (far.agent.network.actor.weight == near.agent.network.actor.weight).all()
    assert len(list(far.folder.glob("snapshots/*"))) == 2


def test_training_sends_the_files_of_its_opponents_and_reserves_no_gpu_without_one(agents):
    from onecard_agents.training import train
    from onecard_agents.training._runs.cluster import device_on_cluster

    settings = {"envs": 4, "rollout_steps": 1, "steps": 4, "eval_games": 4, "curve_games": 4}
    Path("own").mkdir()
    Path("own/net.py").write_text("from onecard_agents.training.mlp import MLP as Net")
    Path("own/last.txt").write_text("-1")
    Path("own/last.py").write_text(
        "from pathlib import Path\n"
        "def play(view): return view.legal_actions()[int(Path('last.txt').read_text())]"
    )
    train("mlp", out="rival", **settings)
    train(out="ours", **settings)
    pool = ["torch:rival+own/net.py:Net", "own/last.py:play", "lbr:ours"]
    near = train("mlp", pool=pool, out="near", **settings)

    far = train("mlp", pool=pool, ray=ADDRESS, device="auto", out="far", **settings)
    assert far.results == near.results
    assert json.loads(Path("far/settings.json").read_text())["device"] == "auto"
    with pytest.raises(ValueError, match="the Ray cluster has no GPU"):
        train("mlp", ray=ADDRESS, device="cuda", **settings)
    assert [device_on_cluster(name, 2) for name in ("auto", "cuda:1", "cpu")] == [
        "cuda",
        "cuda",
        "cpu",
    ]
