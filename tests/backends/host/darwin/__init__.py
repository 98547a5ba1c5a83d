"""Importing this makes the host backend run macOS's thread code and loader on Linux."""

from pathlib import Path

from anydev.plugin import Zig
from anydev_host import runtime, systems

_here, _mac = systems.current(), systems.System("aarch64-macos")
_sources = runtime.sources
# Its text is among the sources, so that the cache tells this runtime from the real one.
_SHIM = Path(__file__).with_name("xlocale.h")

runtime.sources = lambda system: [*_sources(_mac), _SHIM]
_here.linking.own_options = lambda arch: [
    "-D_GNU_SOURCE",
    f"-I{_SHIM.parent}",
    *Zig().header_options(arch),
]
_here.libraries.load = _mac.libraries.load
