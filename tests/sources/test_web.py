"""Only this test's own server is ever connected to; other addresses are judged without a connection."""

import pytest

from core.errors import Refusal
from core.sources import web

PAGE = {"text": "<title>食堂</title><p>午餐十一点开始", "content_type": "text/html"}


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.2", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1", "224.0.0.1"),
        *("::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff02::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_inner_addresses_are_not_public(address):
    assert not web.is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"])
def test_ordinary_addresses_are(address):
    assert web.is_public(address)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.0.0.1", "[::ffff:127.0.0.1]"])
async def test_no_spelling_of_loopback_is_opened(site, host):
    site.pages["/"] = PAGE
    with pytest.raises(Refusal):
        await web.fetch(f"http://{host}:{site.port}/")
    assert site.requests == []


async def test_the_address_is_judged_again_after_a_redirect(site, monkeypatch):
    monkeypatch.setattr(web, "is_public", lambda address: not site.requests)
    site.pages["/"] = {"status": 302, "headers": {"Location": f"http://localhost:{site.port}/inner"}}
    with pytest.raises(Refusal, match="private"):
        await web.fetch(site.url)
    assert site.requests == ["/"]


async def test_a_link_that_fails_names_the_cause_in_words(public_site):
    public_site.pages["/"] = {"status": 302, "headers": {"Location": "/"}}
    with pytest.raises(Refusal, match="redirects too often"):
        await web.fetch(public_site.url)
    with pytest.raises(Refusal, match="HTTPS"):
        await web.fetch(public_site.url.replace("http:", "https:"))


@pytest.mark.parametrize("link", ["file:///docs/a.md", "ftp://a.invalid/", "http://me:pw@a.invalid/", "http://[", "a"])
def test_only_plain_web_links_are_addresses(link):
    with pytest.raises(Refusal, match="Only http"):
        web.address(link)


async def test_a_body_is_cut_off_at_the_limit_after_unpacking(public_site, monkeypatch):
    import gzip

    monkeypatch.setattr(web, "MAX_BYTES", 1 << 20)
    public_site.pages["/"] = {"body": gzip.compress(bytes(2 << 20)), "headers": {"Content-Encoding": "gzip"}}
    with pytest.raises(Refusal, match="1 MB"):
        await web.fetch(public_site.url)


@pytest.mark.parametrize(
    ("path", "kind", "name"),
    [
        ("/pdf/2401.04088", "application/pdf", "2401.04088.pdf"),
        ("/raw/a.md", "text/plain", "a.md"),
        ("/blob/a.md", "text/html", "a.md.html"),
        ("/a.docx", "application/octet-stream", "a.docx"),
    ],
)
async def test_the_name_tells_the_format(public_site, path, kind, name):
    public_site.pages[path] = {"body": b"x", "content_type": kind}
    assert (await web.fetch(public_site.url + path)).name == name


async def test_a_linked_page_follows_edits_outlives_an_outage_and_goes_when_it_is_gone(bot, public_site):
    from core.sources import Sources

    sources = bot.services.get(Sources)
    public_site.pages["/a"] = PAGE
    source = (await sources.add(f"{public_site.url}/a#top")).source
    seen = []
    for page in (PAGE, PAGE | {"text": "改了"}, {"status": 503}, {"status": 404}):
        public_site.pages["/a"] = page
        report = await sources.sync(source.id)
        seen.append((report.updated, report.deleted, report.complete))
    assert (source.title, seen) == ("食堂", [(0, 0, True), (1, 0, True), (0, 0, False), (0, 1, True)])
