"""Prints a kernel so that every work-item passes every wait, in one order.

Where threads may be apart, the blocks are lined up in a chain, and cut into stretches at the waits.
A thread that leaves a stretch notes in `at` the block that it wants, and walks on through the waits
until a gate lets it in. A loop with a wait is repeated while any thread of the group wants that.
All other code is printed as it is.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from anydev_clc.ir.flow import reverse_postorder
from anydev_clc.ir.nesting import Loop, nest
from anydev_clc.outputs.opencl.blocks import print_block
from anydev_clc.outputs.opencl.body import Body
from anydev_clc.outputs.opencl.exchanges import BARRIER_CALL, print_exchange, print_for_nvidia
from anydev_clc.outputs.waits import Waits


def print_directly(body: Body, waits: Waits) -> None:
    """Print a kernel for NVIDIA's driver, whose hardware has CUDA's rules."""
    for label in body.flow.order:
        body.do(f"{body.label(label)}:;")
        if label in waits.calls:
            print_for_nvidia(body, waits.calls[label])
        print_block(body, label, lambda target: f"goto {body.label(target)};")


class Chains:
    """Prints a kernel in which no lanes meet from different places."""

    def __init__(self, body: Body, waits: Waits) -> None:
        self._body, self._waits = body, waits
        self._chains = {body.fresh("chain"): chain for chain in self._connected()}
        self._starts = {label: start for start, chain in self._chains.items() for label in chain}
        self._votes = False
        earlier = body.flow.predecessors | {"": [*waits.calls]}
        self._leaving = self._starts.keys() - reverse_postorder("", earlier.__getitem__)

    def _connected(self) -> Iterator[set[str]]:
        flow, apart = self._body.flow, self._waits.apart
        left = set(apart).union(*apart.values())

        def neighbours(label: str) -> list[str]:
            return [at for at in flow.successors[label] + flow.predecessors[label] if at in left]

        for label in flow.order:
            if label in left:
                yield (chain := set(reverse_postorder(label, neighbours)))
                left -= chain

    def print(self) -> None:
        body, unprinted = self._body, dict(self._chains)
        if self._chains:
            body.declarations.append("uint at;")
            body.do(self._enter(body.flow.order[0]))
        for label in body.flow.order:
            if label not in self._starts:
                body.do(f"{body.label(label)}:;")
                if label in self._waits.calls:
                    print_exchange(body, self._waits.calls[label])
                print_block(body, label, self._enter)
            elif chain := unprinted.pop(self._starts[label], None):
                self._print_chain(self._starts[label], chain)
        if self._votes:
            body.declarations.append("local uint votes[2]; uint turn = 0;")
            first = f"{body.unit.helper('rank')}() == 0"
            body.lines[:0] = [f"if ({first}) votes[0] = votes[1] = 0;", BARRIER_CALL]

    def _enter(self, target: str) -> str:
        """A jump that the whole group makes, or that leads to no wait before the group meets."""
        if target in self._starts:
            return f"at = {self._body.position[target]}; goto {self._starts[target]};"
        return f"goto {self._body.label(target)};"

    def _print_chain(self, start: str, chain: set[str]) -> None:
        body, flow = self._body, self._body.flow
        body.do(f"{start}:;")
        outside = {at for label in chain for at in flow.predecessors[label]} - chain
        lined_up = chain - self._leaving | chain.intersection(self._ways_out(outside))
        self._print_items(nest(flow, lined_up, set(self._waits.calls)))
        exits = {to for label in chain for to in flow.successors[label]} - chain
        *others, usual = sorted(exits or {self._waits.last}, key=body.position.__getitem__)
        body.lines += [f"if (at == {body.position[to]}) goto {body.label(to)};" for to in others]
        body.do(f"goto {body.label(usual)};" if exits else "return;")

    def _ways_out(self, sources: Collection[str]) -> list[str]:
        """The blocks in chains that follow these, and from which a thread returns with no wait."""
        successors = self._body.flow.successors

        def onward(label: str) -> list[str]:
            targets = (to for at in ([label] if label else sources) for to in successors[at])
            return [to for to in targets if to in self._leaving]

        return sorted(reverse_postorder("", onward)[1:], key=self._body.position.__getitem__)

    def _print_items(self, items: list[str | Loop], header: str = "") -> None:
        body, stretch = self._body, list[str]()
        for item in items:
            if isinstance(item, Loop) or item in self._waits.calls:
                self._print_stretch(stretch, header)
                stretch = []
            if isinstance(item, Loop):
                top, self._votes = body.fresh("loop"), True
                body.do(f"{top}:;")
                self._print_items(item.body, item.header)
                again = f"at == {body.position[item.header]}"
                body.do(f"if ({body.unit.helper('any')}(votes, ++turn, {again})) goto {top};")
            else:
                stretch.append(item)
        self._print_stretch(stretch, header)

    def _print_stretch(self, stretch: list[str], header: str) -> None:
        if not stretch:
            return
        body, end = self._body, self._body.fresh("gate")
        inside = set(stretch) - {header, *self._waits.calls}
        # The next wait is also for what a thread does before it returns, so that is copied here.
        labels = {
            label: f"{end}_{body.label(label)}" for label in stretch + self._ways_out(stretch)
        }

        def jump(target: str) -> str:
            if target in inside or target in self._leaving:
                return f"goto {labels[target]};"
            return f"at = {body.position[target]}; goto {end};"

        if call := self._waits.calls.get(stretch[0]):
            print_exchange(body, call, f"at == {body.position[stretch[0]]}")
        for label in stretch:
            sources = body.flow.predecessors[label]
            if label not in inside or not sources or not set(stretch).issuperset(sources):
                body.do(f"if (at == {body.position[label]}) goto {labels[label]};")
        body.do(f"goto {end};")
        for label, name in labels.items():
            body.do(f"{name}:;")
            print_block(body, label, jump)
        body.do(f"{end}:;")
