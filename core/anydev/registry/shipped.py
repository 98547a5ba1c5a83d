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

OTHER_FOLDERS = {"cuda": " (./plugins/cuda12 if nvidia-smi, PyTorch or CuPy says CUDA 12)"}
"""What to add to that hint, where a backend has a second distribution."""

GPU_BACKENDS = {
    "NVIDIA": ("cuda", "opencl", "vulkan", "webgpu"),
    "AMD": ("opencl", "vulkan", "webgpu"),
    "Intel": ("opencl", "sycl", "vulkan", "webgpu"),
}
"""The API flags that reach each vendor's GPUs on Linux, best first."""

LANGUAGES = {
    "cuda": ("opencl_c", "cuda_cpp", "hip_cpp", "ptx"),
    **dict.fromkeys(("opencl", "sycl"), ("opencl_c", "cuda_cpp", "hip_cpp")),
    **dict.fromkeys(("vulkan", "webgpu"), ("wgsl", "glsl")),
}
"""The flags of the languages that those backends' GPUs take in full."""

PARTIAL_LANGUAGES = dict.fromkeys(("vulkan", "webgpu"), ("opencl_c", "cuda_cpp", "hip_cpp"))
"""The flags of the languages that they take only part of."""

LAST_CHOICES = {"clc": ("cuda", "hip")}
"""The languages of each compiler that a bundle is built from only if no other file suits."""

FLAGS = (
    "accelerator", "arm", "qualcomm", "pocl", "int64", "subgroups",
    "via_cuda", "via_hip", "via_level_zero", "via_opencl",
)  # fmt: skip
"""Their own feature flags, so that a target means the same on every machine."""

WITHDRAWN = {"renderscript": "Android has withdrawn RenderScript. Use 'vulkan' instead."}
"""API flags that no backend can serve, with the reason."""
