"""Time logp + gradient of accelerated models beside the same models written with fastops.

python -m benchmarks.accelerate
"""

import logging
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

import fastops as fo
from fastops.core.kernel import class_name

ROWS, GROUPS = 10_000, 50


def stock_censored(name: str, mu: Any, sigma: Any, lower: float, observed: Any) -> Any:
    return pm.Censored(name, pm.Normal.dist(mu, sigma), lower, None, observed=observed)


# The parameters, from an effect that varies by group and a scalar.
PARAMETERS: dict[str, Callable] = {
    "truncated_normal": lambda a, b: {"mu": a, "sigma": pt.exp(b), "lower": 0.0},
    "censored_normal": lambda a, b: {"mu": a, "sigma": pt.exp(b), "lower": 0.0},
    "logit_normal": lambda a, b: {"mu": a, "sigma": pt.exp(b)},
    "beta": lambda a, b: {"alpha": pt.exp(a), "beta": pt.exp(b)},
    "beta_binomial": lambda a, b: {"alpha": pt.exp(a), "beta": pt.exp(b), "n": 20},
    "zero_inflated_poisson": lambda a, b: {"psi": pt.sigmoid(b), "mu": pt.exp(a)},
}


def model_of(distribution: Callable, parameters: Callable, data: np.ndarray) -> pm.Model:
    with pm.Model() as model:
        effect = pm.Normal("effect", shape=GROUPS)[np.arange(ROWS) % GROUPS]
        distribution("y", **parameters(effect, pm.Normal("scalar")), observed=data)
    return model


def microseconds(model: pm.Model) -> float:
    function = model.logp_dlogp_function(ravel_inputs=True)
    function.set_extra_values({})
    point = np.full(GROUPS + 1, 0.1)
    timer = timeit.Timer(lambda: function(point), timer=time.thread_time)
    return min(timer.repeat(repeat=30, number=20)) / 20 * 1e6


def main() -> None:
    logging.getLogger("pymc").setLevel(logging.WARNING)
    print(f"{'microseconds a call':<24}{'written':>12}{'accelerated':>12}")
    for name, parameters in PARAMETERS.items():
        title = class_name(name)
        ours, stock = getattr(fo, title), getattr(pm, title, stock_censored)
        data = pm.draw(
            ours.dist(**parameters(0.5, 0.5), size=ROWS), random_seed=1, mode="FAST_COMPILE"
        )
        written = microseconds(model_of(ours, parameters, data))
        accelerated = microseconds(fo.accelerate(model_of(stock, parameters, data)))
        print(f"{name:<24}{written:>12.1f}{accelerated:>12.1f}", flush=True)


if __name__ == "__main__":
    main()
