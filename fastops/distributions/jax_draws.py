"""Draws under JAX: a callback runs the kernel's sampler on a generator seeded by JAX's key."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from pytensor.graph.basic import Apply
from pytensor.link.jax.dispatch.random import jax_sample_fn

from fastops.distributions.base import KernelRV


@jax_sample_fn.register(KernelRV)
def _sampler(op: KernelRV, node: Apply) -> Callable:
    def sample(key: Any, size: Any, dtype: str, *params: Any) -> Any:
        shape = np.broadcast_shapes(*map(np.shape, params)) if size is None else tuple(size)
        result = jax.ShapeDtypeStruct(shape, jax.dtypes.canonicalize_dtype(dtype))

        def on_host(seed: Any, *values: Any) -> np.ndarray:
            rng = np.random.default_rng(np.asarray(seed))
            return op.rng_fn(rng, *values, result.shape).astype(result.dtype)

        return jax.pure_callback(on_host, result, key, *params, vmap_method="sequential")

    return sample
