import pytest
import real_torchvision


@pytest.fixture(scope="session")
def torchvision():
    """The oracle. The first run on a machine fetches its wheel."""
    try:
        return real_torchvision.load()
    except ConnectionError as error:
        pytest.skip(str(error))
