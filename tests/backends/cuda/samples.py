"""The tests' kernels, and ways to build and run them."""

import functools
import struct
import subprocess
import sys
import textwrap
from pathlib import Path

import anydev_cuda
from anydev.plugin import Format, Source

KERNELS = Path(__file__).parent / "kernels"
BASICS = KERNELS / "basics.cu"
SCALE = "physics::scale<float, 3>"


def build(text, format="cubin", arch="sm_90", **settings):
    source = Source(language="cuda", data=text.encode(), **settings)
    return anydev_cuda.anydev_compile(source, Format(format, arch))


@functools.cache
def basics(format="cubin", arch="sm_90"):
    return build(BASICS.read_text(), format, arch, names=(SCALE,))


def by_name(items):
    return {item.name: item for item in items}


def fatbin(cubin, sm):
    """Wrap a cubin as NVIDIA's fatbinary does."""
    cubin += bytes(-len(cubin) % 8)
    entry = struct.pack("<HHIQ8xHHI8xQ16x", 2, 0x101, 64, len(cubin), 8, 1, sm, 0x11)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry) + len(cubin)) + entry + cubin


def run_python(*parts, env=None):
    """Run a program that must end well and quietly, and return what it printed."""
    program = "\n".join([f"BASICS = {str(BASICS)!r}", *map(textwrap.dedent, parts)])
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=120, env=env
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout
