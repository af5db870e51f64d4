"""Games in a GPU's memory: moving them there and back, and observing them."""

import contextlib
import functools
from collections.abc import Iterator, Mapping

import numpy as np
import torch

from .._kernel import gpu
from .._kernel.machine import ptx
from .._state.observers import ObservationEncoder
from .launch import gpu_kernel


def bytes_of(array: np.ndarray) -> torch.Tensor:
    """A contiguous array's own memory. Its last dimension is counted in bytes."""
    return torch.from_numpy(array.view(np.uint8))


def uploaded(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """A copy of an array's bytes. Torch puts it on a cache line, as the kernels need."""
    return bytes_of(np.array(array, order="C")).to(device, copy=True)


@contextlib.contextmanager
def fitting_in_memory(games: int, device: torch.device) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise ValueError(f"{games:,} games do not fit the free memory of {device}") from None


def games_in(rows: torch.Tensor, logs: torch.Tensor) -> gpu.Games:
    """`rows` is ``[games, bytes]``, and `logs` is ``[games, room for moves]`` of int64."""
    return gpu.Games(rows.data_ptr(), rows.shape[1], logs.data_ptr(), logs.shape[1])


def address_of(tensor: torch.Tensor | None) -> int:
    return gpu.ABSENT if tensor is None else tensor.data_ptr()


def shown_in(tensors: Mapping[str, torch.Tensor], prefix: str = "") -> gpu.Shown:
    return gpu.Shown(*[address_of(tensors.get(prefix + name)) for name in gpu.Shown._fields])


def callees_of(encoder: ObservationEncoder) -> frozenset[int]:
    return frozenset([encoder.encoder, *([encoder.relabeller] if encoder.canonical else [])])


def encoding_of(encoder: ObservationEncoder, device: torch.device) -> gpu.Encoding:
    relabeller = symmetries = gpu.ABSENT
    if encoder.canonical:
        relabeller = ptx.number_of(encoder.relabeller)
        symmetries = _constant(encoder.symmetries.tobytes(), device).data_ptr()
    return gpu.Encoding(
        encoder=ptx.number_of(encoder.encoder),
        relabeller=relabeller,
        symmetries=symmetries,
        observation_bytes=encoder.size * encoder.dtype.itemsize,
        events=encoder.history,
        actions=encoder.num_actions,
        cards=encoder.cards,
    )


@functools.cache
def _constant(content: bytes, device: torch.device) -> torch.Tensor:
    """It is never freed, since a CUDA graph may hold its address."""
    return uploaded(np.frombuffer(content, np.uint8), device)


def observe(
    rows: torch.Tensor,
    logs: torch.Tensor,
    encoder: ObservationEncoder,
    names: list[str],
    indices: torch.Tensor | None = None,
    seats: torch.Tensor | None = None,
) -> dict[str, torch.Tensor]:
    """The parts of `gpu.Shown` with these names, for ``[n]`` `indices` of games and `seats`.

    By default they are for all games, and for the seats on turn.
    """
    count = len(rows if indices is None else indices)
    forms = encoder.forms(count)
    with fitting_in_memory(count, rows.device):
        tensors = {name: empty(*forms[name], rows.device) for name in names}
    gpu_kernel(gpu.observe_game, callees_of(encoder), rows.device).launch(
        count,
        games_in(rows, logs),
        address_of(indices),
        address_of(seats),
        encoding_of(encoder, rows.device),
        shown_in(tensors),
    )
    return tensors


def empty(shape: tuple[int, ...], dtype: np.dtype, device: torch.device) -> torch.Tensor:
    return torch.empty(shape, dtype=getattr(torch, dtype.name), device=device)
