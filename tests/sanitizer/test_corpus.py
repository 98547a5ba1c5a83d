"""`host-sanitize` reports each faulty kernel and mutant of the corpus, and no correct kernel."""

import os
import re

import numpy as np
import pytest
from sanitizer.records import Fault
from sanitizer.trials import trials

import anydev

ALL = list(trials())
# The faults that the manual lists among the sanitizer's limits.
MISSED = {
    "atomic_for_one_block": "an atomic's scope is not checked",
    "ticket_ignored": "a flag orders the blocks in this run, though nothing tests it",
    "wait_for_a_barrier": "wait_group_events counts as a barrier",
}


def is_quick(trial):
    """A quick run samples the corpus, in each kernel's own language. Compiles take the time."""
    return trial.topic.path.parent.parent.name == "sanitizer" and (
        (trial.language == "cuda") == (trial.topic.path.suffix == ".cu")
    )


def each(*roles, quick_step=1):
    chosen = [trial for trial in ALL if trial.role in roles]
    if not os.environ.get("ANYDEV_TEST_EXHAUSTIVE"):
        chosen = list(filter(is_quick, chosen))[::quick_step]
    return pytest.mark.parametrize("trial", list(map(parameter, chosen)))


def parameter(trial):
    reason = MISSED.get(trial.case.name, "") if trial.role == "faulty" else ""
    miss = pytest.mark.xfail(bool(reason), reason=reason, raises=pytest.fail.Exception)
    return pytest.param(trial, id=trial.id, marks=miss)


def report(trial):
    with pytest.raises(anydev.LaunchError) as caught:
        trial.run(anydev.device("host-sanitize"))
    return str(caught.value)


def work_items(message, block):
    """Give the group and the local id of each work-item that a report names."""
    triple = r"\((\d+), (\d+), (\d+)\)"
    sides = (*np.atleast_1d(block), 1, 1)[:3]
    found = [np.divmod(np.int64(ids), sides) for ids in re.findall(f"work-item {triple}", message)]
    for ids in re.findall(f"blockIdx {triple}, threadIdx {triple}", message):
        found.append(np.int64(ids).reshape(2, 3))
    return {(tuple(group), tuple(local)) for group, local in found}


@each("faulty", quick_step=3)
def test_a_report_names_the_fault_its_place_its_lines_and_its_work_items(trial):
    case, message = trial.case, report(trial)
    assert case.fault.words in message
    assert re.search(re.escape(case.place).replace(r"\*", r"\d+"), message)
    assert set(trial.lines) <= set(map(int, re.findall(r"<source>:(\d+)", message))), message
    items = work_items(message, case.block)
    groups = {group for group, _ in items}
    if case.fault in (Fault.BETWEEN, Fault.FENCE):
        assert len(groups) == 2, message
    elif case.fault in (Fault.LOCAL, Fault.WITHIN, Fault.WARP, Fault.FLAGS):
        assert (len(items), len(groups)) == (2, 1), message
    else:
        assert len(groups) == 1, message


@each("faulty", quick_step=12)
def test_a_fault_is_reported_every_time(trial):
    reports = {report(trial) for _ in range(5)}
    assert len(reports) == 1


@each("twin", quick_step=16)
def test_a_mended_twin_runs_clean(trial):
    assert trial.case.is_right(trial.run(anydev.device("host-sanitize")).numpy())


@each("correct", quick_step=2)
def test_a_correct_kernel_runs_clean(trial):
    assert trial.case.is_right(trial.run(anydev.device("host-sanitize")).numpy())


@each("needed", quick_step=24)
def test_deleting_a_needed_barrier_is_a_race(trial):
    assert "data race" in report(trial)


@each("spare", quick_step=8)
def test_deleting_a_spare_barrier_is_no_fault(trial):
    assert trial.case.is_right(trial.run(anydev.device("host-sanitize")).numpy())


def test_every_faulty_kernel_marks_its_lines():
    assert all(len(trial.lines) in (1, 2) for trial in ALL if trial.role == "faulty")
