"""Each record as a PyMC distribution beside a twin, and the models that both are put in."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pymc.distributions import transforms
from pytensor.compile.mode import Mode

import fastops as fo
from tests.records import Record, all_records

QUICK = Mode(linker="py", optimizer=None)
REWRITTEN = Mode(linker="py", optimizer="fast_run")
ROWS = 12


class Composed:
    """A distribution that PyMC spells as another, with arguments that `spell` works out."""

    def __init__(self, outer, spell, **in_a_model):
        self.outer, self.spell, self.in_a_model = outer, spell, in_a_model

    def __call__(self, name, **kwargs):
        args, kwargs = self._arguments(kwargs)
        return self.outer(name, *args, **kwargs, **self.in_a_model)

    def dist(self, **kwargs):
        args, kwargs = self._arguments(kwargs)
        return self.outer.dist(*args, **kwargs)

    def _arguments(self, kwargs):
        common = {key: kwargs.pop(key) for key in ("observed", "dims", "shape") if key in kwargs}
        args, more = self.spell(**kwargs)
        return args, common | more


def censored_normal(mu, sigma, lower, upper):
    return (pm.Normal.dist(mu, sigma), lower, upper), {}


def log_normal_mixture(mu1, sigma1, mu2, sigma2, weight):
    components = [pm.LogNormal.dist(mu1, sigma1), pm.LogNormal.dist(mu2, sigma2)]
    return (pt.stack([weight, 1 - weight], axis=-1), components), {}


COMPOSED = {
    "censored_normal": Composed(pm.Censored, censored_normal),
    # PyMC gives the mixture no transform where it is imputed.
    "log_normal_mixture": Composed(
        pm.Mixture, log_normal_mixture, default_transform=transforms.log
    ),
}


@dataclass(frozen=True)
class Case:
    record: Record

    @property
    def ours(self):
        return getattr(fo, self.record.class_name)

    @property
    def stats(self):
        return getattr(fo.stats, self.record.name)

    @property
    def in_stock(self):
        return self.record.name in COMPOSED or hasattr(pm, self.record.class_name)

    @property
    def twin(self):
        """PyMC's own spelling, or else a `CustomDist` on the bare Op."""
        if self.record.name in COMPOSED:
            return COMPOSED[self.record.name]
        return getattr(pm, self.record.class_name) if self.in_stock else self.custom

    @property
    def custom(self):
        def spell(**parameters):
            logp = getattr(fo.ops, f"{self.record.name}_logp")
            dtype = "int64" if self.discrete else "floatX"
            return self.record.kernel.bind(0.0, **parameters)[1:], {"logp": logp, "dtype": dtype}

        return Composed(pm.CustomDist, spell)

    @property
    def discrete(self):
        return 0 in self.record.kernel.counts

    @cached_property
    def data(self):
        draws = self.stats.rvs(**self.record.parameters, size=ROWS, random_state=1)
        draws[: len(self.record.atoms)] = self.record.atoms
        return draws

    @property
    def middle(self):
        """An interval with some of the data on each side of it."""
        return np.quantile(self.data, [0.3, 0.7], method="lower")

    def logp(self, value, **changes):
        return self.stats.logp_and_grad(value, **self.record.parameters | changes)[0]

    def priors(self, name="theta", **shape):
        """The parameters, each near its typical value and, but for bounds and counts, free."""
        kernel, parameters = self.record.kernel, self.record.parameters
        for key in parameters:
            if kernel.inputs.index(key) in kernel.differentiable and key not in ("lower", "upper"):
                parameters[key] *= pt.exp(pm.Normal(f"{name}_{key}", 0, 0.02, **shape))
        return parameters

    def need_latent_values(self):
        if self.record.name == "drift_diffusion":
            pytest.skip("No sampler can cross the gap in its support.")

    def need_stock(self):
        if not self.in_stock:
            pytest.skip("PyMC has no such distribution.")

    def __str__(self):
        return self.record.name


def all_cases():
    return [Case(record) for record in all_records()]


def build(scenario, case, distribution):
    with pm.Model() as model, warnings.catch_warnings():
        warnings.simplefilter("ignore", pm.exceptions.ImputationWarning)
        return scenario(case, distribution) or model


def point_near_start(model):
    rng = np.random.default_rng(2)
    return {
        name: value + rng.normal(0, 0.02, value.shape) if value.dtype.kind == "f" else value
        for name, value in sorted(model.initial_point(random_seed=3).items())
    }


def assert_same_density(model, twin, mode=QUICK):
    """The twin's logp, and its slope in a random direction: its own gradient is slow to build."""
    point, rng = point_near_start(model), np.random.default_rng(4)
    free, logp = model.continuous_value_vars, model.logp()
    outputs = [logp, *pt.grad(logp, free)]
    got, *gradient = model.compile_fn(outputs, inputs=model.value_vars, mode=mode)(point)
    steps = {x.name: rng.normal(0, 1e-6, point[x.name].shape) for x in free}
    rise = sum(np.sum(slope * steps[x.name]) for x, slope in zip(free, gradient, strict=True))

    twin_logp = twin.compile_fn(twin.logp(), inputs=twin.value_vars)
    behind, right, ahead = (
        twin_logp(point | {name: point[name] + sign * step for name, step in steps.items()})
        for sign in (-1, 0, 1)
    )
    assert np.isfinite(right)
    # PyMC works on constants such as 3.0 in single precision.
    np.testing.assert_allclose(got, right, rtol=1e-7, atol=1e-7)
    np.testing.assert_allclose(rise, (ahead - behind) / 2, rtol=1e-6, atol=1e-12)


# Each scenario fills the model in context, or returns another.


def plain(case, distribution):
    distribution("y", **case.priors(), observed=case.data)


def dims(case, distribution):
    pm.modelcontext(None).add_coords({"row": range(ROWS // 3), "group": list("abc")})
    data = case.data.reshape(-1, 3)
    distribution("y", **case.priors(dims="group"), observed=data, dims=("row", "group"))


def new_data(case, distribution):
    y, group = pm.Data("data", np.zeros(2, case.data.dtype)), pm.Data("group", [0, 1])
    priors = case.priors(shape=3)
    priors = {key: p[group] if np.ndim(p) else p for key, p in priors.items()}
    distribution("y", **priors, observed=y)
    pm.set_data({"data": case.data, "group": np.arange(ROWS) % 3})


def missing(case, distribution):
    case.need_latent_values()
    data = np.where(np.arange(ROWS) % 5 == 3, np.nan, case.data)
    distribution("y", **case.priors(shape=ROWS), observed=data)


def free(case, distribution):
    case.need_latent_values()
    distribution("y", **case.priors(), shape=3)


def mixture(case, distribution):
    components = [distribution.dist(**case.priors(name)) for name in "ab"]
    pm.Mixture("y", pm.Dirichlet("w", [2, 3]), components, observed=case.data)


def stacked_mixture(case, distribution):
    pm.Mixture("y", [0.3, 0.7], distribution.dist(**case.priors(shape=2)), observed=case.data)


def censored(case, distribution):
    case.need_stock()
    data = np.clip(case.data, *case.middle)
    pm.Censored("y", distribution.dist(**case.priors()), *case.middle, observed=data)


def truncated(case, distribution):
    case.need_stock()
    data = np.clip(case.data, *case.middle)
    pm.Truncated("y", distribution.dist(**case.priors()), *case.middle, observed=data)


def do(case, distribution):
    plain(case, distribution)
    model = pm.modelcontext(None)
    return pm.do(model, {model.free_RVs[0]: 0.01})


def observe(case, distribution):
    distribution("y", **case.priors(), shape=ROWS)
    return pm.observe(pm.modelcontext(None), {"y": case.data})


SCENARIOS = [
    *(plain, dims, new_data, missing, free),
    *(mixture, stacked_mixture, censored, truncated, do, observe),
]
