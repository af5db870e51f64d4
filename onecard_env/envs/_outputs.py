"""Arrays that the caller supplies for a step to write into."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._support.validation import suggestion

RESULTS = ("reward", "terminated", "truncated")  # copied in, so any type of number will do


def checked_outputs(
    out: Any, forms: Mapping[str, tuple[tuple[int, ...], np.dtype]], games: int
) -> dict[str, np.ndarray]:
    """The caller's arrays or CPU tensors, as arrays that the kernels can write by address."""
    if not isinstance(out, Mapping):
        raise TypeError(f"out must be a dict of arrays by name, not {type(out).__name__}")
    arrays = {}
    for name, given in out.items():
        if name not in forms and name not in RESULTS:
            hint = suggestion(str(name), [*forms, *RESULTS])
            raise ValueError(f"out has {name!r}, which this environment does not write; {hint}")
        if not hasattr(given, "__array__"):
            raise TypeError(
                f"out[{name!r}] must be an array or a tensor, not {type(given).__name__}"
            )
        array = np.asarray(given)
        shape, dtype = forms.get(name, ((games,), None))
        if name == "action_mask" and array.dtype in (bool, np.uint8):
            dtype = array.dtype
        if dtype is None:
            is_usable = array.dtype.kind in ("f" if name == "reward" else "biuf")
            wanted = "a writable float" if name == "reward" else "a writable bool"
        else:
            is_usable = array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned
            wanted = f"a writable, contiguous {dtype}"
        if not (is_usable and array.flags.writeable and array.shape == shape):
            raise ValueError(
                f"out[{name!r}] must be {wanted} array of shape {shape}; "
                f"this one is {array.dtype} of shape {array.shape}"
            )
        if (games > 1 and abs(array.strides[0]) < array.itemsize) or not np.may_share_memory(
            array, np.asarray(given)
        ):
            raise ValueError(
                f"out[{name!r}] has no memory of its own for each game, as after expand(); "
                "give an array from empty() or zeros()"
            )
        arrays[name] = array
    for first, second in itertools.combinations(arrays, 2):
        if np.shares_memory(arrays[first], arrays[second]):
            raise ValueError(f"out[{first!r}] and out[{second!r}] share memory; give each its own")
    return arrays


def copied_out(out: Mapping[str, np.ndarray], name: str, values: np.ndarray) -> np.ndarray:
    """The values, in the caller's array of that name if there is one."""
    if name in out:
        out[name][:] = values
    return out.get(name, values)
