"""The tensors that a step writes: their names, shapes and types, and checks of the caller's."""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch

from .._support.validation import suggestion
from ._episodes import Episodes

FINAL = "final_"  # before a name: what an ended game showed before it was dealt again
_MASK_TYPES = (torch.int8, torch.uint8, torch.bool)

Tensors = dict[str, torch.Tensor]


class TensorForm(NamedTuple):
    shape: tuple[int, ...]
    dtype: torch.dtype


def shown_forms(batch: Episodes) -> dict[str, TensorForm]:
    """What the caller is shown of a position."""
    games = len(batch.rows)
    forms = {
        name: TensorForm(shape, getattr(torch, dtype.name))
        for name, (shape, dtype) in batch.new.forms.items()
    }
    forms["seat"] = TensorForm((games,), torch.int64)
    if batch.pooled:
        forms["opponents"] = TensorForm((games, batch.rules.players - 1), torch.int64)
    return forms


def step_forms(batch: Episodes) -> dict[str, TensorForm]:
    games = len(batch.rows)
    shown = shown_forms(batch)
    return {
        **shown,
        **{FINAL + name: form for name, form in shown.items()},
        "reward": TensorForm((games,), torch.float32),
        "rewards": TensorForm((games, batch.rules.players), torch.float32),
        "win_share": TensorForm((games,), torch.float32),
        "terminated": TensorForm((games,), torch.bool),
        "truncated": TensorForm((games,), torch.bool),
        "ended": TensorForm((games,), torch.bool),
        "illegal_action": TensorForm((games,), torch.bool),
    }


def output_tensors(out: Any, forms: Mapping[str, TensorForm], device: torch.device) -> Tensors:
    """The caller's tensors, and new ones for the other names. The final ones are all zeros."""
    tensors = {} if out is None else _checked_outputs(out, forms, device)
    for name, (shape, dtype) in forms.items():
        if name not in tensors:
            make = torch.zeros if name.startswith(FINAL) else torch.empty
            tensors[name] = make(shape, dtype=dtype, device=device)
        elif name.startswith(FINAL):
            tensors[name].zero_()
    return tensors


def _checked_outputs(out: Any, forms: Mapping[str, TensorForm], device: torch.device) -> Tensors:
    if not isinstance(out, Mapping):
        raise TypeError(f"out must be a dict of tensors by name, not {type(out).__name__}")
    spans = []
    for name, tensor in out.items():
        if name not in forms:
            hint = suggestion(str(name), forms)
            raise ValueError(f"out has {name!r}, which this environment does not write; {hint}")
        if not isinstance(tensor, torch.Tensor):
            raise TypeError(f"out[{name!r}] must be a tensor, not {type(tensor).__name__}")
        shape, dtype = forms[name]
        types = _MASK_TYPES if name.endswith("action_mask") else (dtype,)
        alignment = 4 if name.endswith("history") else dtype.itemsize  # an event is one word
        has_form = tensor.shape == shape and tensor.dtype in types and tensor.device == device
        if not has_form or not tensor.is_contiguous() or tensor.data_ptr() % alignment:
            given = f"{tensor.dtype} of shape {tuple(tensor.shape)} on {tensor.device}"
            raise ValueError(
                f"out[{name!r}] must be an aligned, contiguous {dtype} tensor of shape {shape} "
                f"on {device}; this one is {given}"
            )
        if tensor.requires_grad:
            raise ValueError(f"out[{name!r}] requires a gradient, which a step cannot give")
        spans.append((tensor.data_ptr(), tensor.nbytes, name))
    for (start, size, first), (next_start, _, second) in itertools.pairwise(sorted(spans)):
        if next_start < start + size:
            raise ValueError(f"out[{first!r}] and out[{second!r}] share memory; give each its own")
    return dict(out)
