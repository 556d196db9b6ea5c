import pytensor
import pytest

from tests.pymc_layer.cases import QUICK, all_cases


@pytest.fixture(autouse=True)
def no_compiler():
    """Compiling a graph takes seconds, so a test names its back end where that is the point."""
    with pytensor.config.change_flags(mode=QUICK, cxx="", traceback__limit=0):
        yield


@pytest.fixture(params=all_cases(), ids=str)
def case(request):
    return request.param
