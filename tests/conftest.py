"""`--isaaclab` runs only tests/isaaclab and the tests that take the `backend` fixture, on Isaac Lab."""

import pytest


def pytest_addoption(parser):
    parser.addoption(
        "--isaaclab", action="store_true", help="run the conformance suite and tests/isaaclab on Isaac Lab"
    )


@pytest.fixture
def backend(pytestconfig):
    return "isaaclab" if pytestconfig.getoption("isaaclab") else "mujoco"


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        needs_isaaclab = item.path.parent.name == "isaaclab"
        if config.getoption("isaaclab"):
            return needs_isaaclab or "backend" in item.fixturenames
        return not needs_isaaclab

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)
