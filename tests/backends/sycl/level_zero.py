"""The CPU device, told that it runs through Level Zero. It takes SPIR-V as those devices do."""

from dataclasses import replace
from types import SimpleNamespace

import anydev
import anydev_sycl
from anydev.plugin import hookimpl


def pretend_level_zero(name):
    @hookimpl
    def anydev_devices():
        info = anydev_sycl.anydev_devices()[0]
        return [replace(info, features=info.features - {"via_opencl"} | {"via_level_zero"})]

    hooks = {key: hook for key, hook in vars(anydev_sycl).items() if hasattr(hook, "anydev_impl")}
    anydev.register(SimpleNamespace(**hooks | {"anydev_devices": anydev_devices}), name)
    return anydev.device(name)
