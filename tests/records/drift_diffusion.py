import mpmath as mp
import numpy as np

from tests.records import Record
from tests.records.workload import Peer, Workload


def driftless(u, w):
    """Navarro and Fuss (2009), with terms enough for the working precision."""
    reach = mp.sqrt(5 * mp.mp.dps)
    if u < 0.6:
        terms = int(reach * mp.sqrt(u) / 2) + 2
        positions = [w + 2 * k for k in range(-terms, terms + 1)]
        return mp.fsum(p * mp.exp(-p * p / (2 * u)) for p in positions) / mp.sqrt(2 * mp.pi * u**3)
    modes = range(1, int(reach / mp.sqrt(u) / mp.pi) + 3)
    return mp.pi * mp.fsum(k * mp.sinpi(k * w) * mp.exp(-((k * mp.pi) ** 2) * u / 2) for k in modes)


def reference(value, drift, threshold, non_decision, bias=0.5, drift_sd=0):
    t, a = abs(value) - non_decision, threshold
    if t <= 0:
        return -mp.inf
    v, w = (-drift, 1 - bias) if value > 0 else (drift, bias)
    spread = 1 + drift_sd**2 * t
    exponent = ((drift_sd * a * w) ** 2 - 2 * a * v * w - v**2 * t) / (2 * spread)
    return mp.log(driftless(t / a**2, w) / a**2 / mp.sqrt(spread)) + exponent


def log_uniform(rng, low, high, n):
    return np.exp(rng.uniform(np.log(low), np.log(high), n))


def ordinary(rng, n):
    non_decision = rng.uniform(0.1, 0.6, n)
    return {
        "value": rng.choice([-1, 1], n) * (non_decision + log_uniform(rng, 0.02, 5, n)),
        "drift": rng.uniform(-5, 5, n),
        "threshold": rng.uniform(0.5, 3, n),
        "non_decision": non_decision,
        "bias": rng.uniform(0.1, 0.9, n),
        "drift_sd": rng.uniform(0, 2.5, n) * (rng.random(n) < 0.7),
    }


def hard(rng, n):
    non_decision = rng.uniform(0, 0.6, n)
    gap = log_uniform(rng, 1e-9, 0.5, n)
    return {
        "value": rng.choice([-1, 1], n) * (non_decision + log_uniform(rng, 1e-5, 1e3, n)),
        "drift": rng.uniform(-30, 30, n) * rng.choice([1, 1, 0.1, 0], n),
        "threshold": log_uniform(rng, 0.05, 20, n),
        "non_decision": non_decision,
        "bias": np.where(rng.random(n) < 0.5, gap, 1 - gap),
        "drift_sd": log_uniform(rng, 1e-3, 10, n) * (rng.random(n) < 0.7),
    }


def unknowns(design):
    return {
        "drift": design.main("drift", 0.5),
        "threshold": design.other("threshold", 0.5, "log"),
        "non_decision": design.other("non_decision", -1.4, "log"),
        "bias": design.other("bias", 0, "logit"),
    }


def hssm_model(pm, value, drift, threshold, non_decision, bias):
    import pytensor.tensor as pt
    from hssm.likelihoods import logp_ddm

    # HSSM takes one row a trial, in two columns, and half of our threshold.
    parameters = [drift, threshold / 2, bias, non_decision]
    if value.ndim > 1:
        parameters = [pt.broadcast_to(x, value.shape).ravel() if x.ndim else x for x in parameters]
    trials = pt.stack([abs(value.ravel()), pt.sign(value.ravel())], axis=1)
    pm.Potential("y", logp_ddm(trials, *parameters))


def hddm_density(value, drift, threshold, non_decision, bias, drift_sd):
    from hddm_wfpt import wfpt

    inputs = (drift, drift_sd, threshold, bias, 0.0, non_decision, 0.0)
    return wfpt.wiener_logp_array(value, *(np.full(len(value), x) for x in inputs), 1e-8)


def ssms_draws(rng, size, drift, threshold, non_decision, bias, drift_sd):
    from ssms.basic_simulators.simulator import simulator

    theta = np.column_stack(np.broadcast_arrays(drift, threshold / 2, bias, non_decision, drift_sd))
    seed = int(rng.integers(2**31))
    draws = simulator(theta, model="ddm_sdv", n_samples=size // len(theta), random_state=seed)
    return np.ravel(draws["rts"] * draws["choices"])


WORKLOAD = Workload(
    data=lambda rng, n: {"value": (0.35 + rng.gamma(2, 0.3, n)) * rng.choice([-1.0, 1.0], n)},
    parameters=unknowns,
    model=Peer("HSSM", hssm_model),
    density=Peer("hddm-wfpt", hddm_density),
    draws=Peer("ssm-simulators", ssms_draws),
    on_arrays={"drift_sd": 0.7},
)

RECORD = Record(
    name="drift_diffusion",
    reference=reference,
    ordinary=ordinary,
    hard=hard,
    typical={
        "value": 0.9,
        "drift": 0.8,
        "threshold": 1.5,
        "non_decision": 0.3,
        "bias": 0.4,
        "drift_sd": 0.7,
    },
    invalid=[
        {"drift": np.inf},
        {"threshold": 0},
        {"threshold": -1.5},
        {"non_decision": -0.1},
        {"bias": 0},
        {"bias": 1},
        {"drift_sd": -0.7},
    ],
    impossible=[{"value": value} for value in (0, 0.3, -0.2, np.inf, -np.inf)],
    scales=("threshold",),
    support=(-np.inf, -0.3, 0.3, np.inf),
    workload=WORKLOAD,
)
