from contextlib import ExitStack

import pytest

from core.services import Services
from core.settings import Settings
from core.store.database import Database
from tests.databases import fresh_database
from tests.encoders import tiny_model


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return str(tiny_model(tmp_path_factory.mktemp("model")))


@pytest.fixture
def settings(tmp_path, model):
    with fresh_database() as url:
        yield Settings(data_dir=tmp_path / "data", models_dir=tmp_path / "models", encoder=model, database_url=url)


@pytest.fixture
def start(settings):
    """Opens the store as one more process would, with some settings changed."""
    with ExitStack() as opened:

        def start(**changes):
            services = Services(Settings(**dict(settings) | changes))
            opened.callback(services.get(Database).close)
            return services

        yield start


@pytest.fixture
def services(start):
    return start()
