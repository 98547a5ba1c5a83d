"""The CPU backend. Importing it and listing its devices compile nothing."""

from anydev_host.compiler import anydev_compile, anydev_compilers
from anydev_host.devices import anydev_bundle_formats, anydev_devices, anydev_open
from anydev_host.functions import anydev_function_address
from anydev_host.images import anydev_image_alloc, anydev_image_copy, anydev_image_free
from anydev_host.launch import (
    anydev_get_kernel,
    anydev_launch,
    anydev_native_launch,
    anydev_occupancy,
    anydev_resources,
)
from anydev_host.machine import FLAGS
from anydev_host.memory import (
    anydev_copy,
    anydev_copy_rect,
    anydev_fill,
    anydev_free,
    anydev_malloc,
    anydev_memory_info,
)
from anydev_host.modules import (
    anydev_bundle_check,
    anydev_get_global,
    anydev_load_module,
    anydev_unload_module,
)
from anydev_host.streams import (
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
anydev_flags = FLAGS

__all__ = [
    "anydev_bundle_check", "anydev_bundle_formats", "anydev_compile", "anydev_compilers",
    "anydev_copy", "anydev_copy_rect", "anydev_devices", "anydev_event_destroy",
    "anydev_event_done", "anydev_event_elapsed", "anydev_event_record", "anydev_event_sync",
    "anydev_event_wait", "anydev_fill", "anydev_free", "anydev_function_address",
    "anydev_get_global", "anydev_get_kernel", "anydev_image_alloc", "anydev_image_copy",
    "anydev_image_free", "anydev_launch", "anydev_load_module", "anydev_malloc",
    "anydev_memory_info", "anydev_native_launch", "anydev_occupancy", "anydev_open",
    "anydev_resources", "anydev_stream_create", "anydev_stream_destroy", "anydev_sync",
    "anydev_unload_module",
]  # fmt: skip
