"""`from_sympy`, and what it returns."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from fastops.stats.likelihood import Continuous, Discrete, Likelihood
from fastops.symbolic import graph
from fastops.symbolic.density import lowering_of
from fastops.symbolic.draws import Inversion, Sampler, draw, sampler_of_variable
from fastops.symbolic.fisher import Fisher
from fastops.symbolic.formula import Formula, python_name, read_formula
from fastops.symbolic.loading import load
from fastops.symbolic.printing import density_file
from fastops.symbolic.quadrature import Integrator


def from_sympy(
    logp: Any,
    value: Any = None,
    params: Any = (),
    support: Any = None,
    *,
    constraints: Any = (),
    fixed: Any = (),
    sampler: Sampler | str | None = None,
    name: str = "Formula",
) -> "CompiledFormula":
    """Compile a log-density and its partial derivatives into a kernel.

    Parameters
    ----------
    logp : sympy.Expr or sympy.stats variable
        The log-density as a textbook has it; it is rewritten so as to stay right in the tails.
    value : sympy.Symbol
        The variable of the density. A `sympy.stats` variable needs none.
    params : list of sympy.Symbol, or dict
        The parameters in order. A dict gives each a domain, in any form that `support` takes.
        The assumptions of a symbol, such as ``positive=True``, are constraints too.
    support : sympy.Set, condition or (low, high), optional
        Where the value may lie; it may depend on parameters. A set of integers makes the
        distribution discrete. By default it follows from the assumptions of `value`.
    constraints : list of conditions, optional
        What else valid parameters satisfy, such as ``lower < upper``.
    fixed : list of sympy.Symbol, optional
        Parameters that are not differentiated. Nor are those that are integers.
    sampler : callable or "inversion", optional
        ``sampler(*params, rng, size)`` gives draws. "inversion" draws from a table of the
        distribution function. A `sympy.stats` variable has a sampler already.
    name : str, optional
        The name of the PyMC class.

    Examples
    --------
    >>> import sympy as sp
    >>> import fastops as fo
    >>> x, mode = sp.symbols("x mode", real=True)
    >>> cauchy = fo.from_sympy(-sp.log(sp.pi * (1 + (x - mode) ** 2)), x, [mode])
    >>> logp, partials = cauchy.stats.logp_and_grad(3.0, mode=1.0)
    >>> round(float(partials["mode"]), 6)
    0.8
    """
    if not (sampler is None or callable(sampler) or sampler == "inversion"):
        raise TypeError(f'`sampler` must be a function or "inversion", not {sampler!r}.')
    if not isinstance(name, str):
        raise TypeError(f"`name` must be text, not {type(name).__name__}.")
    formula = read_formula(logp, value, params, support, constraints, fixed)
    return CompiledFormula(formula, sampler, python_name(name))


class CompiledFormula:
    """A likelihood from a formula.

    Attributes
    ----------
    logp
        The bare Op, ``logp(value, *params)``, for `pm.CustomDist` and `pm.Potential`.
    distribution
        The PyMC class.
    stats
        The kernel on NumPy arrays, like those of `fastops.stats`.
    fisher
        The Fisher information, ``fisher(*params)``. Its `route` says how it was found.
    source
        The density file.
    """

    def __init__(self, formula: Formula, sampler: Sampler | str | None, name: str) -> None:
        self.formula, self.name, self._chosen_sampler = formula, name, sampler
        self.source = density_file(formula)
        self.kernel = load(self.source, formula.names, formula.requirement)

    @cached_property
    def logp(self) -> Callable:
        from fastops.ops.density import logp_function

        return logp_function(self.kernel)

    @cached_property
    def distribution(self) -> type:
        from fastops.symbolic.distribution import distribution_for

        return distribution_for(self)

    @cached_property
    def stats(self) -> Likelihood:
        return (_Discrete if 0 in self.kernel.counts else _Continuous)(self)

    @cached_property
    def fisher(self) -> Fisher:
        return Fisher(self.formula, self.integrator, self.sampler)

    @cached_property
    def integrator(self) -> Integrator:
        lowering, discrete = lowering_of(self.formula), 0 in self.kernel.counts
        ends: dict[bool, list[graph.Node]] = {True: [], False: []}
        for at, is_lower, is_strict in self.formula.bounds:
            end, inward = lowering.value(at), 1 if is_lower else -1
            if discrete and is_strict:
                end = inward * (graph.Node("floor", inward * end) + 1)
            ends[is_lower].append(end)
        return Integrator(self.kernel, tuple(ends[True]), tuple(ends[False]), discrete)

    @cached_property
    def sampler(self) -> Sampler | None:
        if isinstance(self._chosen_sampler, str):
            return Inversion(self.integrator)
        if self._chosen_sampler is None and self.formula.distribution is not None:
            return sampler_of_variable(self.formula, self.integrator)
        return self._chosen_sampler

    def __getstate__(self) -> dict[str, Any]:
        """Without the parts that would make the other process import PyMC."""
        return {key: x for key, x in vars(self).items() if key not in ("logp", "distribution")}

    def __repr__(self) -> str:
        return f"<fastops formula {self.name}{self.kernel.signature}>"


class _Stats(Likelihood):
    def __init__(self, compiled: CompiledFormula) -> None:
        super().__init__(compiled.kernel)
        self._sampler = compiled.sampler

    def rvs(self, *args: Any, size: Any = None, random_state: Any = None, **kwargs: Any) -> Any:
        params, rng = (
            self.kernel.bind(0.0, *args, **kwargs)[1:],
            np.random.default_rng(random_state),
        )
        return draw(self.kernel, self._sampler, params, size, rng)[()]


class _Continuous(_Stats, Continuous):
    pass


class _Discrete(_Stats, Discrete):
    pass
