#!/usr/bin/env bash
# setup.sh FOLDER
# Makes FOLDER/venv: Debian's AArch64 Python under qemu-user, with no system compiler.
set -euo pipefail
rigs=$(dirname "$0")/..
folder=$(realpath -m "$1")
root=$folder/root
rm -rf "$root" "$folder/venv"

"$rigs/debian.sh" "$root" arm64 python3 libpython3-dev libstdc++6 \
  "qemu-user-static:$(dpkg --print-architecture)"
find "$root/usr/bin" -name 'qemu-*' ! -name 'qemu-aarch64*' -delete
cp "$rigs/arm/python" "$root/usr/bin/python-arm"
"$root/usr/bin/python-arm" -m venv --without-pip "$folder/venv"

site=$(echo "$folder"/venv/lib/python3.*/site-packages)
"$rigs/wheels.sh" "$site" "$(basename "$(dirname "$site")" | tr -d a-z)" \
  "$(echo manylinux_2_{17..28}_aarch64 manylinux2014_aarch64)" ml_dtypes mpmath pyelftools pytest-xdist

# With no binfmt handler, Arm's zig cannot be started. This machine's is the same cross compiler.
ln -sf "$(.venv/bin/python -c 'from anydev.plugin import Zig; print(Zig().program)')" "$site/ziglang/zig"
