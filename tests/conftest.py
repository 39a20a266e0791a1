import pytest

from edugrad import _install


@pytest.fixture(autouse=True)
def _own_definitions():
    """No test leaves its installed code behind for the next."""
    yield
    _install.reset()
