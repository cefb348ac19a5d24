import pytest

from tests.search.shelf import Shelf


@pytest.fixture
def shelf(settings):
    with Shelf(settings) as shelf:
        yield shelf
