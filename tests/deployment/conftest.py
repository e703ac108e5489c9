import pytest
from agreement import Exported, ExportedBuiltIn
from networks import NETWORKS


@pytest.fixture(scope="session", autouse=True)
def isolation(tmp_path_factory):
    """No test may reach huggingface.co or the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("caches")))
        yield


@pytest.fixture(scope="session", params=[*NETWORKS, "detector-small", "classifier-small"])
def exported(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param in NETWORKS:
        return Exported(NETWORKS[request.param], folder)
    return ExportedBuiltIn(request.param, folder)
