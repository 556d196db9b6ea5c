import os

import pytest


@pytest.fixture(autouse=True, scope="package")
def cache_outside_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if "FASTOPS_CACHE_DIR" not in os.environ:
            patch.setenv("FASTOPS_CACHE_DIR", str(tmp_path_factory.mktemp("formulas")))
        yield
