"""HSSM's diffusion models on fastops' kernels: `hssm.HSSM(data, **fo.hssm.likelihood("ddm"))`."""

import inspect
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import DistributionMeta, SymbolicRandomVariable
from pymc.distributions.shape_utils import rv_size_is_none
from pymc.logprob.abstract import _logprob
from pymc.pytensorf import floatX, normalize_rng_param
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.utils import normalize_size_param

from fastops.distributions.diffusion_checks import at_default_start, free_ancestors
from fastops.distributions.drift_diffusion import DriftDiffusion
from fastops.optional import require
from fastops.trials import signed_rt

hssm = require("hssm", "fo.hssm")

_BOUNDS = {
    "v": (-np.inf, np.inf),
    "a": (0.0, np.inf),
    "z": (0.0, 1.0),
    "t": (0.0, np.inf),
    "sz": (0.0, 1.0),
    "sv": (0.0, np.inf),
    "st": (0.0, np.inf),
}
# HSSM derives the other priors from the bounds. It starts `t` at 0.025, where only a narrow `st`
# is valid.
_PRIORS = {
    "t": {"name": "HalfNormal", "sigma": 2.0},
    "sz": {"name": "Beta", "alpha": 1.0, "beta": 3.0},
    "st": {"name": "HalfNormal", "sigma": 0.3, "initval": 0.01},
}
_MODELS = {
    "ddm": ["v", "a", "z", "t"],
    "ddm_sdv": ["v", "a", "z", "t", "sv"],
    "full_ddm": list(_BOUNDS),
}
_OPTIONAL = ("sz", "sv", "st", "p_outlier")
_START_OF_T = hssm.defaults.INITVAL_SETTINGS[None]["t"]


def likelihood(model: str = "ddm", *, lapse_window: float = 20.0) -> dict[str, Any]:
    """The arguments that make `hssm.HSSM` fit one of its diffusion models with NUTS on fastops.

    The parameters keep HSSM's meanings: `a` is half the threshold, and `t` is the middle of the
    non-decision range. `p_outlier` is honoured, with HSSM's default of 0.05. HSSM's `deadline=`,
    `missing_data=` and fixed vectors cannot reach this likelihood, and are refused.

    Parameters
    ----------
    model : {"ddm", "ddm_sdv", "full_ddm"}
    lapse_window : float
        Outliers are uniform from 0 to this many seconds. It stands for HSSM's `lapse=`.

    Examples
    --------
    >>> import hssm
    >>> import fastops as fo
    >>> data = hssm.load_data("cavanagh_theta")
    >>> model = hssm.HSSM(data, **fo.hssm.likelihood("full_ddm"))
    """
    if model not in _MODELS:
        raise ValueError(f"fastops serves HSSM's {', '.join(_MODELS)}, not {model!r}.")
    if not 0 < lapse_window < np.inf:
        raise ValueError(f"`lapse_window` must be a positive time, not {lapse_window}.")
    names = _MODELS[model]
    members = {"rv_op": _TrialsRV.rv_op, "lapse_window": float(lapse_window)}
    return {
        "model": model,
        "loglik": DistributionMeta(model, (_Trials,), members),
        "loglik_kind": "analytical",
        "model_config": {
            "bounds": {name: _BOUNDS[name] for name in names},
            "default_priors": {name: dict(_PRIORS[name]) for name in names if name in _PRIORS},
        },
    }


def _diffusion(params: Sequence[Any], lapse: Any, **kwargs: Any) -> TensorVariable:
    """HSSM's parameters, in `_TrialsRV`'s order, as a variable of ours."""
    v, a, z, t, sz, sv, st, _, lapse_window = params
    return DriftDiffusion.dist(
        v,
        2 * a,
        t - st / 2,
        bias=z,
        drift_sd=sv,
        bias_range=sz,
        non_decision_range=st,
        lapse=lapse,
        lapse_window=lapse_window,
        **kwargs,
    )


class _TrialsRV(SymbolicRandomVariable):
    """Rows of [rt, response], from v, a, z, t, sz, sv, st, p_outlier and the lapse window."""

    name = "ssm"
    extended_signature = f"[rng],[size],{','.join(['()'] * 9)}->[rng],(2)"
    _print_name = ("SSM", r"\operatorname{SSM}")

    @classmethod
    def rv_op(cls, *params: Any, size: Any = None, rng: Any = None) -> TensorVariable:
        rng, size = normalize_rng_param(rng), normalize_size_param(size)
        inner_size = None if rv_size_is_none(size) else size
        drawn = _diffusion(params, params[-2], size=inner_size, rng=rng)
        rows = pt.stack([pt.abs(drawn), pt.sign(drawn)], axis=-1)
        inputs = [rng, size, *params]
        return cls(inputs=inputs, outputs=[drawn.owner.outputs[0], rows])(*inputs)


@_logprob.register(_TrialsRV)
def _trials_logp(op: _TrialsRV, values: Any, rng: Any, size: Any, *params: Any, **_: Any) -> Any:
    [rows] = values
    signed = pt.switch(rows[..., 1] > 0, rows[..., 0], -rows[..., 0])
    # HSSM gives each choice the whole outlier density, so its mixture has a mass of 1 + p.
    p = params[-2]
    return pm.logp(_diffusion(params, 2 * p / (1 + p)), signed) + pt.log1p(p)


class _Trials(pm.Distribution):
    lapse_window: float

    def __new__(cls, name: str, *args: Any, **kwargs: Any) -> Any:
        if (host := _model_being_built()) is not None:
            _check_options(host, cls.lapse_window)
            signed_rt(host.data["rt"], host.data["response"])
            if "st" in kwargs and host._init_args["process_initvals"]:
                _check_start(pt.as_tensor(kwargs["t"]), pt.as_tensor(kwargs["st"]))
        return super().__new__(cls, name, *args, **kwargs)

    @classmethod
    def dist(cls, v: Any, a: Any, z: Any, t: Any, **kwargs: Any) -> TensorVariable:
        params = [v, a, z, t, *(kwargs.pop(name, 0) for name in _OPTIONAL), cls.lapse_window]
        return super().dist([pt.as_tensor_variable(floatX(x)) for x in params], **kwargs)


def _model_being_built() -> Any:
    """The HSSM model further up the stack.

    HSSM hands a distribution class nothing but the parameters, so there is no other way to learn
    of the options that it would drop. A function in place of the class would get them, but HSSM
    floors a function's result wherever rt <= t, which cuts off half the non-decision range.
    """
    frame = inspect.currentframe()
    while frame is not None:
        if isinstance(host := frame.f_locals.get("self"), hssm.HSSM):
            return host
        frame = frame.f_back
    return None


def _check_start(t: TensorVariable, st: TensorVariable) -> None:
    """Warn where HSSM's own start for `t`, which it sets later, is too early for `st`."""
    model = pm.modelcontext(None)
    estimated = free_ancestors(model, [t])
    if not estimated or any(model.rvs_to_initial_values[rv] is not None for rv in estimated):
        return
    widest = at_default_start(model, free_ancestors(model, [st]), {"st": st})["st"].max()
    if widest / 2 > _START_OF_T:
        warnings.warn(
            f"Sampling cannot begin at HSSM's default start, where `t` is at most {_START_OF_T} s "
            f"and `st` is {widest:.3g} s, so that t - st/2 is negative. Sample with "
            "model.sample(initvals=fo.initvals(model)).",
            stacklevel=2,
        )


def _check_options(host: Any, lapse_window: float) -> None:
    if host.deadline or host.missing_data:
        raise ValueError(
            "HSSM does not pass `deadline=` or `missing_data=` to this likelihood. Fit missed "
            "trials with fo.DriftDiffusion(..., deadline=) or fo.bambi.family(deadline=)."
        )
    if host.extra_fields:
        raise ValueError(f"This likelihood reads no `extra_fields`, but got {host.extra_fields}.")
    if host._init_args["lapse"] is not None and host.has_lapse:
        asked = getattr(host.lapse, "name", None), getattr(host.lapse, "args", None)
        if asked != ("Uniform", {"lower": 0, "upper": lapse_window}):
            raise ValueError(
                f"HSSM does not pass `lapse={host.lapse}` to this likelihood, whose outliers are "
                "uniform from 0 to fo.hssm.likelihood(..., lapse_window=) seconds."
            )
    for name, parameter in host.params.items():
        if isinstance(parameter.prior, np.ndarray):
            raise ValueError(
                f"HSSM does not pass the fixed vector for `{name}` to this likelihood. Make it a "
                f'column of the data, and use the formula "{name} ~ 0 + offset(column)".'
            )
    for name, bounds in host.bounds.items():
        linked = getattr(host.params[name].link, "name", None) == "gen_logit"
        if tuple(bounds) != _BOUNDS.get(name, (0, 1)) and not linked:
            warnings.warn(
                f"The bounds {bounds} shape the priors of the regression on `{name}`, but HSSM "
                "does not pass them to this likelihood, so single trials may exceed them. To hold "
                'every trial within them, use hssm.Link("gen_logit", bounds=...).',
                stacklevel=2,
            )
