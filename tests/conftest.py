"""Set before PyTensor is imported."""

import os

# PyTensor locks its C cache while it compiles, so workers that shared one would take turns.
if worker := os.environ.get("PYTEST_XDIST_WORKER"):
    own_cache = f"compiledir_format=tests-%(python_version)s-%(pytensor_version)s-{worker}"
    os.environ["PYTENSOR_FLAGS"] = f"{own_cache},{os.environ.get('PYTENSOR_FLAGS', '')}"
