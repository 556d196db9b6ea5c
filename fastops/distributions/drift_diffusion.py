"""The drift diffusion model of two-choice response times."""

import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.distribution import Continuous
from pymc.distributions.shape_utils import rv_size_is_none
from pymc.distributions.transforms import _default_transform
from pytensor.graph.basic import Variable
from pytensor.tensor import TensorVariable

from fastops.core.diffusion import select_kernel
from fastops.core.kernel import Kernel
from fastops.distributions.base import KernelDistribution, KernelRV, distribution_of
from fastops.distributions.diffusion_checks import check_held_trials, start_warnings, too_fast
from fastops.distributions.forward_only import ForwardOnly
from fastops.distributions.observed import Fault
from fastops.ops.constants import constant_value
from fastops.trials import read_observed


class DriftDiffusionRV(KernelRV):
    """Its parameters are those of its kernel: five, or all of the full model's."""

    name = "drift_diffusion"
    _print_name = ("DriftDiffusion", r"\operatorname{DriftDiffusion}")

    def faults(self, value: np.ndarray, **known: np.ndarray) -> Iterator[Fault]:
        deadline = known.get("deadline", np.inf)
        yield Fault(np.abs(value) > deadline, "is a response after the `deadline`")
        yield Fault(
            (value == 0) & (deadline == np.inf), "is 0, a missed trial, but there is no `deadline`,"
        )
        yield Fault(
            too_fast(value, known), "is no longer than `non_decision`, and no `lapse` covers it,"
        )
        if "lapse" in known:
            windowless = (known["lapse"] != 0) & (known["lapse_window"] == np.inf)
            yield Fault(windowless, "may be a lapse, but has no finite `lapse_window`,")


@_default_transform.register(DriftDiffusionRV)
def _forward_only(op: DriftDiffusionRV, rv: TensorVariable) -> ForwardOnly:
    return ForwardOnly(
        f"{rv.name!r} is a DriftDiffusion with no observed data. Its support has a gap around zero "
        "that NUTS cannot cross, so it is for forward draws only: pass `observed=`, or add it to "
        "the model after sampling and use pm.sample_posterior_predictive."
    )


class DriftDiffusion(KernelDistribution, Continuous):
    r"""The time and the choice at which noisy evidence first reaches one of two boundaries.

    The value is a signed time in seconds: positive for the upper boundary, negative for the lower,
    and 0 for no response by the deadline. With unit noise, drift :math:`v`, threshold :math:`a`
    and bias :math:`w`, a decision time :math:`t` at the lower boundary has the density

    .. math::

        f(t) = \frac{\pi}{a^2} e^{-v a w - v^2 t / 2}
               \sum_{k=1}^\infty k \sin(k \pi w) e^{-k^2 \pi^2 t / (2 a^2)}

    and the upper boundary has :math:`-v` and :math:`1 - w`. The conventions are Stan's.

    `observed` takes signed times (see `signed_rt`), a dict or DataFrame with `rt` and `choice` (or
    `response`), or an array of [rt, choice] rows. Without it, the variable is for forward draws
    only, as NUTS cannot cross the gap in its support.

    Parameters
    ----------
    drift : tensor_like of float
        The mean rate of evidence, positive towards the upper boundary.
    threshold : tensor_like of float
        The whole distance between the boundaries: twice HSSM's `a`.
    non_decision : tensor_like of float
        The shortest non-decision time.
    bias : tensor_like of float, default 0.5
        The start, as a share of the threshold.
    drift_sd : tensor_like of float, default 0
        The standard deviation of a normal drift across trials.
    bias_range : tensor_like of float, default 0
        The full width of a uniform start, centred on `bias`.
    non_decision_range : tensor_like of float, default 0
        The full width of a uniform non-decision time, which begins at `non_decision`.
    lapse : tensor_like of float, default 0
        The probability of a time uniform on (0, `lapse_window`), with either choice at 1/2.
    lapse_window : tensor_like of float, optional
        By default the deadline.
    deadline : tensor_like of float, optional
        The time after which a trial is missed.

    Examples
    --------
    >>> import pymc as pm
    >>> import fastops as fo
    >>> with pm.Model():
    ...     drift, threshold = pm.Normal("drift"), pm.LogNormal("threshold")
    ...     trials = {"rt": [0.52, 0.81, 0.66], "choice": [1, 0, 1]}
    ...     y = fo.DriftDiffusion("y", drift, threshold, 0.3, observed=trials)
    """

    rv_type = DriftDiffusionRV

    def __new__(cls, name: str, *args: Any, observed: Any = None, **kwargs: Any) -> Any:
        if observed is None:
            return super().__new__(cls, name, *args, **kwargs)
        if isinstance(observed, Variable):
            signed, doubts = check_held_trials(name, observed)
        else:
            signed = observed = read_observed(observed)
            doubts = []
        rv = super().__new__(cls, name, *args, observed=observed, **kwargs)
        if signed is not None:
            doubts += start_warnings(name, rv, signed)
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=2)
        return rv

    @classmethod
    def dist(
        cls,
        drift: Any,
        threshold: Any,
        non_decision: Any,
        *,
        bias: Any = 0.5,
        drift_sd: Any = 0,
        bias_range: Any = 0,
        non_decision_range: Any = 0,
        lapse: Any = 0,
        lapse_window: Any = None,
        deadline: Any = None,
        **kwargs: Any,
    ) -> TensorVariable:
        if isinstance(lapse := _plain(lapse), float) and lapse == 0:
            lapse_window = None
        extras = map(_plain, (bias_range, non_decision_range, lapse, lapse_window, deadline))
        kernel, inputs = select_kernel(0.0, drift, threshold, non_decision, bias, drift_sd, *extras)
        return _served_by(kernel).dist(*inputs[1:], **kwargs)

    def support_point(rv: Any, size: Any, *params: Any) -> Any:
        given = dict(zip(rv.owner.op.parameters, params, strict=True))
        # The mean time without drift, or a miss if that is too late.
        time = given["non_decision"] + given["threshold"] ** 2 * given["bias"] * (1 - given["bias"])
        point = pt.switch(time < given.get("deadline", np.inf), time, 0)
        if rv_size_is_none(size):
            return pt.broadcast_arrays(point, *params)[0]
        return pt.full(size, point)


@cache
def _served_by(kernel: Kernel) -> type[KernelDistribution]:
    return distribution_of(DriftDiffusionRV(kernel))


def _plain(option: Any) -> Any:
    """A constant scalar as a Python number, in which form a 0 selects the faster kernel."""
    if option is None or (tensor := pt.as_tensor_variable(option)).ndim:
        return option
    value = constant_value(tensor)
    return option if value is None else float(value)
