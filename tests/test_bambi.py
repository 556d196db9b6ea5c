"""Through the real Bambi."""

import numpy as np
import pandas as pd
import pytensor
import pytest

import fastops as fo

bambi = pytest.importorskip("bambi")
pytestmark = pytest.mark.filterwarnings("ignore:Sampling cannot begin")

SUBJECT, EASY = np.arange(800) // 100, np.arange(800) % 2
SIGNED = fo.stats.drift_diffusion.rvs(
    0.3 + EASY + np.linspace(-0.5, 0.5, 8)[SUBJECT], 1.4, 0.3, deadline=1.6, random_state=6
)
DATA = pd.DataFrame({"subject": SUBJECT, "condition": np.where(EASY, "plain", "blurred")})
DATA = DATA.assign(rt=abs(SIGNED), choice=SIGNED > 0, missed=SIGNED == 0, signed=SIGNED)
ANSWERED = DATA[~DATA.missed]


@pytest.fixture(autouse=True)
def interpreted():
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield


def test_a_hierarchical_model_with_misses_is_recovered():
    formulas = ["drift ~ condition + (1|subject)", "non_decision ~ 1"]
    model = fo.bambi.model(formulas, DATA, deadline=1.6, priors={"bias": 0.5})
    options = {"chains": 1, "random_seed": 1, "inference_method": "pymc", "progressbar": False}
    initvals = fo.initvals(model)
    with pytensor.config.change_flags(mode="NUMBA"):
        idata = model.fit(100, 150, initvals=initvals, **options)
    truth = {"condition": 1, "threshold": 1.4, "non_decision_Intercept": np.log(0.3)}
    for name, value in truth.items():
        assert abs(idata.posterior[name].mean() - value) < 4 * idata.posterior[name].std()

    model.predict(idata, kind="response", random_seed=1)
    missed = (idata.posterior_predictive["signed_rt"] == 0).mean()
    assert missed == pytest.approx(DATA.missed.mean(), abs=0.03)

    model.compute_log_likelihood(idata, data=DATA[:20])
    draw = {
        name: idata.posterior[name].values[0, 0] for name in ("drift", "threshold", "non_decision")
    }
    expected = fo.stats.drift_diffusion.logpdf(SIGNED[:20], **draw, deadline=1.6)
    np.testing.assert_allclose(idata.log_likelihood["signed_rt"][0, 0], expected)


@pytest.mark.parametrize(
    "response, data",
    [("signed", ANSWERED), ("c(rt, choice)", ANSWERED), ("c(rt, choice)", DATA[DATA.choice])],
)
def test_the_family_reads_either_response(response, data):
    family = fo.bambi.family(["drift_sd", "lapse"], lapse_window=3)
    model = bambi.Model(f"{response} ~ condition", data, family)
    model.build()
    built = model.backend.model
    assert {"drift_sd", "lapse", "bias"} <= {rv.name for rv in built.free_RVs}
    np.testing.assert_array_equal(built.rvs_to_values[built.observed_RVs[0]].data, data.signed)
    assert np.isfinite(built.compile_logp()(built.initial_point()))


def test_choices_with_labels_of_their_own():
    labelled = ANSWERED.assign(choice=np.where(ANSWERED.choice, "Word", "nonword"))
    model = fo.bambi.model("drift ~ condition", labelled, upper="word")
    np.testing.assert_array_equal(model.data.signed_rt, ANSWERED.signed)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="no effect without a lapse"):
        fo.bambi.family(lapse_window=3)
    with pytest.raises(ValueError, match="`drift` is a regression"):
        fo.bambi.model("threshold ~ condition", ANSWERED, priors={"drift": 0})
    with pytest.raises(ValueError, match="unsigned"):
        bambi.Model("rt ~ condition", ANSWERED, fo.bambi.family()).build()
    with pytest.raises(ValueError, match="no `deadline`"):
        fo.bambi.model("drift ~ condition", DATA).build()
    with pytest.raises(ValueError, match=r"there is no \['v'\]"):
        fo.bambi.model("v ~ condition", DATA)
    with pytest.raises(ValueError, match="at most one formula"):
        fo.bambi.model(["drift ~ condition", "drift ~ 1"], DATA)
