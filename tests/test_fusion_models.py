"""Models as users write them: each stays right, and leaves PyTensor nothing to do by row."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pymc.pytensorf import compile as compile_model_graph
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile import Mode
from pytensor.link.vm import VMLinker
from scipy import special, stats

import fastops as fo
from fastops.ops.fusion import Fused
from tests.graphs import FUSED, UNFUSED, compile_graph, nodes

# As FUSED, but every intermediate result stays to be looked at.
KEPT = Mode(VMLinker(use_cloop=False, c_thunks=False, allow_gc=False), FUSED.provided_optimizer)

ROWS = 211
_rng = np.random.default_rng(0)
Y, X = _rng.uniform(0.1, 3, ROWS), _rng.normal(size=ROWS)
GROUP, KIND = _rng.integers(7, size=ROWS), _rng.integers(3, size=ROWS)

# Each gives TruncatedNormal's parameters from a vector, a matrix and an index.
LAYOUTS = {
    "crossed": lambda a, c, g: dict(mu=a[g] + c[0][KIND], sigma=pt.exp(a)[g]),
    "one table, two indexes": lambda a, c, g: dict(mu=a[g] - a[GROUP[::-1]] + c[g, KIND]),
    "table[g, k]": lambda a, c, g: dict(mu=c[g, 0] + c[g, -1] * X),
    "table[k, g]": lambda a, c, g: dict(mu=c.T[0, g] + c.T[1, g] * X),
    "table[g][:, k]": lambda a, c, g: dict(mu=c[g][:, 0] + c[g][:, 1] * X),
    "table[g, :][:, k]": lambda a, c, g: dict(sigma=pt.exp(c[g, :][:, 2])),
    "table[g, k, h]": lambda a, c, g: dict(mu=pt.stack([c, c**2], axis=1)[g, 1, KIND]),
    "precision": lambda a, c, g: dict(mu=a[g], tau=pt.exp(a)[g]),
    "probit": lambda a, c, g: dict(mu=pm.math.invprobit(a[g] * c[0, 0]) + X),
    "clip and power": lambda a, c, g: dict(mu=pt.clip(a[g], -0.2, 0.2), sigma=(2 + a[g]) ** 1.5),
    "mask": lambda a, c, g: dict(mu=pt.where(X > 0, a[g], c[g, 0])),
}
# These need only be right.
UNKNOWN_LAYOUTS = {
    "two indexes in one function": lambda a, c, g: dict(mu=pt.tanh(a[g] + a[KIND])),
    "tables of two lengths": lambda a, c, g: dict(mu=pt.tanh(a[-1 - KIND] + c[0][-1 - KIND])),
    "dot product by row": lambda a, c, g: dict(mu=(c[g] * X[:, None]).sum(-1)),
    "one row of a gather": lambda a, c, g: dict(mu=c[g][0][KIND] + c[g][3, 1] + c[g][::-1, 0]),
    "matrix product": lambda a, c, g: dict(mu=a[g] + np.outer(X, [1, 2, 3]) @ c[0]),
}


def checked_gradient(layout, shared):
    """The compiled gradient of a model, after a call that agreed with PyMC's."""
    results = []
    for distribution, mode in [(pm.TruncatedNormal, UNFUSED), (fo.TruncatedNormal, KEPT)]:
        with pm.Model(coords={"group": range(7), "kind": range(3)}) as model:
            a, c = pm.Normal("a", dims="group"), pm.Normal("c", dims=("group", "kind"))
            g = pm.Data("g", GROUP) if shared else GROUP
            distribution("y", **layout(a, c, g), lower=0, observed=Y)
        logp = model.logp() if mode is UNFUSED else rewrite_pregrad(model.logp())
        outputs = [logp, *pt.grad(logp, model.value_vars)]
        function = compile_model_graph(model.value_vars, outputs, mode=mode)
        rng = np.random.default_rng(1)
        results.append(function(rng.normal(size=7) / 3, rng.normal(size=(7, 3)) / 3))
    for right, got in zip(*results, strict=True):
        # PyMC 5's own gradient is good to about seven digits.
        np.testing.assert_allclose(got, right, rtol=1e-6, atol=1e-5)
    return function


def largest_result(function):
    made = (x for node in function.maker.fgraph.apply_nodes for x in node.outputs)
    return max(np.size(function.vm.storage_map[x][0]) for x in made)


@pytest.mark.parametrize("shared", [False, True], ids=["constant", "shared"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_is_fused(name, shared):
    assert largest_result(checked_gradient(LAYOUTS[name], shared)) < ROWS


@pytest.mark.parametrize("name", UNKNOWN_LAYOUTS)
def test_an_unknown_layout_stays_right(name):
    assert nodes(checked_gradient(UNKNOWN_LAYOUTS[name], shared=True), Fused)


def test_a_function_of_groups_ignores_those_that_no_row_uses():
    tau = pt.dvector()
    logp = fo.ops.truncated_normal_logp(Y, 0, tau[KIND] ** -0.3, lower=0).sum()
    with np.errstate(invalid="ignore"):
        got = compile_graph([tau], [logp, pt.grad(logp, tau)], FUSED)([1, 1, 1, -1])
    assert got[0] == pytest.approx(stats.halfnorm.logpdf(Y).sum())
    assert np.isfinite(got[1]).all() and got[1][3] == 0


def test_constant_logits_are_not_summarised_as_values():
    a, b = pt.dscalars("a", "b")
    total = fo.ops.beta_logp(pt.sigmoid(-Y), a, b).sum()
    right = stats.beta.logpdf(special.expit(-Y), 2, 3).sum()
    assert compile_graph([a, b], total, FUSED)(2, 3) == pytest.approx(right, rel=1e-12)


def test_values_stay_within_their_own_extremes():
    b = pt.dscalar()
    value = pt.exp(b * X)
    total = fo.ops.truncated_normal_logp(value, 0, 1, value.min(), value.max()).sum()
    function = compile_graph([b], total, FUSED)
    assert np.isfinite([function(slope) for slope in np.linspace(0.1, 1, 200)]).all()


def test_the_driver_is_given_no_strided_data_to_copy():
    table, batch, b = np.tile(Y[:, None], 3), pt.lvector(), pt.dscalar()
    mu = b * pytensor.shared(table)[:, 0][batch] + pt.constant(table[:, 1])[batch]
    total = fo.ops.truncated_normal_logp(1.0, mu, lower=0).sum()
    function = compile_graph([b, batch], total, KEPT)
    right = stats.truncnorm.logpdf(1, -3 * Y[:4], np.inf, loc=3 * Y[:4]).sum()
    assert function(2, np.arange(4)) == pytest.approx(right)
    [fused] = nodes(function, Fused)
    arrays = [function.vm.storage_map[x][0] for x in fused.inputs if x is not batch and x.ndim]
    assert all(array.flags.c_contiguous for array in arrays)
