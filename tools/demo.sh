#!/bin/sh
# Installs rulewatch into .venv and runs the demo.
set -eu
. "$(dirname "$0")/setup.sh"

need_venv demo
exec "$venv/bin/rulewatch" demo "$@"
