"""The OpenCL backend. Importing it loads pyopencl, which starts no driver until it is asked."""

from anydev_opencl import environment  # noqa: F401, since it must come before pyopencl
from anydev_opencl.devices import (
    anydev_bundle_formats,
    anydev_devices,
    anydev_native,
    anydev_open,
    anydev_release,
)
from anydev_opencl.health import anydev_diagnose
from anydev_opencl.images import anydev_image_alloc, anydev_image_copy, anydev_image_free
from anydev_opencl.launch import (
    anydev_get_kernel,
    anydev_launch,
    anydev_native_launch,
    anydev_resources,
)
from anydev_opencl.memory import (
    anydev_copy,
    anydev_copy_rect,
    anydev_fill,
    anydev_free,
    anydev_malloc,
    anydev_memory_info,
    anydev_pinned_alloc,
    anydev_pinned_free,
    anydev_transfer,
)
from anydev_opencl.modules import anydev_load_module, anydev_unload_module
from anydev_opencl.streams import (
    anydev_event_destroy,
    anydev_event_done,
    anydev_event_elapsed,
    anydev_event_record,
    anydev_event_sync,
    anydev_event_wait,
    anydev_stream_create,
    anydev_stream_destroy,
    anydev_sync,
)

anydev_api_version = 1
anydev_flags = frozenset({"accelerator", "arm", "pocl", "qualcomm"})

__all__ = [
    "anydev_bundle_formats", "anydev_copy", "anydev_copy_rect", "anydev_devices", "anydev_diagnose",
    "anydev_event_destroy", "anydev_event_done", "anydev_event_elapsed", "anydev_event_record",
    "anydev_event_sync", "anydev_event_wait", "anydev_fill", "anydev_free", "anydev_get_kernel",
    "anydev_image_alloc", "anydev_image_copy", "anydev_image_free", "anydev_launch",
    "anydev_load_module", "anydev_malloc", "anydev_memory_info", "anydev_native",
    "anydev_native_launch", "anydev_open", "anydev_pinned_alloc", "anydev_pinned_free",
    "anydev_release", "anydev_resources", "anydev_stream_create", "anydev_stream_destroy",
    "anydev_sync", "anydev_transfer", "anydev_unload_module",
]  # fmt: skip
