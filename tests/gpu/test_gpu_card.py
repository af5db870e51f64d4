"""What only a real card can show: graphs, streams, threads, and that a step never waits."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from tensor_envs import make

pytestmark = pytest.mark.gpu

SETTINGS = {"games": 4096, "history": 8, "show_hands": True, "canonical": True}


def started(device):
    envs = make("Uno-v0", device, **SETTINGS)
    envs.reset(seed=0)
    return envs


def play(envs, steps):
    for _ in range(steps):
        seen = envs.step(envs.suggest("random"))[0]
    return seen["observation"]


def test_a_graph_of_steps_can_be_replayed_also_after_a_reset():
    envs, expected = started("cuda"), play(started("cpu"), 50)
    play(envs, 1)  # loads the kernels
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        seen = play(envs, 10)
    envs.reset(seed=0)
    for _ in range(5):
        graph.replay()
    assert torch.equal(seen.cpu(), expected)


def test_steps_never_wait_and_follow_the_current_stream():
    envs, expected = started("cuda"), play(started("cpu"), 50)
    play(envs, 1)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.set_sync_debug_mode("error")
        try:
            seen = play(envs, 49)
        finally:
            torch.cuda.set_sync_debug_mode("default")
        assert torch.equal(seen.cpu(), expected)


def test_a_new_thread_can_step():
    envs = started("cuda")
    play(envs, 1)
    with ThreadPoolExecutor() as threads:
        seen = threads.submit(play, envs, 4).result()
    assert torch.equal(seen.cpu(), play(started("cpu"), 5))
