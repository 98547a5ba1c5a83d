"""Each subcommand of `anydev`, in a process of its own. `build` is in test_paths.py."""

import json
import os
import shutil
import subprocess
import sysconfig

from PIL import Image
from support.scripts import command, run_script

import anydev


def test_the_installed_program():
    program = shutil.which("anydev", path=sysconfig.get_path("scripts"))
    assert subprocess.check_output([program, "--version"], text=True).split() == [
        "anydev",
        anydev.__version__,
    ]


def test_devices_lists_the_cpu():
    devices = json.loads(command("devices", "--json").stdout)["devices"]
    (host,) = (dev for dev in devices if dev["target"] == "host")
    assert "cpu" in host["features"] and host["limits"]["max_allocation"] > 2**28
    assert {"opencl-c", "c"} <= set(host["languages"])


def test_demo(tmp_path):
    printed = command("demo", "--target", "host", "-o", "démo 名.png", cwd=tmp_path).stdout
    assert "démo 名.png" in printed
    with Image.open(tmp_path / "démo 名.png") as picture:
        assert len(set(picture.convert("L").tobytes())) > 100


def test_cache(tmp_path):
    folder = {"ANYDEV_CACHE_DIR": tmp_path / "caché 名"}
    run_script("from anydev.plugin import cached; cached(['k'], lambda: b'x')", **folder)
    row = command("cache", "info", **folder).stdout.splitlines()[1]
    assert row.split()[:2] == ["user", "1"] and row.endswith("caché 名")
    assert command("cache", "clear", **folder).stdout.startswith("Removed 1 entries")


def test_an_error_is_one_line_that_names_the_file(tmp_path):
    done = command("inspect", "é ж 名.cl", cwd=tmp_path, status=1)
    assert done.stderr == "anydev: cannot read é ж 名.cl: No such file or directory\n"


def test_a_new_backend_runs_kernels(tmp_path):
    command("new-backend", "sample", cwd=tmp_path)
    (folder,) = tmp_path.iterdir()
    (folder / "sample-1.dist-info").mkdir()
    (folder / "sample-1.dist-info/METADATA").write_text("Name: sample\nVersion: 1\n")
    entry = "[anydev.backends]\nsample = anydev_sample\n"
    (folder / "sample-1.dist-info/entry_points.txt").write_text(entry)
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    tests = ("--only=copies.no_call_per_element", "--only=settings.made_after*")
    assert " 0 failed" in command("conformance", "sample", *tests, PYTHONPATH=path).stdout
