"""A case as a PyMC model, and its compiled logp and gradient."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm

import fastops as fo
from benchmarks.likelihoods.cases import MODES, Case, Design
from fastops.ops.constants import constant_value


class ModelDesign(Design):
    """The same parameters as random variables of the model that is being built."""

    def known(self, name: str, values: np.ndarray) -> Any:
        values = super().known(name, values)
        return pm.Data(name, values) if self.case.variant == "pm.Data" else values

    def unknown(self, name: str, mean: float = 0, size: int | None = None) -> Any:
        return pm.Normal(name, mean, shape=size)

    def unlink(self, x: Any, link: str | None) -> Any:
        return {"log": pm.math.exp, "logit": pm.math.sigmoid}[link](x) if link else x


def build_model(case: Case, ours: bool) -> pm.Model:
    peer = case.record.workload.model
    with pm.Model() as model:
        inputs = ModelDesign(case).inputs()
        if peer and not ours:
            peer.function(pm, **inputs)
        else:
            value = inputs.pop("value")
            getattr(fo if ours else pm, case.record.class_name)("y", **inputs, observed=value)
    return model


def compile_gradient(model: pm.Model, backend: str) -> Callable[[], tuple]:
    """A call that gives the logp and the gradient at a fixed point near the initial one."""
    rng = np.random.default_rng(1)
    # Every free variable is a normal with constant parameters, which spares compiling a start.
    means = [constant_value(variable.owner.inputs[2]) for variable in model.free_RVs]
    shapes = [variable.type.shape for variable in model.free_RVs]
    point = [m + rng.uniform(-0.3, 0.3, shape) for m, shape in zip(means, shapes, strict=True)]
    if backend == "JAX":
        import jax
        from pymc.sampling.jax import get_jaxified_logp

        jitted = jax.jit(jax.value_and_grad(get_jaxified_logp(model)))
        arrays = [jax.numpy.asarray(x) for x in point]
        return lambda: jax.block_until_ready(jitted(arrays))
    start = {variable.name: x for variable, x in zip(model.value_vars, point, strict=True)}
    function = model.logp_dlogp_function(
        ravel_inputs=True, initial_point=start, mode=MODES[backend]
    )
    function.set_extra_values({})
    flat, compiled = np.concatenate([np.ravel(x) for x in point]), function._pytensor_function
    return lambda: compiled(flat)


def flatten(result: tuple) -> np.ndarray:
    return np.concatenate([np.ravel(part) for part in (result[0], *result[1])])
