"""The fixture that every check receives: the device, its kernels, and ways to keep it busy."""

from __future__ import annotations

import gc
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import anydev
from anydev.plugin import DeviceInfo
from anydev.stats import MemoryStats
from anydev.testing import manifest, stall
from anydev.testing.expect import assume, same
from anydev.testing.spy import Spy


class DLPackOnly:
    """Wraps an array so that DLPack is the only way to reach its memory."""

    def __init__(self, array: Any) -> None:
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


class Rig:
    """The state that a run's checks share. Each file of kernels is compiled once, on first use.

    Attributes:
        dev: The device under test.
        manifest_path: The path of its backend's `suite.toml`, if there is one.
        manifest: The contents of that file.
        peers: Names of array libraries to exchange memory with.
        rng: Random numbers, seeded afresh for each test.
    """

    def __init__(
        self,
        dev: anydev.Device,
        manifest_path: Path | None = None,
        other: str | None = None,
        peers: Sequence[str] = (),
    ) -> None:
        self.dev = dev
        self.manifest_path = manifest_path or manifest.find(dev)
        self.manifest = manifest.read(self.manifest_path)
        self.peers = tuple(peers)
        self.rng = np.random.default_rng(0)
        self._other = other
        self._modules: dict[Path, anydev.Module | anydev.Error] = {}

    @cached_property
    def other(self) -> anydev.Device:
        """A second device, of another backend where there is one."""
        targets = [self._other] if self._other else ["host", "host-debug"]
        for target in targets:
            if (dev := anydev.device(target)) is not self.dev:
                return dev
        raise anydev.TargetError(f"the second device must differ from {self.dev.target}")

    @cached_property
    def info(self) -> DeviceInfo:
        """What the backend claims for the device."""
        self.dev.trim()
        with Spy(self.dev) as spy:
            self.dev.zeros(2**20, "uint8").numpy()
        assert spy.info is not None, "an observer saw none of the device's work"
        return spy.info

    def need(self, *flags: str) -> None:
        """End the test as unsupported unless the device has these flags."""
        for flag in flags:
            assume(flag in self.dev.features, f"the device lacks the flag {flag}")

    @property
    def prints(self) -> bool:
        """Whether the device takes OpenCL C with `printf`."""
        return "opencl_c" in self.dev.features and self.manifest.printf

    def kernel(self, name: str) -> anydev.Kernel:
        """Return one of the five kernels that every backend has."""
        return self.module_of(name)[name]

    def module_of(self, name: str) -> anydev.Module:
        """Return the module that holds one of the five kernels."""
        return self._module(self.file_of(name), self.manifest.language)

    def file_of(self, name: str) -> Path:
        """Return the file that holds one of the five kernels."""
        language = self.manifest.language
        assert language in self.dev.languages, (
            f"the device takes no {language}: supply the suite's kernels in one of its languages "
            f"({', '.join(self.dev.languages)}) through conformance/suite.toml"
        )
        for path in self.manifest.kernels:
            if name in self._module(path, language).kernels:
                return path
        raise AssertionError(f"{self.manifest_path} supplies no kernel {name!r}")

    def recompile(self, name: str) -> anydev.Module:
        """Return a new module that holds one of the five kernels, for the test to keep."""
        return self._compile(self.file_of(name), self.manifest.language)

    def portable(self, file: str, name: str) -> anydev.Kernel:
        """Return a kernel from one of the suite's OpenCL C files."""
        self.need("opencl_c")
        return self._module(manifest.KERNELS / f"{file}.cl", "opencl-c")[name]

    def release(self) -> None:
        """Release the device, and forget the modules that this unloads."""
        self.dev.release()
        self._modules.clear()

    def _compile(self, path: Path, language: str) -> anydev.Module:
        return self.dev.compile(path.read_text(encoding="utf-8"), language)

    def _module(self, path: Path, language: str) -> anydev.Module:
        if path not in self._modules:
            try:
                self._modules[path] = self._compile(path, language)
            except (anydev.CompileError, anydev.ModuleError) as error:
                self._modules[path] = error  # a compiler that refused once is not asked again
        module = self._modules[path]
        if isinstance(module, anydev.Error):
            raise module.with_traceback(None)
        return module

    def data(self, shape: int | Sequence[int], dtype: DTypeLike = "float32") -> NDArray[Any]:
        """Make an array of whole numbers from 1 to 99, which every type holds exactly."""
        return self.rng.integers(1, 100, shape).astype(dtype)

    def uploaded(
        self, shape: int | Sequence[int], dtype: DTypeLike = "float32", scope: str = "global"
    ) -> tuple[NDArray[Any], anydev.Buffer]:
        """Make an array as `data` does, and return it with its copy on the device."""
        array = self.data(shape, dtype)
        return array, self.dev.upload(array, scope=scope)

    def ones(self, count: int) -> anydev.Buffer:
        """Upload this many float32 ones."""
        return self.dev.upload(np.ones(count, "float32"))

    def saxpy(self, y: Any, x: Any, a: Any, n: int, **keywords: Any) -> None:
        """Launch `y += a * x` over `n` elements."""
        self.kernel("saxpy")(y, x, a, n, cover=n, **keywords)

    def confirm_usable(self, saxpy: anydev.Kernel | None = None) -> None:
        """Expect an upload, a launch and a download to work."""
        x = self.data(100)
        y, result = self.uploaded(100)
        (saxpy or self.kernel("saxpy"))(result, self.dev.upload(x), 2.0, 100, cover=100)
        same(result, y + 2 * x)

    def reclaim(self) -> None:
        """Collect garbage, wait for all work and empty the pools."""
        gc.collect()
        self.dev.sync()
        self.dev.trim()

    def idle_stats(self) -> MemoryStats:
        """Return the memory statistics once all that can be reclaimed has been."""
        self.reclaim()
        return self.dev.memory_stats()

    def scribble(self, shape: int | Sequence[int], dtype: DTypeLike = "float32") -> None:
        """Overwrite free memory of this size, on the device and the host, to expose a stale use."""
        stream = self.dev.stream()
        arrays = [np.full(shape, 101, dtype) for _ in range(4)]
        buffers = [self.dev.empty(shape, dtype) for _ in arrays]
        for buffer in buffers:
            buffer.fill(101, stream=stream)
        stream.sync()

    @cached_property
    def _pace(self) -> stall.Pace:
        return stall.measure(self.kernel("spin"), self.manifest.longest_loop)

    def slow_work(self, seconds: float = 0.03) -> stall.Stall:
        """Prepare work that takes about this long."""
        return stall.Stall(self.kernel("spin"), self._pace, seconds)

    def stall(self, stream: anydev.Stream | None = None) -> stall.Stall:
        """Keep a stream busy for a moment."""
        return self.slow_work().start(stream)
