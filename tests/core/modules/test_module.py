import ctypes
import gc
import pickle

import numpy as np
import pytest
from support.scripts import run_script

import anydev
from anydev.plugin import CompileError, Compiler, Description, KernelInfo, hookimpl


def test_a_strangers_language_reaches_a_strangers_format(dev, backend, shout, tmp_path, forget):
    path = tmp_path / "k.shout"
    path.write_text("SCALE 8 4")
    for loaded_as in ("toy", "toy-binary"):
        module = dev.load(path)
        assert backend.loads[-1].format == loaded_as
        assert (module.kernels, module.format, module.log) == (
            ("scale",),
            "toy-binary",
            "a bit loud",
        )
        assert [parameter.size for parameter in module["scale"].signature] == [8, 4]
        forget()
    assert dev.load(module.binary).kernels == ("scale",)
    with pytest.raises(anydev.ModuleError, match="not an image of this toy driver"):
        dev.load(b"\0rubbish")


class Describer:
    @hookimpl
    def anydev_compilers(self):
        return [Compiler(language="toy", format="", version=str)]

    @hookimpl
    def anydev_describe(self, source):
        if "odd" in source.text:
            raise CompileError("refused", "line 1: odd")
        return Description(kernels=(KernelInfo(name="described"),))


def test_a_describer_advises_and_the_driver_decides(dev, backend, plug):
    plug(Describer(), "describer")
    dev.compile("a", "toy")
    assert backend.loads[-1].kernels == (KernelInfo(name="described"),)
    assert dev.compile("odd", "toy").kernels == ("odd",)
    for source, log in (("odd\n!", "line 1: odd"), ("odd\n!the driver's", "the driver's")):
        with pytest.raises(anydev.CompileError) as caught:
            dev.compile(source, "toy")
        assert caught.value.log == log


def test_cpp_names_in_any_spacing_also_from_the_cache(dev):
    for _ in range(2):
        module = dev.compile("ns::f<unsigned~int,~v<int>~>@_Z1\ng@_Z2\ng@_Z3", "toy")
        kernel = module["ns::f<unsigned int, v<int> >"]
        assert module["&::ns :: f< unsigned   int,v<int>>"] is kernel is module["_Z1"]
        assert "ns::f<unsigned int,v<int>>" in module
        assert "ns::f<unsignedint,v<int>>" not in module
        with pytest.raises(anydev.ModuleError, match=r"several kernels.*_Z2, _Z3"):
            module["g"]
        with pytest.raises(anydev.ModuleError, match=r"it has ns::f<.*names=\['ns::f<char>'\]"):
            module["ns::f<char>"]


def test_source_in_another_language_than_the_default_gets_a_hint(host):
    with pytest.raises(anydev.CompileError, match=r"(?s)__global__.*pass language='cuda'"):
        host.compile("__global__ void f(float* p) {}")


def test_an_unknown_name(dev):
    module = dev.compile("saxpy\nscale", "toy")
    with pytest.raises(anydev.ModuleError, match=r"it has saxpy, scale\. Did you mean 'saxpy'"):
        module["saxpi"]
    with pytest.raises(anydev.ArgumentError, match="by name"):
        module[0]
    assert list(module) == ["saxpy", "scale"]
    assert repr(module) == "<Module <source> on toy: saxpy, scale>"


def test_each_module_has_its_own_variables(dev):
    first, second = dev.compile("a", "toy"), dev.compile("a", "toy")
    first.globals["table"].fill(7)
    assert first.globals["table"].numpy().tolist() == [7] * 4
    assert second.globals["table"].numpy().tolist() == [0] * 4
    assert list(first.globals) == ["table"]
    assert first.globals.get("absent") is None
    with pytest.raises(anydev.ModuleError, match="no variable 'absent'; it has table"):
        first.globals["absent"]


def test_dropping_unloads_without_the_collector(dev, backend):
    gc.disable()
    try:
        kernel = dev.compile("a", "toy")["a"]
        kernel(size=1)
        table = dev.compile("a", "toy").globals["table"]
        dev.sync()
        assert backend.live == 2
        del kernel, table
        for _ in range(100):
            dev.compile("a", "toy")["a"](size=1)
            dev.sync()
        assert backend.live == 0
    finally:
        gc.enable()


def test_a_module_that_outlives_its_context_is_not_unloaded_again(dev, backend):
    module = dev.compile("a", "toy")
    dev.release()
    assert backend.live == 0
    fresh = dev.compile("a", "toy")
    del module
    dev.sync()
    assert (backend.live, fresh.kernels) == (1, ("a",))


def test_unload(dev, backend):
    module = dev.compile("a", "toy")
    kernel = module["a"]
    kernel(size=1)
    module.unload()
    module.unload()
    dev.sync()
    assert backend.live == 0
    assert "unloaded" in repr(module)
    uses = (kernel, lambda size: module["a"], lambda size: module.globals["table"])
    for use in (*uses, lambda size: pickle.dumps(module)):
        with pytest.raises(anydev.ReleasedError):
            use(size=1)


def test_pickles_by_description(host, tmp_path):
    path = tmp_path / "k.cl"
    path.write_text("kernel void k(global int* y) { y[get_global_id(0)] = N; }")
    from_source = host.load(path, defines={"N": 5})
    path.unlink()
    small = pickle.dumps(from_source["k"])
    assert len(small) < 1000
    code = """
import pickle, sys, numpy, anydev
y = numpy.zeros(2, "int32")
pickle.loads(bytes.fromhex(sys.argv[1]))(y, size=2)
print(y, anydev.cache.stats().compiles)
"""
    assert run_script(code, arguments=[small.hex()]) == "[5 5] 0\n"


def test_a_binary_pickles_with_its_signatures(dev):
    module = dev.load(dev.compile("a 4", "toy").binary, signatures={"a": "float x"})
    copy = pickle.loads(pickle.dumps(module))
    assert copy.device is dev
    assert copy["a"].signature[0].dtype == np.float32


def test_an_address_keeps_its_module_until_that_is_unloaded(host):
    host.release()
    module = host.compile("int next(int a) { return a + 1; }", "c")
    function = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(module["next"].address)
    del module
    host.trim()
    assert function(1) == 2
    [module] = host._context.addressed
    module.unload()
    assert not host._context.addressed
