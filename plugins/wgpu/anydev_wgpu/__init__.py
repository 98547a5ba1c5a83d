"""The Vulkan, Metal, Direct3D 12 and OpenGL backend, through wgpu."""

from anydev_wgpu.compiler import anydev_bundle_check
from anydev_wgpu.devices import (
    FLAGS,
    anydev_bundle_formats,
    anydev_devices,
    anydev_native,
    anydev_open,
    anydev_release,
)
from anydev_wgpu.launch import anydev_launch, anydev_resources
from anydev_wgpu.memory import (
    anydev_copy,
    anydev_copy_rect,
    anydev_fill,
    anydev_free,
    anydev_malloc,
)
from anydev_wgpu.modules import anydev_load_module, anydev_unload_module
from anydev_wgpu.streams import (
    anydev_event_done,
    anydev_event_elapsed,
    anydev_event_record,
    anydev_event_sync,
    anydev_sync,
)

anydev_api_version = 1
anydev_flags = frozenset(FLAGS.values())

__all__ = [
    "anydev_api_version", "anydev_bundle_check", "anydev_bundle_formats", "anydev_copy",
    "anydev_copy_rect",
    "anydev_devices", "anydev_event_done", "anydev_event_elapsed", "anydev_event_record",
    "anydev_event_sync", "anydev_fill", "anydev_flags", "anydev_free", "anydev_launch",
    "anydev_load_module", "anydev_malloc", "anydev_native", "anydev_open", "anydev_release",
    "anydev_resources", "anydev_sync", "anydev_unload_module",
]  # fmt: skip
