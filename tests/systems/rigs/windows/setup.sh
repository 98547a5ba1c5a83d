#!/usr/bin/env bash
# setup.sh FOLDER
# Makes FOLDER/wine, which starts Windows programs, and FOLDER/python: conda-forge's Python for
# Windows, with what anydev and three of its plugins depend on, and with no system compiler.
set -euo pipefail
rigs=$(dirname "$0")/..
folder=$(realpath -m "$1")
command -v micromamba >/dev/null || { echo "Install micromamba, which fetches Python from conda-forge."; exit 1; }
rm -rf "$folder"

install_wine() {
  "$rigs/debian.sh" "$folder/debian" amd64 wine64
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

install_wine &
install_python
wait $!
