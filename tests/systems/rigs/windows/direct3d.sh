#!/usr/bin/env bash
# direct3d.sh FOLDER PYTHON_ARGUMENT...
# Runs the rig's Python with a Direct3D 12 device. Wine makes that of the machine's Vulkan driver,
# such as Mesa's, which it reaches only through an X server.
set -euo pipefail
folder=$(realpath "$1")
shift
debian=$folder/debian
unset PYTHONPATH

exec 3< <(
  cd "$debian"
  LD_LIBRARY_PATH=$debian/usr/lib/x86_64-linux-gnu exec usr/bin/Xvfb -displayfd 1 -nolisten tcp \
    -xkbdir "$debian/usr/share/X11/xkb" -screen 0 64x64x24 -extension GLX 2>"$folder/xvfb.log"
)
server=$!
# Wine chooses its display when it starts, so this rig's Wine is stopped before and after.
stop_wine() {
  WINEPREFIX=$folder/prefix "$debian/usr/lib/wine/wineserver64" --kill || true
}
trap 'stop_wine; kill $server' EXIT
read -r display <&3 || { cat "$folder/xvfb.log"; exit 1; }
stop_wine
# The adapter poses as Intel's HD Graphics 620, or it would get the shaders that suit llvmpipe.
export WINE_D3D_CONFIG=renderer=vulkan,VideoPciVendorID=0x8086,VideoPciDeviceID=0x5916
RIG_DISPLAY=:$display "$folder/wine" "$folder/python/python.exe" "$@"
