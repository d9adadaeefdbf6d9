#!/bin/sh
# Installs what tests/integrations/test_prometheus.py runs, unless it is there.
set -eu
. "$(dirname "$0")/setup.sh"

need_packages python3-venv
# Prometheus is only unpacked, because installing its package would start it as a service.
prometheus=$project/.venv/prometheus
if [ ! -x "$prometheus/usr/bin/prometheus" ] && command -v apt-get >/dev/null; then
    echo "Unpacking Debian's prometheus into $prometheus" >&2
    mkdir -p "$prometheus"
    as_root apt-get update -qq >&2 || true
    (cd "$prometheus" && apt-get download -qq prometheus >&2 && dpkg -x prometheus_*.deb . && rm prometheus_*.deb)
fi
# The exporter pins an older paho-mqtt than rulewatch's, so it has a venv of its own.
exporter=$project/.venv/mqtt-exporter
version=1.12.1
[ ! -e "$exporter/installed-$version" ] || exit 0
echo "Installing mqtt-exporter into $exporter" >&2
"${PYTHON:-python3}" -m venv "$exporter"
"$exporter/bin/pip" install --quiet --disable-pip-version-check "mqtt-exporter==$version" >&2
touch "$exporter/installed-$version"
