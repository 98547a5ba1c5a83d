"""What the core knows of anydev's own backends, even where they are not installed."""

# Our own distributions are on no index, so the hint must never let pip look for them by name.
FOLDERS = {
    "host": ".",
    "cuda": "./plugins/cuda",
    "opencl": "./plugins/opencl",
    "sycl": "./plugins/sycl",
    **dict.fromkeys(
        ("webgpu", "metal", "vulkan", "d3d12compute", "opengl", "openglcompute"), "./plugins/wgpu"
    ),
}
"""Each API flag, and the folder of the repository that installs its backend."""

FLAGS = (
    "accelerator", "arm", "qualcomm", "pocl", "int64", "subgroups",
    "via_cuda", "via_hip", "via_level_zero", "via_opencl",
)  # fmt: skip
"""Their own feature flags, so that a target means the same on every machine."""

WITHDRAWN = {"renderscript": "Android has withdrawn RenderScript. Use 'vulkan' instead."}
"""API flags that no backend can serve, with the reason."""
