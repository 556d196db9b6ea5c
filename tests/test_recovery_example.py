"""The parameter-recovery example, on a local cluster of separate processes."""

import os

from dask.distributed import Client

from examples import parameter_recovery as example


def test_workers_build_the_formula_and_recover_the_parameters(tmp_path, monkeypatch):
    studies = [example.diffusion(), example.ex_gaussian()]
    # The workers start with an empty cache, as on another machine.
    monkeypatch.setenv("FASTOPS_CACHE_DIR", str(tmp_path))
    local = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": None}
    with Client(n_workers=2, threads_per_worker=1, timeout=300, **local) as client:
        assert len(set(client.run(os.getpid).values()) - {os.getpid()}) == 2
        results = example.run(client, studies, fits=2, trials=3000)

    assert list(tmp_path.glob("*.so")) or list(tmp_path.glob("*.dll"))
    assert len(results) == 12 and len(example.summarise(results)) == 6
    widths = {name: high - low for study in studies for name, (low, high) in study.ranges.items()}
    assert ((results.estimate - results.true).abs() < 0.15 * results.parameter.map(widths)).all()
