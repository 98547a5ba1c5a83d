site_name: anydev
site_description: One Python runtime for compute kernels
theme:
  name: readthedocs
use_directory_urls: false  # so that site/index.html can be read with no server
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [core]
          options:
            docstring_style: google
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Getting started: index.md
  - Guide:
      - Running OpenCL programs unchanged: opencl-platform.md
      - Targets: targets.md
      - Memory: memory.md
      - Kernels and modules: kernels.md
      - Streams and graphs: streams.md
      - Specialising kernels: specializing.md
      - Tuning: tuning.md
      - PyTorch, CuPy and JAX: frameworks.md
      - CUDA C++ and HIP: cuda-cpp.md
      - The same source on Vulkan, Metal and Direct3D 12: wgsl.md
      - Testing CUDA kernels without a GPU: cuda-testing.md
      - Finding races and uninitialised reads: sanitize.md
      - Clusters: clusters.md
      - Tracing: tracing.md
      - Errors: errors.md
      - Examples: examples.md
      - Coming from PyOpenCL, CuPy, Halide or TVM: coming-from.md
  - Backends:
      - Overview: backends/index.md
      - Host: backends/host.md
      - CUDA: backends/cuda.md
      - OpenCL: backends/opencl.md
      - SYCL: backends/sycl.md
      - Vulkan, Metal, Direct3D 12 and OpenGL: backends/wgpu.md
  - Reference:
      - API: api.md
      - Command line: cli.md
      - Limits and settings: settings.md
      - OpenCL C: opencl-c.md
      - Builtins: builtins.md
      - Precision on wgpu devices: wgsl-precision.md
      - CUDA C++ headers: cuda-headers.md
      - Compile cache: cache.md
      - C extensions: extensions.md
      - Bundles: bundles.md
      - Performance: performance.md
      - Architecture: architecture.md
  - Extending:
      - Overview: authors/index.md
      - Writing a backend: authors/tutorial.md
      - Native objects and launches: authors/native.md
      - Writing a compiler: authors/compilers.md
      - Writing an observer: authors/observers.md
      - Conformance suite: authors/conformance.md
      - Hooks: authors/hooks.md
      - Records and services: authors/records.md
      - Formats: authors/formats.md
