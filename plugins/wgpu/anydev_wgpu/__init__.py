"""The Vulkan, Metal, Direct3D 12 and OpenGL backend, through wgpu."""

# ruff: noqa: F403, since the core finds the hooks among these modules' names
from anydev_wgpu.compiler import *
from anydev_wgpu.devices import *
from anydev_wgpu.launch import *
from anydev_wgpu.memory import *
from anydev_wgpu.modules import *
from anydev_wgpu.streams import *

anydev_api_version = 1
