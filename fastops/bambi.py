"""The drift diffusion model as a Bambi family."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastops.distributions.drift_diffusion import DriftDiffusion
from fastops.optional import require
from fastops.trials import read_observed, read_table

bambi = require("bambi", "fo.bambi")

# Each parameter's link where it has a formula, and its prior where it has none.
_PARAMETERS: dict[str, tuple[str, str, dict[str, float]]] = {
    "drift": ("identity", "Normal", {"mu": 0, "sigma": 3}),
    "threshold": ("log", "Gamma", {"mu": 1.5, "sigma": 0.75}),
    "non_decision": ("log", "Gamma", {"mu": 0.2, "sigma": 0.2}),
    "bias": ("logit", "Beta", {"alpha": 5, "beta": 5}),
    "drift_sd": ("log", "HalfNormal", {"sigma": 1}),
    "bias_range": ("logit", "Beta", {"alpha": 1, "beta": 4}),
    "non_decision_range": ("log", "HalfNormal", {"sigma": 0.2}),
    "lapse": ("logit", "Beta", {"alpha": 1, "beta": 30}),
}
_ALWAYS = list(_PARAMETERS)[:4]


def family(
    include: str | Sequence[str] = (),
    *,
    lapse_window: float | None = None,
    deadline: float | None = None,
) -> Any:
    """A family for `bambi.Model`, in which the main formula is that of `drift`.

    The response is a column of signed times, or `c(rt, choice)`. The other parameters take
    formulas of their own, through log and logit links, or priors, or fixed values.

    Parameters
    ----------
    include : str or sequence of str
        Which of "drift_sd", "bias_range", "non_decision_range" and "lapse" to estimate, beside
        `drift`, `threshold`, `non_decision` and `bias`.
    lapse_window, deadline : float, optional
        As for `DriftDiffusion`.

    Examples
    --------
    >>> import bambi as bmb
    >>> import pandas as pd
    >>> import fastops as fo
    >>> trials = {"rt": [0.5, 0.7, 0.9], "choice": [1, 0, 1], "level": [1, 2, 3]}
    >>> model = bmb.Model("c(rt, choice) ~ level", pd.DataFrame(trials), fo.bambi.family())
    """
    include = [include] if isinstance(include, str) else list(include)
    if unknown := [name for name in include if name not in _PARAMETERS]:
        raise ValueError(f"The parameters are {', '.join(_PARAMETERS)}; there is no {unknown}.")
    if any(time is not None and np.ndim(time) for time in (lapse_window, deadline)):
        raise ValueError("In a Bambi family, `lapse_window` and `deadline` are single times.")
    if lapse_window is not None and "lapse" not in include:
        raise ValueError('`lapse_window` has no effect without a lapse: add "lapse" to `include`.')
    names = [name for name in _PARAMETERS if name in _ALWAYS + include]
    return _Family(names, _Response(lapse_window, deadline))


def model(
    formulas: str | Sequence[str],
    data: pd.DataFrame,
    *,
    upper: Any = None,
    include: str | Sequence[str] = (),
    lapse_window: float | None = None,
    deadline: float | None = None,
    **kwargs: Any,
) -> Any:
    """A `bambi.Model` from a formula for each parameter: "drift ~ condition + (1|subject)".

    `data` has the columns `rt` and `choice` (or `response`), and `missed` if any trial was. The
    model's response is their signed time, `signed_rt`, and `upper` is as in that function. A
    parameter with a formula is estimated; see `family` for the rest. Other keywords go to
    `bambi.Model`.
    """
    sides = [
        text.partition("~") for text in ([formulas] if isinstance(formulas, str) else formulas)
    ]
    terms = {name.strip(): right for name, _, right in sides}
    if len(terms) < len(sides) or not all(terms.values()):
        raise ValueError(f'Give each parameter at most one formula, "name ~ terms": {formulas}.')
    names = [*terms, *([include] if isinstance(include, str) else include)]
    chosen = family(names, lapse_window=lapse_window, deadline=deadline)
    chosen.reads_tables, chosen.upper = True, upper
    for name, prior in (kwargs.get("priors") or {}).items():
        if name in ("drift", *terms) and not isinstance(prior, dict):
            raise ValueError(
                f"`{name}` is a regression, so its priors are given by term: "
                f'priors={{"{name}": {{"Intercept": ...}}}}.'
            )
    main = f"signed_rt ~ {terms.pop('drift', '1').strip()}"
    formula = bambi.Formula(main, *(f"{name} ~{right}" for name, right in terms.items()))
    return bambi.Model(formula, data.assign(signed_rt=read_table(data, upper)), chosen, **kwargs)


@dataclass(frozen=True)
class _Response:
    """Stands for the distribution's class, and adds the times that are not Bambi's parameters."""

    lapse_window: float | None
    deadline: float | None

    def __call__(self, name: str, observed: np.ndarray, **kwargs: Any) -> Any:
        # The family has read the trials, and as a bare vector all-upper ones would be refused.
        trials = {"rt": np.abs(observed), "choice": observed > 0, "missed": observed == 0}
        return DriftDiffusion(name, observed=trials, **asdict(self), **kwargs)

    def dist(self, **kwargs: Any) -> Any:
        return DriftDiffusion.dist(**asdict(self), **kwargs)


class _Family(bambi.Family):  # type: ignore[name-defined]
    # Whether the response is the column that `model` made from the table's trials.
    reads_tables = False
    upper: Any = None

    def __init__(self, names: list[str], response: _Response) -> None:
        likelihood = bambi.Likelihood("DriftDiffusion", names, "drift", response)
        super().__init__("drift_diffusion", likelihood, {n: _PARAMETERS[n][0] for n in names})
        self.set_default_priors(
            {name: bambi.Prior(prior, **args) for name, (_, prior, args) in _PARAMETERS.items()}
        )

    def get_data(self, response: Any) -> np.ndarray:
        """One signed time a row, so that predictions and log-likelihoods have one too."""
        return response.term.data if self.reads_tables else read_observed(response.term.data)

    def log_likelihood(self, model: Any, posterior: Any, data: Any, **kwargs: Any) -> Any:
        if data is not None and self.reads_tables:
            kwargs["y"] = read_table(data, self.upper)
        elif data is not None:
            kwargs["y"] = read_observed(model.response_term.evaluate_new_data(data)).ravel()
        return super().log_likelihood(model, posterior, data, **kwargs)
