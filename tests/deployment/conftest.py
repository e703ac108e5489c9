import pytest
from agreement import Exported
from networks import NETWORKS


@pytest.fixture(scope="session", params=NETWORKS)
def exported(request, tmp_path_factory):
    return Exported(NETWORKS[request.param], tmp_path_factory.mktemp(request.param))
