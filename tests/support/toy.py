"""A stranger's backend and compiler, with a language and a format that the core has never met.

`toy` is text with one kernel on a line, `name size size ...`, which the backend builds into the
binary `toy-binary`. The compiler turns `shout` into `toy` by lower-casing it.
"""

import os
import re

import numpy as np

from anydev.plugin import (
    Code,
    CompileError,
    Compiler,
    DeviceInfo,
    Format,
    KernelInfo,
    Loaded,
    ModuleError,
    Parameter,
    Region,
    Variable,
    hookimpl,
)

MAGIC = b"\0toy"


def list_kernels(text):
    kernels = []
    for line in text.splitlines():
        if line.startswith("!"):
            raise CompileError("the toy driver refused", line[1:])
        if line and not line.startswith("#"):
            name, *sizes = line.split(" ")
            parameters = tuple(
                Parameter(name=f"arg{i}", space="unknown", size=int(size))
                for i, size in enumerate(sizes)
            )
            name, _, symbol = name.replace("~", " ").partition("@")
            kernels.append(KernelInfo(name=name, symbol=symbol, parameters=parameters))
    return tuple(kernels)


class Backend:
    anydev_flags = ("fancy",)

    def __init__(self, name="Toy", driver="1", features=()):
        self.info = DeviceInfo(
            name=name,
            driver=driver,
            features=frozenset(features),
            formats=(Format("toy-binary"), Format("toy")),
            fork_safe=True,
        )
        self.magic = MAGIC
        self.loads = []
        self.live = 0

    @hookimpl
    def anydev_devices(self):
        return [self.info]

    @hookimpl
    def anydev_malloc(self, nbytes):
        return np.zeros(nbytes, "uint8")

    @hookimpl
    def anydev_free(self):
        pass

    @hookimpl
    def anydev_copy(self, dst, src):
        def view(side):
            if isinstance(side, Region):
                return side.handle[side.offset : side.offset + side.nbytes]
            return side

        view(dst)[:] = view(src)

    @hookimpl
    def anydev_sync(self):
        pass

    @hookimpl
    def anydev_launch(self):
        pass

    @hookimpl
    def anydev_load_module(self, code):
        self.loads.append(code)
        if code.format == "toy-binary":
            if not code.data.startswith(self.magic):
                raise ModuleError("not an image of this toy driver")
            # Like some real drivers, it forgets the parameters of what it reloads.
            listed = list_kernels(code.data[len(self.magic) :].decode())
            kernels = tuple(KernelInfo(name=k.name, symbol=k.symbol) for k in listed) or None
            binary = None
        else:
            kernels = list_kernels(code.data.decode())
            binary = Code(format="toy-binary", data=self.magic + code.data)
        self.live += 1
        variables = (Variable(name="table", dtype=np.dtype("int32")),)
        return Loaded(
            handle=np.zeros(16, "uint8"), kernels=kernels, variables=variables, binary=binary
        )

    @hookimpl
    def anydev_unload_module(self):
        self.live -= 1

    @hookimpl
    def anydev_get_kernel(self, info):
        return info

    @hookimpl
    def anydev_get_global(self, module):
        return Region(module, 0, 16)

    @hookimpl
    def anydev_bundle_formats(self):
        return [Format("toy")]


class Shout:
    """`USE name` lines read a file in a way that no scan for `#include` can see."""

    version = "1"

    def __init__(self):
        self.meanwhile = lambda: None

    @hookimpl
    def anydev_compilers(self):
        return [Compiler(language="shout", format="toy", version=lambda: self.version)]

    @hookimpl
    def anydev_compile(self, source):
        used = []

        def read(match):
            paths = (os.path.join(folder, match[1]) for folder in source.include_dirs)
            used.append(next(filter(os.path.exists, paths)))
            with open(used[-1]) as file:
                return file.read()

        data = re.sub(r"USE (\S+)", read, source.text).lower().encode()
        self.meanwhile()
        return Code(format="toy", data=data, dependencies=tuple(used), log="a bit loud")
