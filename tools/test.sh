#!/bin/sh
# Installs whatever the tests need and is missing, then runs them. Arguments go to pytest.
set -eu
. "$(dirname "$0")/setup.sh"

need_packages chromium git mosquitto mosquitto-clients openssl procps python3-venv systemd tzdata
need_venv test
cd "$project"
PATH=$venv/bin:$PATH exec pytest "$@"
