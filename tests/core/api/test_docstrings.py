"""What `help` says of the public API is complete, and its examples are true."""

import builtins
import dataclasses
import enum
import inspect
import re

import griffe
import pytest
from core.api.documented import public
from support.scripts import TESTS, python, run_script

import anydev

PUBLIC = public()
MAIN_CALLS = {
    "device", "Device.compile", "Device.load", "Device.empty", "Device.upload", "Kernel",
    "Kernel.bind", "copy", "Device.capture", "Device.stream", "from_dlpack", "Mirror", "trace",
}  # fmt: skip
# Other calls return these, so their constructors' parameters are private.
NOT_MADE_BY_USERS = {
    "BoundLaunch", "Buffer", "Device", "Event", "Graph", "Module", "Probe", "Stream", "Trace",
}  # fmt: skip
BOTH_LAUNCHERS = pytest.mark.parametrize("launcher", [None, "python"], ids=["c", "python"])


def sections(thing):
    """Map `text`, `parameters`, `returns` and so on to what a docstring has under each."""
    docstring = griffe.Docstring(inspect.cleandoc(thing.__doc__ or ""))
    parsed = griffe.parse_google(docstring, warnings=False)
    return {section.kind.value: section.value for section in reversed(parsed)}


def documented_call(thing):
    """Return the function whose parameters a docstring must list, if there is one."""
    if thing is anydev.Kernel:
        return thing._launch
    if not inspect.isclass(thing):
        return None if isinstance(thing, property) else thing
    has_fields = dataclasses.is_dataclass(thing) and thing.__dataclass_params__.init
    if has_fields or issubclass(thing, enum.Enum) or thing.__name__ in NOT_MADE_BY_USERS:
        return None
    return thing.__init__ if inspect.isfunction(thing.__init__) else None


def parameter_names(function):
    # `unknown` only catches a launch's mistaken keywords, to refuse them.
    parameters = inspect.signature(function).parameters if function else ()
    return [name for name in parameters if name not in ("self", "unknown")]


def returns_a_value(function):
    if function is anydev.Device.empty:  # which has no annotations where it is C
        return True
    return inspect.signature(function).return_annotation not in (None, "None", "NoReturn")


def faults(thing):
    """Say what is wrong with a docstring."""
    found, call = sections(thing), documented_call(thing)
    first = (thing.__doc__ or "").strip().partition("\n")[0]
    if not first.endswith("."):
        yield "its first line is not a whole sentence"
    listed = [each.name.lstrip("*") for each in found.get("parameters", ())]
    if listed != parameter_names(call):
        yield f"Args has {listed}, not {parameter_names(call)}"
    has_result = "returns" in found or "yields" in found  # as a context manager's has
    if call and has_result != (call.__name__ != "__init__" and returns_a_value(call)):
        yield "it needs Returns if and only if it returns a value"
    for raised in found.get("raises", ()):
        kind = getattr(anydev, raised.annotation, None) or vars(builtins).get(raised.annotation)
        if not (inspect.isclass(kind) and issubclass(kind, BaseException)):
            yield f"{raised.annotation} is no public exception"
    if dataclasses.is_dataclass(thing):
        fields = [field.name for field in dataclasses.fields(thing) if field.name[0] != "_"]
        if missing := set(fields) - {each.name for each in found.get("attributes", ())}:
            yield f"Attributes lacks {sorted(missing)}"


def test_every_public_docstring_has_its_sections():
    assert {"anydev.Device.empty", "anydev.Graph.device", "anydev.testing.run"} <= set(PUBLIC)
    assert [f"{name}: {fault}" for name, thing in PUBLIC.items() for fault in faults(thing)] == []


def test_a_wrong_docstring_is_found():
    def scale(factor, offset) -> float:
        """Scale it

        Args:
            factor: By how much.
            shift: Renamed since.

        Raises:
            ScaleError: There is no such type.
        """

    assert list(faults(scale)) == [
        "its first line is not a whole sentence",
        "Args has ['factor', 'shift'], not ['factor', 'offset']",
        "it needs Returns if and only if it returns a value",
        "ScaleError is no public exception",
    ]


@BOTH_LAUNCHERS
def test_the_examples_print_what_they_show(launcher, tmp_path):
    settings = {"ANYDEV_TARGET": "host", "ANYDEV_LAUNCHER": launcher, "PYTHONPATH": TESTS}
    ran = set(python("-m", "core.api.documented", cwd=tmp_path, **settings).stdout.split())
    assert ran >= {f"anydev.{name}" for name in MAIN_CALLS}
    assert ran == {name for name, thing in PUBLIC.items() if "examples" in sections(thing)}


@BOTH_LAUNCHERS
def test_help_shows_the_text_of_calls_that_may_be_c(launcher):
    script = """
        import anydev
        dev = anydev.device("host")
        for thing in (dev.compile("kernel void k() {}")["k"], anydev.Kernel, dev.empty):
            help(thing)
            print("\\f")
    """
    pages = run_script(script, ANYDEV_LAUNCHER=launcher).split("\f")[:-1]
    for page, thing in zip(pages, [anydev.Kernel, anydev.Kernel, anydev.Device.empty], strict=True):
        words = " ".join(re.sub(r"^ \|", "", page, flags=re.MULTILINE).split())
        assert "Args:" in words and " ".join(thing.__doc__.split()) in words
