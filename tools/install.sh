#!/bin/sh
# Installs, upgrades or removes the systemd service.
set -eu
. "$(dirname "$0")/setup.sh"

usage() {
    cat <<END
usage: sudo $0 [--config FILE] [--root DIR]
       sudo $0 --remove [--purge] [--root DIR]

Installs this checkout as a service, or upgrades to it, keeping the config and what was learned.
If the config has a notify section, the notifier is installed and started too.

  --config FILE  make FILE the service's config, copy its passwords and keys, and start the service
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
user_entry='u rulewatch - "rulewatch agent" /var/lib/rulewatch'

systemd_is_running() {
    [ -z "$root" ] && [ -d /run/systemd/system ]
}

# A venv holds no Python of its own, and its wheels suit one version and one processor.
image_has_this_python() {
    real=$(realpath -- "$(command -v "$python")")
    cmp -s -i 18 -n 2 -- "$real" "$root$real" # an ELF file names its processor there
}

# Each version gets a venv of its own, so an upgrade that fails leaves the old one as it was.
build_venv() {
    # The service cannot see home folders, where the first Python on PATH may live.
    python=${PYTHON:-/usr/bin/python3}
    if [ -z "$root" ]; then
        need_python "$python"
    elif [ -e "$root/usr/lib/os-release" ] && ! image_has_this_python; then
        fail "$root lacks $real for this processor; chroot into it, and run this there without --root"
    fi
    mkdir -p "$program"
    venv=$(mktemp -d "$program/venv-XXXXXX")
    trap 'rm -rf "$venv"; rmdir --ignore-fail-on-non-empty "$program"' EXIT
    trap 'exit 130' HUP INT TERM
    chmod 755 "$venv"
    echo "Installing into $program" >&2
    "$python" -m venv "$venv"
    add_extra sparkplug
}

add_extra() {
    if [ -z "$root" ]; then install_or_compile "${project}[$1]"; else pip_install "${project}[$1]"; fi
}

# Runs a step of tools/installer.
step() {
    PYTHONPATH=$project "$venv/bin/python" -B -P -m tools.installer "$1" "${root:-/}" "$new_config"
}

# Sets notify if the config has that section.
check_config() {
    [ -n "$new_config" ] || [ -e "$config" ] || return 0
    notify=$(step extras)
    [ -z "$notify" ] || add_extra notify
    step check
}

place_account() {
    if [ "$(id -u)" -eq 0 ]; then
        mkdir -p "$root/etc"
        echo "$user_entry" | systemd-sysusers --root="${root:-/}" -
    else
        echo "Only root can give files to the service's group, so an image that is to boot needs sudo." >&2
    fi
}

place_service() {
    mkdir -p "$units" "${account%/*}" "${link%/*}"
    install -m 644 "$project"/systemd/*.service "$units"
    echo "$user_entry" >"$account"
    ln -sfn "${venv##*/}" "$program/venv"
    ln -sfn ../../../opt/rulewatch/venv/bin/rulewatch "$link"
}

switch_agent() {
    # An agent that is split into shards must not gain an unsplit twin.
    set -- "$units"/*.wants/rulewatch@*.service
    start=
    if [ -n "$new_config" ] && [ ! -L "$1" ]; then
        start=yes
        systemctl --root="${root:-/}" enable rulewatch.service
    fi
    systemd_is_running || return 0
    systemctl daemon-reload
    systemctl try-restart rulewatch.service 'rulewatch@*.service'
    [ -z "$start" ] || systemctl start rulewatch.service
    # One that gave up on its old config gets another go, but one that was stopped stays stopped.
    for unit in "$units"/*.wants/rulewatch.service "$@"; do
        if [ -L "$unit" ] && systemctl --quiet is-failed "${unit##*/}"; then systemctl start "${unit##*/}"; fi
    done
}

# The notifier runs exactly when the config has a notify section.
switch_notifier() {
    if [ -n "$notify" ]; then
        systemctl --root="${root:-/}" enable rulewatch-notify.service
        if systemd_is_running; then systemctl restart rulewatch-notify.service; fi
    else
        systemctl --root="${root:-/}" disable rulewatch-notify.service
        if systemd_is_running; then systemctl stop rulewatch-notify.service; fi
    fi
}

install_service() {
    [ -z "$new_config" ] || [ -r "$new_config" ] || fail "cannot read $new_config"
    first_time='' notify=''
    [ -e "$program/venv" ] || first_time=yes
    build_venv
    check_config
    place_account
    [ -z "$root" ] || step relocate
    step place
    trap - EXIT
    place_service
    switch_agent
    switch_notifier
    find "$program" -maxdepth 1 -name 'venv-*' ! -name "${venv##*/}" -exec rm -rf {} +

    echo "Installed $("$venv/bin/python" -I -m agent --version)."
    if [ -n "$first_time" ] && [ -z "$new_config" ]; then
        echo "Edit $config, then: sudo systemctl enable --now rulewatch"
    else
        echo "See how it is doing: sudo rulewatch status -c $config"
    fi
    [ -z "$notify" ] || echo "Send a trial message: sudo rulewatch notify -c $config --test"
}

remove_service() {
    # First, or it would report the agent as offline.
    if systemd_is_running && [ -e "$units/rulewatch-notify.service" ]; then
        systemctl stop rulewatch-notify.service
    fi
    if systemd_is_running && [ -e "$units/rulewatch.service" ]; then
        systemctl stop rulewatch.service 'rulewatch@*.service'
    fi
    for unit in rulewatch.service rulewatch@.service rulewatch-notify.service; do
        [ ! -e "$units/$unit" ] || systemctl --root="${root:-/}" disable "$unit"
        rm -f "$units/$unit"
    done
    rm -rf "$program" "$link" "$account"
    if systemd_is_running; then systemctl daemon-reload; fi
    if [ -n "$purge" ]; then
        rm -rf "${config%/*}" "$root/var/lib/rulewatch" "$root/var/lib/rulewatch-notify"
        rm -rf "$units/rulewatch.service.d" "$units/rulewatch@.service.d" "$units/rulewatch-notify.service.d"
        echo "Removed rulewatch, its config and what it learned."
    else
        echo "Removed rulewatch. Kept ${config%/*} and $root/var/lib/rulewatch; --remove --purge deletes them."
    fi
}

if [ -n "$remove" ]; then remove_service; else install_service; fi
