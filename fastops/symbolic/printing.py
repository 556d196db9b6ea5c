"""Prints a formula as a density file. No text of the user's is in it, only numbers."""

import math
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence

from fastops.symbolic.density import Density, density_of
from fastops.symbolic.formula import Formula
from fastops.symbolic.graph import Node
from fastops.symbolic.operations import OPERATIONS
from fastops.symbolic.stages import Stage, split

# A longer expression gets a variable, even if it is used once.
_LONGEST_INLINE = 36
_ATOM, _PRODUCT, _SUM = range(3)


def density_file(
    formula: Formula,
    *,
    signature: str | None = None,
    requirement: str = "",
    draw: str | None = None,
) -> str:
    """The C source. The options are C text, for the kernels that ship with fastops."""
    density = density_of(formula)
    signature = signature or ", ".join(
        ["value", *(f"p{i + 1}" for i in range(len(formula.params)))]
    )
    names = [entry.partition("=")[0].upper() for entry in signature.split(", ")]
    free = [formula.symbols.index(x) for x in formula.free]
    roots = [density.logp, density.outside, density.valid, *density.partials.values()]
    *early, last = split(roots, len(names), sum(1 << i for i in free))

    columns = dict(zip(density.inputs, names, strict=True))
    terms = [node for stage in early for node in stage.writes]
    columns |= {node: f"TERM_{i + 1}" for i, node in enumerate(terms)}
    titles = [
        f"stage_{i}_of_" + "_".join(_named(names, stage.reads)).lower()
        for i, stage in enumerate(early, start=1)
    ]

    parts = ['#include "formula.h"', _wrapped(f"enum {{ {', '.join(columns.values())} }};")]
    for title, stage in zip(titles, early, strict=True):
        reads, writes = (_columns(nodes, columns) for nodes in (stage.reads, stage.writes))
        body = _Body(stage, columns)
        body.lines += [f"x[{columns[node]}] = {body.text(node)};" for node in stage.writes]
        parts.append(_function(f"TERMS({title}, {reads}, {writes})", body.lines))
    parts.append(_last_stage(last, density, columns, names))
    if draw:
        parts.append(_function(f"DRAW(draw, {_set(names[1:])})", draw.strip().splitlines()))

    fields = {"signature": f'"{signature}"', "requirement": f'"{requirement}"'}
    sets = {
        "fixed": [n for n, x in zip(names, formula.symbols, strict=True) if x in formula.fixed],
        "counts": [n for n, x in zip(names, formula.symbols, strict=True) if x in formula.whole],
        "log_links": [names[i] for i, link in density.links.items() if link == "log"],
        "logit_links": [names[i] for i, link in density.links.items() if link == "logit"],
    }
    fields |= {field: _set(members) for field, members in sets.items() if members}
    fields["stages"] = "{" + ", ".join(f"&{title}" for title in [*titles, "density"]) + "}"
    fields |= {"draw": "&draw"} if draw else {}
    parts.append(_function("KERNEL =", [f".{key} = {text}," for key, text in fields.items()]) + ";")
    return "\n\n".join(parts) + "\n"


def _last_stage(stage: Stage, density: Density, columns: dict[Node, str], names: list[str]) -> str:
    body = _Body(stage, columns)
    body.lines.append(
        f"x[LOGP] = on_support({body.text(density.logp)}, {body.text(density.outside)});"
    )
    body.lines += [f"x[D({names[i]})] = {body.text(x)};" for i, x in density.partials.items()]
    body.lines.append(f"return {body.text(density.valid)};")
    reads, partials = _columns(stage.reads, columns), _set(names[i] for i in density.partials)
    return _function(f"DENSITY(density, {reads}, {partials})", body.lines)


class _Body:
    """The statements that compute a stage's nodes."""

    def __init__(self, stage: Stage, columns: dict[Node, str]) -> None:
        self.lines: list[str] = []
        self._columns = columns
        self._texts = {node: (f"x[{columns[node]}]", _ATOM) for node in stage.reads}
        self._calls: dict[str, str] = {}
        uses = Counter([*stage.writes, *(x for node in stage.nodes for x in node.arguments)])
        for node in stage.nodes:
            text, rank = self._expression(node)
            is_field = "@" in OPERATIONS[node.operation].c
            if not is_field and (uses[node] > 1 or len(text) > _LONGEST_INLINE):
                kind = "mask" if OPERATIONS[node.operation].is_mask else "vec"
                text, rank = self._declare(kind, text), _ATOM
            self._texts[node] = text, rank

    def text(self, node: Node, loosest: int = _SUM) -> str:
        """A node as a vector, in brackets if it binds more loosely than its place allows."""
        if node.is_number:
            return f"splat({_literal(node.data)})"
        text, rank = self._texts[node]
        return f"({text})" if rank > loosest else text

    def _operand(self, node: Node, loosest: int) -> str:
        """As `text`, where a scalar will do."""
        return _literal(node.data) if node.is_number else self.text(node, loosest)

    def _expression(self, node: Node) -> tuple[str, int]:
        operation, arguments = OPERATIONS[node.operation], node.arguments
        if node.operation == "add":
            left, right = self._operand(arguments[0], _SUM), self._operand(arguments[1], _PRODUCT)
            return (f"{left} - {right[1:]}" if right[0] == "-" else f"{left} + {right}"), _SUM
        if node.operation == "mul":
            left, right = self._operand(arguments[0], _PRODUCT), self.text(arguments[1], _ATOM)
            return (f"-{right}" if left == "-1.0" else f"{left} * {right}"), _PRODUCT
        if node.operation == "reciprocal":
            return operation.c.format(self.text(arguments[0], _ATOM)), _PRODUCT
        scalars = node.operation == "where" or (operation.is_mask and node.inputs)
        texts = [self._operand(x, _SUM) if scalars else self.text(x) for x in arguments]
        column = self._columns.get(arguments[0]) if arguments else None
        call, _, field = operation.c.format(*texts, column=column).partition("@")
        if not field:
            return call, _ATOM
        if call not in self._calls:
            self._calls[call] = self._declare("__auto_type", call)
        return f"{self._calls[call]}.{field}", _ATOM

    def _declare(self, kind: str, text: str) -> str:
        name = f"t{len(self.lines) + 1}"
        self.lines.append(f"{kind} {name} = {text};")
        return name


def _literal(value: float) -> str:
    if math.isfinite(value):
        return repr(value)
    return "NOT_A_NUMBER" if math.isnan(value) else "INF" if value > 0 else "-INF"


def _named(names: Sequence[str], nodes: Sequence[Node]) -> list[str]:
    """The inputs that some nodes depend on."""
    found = [name for i, name in enumerate(names) if any(x.inputs >> i & 1 for x in nodes)]
    return ["all"] if len(found) == len(names) > 1 else found


def _columns(nodes: Sequence[Node], columns: dict[Node, str]) -> str:
    return _set(name for node, name in columns.items() if node in nodes)


def _set(names: Iterable[str]) -> str:
    listed = list(names)
    # COLUMNS takes up to 12.
    groups = [f"COLUMNS({', '.join(listed[i : i + 12])})" for i in range(0, len(listed), 12)]
    return f"({' | '.join(groups)})" if len(groups) > 1 else "".join(groups) or "(fo_columns)0"


def _wrapped(line: str, indent: str = "") -> str:
    if '"' in line:
        return indent + line
    return textwrap.fill(
        line,
        100,
        initial_indent=indent,
        subsequent_indent=indent + " " * 8,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _function(head: str, lines: Sequence[str]) -> str:
    return "\n".join([_wrapped(head + " {"), *(_wrapped(line, " " * 4) for line in lines), "}"])
