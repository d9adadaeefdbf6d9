#!/bin/sh
# Installs what tests/integrations/test_prometheus.py runs, unless it is there.
set -eu
. "$(dirname "$0")/setup.sh"

need_packages prometheus python3-venv
# The exporter pins an older paho-mqtt than rulewatch's, so it has a venv of its own.
exporter=$project/.venv/mqtt-exporter
version=1.12.1
[ ! -e "$exporter/installed-$version" ] || exit 0
echo "Installing mqtt-exporter into $exporter" >&2
"${PYTHON:-python3}" -m venv "$exporter"
"$exporter/bin/pip" install --quiet --disable-pip-version-check "mqtt-exporter==$version" >&2
touch "$exporter/installed-$version"
