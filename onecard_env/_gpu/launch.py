"""Loading a kernel's PTX into the driver, and launching it on torch's current stream."""

import ctypes
import functools
from typing import Any

import torch

from .._kernel.machine import ptx
from .._support.extras import require_extra

_THREADS_IN_A_BLOCK = 64
_OLD_DRIVER = ("CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER")


class GpuKernel:
    """`callees` are the addresses of the kernels that `work` may be told to call by number."""

    def __init__(self, work: Any, callees: frozenset[int], device: torch.device) -> None:
        self._driver = driver = _driver()
        self._device = device
        if torch.cuda.get_device_capability(device) < ptx.OLDEST_GPU:
            oldest = ".".join(map(str, ptx.OLDEST_GPU))
            raise ValueError(f'games need a GPU of compute capability {oldest}: use device="cpu"')
        code = ptx.ptx_of(work, callees).encode() + b"\0"
        with torch.cuda.device(device):
            torch.zeros(1, device=device)  # so that torch's context exists, and is this thread's
            (self._context,) = _checked(driver.cuCtxGetCurrent())
            (module,) = _checked(driver.cuModuleLoadData(code))
            (self._function,) = _checked(driver.cuModuleGetFunction(module, ptx.ENTRY.encode()))

    def launch(self, threads: int, *arguments: Any) -> None:
        """Queue ``work(index, *arguments)`` for each index below `threads`, and return at once."""
        if not threads:
            return
        words = (threads, *ptx.flattened(arguments))
        parameters = words, (ctypes.c_longlong,) * len(words)
        grid = -(-threads // _THREADS_IN_A_BLOCK), 1, 1
        block = _THREADS_IN_A_BLOCK, 1, 1
        with torch.cuda.device(self._device):
            _checked(self._driver.cuCtxSetCurrent(self._context))  # a new thread has none yet
            stream = torch.cuda.current_stream().cuda_stream
            _checked(
                self._driver.cuLaunchKernel(self._function, *grid, *block, 0, stream, parameters, 0)
            )


@functools.cache
def gpu_kernel(work: Any, callees: frozenset[int], device: torch.device) -> GpuKernel:
    """It stays loaded, since a CUDA graph may hold it."""
    return GpuKernel(work, callees, device)


def _driver() -> Any:
    require_extra("gpu", "cuda", "cuda.bindings")
    from cuda.bindings import driver

    return driver


def _checked(answer: tuple[Any, ...]) -> tuple[Any, ...]:
    """The driver answers with a status, and then its results."""
    status = answer[0]
    if not int(status):
        return answer[1:]
    if status.name in _OLD_DRIVER:
        raise ValueError(f'the NVIDIA driver is too old ({status.name}): update it, or use "cpu"')
    if status.name == "CUDA_ERROR_OUT_OF_MEMORY":
        raise ValueError("the GPU has no memory left for the games' kernel")
    raise RuntimeError(f"the GPU's driver refused the games' kernel: {status.name}")
