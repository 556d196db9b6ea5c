"""The drift diffusion model on NumPy arrays: `fo.stats.drift_diffusion`."""

from typing import Any

from fastops.core.diffusion import SIGNATURE, select_kernel
from fastops.core.kernel import Kernel
from fastops.stats.likelihood import Continuous


class DriftDiffusion(Continuous):
    def _select(self, *args: Any, **kwargs: Any) -> tuple[Kernel, list[Any]]:
        SIGNATURE.bind(*args, **kwargs)
        return select_kernel(*args, **kwargs)
