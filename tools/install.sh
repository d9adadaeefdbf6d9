#!/bin/sh
# Installs, upgrades or removes the systemd service.
set -eu
. "$(dirname "$0")/setup.sh"

usage() {
    cat <<END
usage: sudo $0 [--config FILE] [--root DIR]
       sudo $0 --remove [--purge] [--root DIR]

Installs this checkout as a service, or upgrades to it, keeping the config and what was learned.

  --config FILE  make FILE the service's config, and start the service
  --remove       remove the service and the program, but keep the config and what was learned
  --purge        with --remove: delete those too
  --root DIR     work inside DIR, and leave this machine's services and packages alone
END
}

misuse() {
    usage >&2
    exit 2
}

root='' new_config='' remove='' purge=''
while [ $# -gt 0 ]; do
    case $1 in
    --config) [ -n "${2-}" ] || misuse; new_config=$2; shift ;;
    --root) [ -n "${2-}" ] || misuse; root=$(realpath -m -- "$2"); root=${root%/}; shift ;;
    --remove) remove=yes ;;
    --purge) purge=yes ;;
    -h | --help) usage; exit ;;
    *) misuse ;;
    esac
    shift
done
case $remove/$purge/$new_config in /yes/* | yes/*/?*) misuse ;; esac
[ -n "$root" ] || [ "$(id -u)" -eq 0 ] || fail "this needs root; run it with sudo"

umask 022
program=$root/opt/rulewatch
config=$root/etc/rulewatch/config.yaml
units=$root/etc/systemd/system
account=$root/etc/sysusers.d/rulewatch.conf
link=$root/usr/local/bin/rulewatch

systemd_is_running() {
    [ -z "$root" ] && [ -d /run/systemd/system ]
}

# Each version gets a venv of its own, so an upgrade that fails leaves the old one as it was.
build_venv() {
    # The service cannot see home folders, where the first Python on PATH may live.
    python=${PYTHON:-/usr/bin/python3}
    [ -n "$root" ] || need_python "$python"
    mkdir -p "$program"
    venv=$(mktemp -d "$program/venv-XXXXXX")
    trap 'rm -rf "$venv"; rmdir --ignore-fail-on-non-empty "$program"' EXIT
    trap 'exit 130' INT TERM
    chmod 755 "$venv"
    echo "Installing into $program" >&2
    "$python" -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check "${project}[sparkplug]"
}

place_config() {
    mkdir -p "${config%/*}"
    if [ -n "$new_config" ]; then
        cmp -s "$new_config" "$config" || install -m 644 --backup=numbered -- "$new_config" "$config"
    elif [ ! -e "$config" ]; then
        install -m 644 "$project/config.yaml" "$config"
    fi
}

place_service() {
    mkdir -p "$units" "${account%/*}" "${link%/*}"
    install -m 644 "$project/systemd/rulewatch.service" "$project/systemd/rulewatch@.service" "$units"
    echo 'u rulewatch - "rulewatch agent" /var/lib/rulewatch' >"$account"
    [ "$(id -u)" -ne 0 ] || systemd-sysusers --root="${root:-/}" - <"$account"
    ln -sfn ../../../opt/rulewatch/venv/bin/rulewatch "$link"
}

install_service() {
    [ -z "$new_config" ] || [ -r "$new_config" ] || fail "cannot read $new_config"
    first_time=
    [ -e "$program/venv" ] || first_time=yes
    build_venv
    if [ -n "$new_config" ] || [ -e "$config" ]; then
        verdict=$("$venv/bin/rulewatch" check -c "${new_config:-$config}" 2>&1) || fail "nothing was changed. $verdict"
    fi
    place_config
    place_service
    trap - EXIT
    ln -sfn "${venv##*/}" "$program/venv"
    "$link" check -c "$config" # again, as relative paths now start elsewhere

    # An agent that is split into shards must not gain an unsplit twin.
    set -- "$units"/*.wants/rulewatch@*.service
    start=
    if [ -n "$new_config" ] && [ ! -L "$1" ]; then
        start=yes
        systemctl --root="${root:-/}" enable rulewatch.service
    fi
    if systemd_is_running; then
        systemctl daemon-reload
        systemctl try-restart rulewatch.service 'rulewatch@*.service'
        [ -z "$start" ] || systemctl start rulewatch.service
    fi
    find "$program" -maxdepth 1 -name 'venv-*' ! -name "${venv##*/}" -exec rm -rf {} +

    echo "Installed $("$link" --version)."
    if [ -n "$first_time" ] && [ -z "$new_config" ]; then
        echo "Edit $config, then: sudo systemctl enable --now rulewatch"
    else
        echo "See how it is doing: rulewatch status -c $config"
    fi
}

remove_service() {
    if systemd_is_running && [ -e "$units/rulewatch.service" ]; then
        systemctl stop rulewatch.service 'rulewatch@*.service'
    fi
    for unit in rulewatch.service rulewatch@.service; do
        [ ! -e "$units/$unit" ] || systemctl --root="${root:-/}" disable "$unit"
        rm -f "$units/$unit"
    done
    rm -rf "$program" "$link" "$account"
    if systemd_is_running; then systemctl daemon-reload; fi
    if [ -n "$purge" ]; then
        rm -rf "${config%/*}" "$root/var/lib/rulewatch"
        rm -rf "$units/rulewatch.service.d" "$units/rulewatch@.service.d"
        echo "Removed rulewatch, its config and what it learned."
    else
        echo "Removed rulewatch. Kept ${config%/*} and $root/var/lib/rulewatch; --remove --purge deletes them."
    fi
}

if [ -n "$remove" ]; then remove_service; else install_service; fi
