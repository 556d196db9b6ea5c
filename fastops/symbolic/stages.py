"""Splits a graph into the stages of a kernel, by which inputs each node depends on."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from fastops import _core
from fastops.symbolic.graph import Node, in_order
from fastops.symbolic.operations import CHEAP, OPERATIONS, TRANSCENDENTAL

WORTH_A_STAGE = 3 * CHEAP


class Stage(NamedTuple):
    reads: list[Node]
    # What it computes, in order, and which of that other stages or the caller read.
    nodes: list[Node]
    writes: list[Node]


def split(roots: Sequence[Node], input_count: int, parameters: int) -> list[Stage]:
    """The stages that compute some roots. `parameters` has a bit for each input that varies."""
    costs: Counter[int] = Counter()
    for node in in_order(roots):
        # What depends on both the value and a parameter is likely to be computed for each row.
        least = TRANSCENDENTAL if node.inputs & 1 and node.inputs & parameters else CHEAP
        costs[node.inputs] += _cost(node) if _cost(node) >= least else 0
    everything = reduce(int.__or__, costs)
    own = [inputs for inputs, cost in costs.most_common() if inputs and cost >= WORTH_A_STAGE]
    if everything & 1 and everything & parameters and everything in own:
        own.remove(everything)

    def fit(stages: list[Stage]) -> bool:
        columns = input_count + sum(len(stage.writes) for stage in stages[:-1])
        return columns <= _core.RESULT and len(stages) <= _core.MAX_STAGES

    # A large formula gives up its cheapest stages, until the rest fit the kernel's columns.
    count = min(len(own), _core.MAX_STAGES - 1)
    while not fit(stages := _by_inputs(roots, own[:count])):
        count -= 1
    while (pair := _cut(stages[-1])) and fit(longer := [*stages[:-1], *pair]):
        stages = longer
    return stages


def _by_inputs(roots: Sequence[Node], own: list[int]) -> list[Stage]:
    """A stage for each set of inputs in `own`. Other nodes are computed wherever they are used."""

    def stage_for(writes: list[Node], elsewhere: set[int]) -> Stage:
        return _stage(writes, lambda node: node.inputs in elsewhere)

    stages = [stage_for(list(roots), set(own))]
    for inputs in sorted(own, key=lambda inputs: (inputs.bit_count(), inputs), reverse=True):
        read = dict.fromkeys(x for stage in stages for x in stage.reads if x.arguments)
        if writes := [x for x in read if x.inputs == inputs]:
            stages.insert(0, stage_for(writes, set(own) - {inputs}))
    return stages


def _cut(stage: Stage) -> tuple[Stage, Stage] | None:
    """Two stages, parted after the first slow functions. Shorter loops overlap more rows."""
    first, after = [], set()
    for node in stage.nodes:
        waits = any(x in after for x in node.arguments)
        if _cost(node) >= TRANSCENDENTAL and not waits:
            first.append(node)
        if _cost(node) >= TRANSCENDENTAL or waits:
            after.add(node)
    if not first:
        return None
    read = set(stage.reads)
    early = set(_stage(first, read.__contains__).nodes)
    last = _stage(stage.writes, (read | early).__contains__)
    return _stage([x for x in last.reads if x in early], read.__contains__), last


def _stage(writes: list[Node], is_column: Callable[[Node], bool]) -> Stage:
    computed: set[Node] = set()
    reads: set[Node] = set()
    pending = list(writes)
    while pending:
        node = pending.pop()
        if node.is_number or node in computed:
            continue
        if node.operation == "input" or (is_column(node) and not _is_mask(node)):
            reads.add(node)
        else:
            computed.add(node)
            pending += node.arguments
    ordered = in_order(writes)
    # One operation on what is at hand is cheaper than another column.
    for node in ordered:
        at_hand = all(x.is_number or x in reads or x in computed for x in node.arguments)
        if node in reads and node.arguments and _cost(node) == CHEAP and at_hand:
            reads.remove(node)
            computed.add(node)
    return Stage([x for x in ordered if x in reads], [x for x in ordered if x in computed], writes)


def _cost(node: Node) -> int:
    return OPERATIONS[node.operation].cost if node.arguments else 0


def _is_mask(node: Node) -> bool:
    return node.operation in OPERATIONS and OPERATIONS[node.operation].is_mask
