"""Launches a compiled kernel, through a pipeline for each variant."""

from __future__ import annotations

import struct
from collections import OrderedDict
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice
from math import prod

from anydev.plugin import CompileError, Launch, LaunchError, LocalMemory, Region, Resources
from anydev_wgpu import pipelines, trial
from anydev_wgpu.compiled import binding, llvmpipe, prologue
from anydev_wgpu.compiled.binding import Plan
from anydev_wgpu.compiled.format import Text
from anydev_wgpu.compiled.prologue import Variant
from anydev_wgpu.driver import Device
from anydev_wgpu.formats.model import round_up
from anydev_wgpu.native import Run
from anydev_wgpu.pipelines import Pipeline

MOST_VARIANTS = 32
"""The pipelines that one kernel keeps. The one that was used longest ago goes first."""

_HEADER = struct.Struct("<8I3Q")  # zero, dims, the first group, the grid and the offset
_FIRST_GROUP = struct.Struct("<3I")
_WORD = struct.Struct("<I")
_MOST_GROUPS = 2**31 - 1
_RECENT_PLANS = 16
_RUNS_IN_A_SUBMIT = 64
_SHARED_UNIT = 16
_SHARED_STEP = 1024


class CompiledKernel:
    """A kernel in `wgsl-2`. Only work that the device runs changes `pipelines`."""

    def __init__(self, device: Device, text: Text, data: Region | None) -> None:
        self.pipelines: OrderedDict[Variant, Pipeline] = OrderedDict()
        self._mended = llvmpipe.is_affected(device, text)
        text = llvmpipe.mend(text) if self._mended else text
        self._device, self._text, self._data = device, text, data
        self._nbytes = prologue.argument_bytes(text)
        self._immediate = not text.indexed and self._nbytes <= device.immediate_bytes
        self._most_groups = device.limits["max-compute-workgroups-per-dimension"]
        self._plan = lru_cache(_RECENT_PLANS)(partial(binding.plan, device, text))
        self._static = text.info.shared_bytes or 0
        if text.dynamic:
            self._static = round_up(self._static, _SHARED_UNIT)

    def resources(self) -> Resources:
        """Report local memory, and the limits of the device's that launches here work around."""
        return Resources(
            shared_bytes=self._static,
            max_threads=self._text.max_threads,
            max_grid=(_MOST_GROUPS, _MOST_GROUPS, _MOST_GROUPS),
            offset_alignment=1,
        )

    def launch(self, launch: Launch) -> None:
        """Queue one run, after building its variant if that is new."""
        text, args = self._text, launch.args
        regions = [self._data if b.parameter is None else args[b.parameter] for b in text.buffers]
        if self._mended:
            regions[-1] = llvmpipe.alarm(self._device)
        plan = self._plan(tuple(regions))
        variant = Variant(launch.block, self._shared(launch), plan.tags, plan.slots)
        if variant not in self.pipelines:
            self._prepare(variant)
        words = self._pack(launch, plan)
        brief = max(launch.grid) <= self._most_groups
        self._device.post(partial(self._dispatch, variant, plan, launch.grid, words), brief)

    def _shared(self, launch: Launch) -> int:
        """Round up by at most a quarter, so that nearby sizes share a pipeline."""
        text = self._text
        nbytes = launch.shared if text.dynamic else 0
        if not (nbytes or text.item_bytes):
            return _SHARED_UNIT
        added = text.item_bytes * round_up(prod(launch.block), _SHARED_UNIT // 4)
        most = self._device.limits["max-compute-workgroup-storage-size"]
        if added and nbytes > most - self._static - added:
            raise LaunchError(
                f"{text.info.name} has {self._static + nbytes:,} bytes of local (shared) memory, "
                f"and on this device its warp and group calls need {added:,} more for blocks of "
                f"{launch.block}. The device allows {most:,} in all"
            )
        step = max(_SHARED_STEP, 1 << nbytes.bit_length() >> 3)
        rounded = min(round_up(nbytes, step), most - self._static - added)
        return round_up(max(nbytes, rounded, 1), _SHARED_UNIT)

    def _pack(self, launch: Launch, plan: Plan) -> bytearray:
        words, places = bytearray(self._nbytes), self._text.places
        _HEADER.pack_into(words, 0, 0, launch.dims, 0, 0, 0, *launch.grid, *launch.offset)
        for place, arg in zip(places, launch.args, strict=True):
            if isinstance(arg, bytes):
                words[4 * place : 4 * place + len(arg)] = arg
            elif isinstance(arg, LocalMemory):
                _WORD.pack_into(words, 4 * place, arg.offset)
        for buffer, offset in zip(self._text.buffers, plan.offsets, strict=True):
            if offset and buffer.parameter is not None:
                _WORD.pack_into(words, 4 * places[buffer.parameter], offset)
        return words

    def _prepare(self, variant: Variant) -> None:
        name, device = self._text.info.name, self._device
        if self._nbytes > (most := device.limits["max-uniform-buffer-binding-size"]):
            raise LaunchError(
                f"{name} has {self._nbytes:,} bytes of arguments, and this device allows {most:,}. "
                "Pass the large ones in a buffer"
            )
        try:
            trial.check(device.index, prologue.shader(self._text, variant, self._immediate))
        except trial.RefusedError as error:
            raise CompileError(
                f"{device.adapter.info['device']} could not compile the kernel {name}. anydev "
                "translated it to WGSL, of which wgpu or the driver says:",
                str(error),
            ) from None
        device.call(partial(self._build, variant))

    def _build(self, variant: Variant) -> None:
        shader = prologue.shader(self._text, variant, self._immediate)
        self.pipelines[variant] = pipelines.build(self._device.gpu, shader)[prologue.ENTRY]
        self._device.owned.add(self)
        if len(self.pipelines) > MOST_VARIANTS:
            self.pipelines.popitem(last=False)

    def _dispatch(
        self, variant: Variant, plan: Plan, grid: tuple[int, int, int], words: bytearray
    ) -> None:
        if variant not in self.pipelines:  # other launches have pushed it out since
            self._build(variant)
        self.pipelines.move_to_end(variant)
        device, pipeline, ranges = self._device, self.pipelines[variant], plan.ranges
        parts = self._parts(grid, words)
        if self._immediate:
            while runs := [*islice(parts, _RUNS_IN_A_SUBMIT)]:
                device.dispatch(pipeline, ranges, runs)
        else:
            ranges = (*ranges, (device.uniforms, 0, self._nbytes))
            for part, arguments in parts:
                device.dispatch(pipeline, ranges, [(part, b"")], arguments)
        if self._mended:
            llvmpipe.check(device, self._text.info.name)

    def _parts(self, grid: tuple[int, int, int], words: bytearray) -> Iterator[Run]:
        """Cut a grid into those that the device allows, each with its arguments."""
        most, (width, height, depth) = self._most_groups, grid
        for z in range(0, depth, most):
            for y in range(0, height, most):
                for x in range(0, width, most):
                    _FIRST_GROUP.pack_into(words, 8, x, y, z)
                    part = min(most, width - x), min(most, height - y), min(most, depth - z)
                    yield part, bytes(words)
