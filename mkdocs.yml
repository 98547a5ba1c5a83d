site_name: anydev
site_description: One Python runtime for compute kernels
theme:
  name: readthedocs
use_directory_urls: false  # so that site/index.html can be read with no server
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Backends:
      - Host: backends/host.md
      - CUDA: backends/cuda.md
      - Vulkan, Metal, Direct3D 12 and OpenGL: backends/wgpu.md
  - Reference:
      - Compile cache: cache.md
      - Bundles: bundles.md
  - Extending:
      - Overview: authors/index.md
      - Writing a backend: authors/tutorial.md
      - Writing a compiler: authors/compilers.md
      - Writing an observer: authors/observers.md
      - Conformance suite: authors/conformance.md
      - Hooks: authors/hooks.md
      - Records: authors/records.md
      - Formats: authors/formats.md
