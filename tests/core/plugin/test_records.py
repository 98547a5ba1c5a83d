"""Records work with the standard library's tools, although they name the package as their home."""

from support.scripts import run_script

# `Parameter` and `Variable` are left out: their module may not import NumPy.
HINTS = """
    import dataclasses, typing, anydev.plugin
    for name in sorted({*anydev.plugin.__all__} - {"Parameter", "Variable"}):
        if dataclasses.is_dataclass(record := getattr(anydev.plugin, name)):
            assert [*typing.get_type_hints(record)] == [f.name for f in dataclasses.fields(record)]
            print(name)
"""


def test_type_hints_resolve():
    assert "Sampler" in run_script(HINTS).split()
