"""Says what to install where the tests find no Vulkan or no OpenGL. `make test` runs it last."""

import anydev

PACKAGES = "mesa-vulkan-drivers libvulkan1 libegl1 libegl-mesa0 libgl1-mesa-dri libgles2"

if missing := [api for api in ("vulkan", "opengl") if not anydev.devices(api)]:
    print(
        f"\nThe tests need a driver for {' and '.join(missing)}. Mesa's need no GPU. On Debian and "
        f"Ubuntu:\n\n    sudo apt install {PACKAGES}\n"
    )
