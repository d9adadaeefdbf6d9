# shellcheck shell=sh
# What demo.sh, test.sh and install.sh share. They source it.

project=$(cd "$(dirname "$0")/.." && pwd)

fail() {
    echo "$(basename "$0"): $*" >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs those of the given Debian packages that are missing.
need_packages() {
    command -v apt-get >/dev/null || {
        echo "This is not Debian, so see to these packages yourself: $*" >&2
        return 0
    }
    missing=
    for package; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing Debian packages:$missing" >&2
    # One broken third-party source fails the update, though Debian's own lists are then fine.
    as_root apt-get update -qq >&2 || true
    # shellcheck disable=SC2086
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing >&2
}

# Makes sure that the Python $1 can make a venv and run numpy.
need_python() {
    "$1" -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "$1 is not Python 3.11 or later; name one that is, as in PYTHON=python3.11"
    # piwheels' numpy links to the system's BLAS.
    if is_32_bit_arm; then need_packages libopenblas0; fi
}

# Not `uname`, as a 32-bit Raspberry Pi OS may run on a 64-bit kernel.
is_32_bit_arm() {
    [ "$(dpkg --print-architecture 2>/dev/null)" = armhf ]
}

# Runs `pip install` in $venv. An older wheel beats a newer source, as piwheels can lag behind a release.
pip_install() {
    "$venv/bin/pip" install --quiet --disable-pip-version-check --prefer-binary "$@" >&2
}

# Installs into $venv. PyPI lacks wheels for 32-bit ARM, so what piwheels lacks too must be compiled.
install_or_compile() {
    if is_32_bit_arm; then
        if pip_install --only-binary :all: "$@"; then return 0; fi
        echo "Not all of it came as wheels, so the rest is compiled. For numpy that can take hours." >&2
        need_packages build-essential cmake libffi-dev libopenblas-dev ninja-build patchelf pkg-config python3-dev
    fi
    pip_install "$@"
}

# Installs the checkout into .venv with the extras $1, unless that has been done since pyproject.toml changed.
need_venv() {
    venv=$project/.venv
    stamp=$venv/installed-$1
    if cmp -s "$project/pyproject.toml" "$stamp"; then return 0; fi
    need_python "${PYTHON:-python3}"
    echo "Installing rulewatch[$1] into $venv" >&2
    [ -x "$venv/bin/pip" ] || "${PYTHON:-python3}" -m venv "$venv"
    install_or_compile --editable "${project}[$1]"
    cp "$project/pyproject.toml" "$stamp"
}
