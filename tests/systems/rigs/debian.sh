#!/usr/bin/env bash
# debian.sh FOLDER ARCHITECTURE PACKAGE...
# Unpacks Debian packages, with all that they depend on, into FOLDER. It needs no root, and it leaves
# the machine's own packages and lists as they are. PACKAGE:ARCHITECTURE may name the machine's.
set -euo pipefail
folder=$1 architecture=$2
shift 2

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$folder" "$state"/{lists,cache/archives}/partial
touch "$state/status"
cat >"$state/apt.conf" <<END
Dir::State::Lists "$state/lists";
Dir::State::status "$state/status";
Dir::Cache "$state/cache";
APT::Architecture "$architecture";
APT::Architectures { "$architecture"; "$(dpkg --print-architecture)"; };
APT::Sandbox::User "$(id -un)";
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
apt-get -c "$state/apt.conf" -qq update
apt-get -c "$state/apt.conf" -qq install --yes --download-only --no-install-recommends "$@" >/dev/null
for package in "$state"/cache/archives/*.deb; do
  dpkg-deb --extract "$package" "$folder"
done
