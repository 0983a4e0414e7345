import pytest

import scaleplan


@pytest.fixture(scope="session")
def fit():
    return scaleplan.fit("example:simulated", draws=400)


@pytest.fixture(scope="session")
def repeats_fit(data):
    return scaleplan.fit(data / "muennighoff_data_constrained.csv", draws=200)


@pytest.fixture(scope="session")
def experts_fit(data):
    where = {"in_notebook_fit": 1, "router_type": ["Dense", "S-Base"]}
    return scaleplan.fit(data / "clark_moe_routing.csv", where=where, assume={"tokens": "130B"}, draws=200)
