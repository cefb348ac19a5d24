from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from core.access import OPERATOR
from core.search import Searcher
from core.sources import Sources


@pytest.fixture
def sources(services):
    return services.get(Sources)


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "docs").mkdir()
    return path


@pytest.fixture
def search(services):
    def search(question, reader=OPERATOR):
        services.get(Searcher).catch_up()
        return services.get(Searcher).search(question, reader).hits

    return search


@pytest.fixture
async def site():
    """A web server of our own. `pages` maps a path to the arguments of its response."""
    pages, requests = {}, []

    async def serve(request):
        requests.append(request.path)
        return web.Response(**pages.get(request.path, {"status": 404}))

    app = web.Application()
    app.router.add_get("/{path:.*}", serve)
    async with TestServer(app, host="127.0.0.1") as server:
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.port}", port=server.port, pages=pages, requests=requests)


@pytest.fixture
def public_site(site, monkeypatch):
    monkeypatch.setattr("core.sources.web.is_public", lambda address: address == "127.0.0.1")
    return site
