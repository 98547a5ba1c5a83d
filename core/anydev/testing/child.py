"""Test scenarios that need a process of their own.

`run_scenario` starts `python -m anydev.testing.child SCENARIO`, and pipes it a `Setup`'s fields.
"""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anydev
from anydev.system import shell
from anydev.testing import manifest, surroundings
from anydev.testing.expect import Unsupported, assume, raises, same
from anydev.testing.rig import Rig

UNSUPPORTED = 77

_PATIENCE_SECONDS = 60
_SCENARIO_SECONDS = 200
_PROMPT_SECONDS = 0.5
_TRYING_SECONDS = 10

_kept_until_exit: list[Any] = []


@dataclass(frozen=True)
class Setup:
    """The inputs of a scenario. `pickled` is not loaded yet, since that would open the device."""

    backend: str
    target: str
    manifest_path: Path | None
    pickled: bytes

    def open(self) -> Rig:
        """Open the device."""
        return Rig(anydev.device(self.target), self.manifest_path)


def run_scenario(rig: Rig, scenario: str, given: object = None) -> subprocess.CompletedProcess[str]:
    """Run a function of this module in a new process, which must succeed. Return its output."""
    installed = manifest.entry_points(rig.dev.backend)
    assume(installed, "a new process cannot open a backend that is not installed")
    setup = rig.dev.backend, str(rig.dev.target), rig.manifest_path, pickle.dumps(given)
    done = subprocess.run(
        [sys.executable, "-m", "anydev.testing.child", scenario],
        input=pickle.dumps(setup),
        capture_output=True,
        timeout=_SCENARIO_SECONDS,
    )
    output, errors = (
        each.decode(errors="replace").replace("\r\n", "\n") for each in (done.stdout, done.stderr)
    )
    assume(done.returncode != UNSUPPORTED, output.strip())
    assert done.returncode == 0, f"the process ended with status {done.returncode}\n{errors}"
    return subprocess.CompletedProcess(done.args, 0, output, errors)


def exit_without_clean_up(setup: Setup) -> None:
    """Use an unpickled kernel and buffer, then exit with live objects, threads and queued work."""
    saxpy, x = pickle.loads(setup.pickled)
    rig = setup.open()
    dev, y = rig.dev, rig.dev.zeros(100, "float32")
    saxpy(y, x, 2.0, 100, cover=100)
    same(y, 2 * x.numpy())
    with dev.capture() as graph:
        y.fill(0)
    graph.replay()
    stream, busy = dev.stream(), threading.Event()
    cycle: list[Any] = [dev.zeros(100, "float32"), dev.pinned(100, "float32"), stream.record()]
    cycle.append(cycle)
    if rig.info.dlpack:
        _kept_until_exit.extend([x.__dlpack__(), anydev.from_dlpack(y, device=dev)])

    def keep_working() -> None:
        own = dev.stream()
        while True:
            result = dev.zeros(100, "float32")
            saxpy(result, x, 2.0, 100, cover=100, stream=own)
            result.numpy()
            busy.set()

    work = rig.slow_work(0.2)
    threading.Thread(target=keep_working, daemon=True).start()
    assert busy.wait(_PATIENCE_SECONDS), "the daemon thread got nothing done"
    _kept_until_exit.extend([graph, stream, work.start(stream)])


def _in_a_fork(what: str, act: Callable[[], object]) -> None:
    """Expect a forked child to do something and then go through a normal exit."""
    if sys.platform == "win32":
        raise Unsupported("this system has no fork")
    if not (pid := os.fork()):
        signal.alarm(_PATIENCE_SECONDS)
        act()
        sys.exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    ending = "hung" if status == -signal.SIGALRM else f"ended with status {status}"
    assert status == 0, f"a child {what} {ending}"


def fork(setup: Setup) -> None:
    """Fork before the device's first use, and after."""
    warnings.filterwarnings("ignore", "This process.*multi-threaded", DeprecationWarning)
    for entry in manifest.entry_points(setup.backend):
        entry.load()
    _in_a_fork("forked after only the import", lambda: setup.open().confirm_usable())

    rig = setup.open()
    fork_safe, values = rig.info.fork_safe, rig.data(100)
    rig.confirm_usable()
    buffer, work = rig.dev.upload(values), rig.stall()
    same(work.state, work.expected)

    def use_device() -> None:
        same(buffer, values)
        same(work.start().state, work.expected)
        rig.confirm_usable()

    def expect_refusal() -> None:
        for use in (buffer.numpy, work.start, rig.dev.sync, rig.confirm_usable):
            with raises(anydev.Error, "spawn"):
                use()

    _in_a_fork("that used the device", use_device if fork_safe else expect_refusal)
    pending = rig.stall()
    time.sleep(0.02)  # for the driver's own threads to take the work up
    _in_a_fork("that never touched the device", lambda: None)
    same(pending.state, pending.expected)
    use_device()


def _interrupted_after(wait: Callable[[], object]) -> float | None:
    """Return how long Ctrl-C took to end a wait; None if the wait ended first."""
    sent: list[float] = []

    def press() -> None:
        sent.append(time.perf_counter())
        shell.press_ctrl_c()

    timer, ended = threading.Timer(0.02, press), float("inf")
    try:
        timer.start()
        wait()
        ended = time.perf_counter()
        time.sleep(_PATIENCE_SECONDS)
    except KeyboardInterrupt:
        return None if ended < sent[0] else time.perf_counter() - sent[0]
    raise AssertionError("Ctrl-C was swallowed")


def interrupt(setup: Setup) -> None:
    """Interrupt each kind of wait. A loaded machine gets further tries, with longer work."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    rig = setup.open()
    stream, waited_for = rig.dev.stream(), False
    # Only the time that work really took counts, since a loaded machine misjudges its pace.
    seconds, spent = 0.8, 0.0
    while spent < _TRYING_SECONDS:
        work, began = rig.slow_work(seconds), time.perf_counter()
        work.start(stream)
        queueing = time.perf_counter() - began
        delays = [_interrupted_after(w) for w in (stream.sync, rig.dev.sync, work.state.numpy)]
        if None not in delays:
            # Recording an event may itself be the wait, on a backend that has none.
            delays.append(_interrupted_after(lambda: stream.record().sync()))
        resumed = time.perf_counter()
        same(work.state, work.expected, "after Ctrl-C")
        remaining = time.perf_counter() - resumed
        if all(d is not None and d < _PROMPT_SECONDS for d in delays) and remaining > 0.1:
            return
        waited_for |= delays[0] is not None
        asynchronous = waited_for or queueing <= 0.2
        assume(asynchronous, "a launch returns only when it has ended, so there is no wait")
        seconds, spent = 2 * seconds, spent + time.perf_counter() - began
    raise AssertionError(f"seconds from Ctrl-C to the end of each wait: {delays}")


def unusual_settings(setup: Setup) -> None:
    """Open, use and release a device under unusual settings, made before it starts or after."""
    early, x, y, a, expected = pickle.loads(setup.pickled)
    surroundings.handle_scheduler_signals()
    if early:
        surroundings.make_unusual()
    watch = surroundings.Watch()
    rig = setup.open()
    watch.note("listing")
    rig.confirm_usable()
    watch.note("first use")
    if not early:
        many = rig.dev.zeros(len(x), "float32")  # so that the driver has started its threads
        rig.saxpy(many, many, a, len(x))
        rig.dev.sync()
        with watch.accepting_changes():
            surroundings.make_unusual()

    def compile_uncached(path: Path, language: str) -> anydev.Module:
        blanks = "".join(" \t"[byte & 1] for byte in os.urandom(48))  # which no cache has seen
        return rig.dev.compile(f"{path.read_text(encoding='utf-8')}\n{blanks}\n", language)

    saxpy = compile_uncached(rig.file_of("saxpy"), rig.manifest.language)["saxpy"]
    show = None
    if rig.prints:
        show = compile_uncached(manifest.KERNELS / "printing.cl", "opencl-c")["show"]
    watch.note("compiling")

    def work() -> None:
        for n in (8, 1024, len(x)):  # a small launch may run on the calling thread
            result = rig.dev.upload(y[:n])
            saxpy(result, rig.dev.upload(x[:n]), a, n, cover=n)
            same(result.numpy().view("uint32"), expected[:n], f"the bits of {n} results")
        if show is not None:
            show(a, size=1)
            rig.dev.sync()

    work()
    with ThreadPoolExecutor(1) as pool:  # some drivers put a waiting thread to work
        pool.submit(work).result()
    watch.note("launching")
    borrowed = rig.info.signals
    rig.dev.release()
    watch.note("releasing")
    watch.confirm({"first use": borrowed, "compiling": borrowed, "launching": borrowed})


def decimal_comma(setup: Setup) -> None:
    """Print from a kernel in a locale that writes 1,5."""
    found = surroundings.use_decimal_comma()
    assume(found, "this system has no locale with a decimal comma, such as de_DE.UTF-8")
    rig = setup.open()
    rig.portable("printing", "show")(1.31, size=1)
    rig.dev.sync()


def main() -> None:
    """Run the scenario that the command line names."""
    shell.prepare_output()
    try:
        globals()[sys.argv[1]](Setup(*pickle.load(sys.stdin.buffer)))
    except Unsupported as missing:
        print(missing)
        sys.exit(UNSUPPORTED)


if __name__ == "__main__":
    main()
