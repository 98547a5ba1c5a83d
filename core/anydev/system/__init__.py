"""The core's dealings with the operating system, and with PyTorch's tracer.

`posix` (Linux and macOS) and `windows` have the same modules, with the same names in them. Import
one from here, as in `from anydev.system import children`, to get this system's.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if not TYPE_CHECKING:
    _FOLDER = "windows" if sys.platform == "win32" else "posix"
    _MODULES = ("children", "files", "limits", "process", "serving", "settings", "shell", "workers")

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'anydev.system' has no attribute {name!r}")
        globals()[name] = found = import_module(f"{__name__}.{_FOLDER}.{name}")
        return found

elif sys.platform == "win32":
    from anydev.system.windows import children as children
    from anydev.system.windows import files as files
    from anydev.system.windows import limits as limits
    from anydev.system.windows import process as process
    from anydev.system.windows import serving as serving
    from anydev.system.windows import settings as settings
    from anydev.system.windows import shell as shell
    from anydev.system.windows import workers as workers
else:
    from anydev.system.posix import children as children
    from anydev.system.posix import files as files
    from anydev.system.posix import limits as limits
    from anydev.system.posix import process as process
    from anydev.system.posix import serving as serving
    from anydev.system.posix import settings as settings
    from anydev.system.posix import shell as shell
    from anydev.system.posix import workers as workers
