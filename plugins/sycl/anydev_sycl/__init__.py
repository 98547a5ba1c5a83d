"""The SYCL backend. Importing it loads dpctl, which starts no driver until it is asked."""

from anydev_sycl.compiler import anydev_compile, anydev_compilers
from anydev_sycl.devices import (
    anydev_bundle_formats,
    anydev_devices,
    anydev_native,
    anydev_open,
    anydev_release,
)
from anydev_sycl.launch import (
    anydev_get_kernel,
    anydev_launch,
    anydev_native_launch,
    anydev_resources,
)
from anydev_sycl.memory import (
    anydev_copy,
    anydev_export_array,
    anydev_fill,
    anydev_free,
    anydev_malloc,
    anydev_memory_info,
    anydev_pinned_alloc,
    anydev_pinned_free,
    anydev_sync_foreign,
    anydev_transfer,
)
from anydev_sycl.modules import anydev_load_module, anydev_unload_module
from anydev_sycl.streams import (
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
anydev_flags = frozenset({"accelerator", "via_cuda", "via_hip", "via_level_zero", "via_opencl"})

__all__ = [
    "anydev_bundle_formats", "anydev_compile", "anydev_compilers", "anydev_copy",
    "anydev_devices", "anydev_event_destroy", "anydev_event_done",
    "anydev_event_elapsed", "anydev_event_record", "anydev_event_sync", "anydev_event_wait",
    "anydev_export_array", "anydev_fill", "anydev_free", "anydev_get_kernel", "anydev_launch",
    "anydev_load_module", "anydev_malloc", "anydev_memory_info", "anydev_native",
    "anydev_native_launch", "anydev_open", "anydev_pinned_alloc", "anydev_pinned_free",
    "anydev_release", "anydev_resources", "anydev_stream_create", "anydev_stream_destroy",
    "anydev_sync", "anydev_sync_foreign", "anydev_transfer", "anydev_unload_module",
]  # fmt: skip
