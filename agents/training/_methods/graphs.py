"""Replaying work on a GPU as one CUDA graph, which saves the launch of each small kernel."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch

_WARM_UP_CALLS = 3  # in which libraries choose their kernels, and optimisers make their state


class Graphed:
    """`work`, as a graph once it has run a few times without waiting for the host.

    Its arguments are tensors of fixed shapes, or None. Any other tensor that it reads must keep
    its place in memory. Its results hold only until the next call. Work that does not allow a
    graph goes on running as it is.
    """

    def __init__(self, work: Callable[..., Any], device: torch.device) -> None:
        self._work = work
        self._device = device
        self._calls = 0
        self._is_possible = True
        self._graph: torch.cuda.CUDAGraph | None = None
        self._stream = torch.cuda.Stream(device)  # a capture cannot use the default one
        self._arguments: list[torch.Tensor | None] = []
        self._results: Any = None

    def __call__(self, *arguments: torch.Tensor | None) -> Any:
        with torch.cuda.device(self._device):
            return self._run(arguments)

    def _run(self, arguments: tuple[torch.Tensor | None, ...]) -> Any:
        self._calls += 1
        if self._calls <= _WARM_UP_CALLS:
            return self._warm_up(arguments)
        if self._is_possible and self._graph is None:
            self._capture(arguments)
        if self._graph is None:
            return self._work(*arguments)
        for fixed, given in zip(self._arguments, arguments, strict=True):
            if fixed is not None and given is not None:
                fixed.copy_(given)
        self._graph.replay()
        return self._results

    def _warm_up(self, arguments: tuple[torch.Tensor | None, ...]) -> Any:
        """A real call. The first may wait for the host, as when it fills a cache."""
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream), _noting_waits() as waits:
            results = self._work(*arguments)
        torch.cuda.synchronize()
        if waits and self._calls > 1:
            self._is_possible = False
        return results

    def _capture(self, arguments: tuple[torch.Tensor | None, ...]) -> None:
        """A capture computes nothing, so one that fails has changed no tensor."""
        self._arguments = [None if each is None else each.clone() for each in arguments]
        graph = torch.cuda.CUDAGraph()
        try:
            # The outer block gives the caller's stream back even if the capture cannot end.
            with torch.cuda.stream(self._stream), torch.cuda.graph(graph, stream=self._stream):
                self._results = self._work(*self._arguments)
        except (RuntimeError, ValueError):
            self._is_possible = False
        else:
            self._graph = graph


@contextlib.contextmanager
def _noting_waits() -> Iterator[list[Any]]:
    """The list is filled at the end, with a warning for each time that the host had to wait."""
    waits: list[Any] = []
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            yield waits
        finally:
            torch.cuda.set_sync_debug_mode(before)
    waits += [each for each in caught if "called a synchronizing" in str(each.message)]
