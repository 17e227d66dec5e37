import pytest


@pytest.fixture(params=["openmpi", "mpich"])
def family(request):
    return request.param
