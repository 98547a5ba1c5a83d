#!/usr/bin/env bash
# wheels.sh FOLDER PYTHON_VERSION 'PLATFORM...' [REQUIREMENT...]
# Installs another platform's wheels into FOLDER: all that it takes to build, run and test anydev,
# and the requirements given. This machine's pip does it, since an emulated one takes minutes.
set -euo pipefail
folder=$1 version=$2
read -ra platforms <<<"$3"
shift 3

.venv/bin/python - <<'END' |
import tomllib
with open("pyproject.toml", "rb") as file:
    settings = tomllib.load(file)
print(*settings["build-system"]["requires"], *settings["project"]["dependencies"], sep="\n")
END
  .venv/bin/python -m pip install --quiet --no-compile --upgrade --target "$folder" \
    --python-version "$version" "${platforms[@]/#/--platform=}" --only-binary :all: \
    -c constraints.txt -r /dev/stdin pip hypothesis pytest pytest-timeout "$@"
