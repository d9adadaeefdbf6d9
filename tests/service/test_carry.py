"""How a config's passwords and keys reach the service. These steps of the installer need no venv of their own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from agent.broker import access
from agent.loader import load
from tests.broker.secure import with_tls
from tools.installer.names import names_in, renamed

PROJECT = Path(__file__).parents[2]
BASE = "id: mine # my comment\nstreams: {pump: {topics: [plant/pump]}}\n"
GID = 990 if os.geteuid() == 0 else os.getegid()


def login(file, link="broker"):
    return f"{link}: {{username: pi, password_file: {file}}}\n"


class Machine:
    def __init__(self, folder):
        self.root, self.home = folder / "root", folder / "home"
        self.etc = self.root / "etc/rulewatch"
        self.config = self.etc / "config.yaml"
        self.home.mkdir()
        self.put("/etc/passwd", "rulewatch:x:990:990::/var/lib/rulewatch:/usr/sbin/nologin\n")
        self.put("/etc/group", "rulewatch:x:990:\n")

    def put(self, path, text, mode=0o644):
        file = Path(f"{self.root}{path}")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(mode)

    def drop_in(self, unit, line):
        self.put(f"/etc/systemd/system/{unit}.service.d/override.conf", f"[Service]\n{line}\n")

    def install(self, draft=None):
        """Returns what went wrong, if anything did."""
        (self.home / "my.yaml").write_text(BASE + (draft or ""))
        env = {name: value for name, value in os.environ.items() if name != "SUDO_USER"} | {"HOME": str(self.home)}
        for step in "check", "place":
            command = sys.executable, "-m", "tools.installer", step, self.root, self.home / "my.yaml" if draft else ""
            result = subprocess.run(command, cwd=PROJECT, env=env, capture_output=True, text=True, umask=0o022)
            if result.returncode:
                return result.stderr
        return None

    def files(self):
        return {path.name: (path.read_text(), path.stat().st_mode & 0o777) for path in self.etc.glob("*")}


@pytest.fixture
def machine(tmp_path):
    umask = os.umask(0o022)
    yield Machine(tmp_path)
    os.umask(umask)


def test_every_file_of_both_brokers_is_copied_for_the_services_group_alone(machine, started):
    started(with_tls(machine.home))
    (machine.home / "pw").write_text("one")
    (machine.home / "up").write_text("two")
    tls = f"tls: {{ca_file: ca.crt, cert_file: ~/client.crt, key_file: '{machine.home}/client.key'}}"
    links = "".join(
        f"{a}: {{username: pi, password_file: {b}, {tls}}}\n" for a, b in [("broker", "pw"), ("upstream", "up")]
    )
    assert machine.install(links) is None
    machine.home.rename(machine.home.with_name("gone"))

    config = load(machine.config)
    assert [access.password(config.broker), access.password(config.upstream)] == ["one", "two"]
    assert [*access.faults(config.broker), *access.faults(config.upstream)] == []
    copies = [path.stat() for path in machine.etc.iterdir() if path != machine.config]
    assert [(copy.st_mode & 0o777, copy.st_gid) for copy in copies] == [(0o640, GID)] * 8
    assert machine.config.read_text().startswith(BASE)


def test_installing_again_changes_nothing_and_an_upgrade_keeps_edits(machine):
    (machine.home / "pw").write_text("one")
    (machine.home / "urls").write_text("ntfy://127.0.0.1/one")
    draft = login("pw") + f"notify: {{urls_file: {machine.home}/urls}}\n"
    assert machine.install(draft) is None
    first = machine.files()
    assert machine.install(draft) is None
    assert machine.files() == first

    (machine.etc / "broker-password").write_text("edited")
    (machine.etc / "notify-urls").write_text("ntfy://127.0.0.1/edited")
    machine.config.write_text(machine.config.read_text() + "homeassistant: true\n")
    edited = machine.files()
    assert machine.install() is None
    assert machine.files() == edited

    assert machine.install(draft) is None
    assert machine.files() == first | {f"{name}.~1~": file for name, file in edited.items()}


def test_an_upgrade_mends_a_config_that_names_a_home_folder(machine):
    machine.put("/home/pi/pw", "one")
    machine.put("/etc/rulewatch/config.yaml", BASE + login("/home/pi/pw"))
    assert machine.install() is None
    assert machine.files() == {
        "broker-password": ("one", 0o640),
        "config.yaml": (BASE + login("broker-password"), 0o644),
        "config.yaml.~1~": (BASE + login("/home/pi/pw"), 0o644),
    }


@pytest.mark.parametrize(("mode", "name"), [(0o644, "/srv/pw"), (0o600, "broker-password")])
def test_a_file_is_copied_only_if_the_service_cannot_read_it(machine, mode, name):
    machine.put("/srv/pw", "one", mode)
    assert machine.install(login("/srv/pw")) is None
    # Files of a user other than root are taken to be the service's own.
    assert machine.config.read_text() == BASE + login(name if os.geteuid() == 0 else "/srv/pw")


def test_a_link_into_a_home_folder_is_seen_through(machine):
    machine.put("/home/pi/pw", "one")
    machine.put("/etc/rulewatch/config.yaml", BASE + login("pw"))
    (machine.etc / "pw").symlink_to("/home/pi/pw")
    assert machine.install() is None
    assert machine.config.read_text() == BASE + login("broker-password")


def test_a_copy_does_not_replace_the_file_of_another_key(machine):
    machine.put("/etc/rulewatch/broker-password", "old")
    (machine.home / "pw").write_text("new")
    assert machine.install(login("pw") + login("broker-password", "upstream")) is None
    config = load(machine.config)
    assert [access.password(config.broker), access.password(config.upstream)] == ["new", "old"]


def test_a_credential_is_left_alone_and_each_service_needs_it(machine):
    draft = login("mqtt") + "notify: {urls_file: urls}\n"
    (machine.home / "urls").write_text("ntfy://127.0.0.1/one")
    machine.drop_in("rulewatch", "LoadCredential=mqtt:/root/mqtt")
    assert "rulewatch-notify.service would not start" in machine.install(draft)
    assert machine.files() == {}
    machine.drop_in("rulewatch-notify", "LoadCredential=mqtt:/root/mqtt")
    assert machine.install(draft) is None
    assert sorted(machine.files()) == ["config.yaml", "notify-urls"]
    assert login("mqtt") in machine.config.read_text()


@pytest.mark.parametrize(
    ("draft", "fault"),
    [
        (login("nowhere"), "broker.password_file: cannot read"),
        ("upstream: {tls: {ca_file: pw}}", "upstream.tls: cannot load the ca_file"),
        (login("pw") + "state_dir: /home/pi/state", "cannot write to the state_dir"),
        (login("pw") + "state_dir: state", "cannot write to the state_dir /etc/rulewatch/state"),
    ],
)
def test_a_config_that_would_not_start_changes_nothing(machine, draft, fault):
    (machine.home / "pw").write_text("old")
    assert machine.install(login("pw")) is None
    before = machine.files()
    (machine.home / "pw").write_text("new")
    assert fault in machine.install(draft)
    assert machine.files() == before


def test_a_state_folder_that_the_unit_was_given_is_accepted(machine):
    machine.drop_in("rulewatch", "ReadWritePaths=/mnt \\\n  -/srv/data")
    assert machine.install("state_dir: /srv/data/rulewatch") is None


@pytest.mark.parametrize(
    "template",
    [
        "# °C\r\nbroker:\r\n  password_file: NAME # mine\r\n",
        "broker: {password_file: &p NAME}\nupstream: {password_file: *p}\n",
        "broker: &b {password_file: NAME}\nupstream: {<<: *b, host: far}\n",
        "upstream: {<<: [{host: far}, {password_file: NAME}], tls: {ca_file: null}}\n",
        "broker:\n  password_file: NAME\n  host: near\n",
    ],
)
@pytest.mark.parametrize("old", ["/home/pi/pw", '"/home/pi/p, w"'])
def test_only_the_name_changes_however_the_yaml_is_written(template, old):
    text = template.replace("NAME", old)
    assert renamed(text, dict.fromkeys(names_in(text), "copy")) == template.replace("NAME", "copy")
