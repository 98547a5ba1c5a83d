"""Scenes that need a process of their own: `python -m anydev.testing.child SCENE BACKEND TARGET`.

Standard input holds a pickle from the test that started the process.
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
from anydev.testing import manifest, surroundings
from anydev.testing.expect import Unsupported, raises, same
from anydev.testing.rig import Rig

UNSUPPORTED = 77

_PATIENCE_SECONDS = 60
_SCENE_SECONDS = 200
_PROMPT_SECONDS = 0.5
_TRYING_SECONDS = 10

_kept_until_exit: list[Any] = []


@dataclass(frozen=True)
class Stage:
    """What a scene is told. The device is not open yet."""

    backend: str
    target: str
    manifest_path: Path | None
    pickled: bytes

    def open(self) -> Rig:
        """Open the device."""
        return Rig(anydev.device(self.target), self.manifest_path)


def play(rig: Rig, scene: str, given: object = None) -> subprocess.CompletedProcess[str]:
    """Run a scene in a new process, which must end well, and return what it wrote."""
    if not manifest.entry_points(rig.dev.backend):
        raise Unsupported("a new process cannot open a backend that is not installed")
    name = "anydev.testing.child"
    done = subprocess.run(
        [sys.executable, "-m", name, scene, rig.dev.backend, str(rig.dev.target)],
        input=pickle.dumps((rig.manifest_path, pickle.dumps(given))),
        capture_output=True,
        timeout=_SCENE_SECONDS,
    )
    output, errors = (each.decode(errors="replace") for each in (done.stdout, done.stderr))
    if done.returncode == UNSUPPORTED:
        raise Unsupported(output.strip())
    assert done.returncode == 0, f"the process ended with status {done.returncode}\n{errors}"
    return subprocess.CompletedProcess(done.args, 0, output, errors)


def exit_untidily(stage: Stage) -> None:
    """Use a kernel and a buffer from another process, then leave everything lying about."""
    saxpy, x = pickle.loads(stage.pickled)
    rig = stage.open()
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
    if not (pid := os.fork()):
        signal.alarm(_PATIENCE_SECONDS)
        act()
        sys.exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    ending = "hung" if status == -signal.SIGALRM else f"ended with status {status}"
    assert status == 0, f"a child {what} {ending}"


def fork(stage: Stage) -> None:
    """Fork before the device's first use, and after."""
    warnings.filterwarnings("ignore", "This process.*multi-threaded", DeprecationWarning)
    for entry in manifest.entry_points(stage.backend):
        entry.load()
    _in_a_fork("forked after only the import", lambda: stage.open().confirm_usable())

    rig = stage.open()
    fork_safe, values = rig.info.fork_safe, rig.data(100)
    rig.confirm_usable()
    buffer, work = rig.dev.upload(values), rig.stall()
    same(work.state, work.expected)

    def carry_on() -> None:
        same(buffer, values)
        same(work.start().state, work.expected)
        rig.confirm_usable()

    def be_refused() -> None:
        for use in (buffer.numpy, work.start, rig.dev.sync, rig.confirm_usable):
            with raises(anydev.Error, "spawn"):
                use()

    _in_a_fork("that used the device", carry_on if fork_safe else be_refused)
    pending = rig.stall()
    time.sleep(0.02)  # for the driver's own threads to take the work up
    _in_a_fork("that never touched the device", lambda: None)
    same(pending.state, pending.expected)
    carry_on()


def _interrupted_after(wait: Callable[[], object]) -> float | None:
    """Return how long Ctrl-C took to end a wait; None if the wait ended first."""
    sent: list[float] = []

    def press() -> None:
        sent.append(time.perf_counter())
        os.kill(os.getpid(), signal.SIGINT)

    timer, ended = threading.Timer(0.02, press), float("inf")
    try:
        timer.start()
        wait()
        ended = time.perf_counter()
        time.sleep(_PATIENCE_SECONDS)
    except KeyboardInterrupt:
        return None if ended < sent[0] else time.perf_counter() - sent[0]
    raise AssertionError("Ctrl-C was swallowed")


def interrupt(stage: Stage) -> None:
    """Interrupt each kind of wait. A loaded machine gets further tries, with longer work."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    rig = stage.open()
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
        if not waited_for and queueing > 0.2:
            raise Unsupported("a launch returns only when it has ended, so there is no wait")
        seconds, spent = 2 * seconds, spent + time.perf_counter() - began
    raise AssertionError(f"seconds from Ctrl-C to the end of each wait: {delays}")


def unusual_settings(stage: Stage) -> None:
    """Take a device through its life with unusual settings, made before it starts or after."""
    early, x, y, a, expected = pickle.loads(stage.pickled)
    surroundings.take_signals()
    if early:
        surroundings.make_unusual()
    watch = surroundings.Watch()
    rig = stage.open()
    watch.note("listing")
    rig.confirm_usable()
    watch.note("first use")
    if not early:
        many = rig.dev.zeros(len(x), "float32")  # so that the driver has started its threads
        rig.kernel("saxpy")(many, many, a, len(x), cover=len(x))
        rig.dev.sync()
        with watch.excusing():
            surroundings.make_unusual()

    def afresh(path: Path, language: str) -> anydev.Module:
        blanks = "".join(" \t"[byte & 1] for byte in os.urandom(48))  # which no cache has seen
        return rig.dev.compile(f"{path.read_text(encoding='utf-8')}\n{blanks}\n", language)

    saxpy = afresh(rig.file_of("saxpy"), rig.manifest.language)["saxpy"]
    prints = "opencl_c" in rig.dev.features
    show = afresh(manifest.KERNELS / "printing.cl", "opencl-c")["show"] if prints else None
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


def decimal_comma(stage: Stage) -> None:
    """Print from a kernel in a locale that writes 1,5."""
    if not surroundings.use_decimal_comma():
        raise Unsupported("this system has no locale with a decimal comma, such as de_DE.UTF-8")
    rig = stage.open()
    rig.portable("printing", "show")(1.31, size=1)
    rig.dev.sync()


def main() -> None:
    """Play the scene that the command line names."""
    scene, backend, target = sys.argv[1:]
    every = (exit_untidily, fork, interrupt, unusual_settings, decimal_comma)
    scenes = {each.__name__: each for each in every}
    try:
        scenes[scene](Stage(backend, target, *pickle.load(sys.stdin.buffer)))
    except Unsupported as missing:
        print(missing)
        sys.exit(UNSUPPORTED)


if __name__ == "__main__":
    main()
