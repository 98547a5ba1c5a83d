"""The platform in whole processes: loaders, children, threads, signals, exit, the command."""

import json
import os
import sys
import sysconfig
from pathlib import Path

import pytest
from support.scripts import python, run_script

pytestmark = pytest.mark.needs("opencl-pocl")

KHRONOS_LOADER = Path(sysconfig.get_path("data"), "lib/libOpenCL.so.1")  # Intel's wheel has it
POCL = "Portable Computing Language"
ENABLE = "import anydev_icd; anydev_icd.enable('host')"
ADD = """
    import numpy as np, pyopencl as cl

    def add(device=None):
        context = cl.Context([device or cl.get_platforms()[0].get_devices()[0]])
        queue, data = cl.CommandQueue(context), np.arange(64, dtype="int32")
        source = "kernel void add(global int* p, int n) { p[get_global_id(0)] += n; }"
        kernel = cl.Kernel(cl.Program(context, source).build(), "add")
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
        for _ in range(50):
            event = kernel(queue, data.shape, None, buffer, np.int32(2))
        cl.enqueue_copy(queue, data, buffer)
        assert (data == np.arange(100, 164)).all()
        return queue, kernel, buffer, event
"""
NAMES = """
    import ctypes

    def names(loader):
        loader, found = ctypes.CDLL(loader), (ctypes.c_void_p * 9)()
        loader.clGetPlatformIDs(9, found, None)
        name, room = ctypes.create_string_buffer(99), ctypes.c_size_t(99)
        ask = lambda each: loader.clGetPlatformInfo(ctypes.c_void_p(each), 0x902, room, name, None)
        return [name.value.decode() for each in found if each and not ask(each)]
"""


@pytest.fixture(autouse=True, scope="module")
def own_folders(tmp_path_factory):
    """Also let Intel's build of the Khronos loader find the libraries that it needs."""
    needed = tmp_path_factory.mktemp("libraries")
    for name in "libsvml.so", "libirng.so", "libimf.so", "libintlc.so.5":
        (needed / name).symlink_to(KHRONOS_LOADER.with_name(name))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LD_LIBRARY_PATH", str(needed), prepend=os.pathsep)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("caches")))
        yield


@pytest.mark.parametrize("ignored", ["", "OCL_ICD_FILENAMES"])
def test_each_loader_lists_it_once_and_first_and_keeps_the_others(ignored):
    """Older versions of ocl-icd ignore that variable."""
    program = f"""
        import json, os, pyopencl as cl
        os.environ.pop({ignored!r}, None)
        print(json.dumps([[p.name for p in cl.get_platforms()], names({str(KHRONOS_LOADER)!r})]))
    """
    own, khronos = json.loads(run_script(ENABLE, NAMES, program))
    assert own[0] == "anydev" and (ignored or khronos[0] == "anydev")
    assert own.count("anydev") == khronos.count("anydev") == 1
    assert POCL in own and POCL in khronos


def test_a_driver_that_the_user_chose_stays_the_only_other(tmp_path):
    (tmp_path / "mine.icd").write_text(Path("/etc/OpenCL/vendors/pocl.icd").read_text())
    program = f"print(names({str(KHRONOS_LOADER)!r}))"
    said = run_script(ENABLE, NAMES, program, OCL_ICD_VENDORS=tmp_path / "mine.icd")
    assert said == f"{['anydev', POCL]}\n"


def test_it_lists_every_device_and_no_backend_lists_it():
    program = """
        import anydev, anydev_icd
        anydev_icd.enable()
        devices = cl.get_platforms()[0].get_devices()
        assert [d.name for d in devices] == [f"{d.target}: {d.name}" for d in anydev.devices()]
        add(next(d for d in devices if d.name.startswith("opencl")))
        print(*(d.name for d in anydev.devices()), sep="\\n")
    """
    plain = "import anydev; print(*(d.name for d in anydev.devices()), sep='\\n')"
    assert run_script(ADD, program) == run_script(plain)


def test_a_sycl_program_starts_beside_it(tmp_path):
    """Listing every device starts SYCL, which must not happen while SYCL is listing this one's."""
    pytest.importorskip("dpctl")
    (tmp_path / "s.py").write_text("import dpctl; print([d.name for d in dpctl.get_devices()])")
    assert "host" not in python("-m", "anydev_icd", tmp_path / "s.py", seconds=60).stdout


def test_a_client_that_opens_the_loader_by_name_finds_it_here_and_in_a_worker():
    program = """
        import subprocess, sys
        print(names("libOpenCL.so")[0], flush=True)
        subprocess.run([sys.executable, "-c", sys.argv[1] + "print(names('libOpenCL.so')[0])"])
    """
    worker = "\n".join(line[4:] for line in NAMES.splitlines()) + "\n"
    assert run_script(ENABLE, NAMES, program, arguments=[worker]) == "anydev\n" * 2


def test_a_loader_that_has_only_its_versioned_name_serves_such_a_client(tmp_path):
    (tmp_path / "libOpenCL.so.1").symlink_to(KHRONOS_LOADER)
    program = "found = names('libOpenCL.so'); print(found[0], len(found) > 1)"
    folders = f"{tmp_path}:{os.environ['LD_LIBRARY_PATH']}"
    assert run_script(ENABLE, NAMES, program, LD_LIBRARY_PATH=folders) == "anydev True\n"


def test_python_workers_get_a_working_platform(tmp_path):
    script = "\n".join(line[4:] for line in ADD.splitlines())
    script += """
import multiprocessing

def work(_):
    return add()[0].device.name.partition(":")[0]

if __name__ == "__main__":
    import anydev_icd
    anydev_icd.enable("host-debug")
    work(0)
    for method in "spawn", "fork":
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(*pool.map(work, [0]))
"""
    (tmp_path / "workers.py").write_text(script)
    done = python(tmp_path / "workers.py", seconds=60)
    assert (done.stdout, done.stderr) == ("host-debug\n" * 2, "")


@pytest.mark.needs("gcc")
def test_other_children_see_only_the_other_platforms(tmp_path):
    (tmp_path / "list.c").write_text("""
        #include <stdio.h>
        int clGetPlatformIDs(unsigned, void **, unsigned *);
        int clGetPlatformInfo(void *, unsigned, size_t, void *, size_t *);
        int main(void) {
            void *found[9] = {0};
            char name[99];
            clGetPlatformIDs(9, found, NULL);
            for (int i = 0; found[i]; i++)
                clGetPlatformInfo(found[i], 0x902, sizeof name, name, NULL), puts(name);
        }""")
    program = f"""
        import subprocess
        loader = {str(KHRONOS_LOADER)!r}
        subprocess.run(["gcc", "list.c", loader, "-Wl,-rpath,{KHRONOS_LOADER.parent}"], check=True)
        subprocess.run(["./a.out"], check=True)
    """
    listed = run_script(ENABLE, program, cwd=tmp_path).splitlines()
    assert POCL in listed and "anydev" not in listed


def test_a_python_of_another_installation_sees_only_the_other_platforms():
    program = (
        f"import os; os.environ['ANYDEV_ICD_PREFIX'] += '2'; print(names({str(KHRONOS_LOADER)!r}))"
    )
    assert "anydev" not in (said := run_script(ENABLE, NAMES, program)) and POCL in said


def test_enable_refuses_what_comes_too_late_and_changes_nothing():
    program = """
        import os, anydev, anydev_icd, pyopencl as cl, pytest
        cl.get_platforms()
        before = dict(os.environ)
        with pytest.raises(anydev.UnsupportedError, match="too late.*libOpenCL"):
            anydev_icd.enable("host")
        print(os.environ == before)
    """
    assert run_script(program) == "True\n"


def test_the_target_can_change_until_the_devices_are_listed():
    program = """
        import anydev, anydev_icd, pyopencl as cl, pytest
        with pytest.raises(anydev.TargetError, match="hots"):
            anydev_icd.enable("hots-fp64")
        anydev_icd.enable("host")
        anydev_icd.enable(anydev.Target.parse("host-debug"))
        print(*(d.version for d in cl.get_platforms()[0].get_devices()))
        anydev_icd.enable("host-debug")
        with pytest.raises(anydev.UnsupportedError, match="already listed host-debug"):
            anydev_icd.enable("host")
    """
    assert run_script(program, quiet=False) == "OpenCL 3.0 anydev host-debug\n"


def test_it_works_with_no_cache_folder_and_refuses_a_shared_temporary_one(tmp_path):
    (tmp_path / "file").touch()
    settings = {"XDG_CACHE_HOME": tmp_path / "file", "TMPDIR": tmp_path}
    assert run_script(ENABLE, NAMES, "print(*names('libOpenCL.so')[:1])", **settings) == "anydev\n"
    (tmp_path / f"anydev-icd-{os.getuid()}").chmod(0o777)
    assert "other users can write" in python("-c", ENABLE, status=1, **settings).stderr


def test_threads_may_make_the_first_call_together_and_share_a_queue():
    program = """
        import sys, warnings
        from concurrent.futures import ThreadPoolExecutor
        warnings.filterwarnings('ignore', 'Overwriting existing')  # PyOpenCL's own race
        sys.setswitchinterval(1e-5)
        with ThreadPoolExecutor(6) as pool:
            queue, kernel, buffer, _ = [*pool.map(lambda _: add(), range(6))][0]

            def more(_):
                own = kernel.clone()
                for _ in range(200):
                    own(queue, (64,), None, buffer, np.int32(1)).wait()

            [*pool.map(more, range(6))]
        cl.enqueue_copy(queue, data := np.empty(64, "int32"), buffer)
        print(data[0])
    """
    assert run_script(ENABLE, ADD, program, PYOPENCL_NO_CACHE=1) == "1300\n"


def test_the_process_exits_in_silence_with_objects_alive():
    program = """
        import atexit, sys
        queue, kernel, buffer, event = sys.kept = add()
        blocker = cl.UserEvent(queue.context)
        held = kernel(other := cl.CommandQueue(queue.context), (64,), None, buffer, np.int32(1),
                      wait_for=[blocker])
        mapped = cl.enqueue_map_buffer(queue, buffer, cl.map_flags.READ, 0, 64, "int32")

        @atexit.register
        def last():
            cl.enqueue_copy(queue, data := np.empty(64, "int32"), buffer)
            print(data[0])
            kernel(queue, (64,), None, buffer, np.int32(1))
    """
    assert run_script(ENABLE, ADD, program) == "100\n"


def test_ctrl_c_in_a_wait_reaches_the_program_and_the_queue_stays_usable():
    program = """
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        queue, kernel, buffer, _ = add()
        blocker = cl.UserEvent(queue.context)
        kernel(queue, (64,), None, buffer, np.int32(1), wait_for=[blocker])
        try:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                queue.finish()
            except cl.Error:
                while True:  # Python raises it at one of the next instructions
                    pass
        except KeyboardInterrupt:
            blocker.set_status(0)
            cl.enqueue_copy(queue, data := np.empty(64, "int32"), buffer)
            print(data[0])
    """
    assert run_script(ENABLE, ADD, program, seconds=60) == "101\n"


def test_the_command_runs_a_program_as_python_would(tmp_path):
    (tmp_path / "show.py").write_text(
        "import sys, pyopencl as cl\n"
        "print(__name__, sys.argv[1:], sys.flags.optimize, cl.choose_devices()[0].version)\n"
        "cl.Context(dev_type=cl.device_type.CPU).get_info(cl.context_info.DEVICES)\n"
        "try: cl.Buffer(cl.create_some_context(), 0, 0)\n"
        "except cl.Error: sys.exit(7)\n"
    )
    words = ["--target", "x", "--", "-m"]
    done = python("-Om", "anydev_icd", "--target=host", tmp_path / "show.py", *words, status=7)
    assert (done.stdout, done.stderr) == (f"__main__ {words} 1 OpenCL 3.0 anydev host\n", "")
    options = "--verbose", "--target", "host-debug", "-m", "show"
    done = python("-m", "anydev_icd", *options, cwd=tmp_path, status=7)
    assert done.stdout == "__main__ [] 0 OpenCL 3.0 anydev host-debug\n"
    assert "clCreateBuffer: CL_INVALID_BUFFER_SIZE: a buffer has 1 to" in done.stderr


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["--target", "host"], 2, "give a script"),
        (["--target", "host-gpu", "x.py"], 1, "anydev_icd: no device has the flags"),
        (["--target", "host", "absent.py"], 2, "absent.py"),
    ],
)
def test_the_command_names_what_is_wrong(words, status, cause):
    said = python("-m", "anydev_icd", *words, status=status).stderr
    assert cause in said and "Traceback" not in said


def test_other_systems_are_refused(monkeypatch):
    import anydev
    import anydev_icd

    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(anydev.UnsupportedError, match="only on Linux"):
        anydev_icd.enable()
