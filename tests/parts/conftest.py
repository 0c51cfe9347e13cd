import assemblies
import pytest


@pytest.fixture(scope="session")
def tenon_folder(tmp_path_factory):
    """An imported task. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("tenon")
    assemblies.imported(folder, assemblies.tenon())
    return folder / "task"
