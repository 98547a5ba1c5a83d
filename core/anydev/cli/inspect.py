"""`anydev inspect`: print a module's kernels, signatures and resources."""

from __future__ import annotations

import argparse
import os
import sys
from dataclasses import replace

import anydev
from anydev.api.module import Module, kernel_infos
from anydev.bundles import file as bundles
from anydev.cli import build, compile_options
from anydev.launch.arguments import spell
from anydev.messages import render_table
from anydev.modules import formats, inputs
from anydev.plugin.code import KernelInfo

_COLUMNS = (
    "kernel", "registers", "shared", "local", "constant", "max threads", "best block",
    "blocks/MP", "warps/MP", "threads/MP", "occupancy",
)  # fmt: skip


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument("file", metavar="FILE", help="a source, a binary or a bundle")
    parser.add_argument("-t", "--target", help="the device (default: ANYDEV_TARGET, else auto)")
    parser.add_argument("--format", help="the language or format, where FILE does not tell")
    compile_options.configure(parser)


def run(args: argparse.Namespace) -> int:
    """Load the file on a device and report on it."""
    _list_variants(args.file)
    device = anydev.device(args.target)
    module = device.load(args.file, args.format, **compile_options.keywords(args))
    if module.log.strip():
        print(module.log.strip(), file=sys.stderr)
    print(f"{args.file} as {module.format} on {device.target} ({device.name})\n")
    print("\n".join(map(_declaration, kernel_infos(module))) or "No kernels are known.")
    rows = [_resources(module, info) for info in kernel_infos(module) if not info.function]
    if rows:
        print(f"\n{render_table(_COLUMNS, rows)}")
    if module.globals:
        variables = [(name, b.dtype, b.shape, b.nbytes) for name, b in module.globals.items()]
        print(f"\n{render_table(('variable', 'dtype', 'shape', 'bytes'), variables)}")
    return 0


def _list_variants(path: str) -> None:
    """Show a bundle's contents first, since this machine may have no device that takes it."""
    if os.path.isfile(path):  # a pipe can be read only once
        data = inputs.read(path, path, inputs.MAX_BINARY).data
        if formats.by_magic(data) == formats.BUNDLE:
            print(build.contents(bundles.read(data, path)), end="\n\n", flush=True)


def _declaration(info: KernelInfo) -> str:
    result = spell(replace(info.returns, name="")).strip() if info.returns else "void"
    parameters = "?" if info.parameters is None else ", ".join(map(spell, info.parameters))
    block = f"  // block {info.block}" if info.block else ""
    return f"{result if info.function else 'kernel'} {info.name}({parameters}){block}"


def _resources(module: Module, info: KernelInfo) -> list[object]:
    kernel = module[info.symbol or info.name]
    used, best = kernel.resources, kernel.occupancy()
    cells = (
        used.registers, used.shared_bytes, used.local_bytes, used.constant_bytes, used.max_threads,
        best.block, best.active_blocks, best.active_warps, best.active_threads,
        None if best.percent is None else f"{best.percent:.0f}%",
    )  # fmt: skip
    return [info.name, *("-" if cell is None else cell for cell in cells)]
