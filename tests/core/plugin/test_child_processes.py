"""A Python child imports what its parent can, wherever the parent's working folder is."""

import pytest
from support.scripts import run_script

PLACES = {
    "beside a types.py": """
        for name in ("types", "enum"):
            with open(f"{name}.py", "w") as file:
                file.write("raise SystemExit")
    """,
    "in a deleted folder": "os.rmdir(os.getcwd())",
}
TRIAL = """
    from crashing import opener
    try:
        anydev.plugin.try_in_child(opener, ["a 'name' for\\u00e9"], b"data")
    except anydev.ModuleError as error:
        print(str(error).splitlines()[-1] == "a 'name' for\\u00e9 b'data'")
"""
CRASHING = """
import os

def opener(name):
    return lambda data: (os.write(2, f"{name} {data}".encode()), os._exit(1))
"""
SHADER = """
    try:
        dev.compile(f"fn f(a: f32) -> f32 {{ return {'a + ' * 50_000} a; }}", "wgsl")
    except anydev.CompileError as error:
        print("compiler crashed" in str(error))
"""


def run_from(folder, place, start, script):
    """`-c` puts the working folder on `sys.path`, as a notebook does."""
    (work := folder / "work").mkdir()
    move = f"import os, sys; sys.path.append({str(folder)!r}); os.chdir({str(work)!r})"
    return run_script("import anydev, anydev.plugin", start, move, PLACES[place], script)


@pytest.mark.parametrize("place", PLACES)
def test_a_trial_runs(place, tmp_path):
    (tmp_path / "crashing.py").write_text(CRASHING)
    assert run_from(tmp_path, place, "", TRIAL) == "True\n"


@pytest.mark.needs("vulkan")
@pytest.mark.parametrize("place", PLACES)
def test_a_shader_is_tried_in_a_child(place, tmp_path):
    assert run_from(tmp_path, place, "dev = anydev.device('vulkan')", SHADER) == "True\n"
