#!/usr/bin/env bash
# run.sh FOLDER PYTEST_ARGUMENT...
# Installs anydev from an sdist with the Arm Python's own pip, and tests what was installed.
set -euo pipefail
folder=$1
shift
python=$folder/venv/bin/python
test "$("$python" -c 'import platform; print(platform.machine())')" = aarch64

rm -rf "$folder/dist"
.venv/bin/python -m build --quiet --sdist --no-isolation --outdir "$folder/dist" >/dev/null
"$python" -m pip install --quiet --no-compile --no-cache-dir --no-index --no-build-isolation \
  --force-reinstall --no-deps "$folder"/dist/*.tar.gz
TEST_BUILDER_PYTHON=$PWD/.venv/bin/python "$python" -m pytest -p no:cacheprovider "$@"
