#!/usr/bin/env bash
# run.sh FOLDER PYTEST_ARGUMENT...
# Installs anydev and three plugins from sdists with Windows' own pip, and tests what was installed.
set -euo pipefail
folder=$(realpath "$1")
shift
python=("$folder/wine" "$folder/python/python.exe")
unset PYTHONPATH

rm -rf "$folder/dist"
for project in . plugins/{cuda,opencl,wgpu}; do
  .venv/bin/python -m build --quiet --sdist --no-isolation --outdir "$folder/dist" "$project"
done
"${python[@]}" -m pip install --quiet --no-compile --no-cache-dir --no-index --no-build-isolation \
  --no-warn-script-location --force-reinstall --no-deps "$folder"/dist/*.tar.gz
"${python[@]}" -m pytest -p no:cacheprovider "$@"
