import pytest

pytest.register_assert_rewrite("mpi.traces")


@pytest.fixture(params=["openmpi", "mpich"])
def family(request):
    return request.param
