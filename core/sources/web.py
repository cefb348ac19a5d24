"""Fetches a link from the public internet, and from nowhere else."""

import ipaddress
import mimetypes
import socket
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import aiohttp
from yarl import URL

from core.errors import Refusal
from core.readers import FORMATS, MAX_BYTES
from core.sources.connector import Unavailable

SECONDS = 120
REDIRECTS = 10
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Larkwise)", "Accept-Language": "zh-CN,zh;q=0.9,en;q=0.8"}
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
_AZURE_HOST = ipaddress.ip_address("168.63.129.16")
_GENERIC_TYPES = ("text/plain", "application/octet-stream", "application/zip")
_CAUSES = {
    aiohttp.ClientConnectorDNSError: "sources.link_no_host",
    aiohttp.ClientSSLError: "sources.link_insecure",
    aiohttp.TooManyRedirects: "sources.link_loops",
}


@dataclass(frozen=True)
class Page:
    url: str
    """After redirects."""
    name: str
    """A file name whose suffix tells the format."""
    data: bytes


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if inner := ip.ipv4_mapped or ip.sixtofour or (ip in _NAT64 and ipaddress.IPv4Address(ip.packed[-4:])):
            return is_public(str(inner))
        return ip.is_global and ip in _GLOBAL_UNICAST
    return ip.is_global and not ip.is_multicast and ip != _AZURE_HOST


class _Guard:
    """Makes every socket, so it sees the very address that each hop would connect to, however it was spelt."""

    def __init__(self) -> None:
        self.refused = False

    def __call__(self, info: tuple[Any, ...]) -> socket.socket:
        family, kind, protocol, _, address = info
        try:
            allowed = is_public(address[0])
        except ValueError:
            allowed = False
        if not allowed:
            self.refused = True
            raise OSError("not a public address")
        return socket.socket(family, kind, protocol)


def address(url: str) -> str:
    """The link in its usual spelling, without a fragment."""
    try:
        parsed = URL(url.strip()).with_fragment(None)
        if parsed.scheme in ("http", "https") and parsed.host and parsed.user is None:
            return str(parsed)
    except ValueError:
        pass
    raise Refusal("sources.bad_link")


def _name(response: aiohttp.ClientResponse) -> str:
    given = response.content_disposition and response.content_disposition.filename
    name = PurePosixPath(given or response.url.path).name or str(response.url.host)
    name = name.encode(errors="replace").decode()
    named = FORMATS.get(PurePosixPath(name).suffix.lower())
    typed = mimetypes.guess_extension(response.content_type) or ""
    if response.content_type.endswith(("/xml", "+xml")):
        typed = ".html" if "xhtml" in response.content_type else ".xml"
    if named and (response.content_type in _GENERIC_TYPES or FORMATS.get(typed, named) == named):
        return name
    return name + (".html" if typed == ".bin" and "Content-Type" not in response.headers else typed)


async def _body(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    too_large = Refusal("readers.too_large", {"limit": MAX_BYTES >> 20})
    if (response.content_length or 0) > MAX_BYTES:
        raise too_large
    async for piece in response.content.iter_chunked(1 << 16):
        body += piece
        if len(body) > MAX_BYTES:
            raise too_large
    return bytes(body)


async def fetch(url: str) -> Page:
    """Raises `Unavailable` for a fault that may pass, and a plain `Refusal` otherwise."""
    guard = _Guard()
    url = address(url)
    connector = aiohttp.TCPConnector(socket_factory=guard)
    timeout = aiohttp.ClientTimeout(total=SECONDS, connect=15, sock_read=30)
    try:
        async with (
            aiohttp.ClientSession(connector=connector, timeout=timeout, headers=_HEADERS) as session,
            session.get(url, max_redirects=REDIRECTS) as response,
        ):
            if response.status != 200:
                raise (Refusal if response.status in (404, 410) else Unavailable)(
                    "sources.http_status", {"status": response.status}
                )
            return Page(str(response.url), _name(response), await _body(response))
    except TimeoutError:
        raise Unavailable("sources.link_timeout") from None
    except (aiohttp.ClientError, ValueError) as error:
        if guard.refused:
            raise Unavailable("sources.private_address") from None
        key = next((key for kind, key in _CAUSES.items() if isinstance(error, kind)), "sources.link_failed")
        raise Unavailable(key) from None
