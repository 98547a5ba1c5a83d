"""Spaces and letters of several scripts, in every path that a user can choose."""

import os

import numpy as np
import pytest
from support.scripts import command, run_script

import anydev

# No code page of Windows has all of these.
AWKWARD = "é ü ж 名"
SOURCES = {
    "cl": "kernel void fill(global int* y) { y[0] = NEAR + FAR; }",
    "c": "void fill(int* y) { y[0] = NEAR + FAR; }",
}


def make_folder(parent, name):
    folder = parent / f"{name} {AWKWARD}"
    folder.mkdir()
    return folder


def write_source(parent, suffix):
    """Write a source, a header beside it and another in a folder, which is returned too."""
    near, far = make_folder(parent, "source"), make_folder(parent, "include")
    (near / f"near {AWKWARD}.h").write_text("#define NEAR 40\n")
    (far / "far.h").write_text("#define FAR 2\n")
    source = near / f"kernel {AWKWARD}.{suffix}"
    text = f'#include "near {AWKWARD}.h"\n#include <far.h>\n{SOURCES[suffix]}\n'
    source.write_text(text, encoding="utf-8")
    return source, far


def result(module, suffix="cl"):
    y = np.zeros(1, "int32")
    module["fill"](y, **{"size": 1} if suffix == "cl" else {})
    return y[0]


@pytest.mark.parametrize("suffix", SOURCES)
def test_sources_and_headers_are_found_and_their_edits_are_seen(suffix, tmp_path):
    source, far = write_source(tmp_path, suffix)
    dev = anydev.device("host")
    assert result(dev.load(source, include_dirs=[far]), suffix) == 42
    (far / "far.h").write_text("#define FAR 3\n")
    assert result(dev.load(source, include_dirs=[far]), suffix) == 43
    (source.parent / f"near {AWKWARD}.h").write_text("#define NEAR 50\n")
    assert result(dev.load(source, options=f'-I "{far}"'), suffix) == 53


def test_an_error_names_its_file(tmp_path):
    source, far = write_source(tmp_path, "cl")
    (far / "far.h").write_text("\n#error on purpose\n")
    with pytest.raises(anydev.CompileError, match="on purpose") as caught:
        anydev.device("host").load(source, include_dirs=[far])
    assert f"{AWKWARD}{os.sep}far.h:2" in str(caught.value).replace("/", os.sep)


def test_a_folder_is_refused_as_one(tmp_path):
    with pytest.raises(anydev.ModuleError, match="Is a directory"):
        anydev.device("host").load(tmp_path)


def test_a_first_run_with_awkward_cache_temporary_and_working_folders(tmp_path):
    source, far = write_source(tmp_path, "cl")
    cache, temporary = make_folder(tmp_path, "cache"), make_folder(tmp_path, "temporary")
    script = """
        import sys, numpy, anydev
        y = numpy.zeros(1, "int32")
        anydev.device("host").load(sys.argv[1], include_dirs=[sys.argv[2]])["fill"](y, size=1)
        print(y[0], anydev.cache.stats().compiles)
    """
    folders = {"ANYDEV_CACHE_DIR": cache} | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), temporary)
    for compiles in (1, 0):
        printed = run_script(script, arguments=[source.name, far], cwd=source.parent, **folders)
        assert printed == f"42 {compiles}\n"
    # Windows cannot remove the file of a module that is loaded, so a later run does.
    assert {path.name for path in temporary.iterdir()} <= {"anydev-modules"}


def test_a_bundle_is_built_replaced_inspected_and_loaded(tmp_path):
    source, far = write_source(tmp_path, "cl")
    bundle = make_folder(tmp_path, "bundles") / f"{AWKWARD}.anydev"
    for value in (2, 3):
        (far / "far.h").write_text(f"#define FAR {value}\n")
        printed = command("build", source, "-I", far, "--target", "host", "-o", bundle).stdout
        assert f"Wrote {bundle} " in printed
        assert result(anydev.device("host").load(bundle)) == 40 + value
    assert list(bundle.parent.iterdir()) == [bundle]
    assert "int* y" in command("inspect", bundle, "--target", "host").stdout
