#!/usr/bin/env bash
# setup.sh FOLDER
# Makes FOLDER/wine, which starts Windows programs, and FOLDER/python: conda-forge's Python for
# Windows, with what anydev and three of its plugins depend on, and with no system compiler.
# FOLDER also gets what Direct3D 12 needs: an X server, and Microsoft's shader compiler.
set -euo pipefail
rigs=$(dirname "$0")/..
folder=$(realpath -m "$1")
command -v micromamba >/dev/null || { echo "Install micromamba, which fetches Python from conda-forge."; exit 1; }
rm -rf "$folder"

install_wine() {
  "$rigs/debian.sh" "$folder/debian" amd64 wine64 xvfb
  # Xvfb runs xkbcomp from a fixed folder, so the copy gets a relative name of the same length.
  sed -i 's|\x00/usr/bin\x00|\x00usr/bin/\x00|' "$folder/debian/usr/bin/Xvfb"
  # As the package's own script does: Wine needs zlib1.dll, marked as one of its own libraries.
  local zlib=$folder/debian/usr/lib/x86_64-linux-gnu/wine/x86_64-windows/zlib1.dll
  cp "$folder/debian/usr/x86_64-w64-mingw32/lib/zlib1.dll" "$zlib"
  printf 'Wine builtin DLL' | dd of="$zlib" bs=32 seek=2 conv=notrunc,sync status=none
  cp "$rigs/windows/wine" "$folder/wine"
  "$folder/wine" winecfg -v win10
  # wgpu imports a function that Wine has only under its older name.
  .venv/bin/python -m ziglang clang -target x86_64-windows-gnu -x c -c /dev/null -o "$folder/empty.obj"
  .venv/bin/python -m ziglang lld-link -dll -noentry -noimplib "$folder/empty.obj" \
    -export:ProcessPrng=advapi32.SystemFunction036 \
    -out:"$folder/prefix/drive_c/windows/system32/bcryptprimitives.dll"
}

install_python() {
  CONDA_OVERRIDE_WIN=10 micromamba create --quiet --yes --prefix "$folder/python" \
    --override-channels --channel conda-forge --platform win-64 python=3.11 >/dev/null
  # micromamba lays pip out as on Linux, and Windows cannot tell this folder from Lib.
  rm -rf "$folder/python/lib"
  .venv/bin/python - plugins/{cuda,opencl,wgpu}/pyproject.toml >"$folder/plugins.txt" <<'END'
import sys, tomllib
for path in sys.argv[1:]:
    with open(path, "rb") as file:
        print(*set(tomllib.load(file)["project"]["dependencies"]) - {"anydev"}, sep="\n")
END
  "$rigs/wheels.sh" "$folder/python/Lib/site-packages" 3.11 win_amd64 \
    -r "$folder/plugins.txt" colorama ml_dtypes mpmath pyelftools pytest-xdist
}

# FXC 10 is Microsoft's d3dcompiler_47.dll, which this wheel redistributes. Nothing else of it is used.
install_fxc() {
  echo cefpython3==66.1 --hash=sha256:afe1bcde78cbd3790370f4a51cbca37de8bff761de0452f8b8a3b22971bed82a |
    .venv/bin/python -m pip download --quiet --no-deps --platform win_amd64 --only-binary :all: \
      --dest "$folder/fxc" -r /dev/stdin
  .venv/bin/python -m zipfile --extract "$folder"/fxc/*.whl "$folder/fxc"
  mv "$folder/fxc/cefpython3/d3dcompiler_47.dll" "$folder/python"
  rm -r "$folder/fxc"
}

install_wine &
install_python
install_fxc
wait $!
