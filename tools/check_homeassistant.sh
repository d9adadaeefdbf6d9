#!/bin/sh
# Tests the blueprint and the discovery against the real Home Assistant Core. Arguments go to pytest.
#
#   HASS_PYTHON   a Python that this release of Home Assistant runs on (default python3.14)
#   HASS_VERSION  the release
#   HASS_VENV     where it is installed
set -eu
. "$(dirname "$0")/setup.sh"

version=${HASS_VERSION:-2026.12.4}
export HASS_VENV="${HASS_VENV:-$project/.venv/homeassistant-$version}"

need_packages iproute2 mosquitto
need_venv test
if [ ! -e "$HASS_VENV/installed" ]; then
    python=${HASS_PYTHON:-python3.14}
    command -v "$python" >/dev/null || fail "$python is missing; name a Python for Home Assistant in HASS_PYTHON"
    echo "Installing Home Assistant $version into $HASS_VENV" >&2
    "$python" -m venv "$HASS_VENV"
    "$HASS_VENV/bin/pip" install --quiet "homeassistant==$version"
    "$HASS_VENV/bin/python" "$project/tests/integrations/hass_core.py" requirements >"$HASS_VENV/requirements.txt"
    "$HASS_VENV/bin/pip" install --quiet --requirement "$HASS_VENV/requirements.txt" \
        --constraint "$HASS_VENV"/lib/python*/site-packages/homeassistant/package_constraints.txt
    touch "$HASS_VENV/installed"
fi

# Home Assistant joins multicast groups, so it gets a network of its own, where the only route is loopback.
cd "$project"
PATH=$venv/bin:$PATH:/usr/sbin exec unshare --net --map-root-user \
    sh -c 'ip link set lo up && ip route add default dev lo src 127.0.0.1 && exec "$@"' \
    sh pytest tests/integrations/real_homeassistant.py "$@"
