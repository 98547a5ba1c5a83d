"""A backend may give one kernel other limits than its device has."""

import pickle
from dataclasses import replace

import pytest
from support.fakes import ADD, Recorder, card

import anydev
from anydev.plugin import Limits, Resources, hookimpl

Y, *OTHERS = ADD.parameters
OWN = replace(ADD, name="own")
CASTS = replace(ADD, name="casts", parameters=(replace(Y, cast_alignment=16), *OTHERS))


class Generous(Recorder):
    """Has no pointers. Its kernels other than `add` take larger grids, and views at any offset."""

    @hookimpl
    def anydev_resources(self, kernel):
        own = Resources(max_grid=(1000, 20, 1), offset_alignment=1)
        return Resources() if kernel.name == "add" else own

    @hookimpl
    def anydev_launch(self, launch):
        self.seen.append(("python", launch.args[0].offset, (*launch.grid, *launch.block)))


@pytest.fixture
def fake(register):
    limits = Limits(max_grid=(10, 10, 10), offset_alignment=256)
    backend = Generous(card(language="fake", limits=limits), kernels=(ADD, OWN, CASTS))
    dev = anydev.device(register(backend))
    return backend, dev.compile("kernels", "fake"), dev.empty(256, "int32")


def test_a_kernel_has_its_own_grid(fake):
    backend, module, y = fake
    for kernel, args in ((module["own"], (1, 1)), (module["own"].specialize({"a": 1}), (1,))):
        for launch in (kernel, kernel._launch):
            launch(y, None, *args, grid=(1000, 20), block=1)
            assert backend.seen[-1][2][:6] == (1000, 20, 1, 1, 1, 1)
            launch(y, None, *args, size=256_000)
            assert backend.seen[-1][2][:6] == (1000, 1, 1, 256, 1, 1)
            for grid in (1001, (1, 1, 2)):
                with pytest.raises(anydev.LaunchError, match=r"at most \(1000, 20, 1\)"):
                    launch(y, None, *args, grid=grid, block=1)
    with pytest.raises(anydev.LaunchError, match=r"at most \(10, 10, 10\)"):
        module["add"](y, None, 1, 1, grid=11, block=1)


@pytest.mark.parametrize(
    ("name", "start", "offset"), [("add", 4, 0), ("own", 1, 4), ("casts", 1, 0), ("casts", 4, 16)]
)
def test_a_view_is_staged_only_if_its_kernel_needs_that(fake, name, start, offset):
    backend, module, y = fake
    kernel, args = module[name], (y[start:], None, 1, 1)
    with y.device.capture() as graph:
        kernel(*args, size=1)
    for launch in (
        lambda: kernel(*args, size=1),
        lambda: kernel.specialize({"n": 1})(*args[:3], size=1),
        kernel.bind(*args, size=1),
        graph.replay,
    ):
        backend.seen.clear()
        launch()
        assert [step[1] for step in backend.seen if len(step) == 3] == [offset]


def test_the_record_prints_and_unpickles_as_it_did_without_them():
    record = Resources(max_threads=8, max_grid=(1, 2, 3))
    assert repr(record).endswith("constant_bytes=None, max_threads=8)")
    del vars(record)["max_grid"], vars(record)["offset_alignment"]
    assert pickle.loads(pickle.dumps(record)) == Resources(max_threads=8)
