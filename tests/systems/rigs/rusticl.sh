#!/usr/bin/env bash
# rusticl.sh COMMAND...
# Runs a command in the repository's root, with Debian 12's rusticl on llvmpipe as `opencl:0`.
# Mesa's other libraries and clang's headers must be installed, as .ci/run leaves them.
set -euo pipefail
cd "$(dirname "$0")/../../.."
rig=$PWD/.rigs/rusticl

if [ ! -f "$rig/rusticl.icd" ]; then
  tests/systems/rigs/debian.sh "$rig/debian" amd64 mesa-opencl-icd
  libraries=$rig/debian/usr/lib/x86_64-linux-gnu
  # The driver reads libclc from a fixed folder, so the copy gets another name of the same length.
  sed 's|/usr/lib/clc/|.rigs/libclc/|g' "$libraries/libRusticlOpenCL.so.1" >"$rig/rusticl.so"
  cp -RT "$rig/debian/usr/lib/clc" .rigs/libclc
  cp "$libraries/libLLVMSPIRVLib.so.15" "$rig"
  rm -r "$rig/debian"
  echo "$rig/rusticl.so" >"$rig/rusticl.icd"
fi
RUSTICL_ENABLE=llvmpipe LD_LIBRARY_PATH=$rig OCL_ICD_VENDORS=$rig exec "$@"
