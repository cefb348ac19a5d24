import pytest

from core.services import Services
from core.settings import Settings


@pytest.fixture
def settings(tmp_path):
    return Settings(data_dir=tmp_path / "data", encoder="none")


@pytest.fixture
def services(settings):
    return Services(settings)
