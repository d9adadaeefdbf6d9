"""What the scripts ask of apt and pip on 32-bit ARM, with stand-ins for both."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SETUP = Path(__file__).parents[2] / "tools/setup.sh"


@pytest.fixture
def calls(tmp_path):
    def calls(architecture, wheels):
        (tmp_path / "bin").mkdir()
        log = f'echo "${{0##*/}} $*" >>"{tmp_path}/log"'
        for name, script in {
            "dpkg": f"echo {architecture}",
            "dpkg-query": "exit 1",
            "sudo": '"$@"',
            "apt-get": f'[ "$1" = update ] || {log}',
            "pip": f'{log}; case "$*" in *--only-binary*) {"true" if wheels else "false"} ;; esac',
        }.items():
            (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / "bin" / name).chmod(0o755)
        script = f'. "{SETUP}"; venv="{tmp_path}"; need_python "{sys.executable}"; install_or_compile rulewatch'
        subprocess.run(["sh", "-euc", script], env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}, check=True)
        return [line.split() for line in (tmp_path / "log").read_text().splitlines()]

    return calls


def test_with_wheels_it_needs_a_blas_and_no_compiler(calls):
    blas, pip = calls("armhf", wheels=True)
    assert (blas[-1], pip[0]) == ("libopenblas0", "pip")


def test_without_them_it_installs_the_build_tools_and_compiles_only_what_has_no_wheel(calls):
    _, _, tools, pip = calls("armhf", wheels=False)
    assert {"apt-get", "build-essential", "python3-dev", "libopenblas-dev", "pkg-config"} <= set(tools)
    assert pip[-2:] == ["--prefer-binary", "rulewatch"]


def test_a_64_bit_system_needs_neither(calls):
    assert [call[0] for call in calls("arm64", wheels=True)] == ["pip"]
