"""The agent that is saved, measured and resumed is the network that was trained."""

import base64
import functools
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from networks import Small
from runs import DUEL, tiny, weights
from safetensors import safe_open
from safetensors.numpy import load_file
from torch import nn

from onecard_agents.training import train
from onecard_env import make_agent

pytestmark = pytest.mark.usefixtures("small_runs")

WIDTH = 8


class Net(nn.Module):
    """Its body is made by `make(inputs)`, and gives `WIDTH` values."""

    def __init__(self, observation_space, action_space, make=None):
        super().__init__()
        inputs = observation_space.shape[0]
        self.body = make(inputs) if make else nn.Linear(inputs, WIDTH)
        self.heads = nn.Linear(WIDTH, action_space.n + 1)

    def forward(self, observations, masks):
        outputs = self.heads(self.body(observations))
        return outputs[:, 1:], outputs[:, 0]


def with_body(make):
    return functools.partial(Net, make=make)


class Holder(nn.Module):
    """A layer with these attributes, which computes `compute(self, values)`."""

    def __init__(self, compute, **attributes):
        super().__init__()
        self.compute = compute
        for name, value in attributes.items():
            setattr(self, name, value)

    def forward(self, values):
        return self.compute(self, values)


def from_numpy():
    layer = nn.Linear(WIDTH, WIDTH)
    drawn = np.random.normal(random.random(), 0.3, (WIDTH, WIDTH))
    layer.weight.data = torch.tensor(drawn, dtype=torch.float32)
    return layer


def with_random_buffer():
    layer = Holder(lambda self, values: values @ self.mixing)
    layer.register_buffer("mixing", torch.randn(WIDTH, WIDTH) / 3)
    return layer


def with_attention():
    block = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
    padding = torch.tensor([[False, True]])

    def attend(self, values):
        mask = self.padding.expand(len(values), 2)
        return self.encoder(values.view(-1, 2, 4), src_key_padding_mask=mask).flatten(1)

    return Holder(attend, encoder=nn.TransformerEncoder(block, 1), padding=padding)


class KeptFrozen(nn.BatchNorm1d):
    def train(self, mode=True):
        return super().train(False)


ODD_LAYERS = {
    "dropout": lambda: nn.Dropout(0.5),
    "batch norm": lambda: nn.BatchNorm1d(WIDTH),
    "frozen": lambda: nn.BatchNorm1d(WIDTH).requires_grad_(False).eval(),
    "lazy": lambda: nn.LazyLinear(WIDTH),
    "tied": lambda: nn.Sequential(*[nn.Linear(WIDTH, WIDTH)] * 3),
    "numpy": from_numpy,
    "random buffer": with_random_buffer,
    "attention": with_attention,
    "spectral norm": lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(WIDTH, WIDTH)),
    "sparse": lambda: Holder(
        lambda self, values: values + self.table(values.argmax(1)),
        table=nn.Embedding(WIDTH, WIDTH, sparse=True),
    ),
    "deep GRU": lambda: Holder(
        lambda self, values: self.gru(values[None])[0][0], gru=nn.GRU(WIDTH, WIDTH, 2, dropout=0.5)
    ),
    "constant": lambda: Holder(lambda self, values: values * self.scale, scale=torch.arange(8) / 8),
}


def odd_body(inputs, layers):
    in_place = Holder(lambda _, values: values.div_(4))
    return nn.Sequential(
        in_place, nn.Linear(inputs, WIDTH), *(ODD_LAYERS[name]() for name in layers)
    )


def logits_of(module):
    observations, info = gymnasium.make_vec("onecard_env:Uno-v0", 16, rules=DUEL).reset(seed=5)
    modes = {part: part.training for part in module.modules()}
    logits = module.eval()(torch.tensor(observations), torch.tensor(info["action_mask"]))[0]
    for part, mode in modes.items():
        part.training = mode
    return logits.detach()


@pytest.fixture
def live(monkeypatch):
    """The modules that are trained, as they are made."""
    from onecard_agents.training._networks.users_network import UsersNetwork

    modules, try_out = [], UsersNetwork.try_out

    def noting(networks, sample):
        modules.append(networks.network)
        try_out(networks, sample)

    monkeypatch.setattr(UsersNetwork, "try_out", noting)
    return modules


@pytest.mark.parametrize("seed", range(4))
def test_the_saved_agent_the_resumed_run_and_the_live_network_give_the_same_logits(seed, live):
    """Each odd layer is in one of the first four networks."""
    names = random.Random(seed // 4).sample(list(ODD_LAYERS), len(ODD_LAYERS))
    network = with_body(functools.partial(odd_body, layers=names[seed % 4 :: 4]))
    method = ["ppo", "mmd"][seed % 2]
    run = tiny(network, seed=seed, method=method, opponents="league", out="run")
    untrained, trained = map(logits_of, live)
    assert not torch.allclose(untrained, trained, atol=1e-3)
    train(network, resume="run")
    for module in (run.agent.network, make_agent("torch:run").network, live[-1]):
        assert torch.equal(logits_of(module), trained)


def test_the_ratio_is_1_until_the_weights_move_and_each_part_keeps_its_mode(live):
    figures = []
    layers = ["dropout", "batch norm", "frozen", "attention", "deep GRU"]
    network = with_body(functools.partial(odd_body, layers=layers))
    tiny(
        network, learning_rate=0, eager=True, callback=lambda status: figures.append(status.figures)
    )
    assert [each["train/approx_kl"] for each in figures] == pytest.approx([0, 0], abs=1e-7)
    _, _, dropout, learning, frozen, _, recurrent = live[-1].body
    assert (dropout.training, learning.training, frozen.training) == (True, True, False)
    assert (learning.num_batches_tracked, frozen.num_batches_tracked) == (2, 0)
    assert recurrent.gru.dropout == 0.5


def test_a_class_that_keeps_itself_in_eval_mode_keeps_its_statistics():
    run = tiny(with_body(lambda n: nn.Sequential(nn.Linear(n, WIDTH), KeptFrozen(WIDTH))), steps=1)
    assert not run.agent.network.body[1].running_mean.any()


def test_a_module_may_write_into_its_inputs():
    def trained(divide):
        run = tiny(
            with_body(lambda inputs: nn.Sequential(Holder(divide), nn.Linear(inputs, WIDTH)))
        )
        return weights(run.folder)

    np.testing.assert_equal(trained(lambda _, x: x.div_(4)), trained(lambda _, x: x / 4))


def test_one_seed_gives_one_file_and_leaves_the_global_generators_alone():
    network = with_body(functools.partial(odd_body, layers=["numpy"]))
    files = []
    for callers_seed in (1, 2):
        random.seed(callers_seed)
        np.random.seed(callers_seed)
        files.append((tiny(network, steps=1).folder / "agent.safetensors").read_bytes())
        assert random.random() == random.Random(callers_seed).random()
        assert np.random.rand() == np.random.RandomState(callers_seed).rand()
    assert files[0] == files[1]


def test_each_run_has_a_class_of_its_own(monkeypatch):
    agents = []
    for width in (3, 5):
        monkeypatch.setitem(globals(), "WIDTH", width)
        agents.append(tiny(Net, steps=1).agent)
    agents.append(make_agent("torch:runs/uno-1"))
    assert [agent.network.body.out_features for agent in agents] == [3, 5, 3]
    assert len({Net, *(type(agent.network) for agent in agents)}) == 4
    assert Net.__init__.__globals__ is globals()


class WithExtraState(nn.Linear):
    def get_extra_state(self):
        return {"calls": 0}


def projected(**attributes):
    return Holder(lambda self, x: x @ torch.as_tensor(self.projection).float(), **attributes)


def with_hidden_buffer(inputs):
    layer = projected()
    layer.register_buffer("projection", torch.randn(inputs, WIDTH), persistent=False)
    return layer


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda n: projected(projection=torch.randn(n, WIDTH)), "body.projection"),
        (lambda n: projected(projection=np.random.default_rng().random((n, 8))), "body.projection"),
        (with_hidden_buffer, "body.projection"),
        (
            lambda n: Holder(lambda s, x: s.all[0](x), all=[nn.Linear(n, 8)]),
            r"body.all\[0\].weight",
        ),
        (lambda n: Holder(lambda s, x: s.by["a"](x), by={"a": nn.Linear(n, 8)}), r"body.by\['a'\]"),
        (lambda n: WithExtraState(n, WIDTH), "body._extra_state.*get_extra_state"),
        (
            lambda n: Holder(lambda s, x: x[:, :8], spare=nn.LazyLinear(1)),
            "body.spare.*never called",
        ),
        (
            lambda n: Holder(lambda s, x: nn.functional.dropout(x[:, 54:62])),
            "only if self.training",
        ),
        (
            lambda n: nn.Sequential(nn.Linear(n, 8), nn.BatchNorm1d(8, track_running_stats=False)),
            "other games of the batch",
        ),
    ],
)
def test_what_could_not_be_saved_is_refused_before_training(make, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        tiny(with_body(make))
    assert "\n" not in str(caught.value)
    assert os.listdir() == []


def test_an_attribute_that_changes_in_training_is_not_saved_wrongly(live):
    def warm_up(status):
        live[-1].body.scale += status.updates == 2

    network = with_body(lambda n: Holder(lambda self, x: self.scale * x[:, 54:62], scale=1.0))
    with pytest.raises(ValueError, match=r"depends on body\.scale"):
        tiny(network, callback=warm_up, checkpoint_seconds=0, out="run")
    assert load_file("run/checkpoint.safetensors")["counts"][0] == 128


def test_the_magnet_moves_a_tied_layer_once():
    network = with_body(functools.partial(odd_body, layers=["tied"]))
    tiny(network, method="mmd", steps=1, learning_rate=0, out="still")
    tiny(network, method="mmd", steps=1, learning_rate=0.05, magnet_rate=0.2, out="run")
    state, name = load_file("run/checkpoint.safetensors"), "body.2.1.weight"
    start = weights("still")[name]
    moved = state[f"magnet.network.{name}"] - start
    np.testing.assert_allclose(moved, 0.2 * (state[f"network.{name}"] - start), atol=1e-6)
    assert np.abs(moved).max() > 0.01


class WithHooks(Net):
    observation_options = {"canonical": True}  # noqa: RUF012

    def __init__(self, *spaces):
        super().__init__(*spaces)
        self.for_critic, self.for_loss = (nn.Parameter(torch.zeros(())) for _ in range(2))

    def critic(self, observations, hands):
        return self.for_critic.expand(len(hands)) - 1

    def auxiliary_loss(self, observations, hands):
        return (self.for_loss - 1).square()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_compiled_network_trains_with_its_methods_and_loads_into_the_plain_class():
    class Decorated(WithHooks):
        @torch.compile(backend="eager")
        def forward(self, observations, masks):
            return super().forward(observations, masks)

    def wrapped(*spaces):
        module = WithHooks(*spaces)
        module.body = torch.compile(module.body, backend="eager")
        return torch.compile(module, backend="eager")

    for network in (Decorated, wrapped):
        run = tiny(network, steps=1)
        assert min(run.agent.network.for_critic, run.agent.network.for_loss) > 0
        plain = make_agent(f"torch:{run.folder}+{__file__}:WithHooks").network
        assert torch.equal(logits_of(plain), logits_of(run.agent.network))
        assert train(network, resume=run.folder, steps=256).steps == 256


SPREAD_OUT = """
import functools
import torch
import sizes

@functools.cache
def width():
    return sizes.WIDTH

class Net(torch.nn.Module):
    def __init__(self, observation_space, action_space):
        from parts.layers import make
        super().__init__()
        self.heads = make(observation_space.shape[0], width(), action_space.n + 1)

    @functools.cached_property
    def scale(self):
        return 2

    def forward(self, observations, masks):
        import sizes as late
        outputs = self.heads(observations / late.WIDTH / self.scale)
        return outputs[:, 1:], outputs[:, 0]
"""


def test_a_run_needs_none_of_its_files_and_holds_no_path(tmp_path):
    home = tmp_path / "home of alice"
    (home / "parts").mkdir(parents=True)
    (home / "mine.py").write_text(SPREAD_OUT)
    (home / "sizes.py").write_text("WIDTH = 3\n")
    (home / "parts" / "layers.py").write_text(
        "from torch import nn\n"
        "def make(a, b, c): return nn.Sequential(nn.Linear(a, b), nn.Linear(b, c))\n"
    )
    tiny(f"{home}/mine.py:Net", steps=1, out="run")
    with safe_open("run/agent.safetensors", "numpy") as file:
        label = file.metadata()["onecard"]
    assert b"alice" not in label.encode() + base64.b64decode(re.search(r"code=(\S+)", label)[1])
    home.rename("elsewhere")
    script = (
        "import onecard_env as o; o.make_agent('torch:run').act(o.Game(o.UnoRules(2), 0).view())"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)


def test_a_resume_refuses_another_network_of_the_same_shapes():
    class Twin(Small):
        pass

    def with_activation(activation):
        class Edited(Net):
            def forward(self, observations, masks):
                return super().forward(activation(observations), masks)

        return Edited

    tiny(Small, out="small", steps=1)
    with pytest.raises(ValueError, match="has network='Small'"):
        train(Twin, resume="small")
    tiny(with_activation(torch.relu), out="edited", steps=1)
    before = Path("edited/agent.safetensors").read_bytes()
    with pytest.raises(ValueError, match="is not the network of this run"):
        train(with_activation(torch.sigmoid), resume="edited")
    assert Path("edited/agent.safetensors").read_bytes() == before


def test_a_saved_network_knows_its_frame():
    class Usual(WithHooks):
        observation_options = None

    run = tiny(WithHooks, steps=1, reward="score", out="run")
    assert run.agent.observation_options["canonical"] == "suits"
    with pytest.raises(ValueError, match="was trained with canonical='suits'"):
        tiny(Usual, init="run")
