"""When the machine lets it down, the command never exits 0 with partial output, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.harness import manifests
from tests.harness.argocd import App, generate
from tests.harness.command import run
from tests.harness.parts import PLUGIN, application, chart, crd, resource
from tests.harness.processes import wait_for
from tests.harness.repository import write_files
from tests.harness.sidecar import Sidecar
from tests.harness.tools import require

LARGE = manifests.dump([crd("example.com", "Widget"), resource("v1", "ConfigMap", "a", data={"a": "x" * 200_000})])
CHART = chart("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n")
ENDLESS = {**CHART, "templates/b.yaml": "{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}"}


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-", "| head -c 10 >/dev/null"])
def test_stdout_that_cannot_take_it_all(redirection):
    result = run("bash", "-o", "pipefail", "-c", f"cmp render - {redirection}", stdin=LARGE)
    assert (result.status, result.stderr.startswith("error: cannot write to stdout")) == (2, True), result.stderr


def test_a_full_disk_leaves_the_old_report_whole(tmp_path):
    """The kernel's limit on a file's size stands in for the disk."""
    (tmp_path / "report.json").write_text("old")
    result = run(
        require("prlimit"), "--fsize=100", "cmp", "render", "-", "--report", "report.json", stdin=LARGE, cwd=tmp_path
    )
    assert (result.status, result.stdout) == (2, "")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"report.json": "old"}


@pytest.mark.parametrize("fault", ["terminated", "helm-killed", "timed-out"])
def test_a_render_that_is_cut_short(fault, helm4, tmp_path):
    (tmp_path / "tmp").mkdir()
    env = {**os.environ, "TMPDIR": str(tmp_path / "tmp"), "CMP_TIMEOUT": "5" if fault == "timed-out" else "200"}
    command = ["cmp", "render", write_files(tmp_path / "chart", ENDLESS)]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as render:
        children = Path(f"/proc/{render.pid}/task/{render.pid}/children")
        helm = int(wait_for(children.read_text, "helm to start", interval=0.02))
        if fault != "timed-out":
            os.kill(*((render.pid, signal.SIGTERM) if fault == "terminated" else (helm, signal.SIGKILL)))
        stdout, stderr = render.communicate()
    if helm_survived := Path(f"/proc/{helm}").exists():
        os.kill(helm, signal.SIGKILL)  # it would never end by itself
    assert (render.returncode, stdout, stderr.startswith(b"error: ")) == (2, b"", True)
    assert (list((tmp_path / "tmp").iterdir()), helm_survived) == ([], False)


def test_fifty_renders_at_once_through_the_cmp_server(helm4, tmp_path):
    write_files(tmp_path / "chart", CHART)
    names = [f"app{number}" for number in range(50)]
    with Sidecar({"CMP_TIMEOUT": 250}) as sidecar, ThreadPoolExecutor(len(names)) as pool:
        renders = pool.map(
            lambda name: generate(App(application(name, path="chart", plugin=PLUGIN), tmp_path), sidecar), names
        )
        assert [[item["metadata"]["name"] for item in objects] for objects in renders] == [[name] for name in names]
        wait_for(
            lambda: [path.name for path in sidecar.tmp.rglob("*")] == ["_cmp_server"], "a clean folder", timeout=20
        )


# Takes a signal's name, then the command's arguments. Its last line is helm's status, or None if nobody waited for it.
SIGNAL_AS_HELM_STARTS = """
import atexit, signal, subprocess, sys
from cmp.__main__ import main

number = signal.Signals[sys.argv.pop(1)]

class Interrupted(subprocess.Popen):
    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        atexit.register(self.kill)
        atexit.register(lambda: print(self.returncode, file=sys.stderr))
        signal.raise_signal(number)

subprocess.Popen = Interrupted
main()
"""


@pytest.mark.parametrize(
    ("name", "env", "error"),
    [
        ("SIGTERM", {}, "error: stopped by SIGTERM"),
        (
            "SIGALRM",
            {"ARGOCD_APP_NAME": "app"},
            "error: timed out after 50 s while rendering the app. CMP_TIMEOUT sets the limit, in seconds",
        ),
    ],
    ids=["terminated", "timed-out"],
)
def test_a_signal_just_as_helm_starts_still_ends_it_and_waits_for_it(name, env, error, helm4, tmp_path):
    """SIGALRM is the sidecar's time limit."""
    folder = write_files(tmp_path, ENDLESS)
    result = run(sys.executable, "-c", SIGNAL_AS_HELM_STARTS, name, "render", ".", env=env, cwd=folder)
    assert (result.status, result.stdout) == (2, "")
    assert result.stderr.splitlines() == [error, str(-signal.SIGKILL)]


# `interrupt_main` leaves a handler due without ending a system call, as a signal does that comes just before the call.
SIGNAL_BEFORE_THE_WAIT = """
import _thread, atexit, signal, subprocess, sys, threading
from cmp.__main__ import main

class Interrupted(subprocess.Popen):
    def __init__(self, _, **options):
        super().__init__(["sleep", "60"], **options)
        atexit.register(lambda: print(self.returncode, file=sys.stderr))
        threading.Timer(0.5, _thread.interrupt_main, [signal.SIGTERM]).start()

subprocess.Popen = Interrupted
main()
"""


def test_a_signal_that_does_not_interrupt_the_wait_still_ends_a_silent_program(tmp_path):
    result = run(sys.executable, "-c", SIGNAL_BEFORE_THE_WAIT, "render", write_files(tmp_path, CHART))
    assert (result.status, result.stdout) == (2, "")
    assert result.stderr.splitlines() == ["error: stopped by SIGTERM", str(-signal.SIGKILL)]
