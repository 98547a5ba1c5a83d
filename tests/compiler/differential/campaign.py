"""Compares a target with OpenCL drivers on many generated kernels, and shrinks what differs.

    cd tests && python -m compiler.differential.campaign host 0 2000

A kernel fails if no driver gives the same result: the drivers have bugs of their own.
"""

import argparse
import hashlib
import sys
from pathlib import Path

from compiler.differential.execution import Worker
from compiler.differential.generator import HEADER, generate

import anydev

BATCH = 8


class Jury:
    """Asks each driver only about the kernels on which the earlier ones disagreed."""

    def __init__(self, subject, peers, memory=None):
        self.subject, self.peers = Worker(subject), [Worker(peer) for peer in peers]
        self.memory = memory

    def failures(self, kernels):
        """The kernels that no peer agrees on, each with its result and then the peers'."""
        results = self.subject.results(kernels)
        open_cases = [(k, [r]) for k, r in zip(kernels, results, strict=True)]
        open_cases = [(k, rs) for k, rs in open_cases if not self._remembered(k, rs[0])]
        for peer in self.peers:
            if open_cases:
                answers = peer.results([kernel for kernel, _ in open_cases])
                for (kernel, seen), answer in zip(open_cases, answers, strict=True):
                    seen.append(answer)
                    if self.memory and not is_error(answer):
                        self._record(kernel, answer).touch()
                open_cases = [(k, rs) for k, rs in open_cases if is_error(rs[0]) or rs[0] != rs[-1]]
        return open_cases

    def _record(self, kernel, result):
        facts = f"{HEADER}{kernel.text}{kernel.grid}{kernel.block}{result}"
        return self.memory / hashlib.sha256(facts.encode()).hexdigest()[:32]

    def _remembered(self, kernel, result):
        return self.memory and self._record(kernel, result).exists()

    def still_fails(self, kernel, original):
        [result] = self.subject.results([kernel])
        if is_error(original) or is_error(result):
            return result[:40] == original[:40] and not is_error(*self.peers[0].results([kernel]))
        [expected] = self.peers[0].results([kernel])
        return result != expected and not is_error(expected)

    def close(self):
        for worker in (self.subject, *self.peers):
            worker.close()


def is_error(result):
    return result.startswith("error")


def shrink(statements, still_fails):
    """Removes every statement that the failure does not need, last first and halves at a time."""

    def remove(candidates):
        before = list(statements)
        statements[:] = [each for each in statements if each not in candidates]
        if not still_fails():
            statements[:] = before
            if len(candidates) > 1:
                remove(candidates[len(candidates) // 2 :])
                remove(candidates[: len(candidates) // 2])

    if removable := [each for each in statements if each.removable]:
        remove(removable)
    for statement in reversed(statements):
        shrink(statement.body, still_fails)


def default_peers():
    """PoCL comes last, since it is the slowest to compile."""
    devices = sorted(anydev.devices("opencl"), key=lambda device: "pocl" in device.features)
    return [str(device.target) for device in devices]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("target")
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("end", type=int, help="one past the last seed")
    parser.add_argument("--peers", nargs="+", help="targets; by default every OpenCL device")
    parser.add_argument("--memory", type=Path, help="a folder that keeps the peers' results")
    parser.add_argument("--shrink", type=Path, help="a folder for failing kernels, shrunk")
    args = parser.parse_args()
    for folder in filter(None, (args.memory, args.shrink)):
        folder.mkdir(parents=True, exist_ok=True)

    jury = Jury(args.target, args.peers or default_peers(), args.memory)
    failed = 0
    for first in range(args.first, args.end, BATCH):
        seeds = range(first, min(first + BATCH, args.end))
        for kernel, results in jury.failures([generate(seed) for seed in seeds]):
            failed += 1
            print(kernel.name, *(r[:300] if is_error(r) else r[:8] for r in results), flush=True)
            if args.shrink:
                shrink(kernel.functions, lambda k=kernel, r=results[0]: jury.still_fails(k, r))
                text = f"// grid {kernel.grid} block {kernel.block}\n{HEADER}{kernel.text}"
                (args.shrink / f"{kernel.name}.cl").write_text(text)
        print(f"{seeds.stop - args.first} kernels, {failed} failed", flush=True)
    jury.close()
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
