import os
from pathlib import Path

import numpy as np
import pytest

import anydev

SOURCE = Path(__file__).with_name("functions.cpp")
NAMES = [
    "shapes::total<double>",
    "shapes::total<int, 3>",
    "size_of<short>(short, short)",
    "inlined",
]


@pytest.fixture
def module(dev):
    return dev.load(SOURCE, names=NAMES)


def test_functions_have_their_source_names(module):
    assert set(module.kernels) == {
        *NAMES, "shapes::Box::sides", "shapes::area", "shapes::after_empty", "kind(int)",
        "kind(const float*, double)", "increment", "square", "length", "prime", "fail",
        "report_unload",
    }  # fmt: skip
    assert module["shapes::Box::sides"]() == 4
    assert (module["kind(int)"](0), module["kind(const float *,double)"](None, 0)) == (1, 2)


def test_names_instantiates_templates(module):
    assert module["shapes::total<double>"](np.arange(4.0), 4) == 6
    assert module["shapes::total<int,3>"](np.arange(4, dtype="int32"), 4) == 18
    assert module["size_of<short>(short, short)"](0, 0) == 4
    assert module["inlined"]() == 9


def test_references_and_classes(module):
    assert module["shapes::area"]((2, 3)) == 6
    assert module["shapes::after_empty"]((), 2**40) == 2**40
    assert module["square"](2j) == -4
    x = np.array([4], "int32")
    module["increment"](x)
    assert x[0] == 5


def test_a_class_that_owns_memory_is_not_made_from_bytes(module):
    length = module["length"]
    with pytest.raises(anydev.UnsupportedError, match="std::vector"):
        length(np.zeros((), length.signature[0].dtype)[()])


def test_constructors_run_once_and_destructors_on_unload(dev, module):
    assert (module["prime"](3), module.globals["shapes::made"].numpy()) == (7, 1)
    flag = dev.zeros(1, "int32")
    module["report_unload"](flag)
    module.unload()
    dev.sync()
    assert flag.numpy()[0] == 1


def test_exceptions(module):
    assert module["fail"](0) == 1
    with pytest.raises(anydev.LaunchError, match=r"fail threw a C\+\+ exception: it went wrong"):
        module["fail"](1)
    with pytest.raises(anydev.LaunchError, match="not a std::exception"):
        module["fail"](2)


@pytest.mark.parametrize("name", ["missing<int>", "f; int g", "variable", "declared"])
def test_names_that_name_no_function(dev, name):
    with pytest.raises(anydev.CompileError, match="names="):
        dev.compile("int variable; int declared(); int f() { return 0; }", "c++", names=[name])


def test_the_compiled_part_of_the_standard_library(dev):
    source = """
        #include <unordered_map>
        int digits(int n) {
            std::unordered_map<int, int> seen;
            for (int i = 0; i < n; i++) seen[i % 7]++;
            return seen.size();
        }"""
    assert dev.compile(source, "c++")["digits"](100) == 7


@pytest.mark.timeout(1200)
@pytest.mark.skipif(not os.environ.get("ANYDEV_TEST_EXHAUSTIVE"), reason="builds most of libc++")
def test_streams_threads_and_files(dev, capfd):
    source = """
        #include <filesystem>
        #include <format>
        #include <future>
        #include <iostream>
        #include <regex>
        void report() {
            auto answer = std::async(std::launch::async, [] { return 42; });
            std::cout << std::format("{:.2f} ", 1.5) << answer.get() << ' '
                      << std::regex_match("aab", std::regex("a+b"))
                      << std::filesystem::exists("/") << '\\n';
        }"""
    dev.compile(source, "c++")["report"]()
    assert capfd.readouterr().out == "1.50 42 11\n"
