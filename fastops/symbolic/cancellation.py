"""Sums whose terms cancel, rewritten as one function that does not."""

import itertools
from collections import defaultdict

import sympy as sp

from fastops.symbolic import graph
from fastops.symbolic.graph import Node


class Erfc(sp.Function):
    """erfc, which SymPy will not turn back into 2 - erfc(-x)."""


class ErfDifference(sp.Function):
    """erf(upper) - erf(lower)."""


def with_erfs_merged(addition: sp.Expr) -> sp.Expr:
    """1 - erf(x) as erfc(x), erf(b) - erf(a) as one function, and their multiples likewise."""
    erfs: dict[sp.Expr, sp.Expr] = defaultdict(int)
    rest = []
    for term in sp.Add.make_args(addition):
        found = [x for x in sp.Mul.make_args(term) if isinstance(x, sp.erf | sp.erfc)]
        if len(found) != 1:
            rest.append(term)
            continue
        weight = term / found[0]
        if isinstance(found[0], sp.erfc):
            rest.append(weight)
            weight = -weight
        erfs[found[0].args[0]] += weight
    if not erfs:
        return addition

    remainder, merged = sp.Add(*rest), []
    for x, weight in list(erfs.items()):
        size, unit = weight.as_coeff_Mul()
        available = remainder.as_coefficients_dict().get(unit, 0)
        if size and abs(available) - abs(size) > -1e-15:
            sign = sp.sign(available * size)
            merged.append(sign * weight * Erfc(-sign * x))
            remainder -= sign * erfs.pop(x)
    for x, y in itertools.combinations(list(erfs), 2):
        for sign in (1, -1):
            if x in erfs and y in erfs and (erfs[x] + sign * erfs[y]).is_zero:
                merged.append(erfs.pop(x) * ErfDifference(x, sign * y))
                del erfs[y]
    return sp.Add(remainder, *merged, *(weight * sp.erf(x) for x, weight in erfs.items()))


def with_complement_reduced(addition: sp.Expr) -> sp.Expr:
    """1 - a / (a + b) as b / (a + b)."""
    constant, term = addition.as_coeff_Add()
    if constant and term.is_Mul:
        for factor in term.args:
            if factor.is_Pow and factor.exp == -1 and factor.base.is_Add:
                above = constant * factor.base + term * factor.base
                if len(sp.Add.make_args(above)) < len(factor.base.args):
                    return above * factor
    return addition


def with_logistics_merged(addition: sp.Expr) -> sp.Expr:
    """1 / (1 + exp(a)) - 1 / (1 + exp(b)) and the like over one denominator: the 1s cancel."""
    if not (addition.is_Add and len(addition.args) == 2):
        return addition
    below = [
        factor.base
        for term in addition.args
        for factor in sp.Mul.make_args(term)
        if factor.is_Pow and factor.exp == -1 and factor.base.is_Add and factor.has(sp.exp)
    ]
    if len(below) != 2 or below[0] == below[1] or any(len(x.args) != 2 for x in below):
        return addition
    first, second = (term * x for term, x in zip(addition.args, below, strict=True))
    above = sp.Add(*(first * x for x in below[1].args), *(second * x for x in below[0].args))
    return above / below[0] / below[1] if len(sp.Add.make_args(above)) <= 2 else addition


def with_differences_paired(addition: Node, parameters: int) -> Node:
    """f(a + d) - f(a) as one function, for log and lgamma: at a large `a` no digit is left.

    Where there is a choice, `d` is the data. `parameters` has a bit for each input that is not.
    """
    terms = graph.terms_of(addition)
    candidates = [term for term in terms if term.operation in ("log", "lgamma")]
    pairs = [
        (end, start, steps)
        for end, start in itertools.permutations(candidates, 2)
        if end.operation == start.operation
        and terms[end] == -terms[start]
        and start.inputs & parameters
        and (steps := _excess(end.arguments[0], start.arguments[0]))
    ]
    if not pairs:
        return addition
    pairs.sort(key=lambda pair: ((pair[2].inputs & parameters).bit_count(), pair[2].high < 0))
    for end, start, steps in pairs:
        [a] = start.arguments
        if end not in terms or start not in terms:
            continue
        if end.operation == "lgamma":
            paired = Node("lgamma_rise", a, steps, end - start)
        elif a.low > 0 and steps.low >= 0:
            paired = Node("log1p", steps / a)
        else:
            continue
        terms[paired] = terms.get(paired, 0) + terms.pop(end)
        del terms[start]
    return graph.combine(terms)


def _excess(larger: Node, smaller: Node) -> Node | None:
    """The difference, if one sum has all the other's terms but its constant."""
    excess, wanted = (graph.terms_of(x, whole=True) for x in (larger, smaller))
    excess[graph.ONE] = excess.get(graph.ONE, 0) - wanted.pop(graph.ONE, 0)
    if all(excess.pop(term, None) == coefficient for term, coefficient in wanted.items()):
        return graph.combine(excess)
    return None
