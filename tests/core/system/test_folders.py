"""What can be checked on Linux of the code for Windows and macOS."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest
from support.scripts import run_script

import anydev.system
from anydev.modules import formats
from anydev.system.windows import shell

SYSTEM = Path(anydev.system.__file__).parent


def public_names(path):
    for node in ast.parse(path.read_text()).body:
        for each in getattr(node, "targets", [node]):
            name = getattr(each, "name", None) or getattr(each, "id", "_")
            if not name.startswith("_"):
                yield name


def test_windows_has_every_module_and_name_that_posix_has():
    posix, windows = (
        {path.stem: set(public_names(path)) for path in SYSTEM.glob(f"{folder}/[a-z]*.py")}
        for folder in ("posix", "windows")
    )
    assert posix.keys() == windows.keys() == set(anydev.system._MODULES)
    posix["limits"].remove("apply")  # only its own folder calls it
    assert [name for module in posix for name in posix[module] - windows[module]] == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (r"-IC:\new\table -DN=1", [r"-IC:\new\table", "-DN=1"]),
        (
            r'-I "C:\Program Files\k" -I\\server\share',
            ["-I", r"C:\Program Files\k", r"-I\\server\share"],
        ),
        (r"-I 'C:\a b\' -w", ["-I", "C:\\a b\\", "-w"]),
        (r'-DNAME=\"x\" "-DTEXT=\"a b\""', ['-DNAME="x"', '-DTEXT="a b"']),
        ("-IC:\\k\\ -w", ["-IC:\\k\\", "-w"]),
    ],
)
def test_options_keep_their_backslashes_on_windows(text, words):
    assert shell.split(text) == words


def test_the_worker_of_macos_answers_and_is_no_child_of_ours():
    script = """
        import os
        from anydev.plugin import compiler_worker
        from anydev.system import workers
        workers.PRELUDE = workers._SPAWN
        with compiler_worker("os", "getppid") as parent:
            print(parent() != os.getpid())
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            print("no children")
    """
    assert run_script(script) == "True\nno children\n"


def zig(*arguments):
    subprocess.run([sys.executable, "-m", "ziglang", *arguments], check=True)


@pytest.mark.parametrize("cpu", ["x86_64", "aarch64"])
def test_windows_code_is_known_by_its_content(cpu, tmp_path):
    source, code, linked = (tmp_path / name for name in ("k.c", "k.obj", "k.bin"))
    source.write_text("int start(void) { return 0; }")
    zig("clang", "-target", f"{cpu}-windows-gnu", "-c", source, "-o", code)
    assert formats.by_magic(code.read_bytes()) == "cpu-object"
    zig("lld-link", "-dll", "-noentry", code, f"-out:{linked}")
    assert formats.by_magic(linked.read_bytes()) == "shared-library"
    zig("lld-link", "-entry:start", "-subsystem:console", code, f"-out:{linked}")
    assert formats.by_magic(linked.read_bytes()) is None


def test_text_that_starts_as_a_windows_library_does():
    assert formats.by_magic(b"MZ") is formats.by_magic(b"MZ_EXPORT int f(void);" * 9) is None
