"""The CUDA backend of anydev. Importing it loads neither the driver nor NVRTC."""

from contextlib import suppress

from anydev_cuda.compiler import anydev_bundle_check, anydev_compile, anydev_compilers
from anydev_cuda.devices import (
    anydev_bundle_formats,
    anydev_devices,
    anydev_native,
    anydev_open,
    anydev_release,
)
from anydev_cuda.graphs import anydev_graph_create, anydev_graph_destroy, anydev_graph_launch
from anydev_cuda.images import anydev_image_alloc, anydev_image_copy, anydev_image_free
from anydev_cuda.launch import (
    anydev_get_kernel,
    anydev_launch,
    anydev_occupancy,
    anydev_resources,
)
from anydev_cuda.memory import (
    anydev_copy,
    anydev_copy_rect,
    anydev_export_array,
    anydev_fill,
    anydev_free,
    anydev_malloc,
    anydev_memory_info,
    anydev_pinned_alloc,
    anydev_pinned_free,
)
from anydev_cuda.modules import anydev_get_global, anydev_load_module, anydev_unload_module
from anydev_cuda.streams import (
    anydev_event_destroy,
    anydev_event_done,
    anydev_event_elapsed,
    anydev_event_record,
    anydev_event_sync,
    anydev_event_wait,
    anydev_stream_create,
    anydev_stream_destroy,
    anydev_sync,
    anydev_sync_foreign,
)

with suppress(ImportError):
    from anydev_cuda.shortcuts import anydev_native_launch, anydev_transfer

anydev_api_version = 1

__all__ = [
    "anydev_bundle_check", "anydev_bundle_formats", "anydev_compile", "anydev_compilers",
    "anydev_copy", "anydev_copy_rect", "anydev_devices", "anydev_event_destroy",
    "anydev_event_done", "anydev_event_elapsed", "anydev_event_record", "anydev_event_sync",
    "anydev_event_wait", "anydev_export_array", "anydev_fill", "anydev_free", "anydev_get_global",
    "anydev_get_kernel", "anydev_graph_create", "anydev_graph_destroy", "anydev_graph_launch",
    "anydev_image_alloc", "anydev_image_copy", "anydev_image_free", "anydev_launch",
    "anydev_load_module", "anydev_malloc", "anydev_memory_info", "anydev_native",
    "anydev_native_launch", "anydev_occupancy", "anydev_open", "anydev_pinned_alloc",
    "anydev_pinned_free", "anydev_release", "anydev_resources", "anydev_stream_create",
    "anydev_stream_destroy", "anydev_sync", "anydev_sync_foreign", "anydev_transfer",
    "anydev_unload_module",
]  # fmt: skip
