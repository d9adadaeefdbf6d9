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
urls=$root/etc/rulewatch/notify-urls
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
    add_extra sparkplug
}

add_extra() {
    "$venv/bin/pip" install --quiet --disable-pip-version-check "${project}[$1]"
}

check_config() {
    verdict=$("$venv/bin/rulewatch" check -c "$1" 2>&1) || fail "nothing was changed. $verdict"
}

# Prints the path of the urls_file that the config $1 names, if it names one.
urls_file_of() {
    "$venv/bin/python" -I -c 'import pathlib, sys, agent.loader
notify = agent.loader.load(pathlib.Path(sys.argv[1])).notify
print(notify.urls_file if notify else "")' "$1"
}

# Sets given_urls, and makes sure that the notifier will start with the config $1 if that asks for one.
prepare_notifier() {
    given_urls=$(urls_file_of "$1")
    [ -n "$given_urls" ] || return 0
    [ -f "$given_urls" ] || [ -f "$urls" ] || fail "nothing was changed. The urls_file $given_urls is missing"
    add_extra notify
    check_config "$1" # again, as only Apprise can judge the URLs
}

# The unit reads the URLs from one place, whatever the config calls the file.
place_urls() {
    if [ -f "$given_urls" ] && ! cmp -s "$given_urls" "$urls"; then
        [ ! -f "$urls" ] || chmod 600 "$urls" # it becomes the backup
        install -m 600 --backup=numbered -- "$given_urls" "$urls"
    fi
    chown "$(id -u):$(id -g)" "$urls"
    chmod 600 "$urls"
    # A relative name now starts beside the installed config, where `check` and `notify --test` must find the file.
    named=$(realpath -ms -- "$(urls_file_of "$config")")
    case $named in
    "${config%/*}"/*) [ "$(realpath -m -- "$named")" = "$(realpath -- "$urls")" ] || {
        mkdir -p "${named%/*}"
        ln -sr --backup=numbered -- "$urls" "$named"
    } ;;
    esac
}

# The notifier runs exactly when the config has a notify section.
switch_notifier() {
    if [ -n "$given_urls" ]; then
        systemctl --root="${root:-/}" enable rulewatch-notify.service
        if systemd_is_running; then systemctl restart rulewatch-notify.service; fi
    else
        systemctl --root="${root:-/}" disable rulewatch-notify.service
        if systemd_is_running; then systemctl stop rulewatch-notify.service; fi
    fi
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
    install -m 644 "$project"/systemd/*.service "$units"
    echo 'u rulewatch - "rulewatch agent" /var/lib/rulewatch' >"$account"
    [ "$(id -u)" -ne 0 ] || systemd-sysusers --root="${root:-/}" - <"$account"
    ln -sfn ../../../opt/rulewatch/venv/bin/rulewatch "$link"
}

install_service() {
    [ -z "$new_config" ] || [ -r "$new_config" ] || fail "cannot read $new_config"
    first_time='' given_urls=''
    [ -e "$program/venv" ] || first_time=yes
    build_venv
    if [ -n "$new_config" ] || [ -e "$config" ]; then
        check_config "${new_config:-$config}"
        prepare_notifier "${new_config:-$config}"
    fi
    place_config
    [ -z "$given_urls" ] || place_urls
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
    switch_notifier
    find "$program" -maxdepth 1 -name 'venv-*' ! -name "${venv##*/}" -exec rm -rf {} +

    echo "Installed $("$link" --version)."
    if [ -n "$first_time" ] && [ -z "$new_config" ]; then
        echo "Edit $config, then: sudo systemctl enable --now rulewatch"
    else
        echo "See how it is doing: rulewatch status -c $config"
    fi
    [ -z "$given_urls" ] || echo "Send a trial message: sudo rulewatch notify -c $config --test"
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
