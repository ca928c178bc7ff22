"""Fetches an http(s) address that the user named."""

import ipaddress
import socket
from http.cookiejar import CookieJar
from pathlib import PurePosixPath
from threading import Event
from typing import NamedTuple

import httpx

from crossfire import __version__
from crossfire.documents.readers import extraction
from crossfire.documents.readers.extraction import NotReadable
from crossfire.domain.network import client_options, obstacle

_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/pdf": ".pdf",
    "application/x-ipynb+json": ".ipynb",
    "message/rfc822": ".eml",
}
_ADVICE = "Save it to a file and name that."


class Download(NamedTuple):
    body: bytes
    suffix: str  # that a file of its kind would have
    charset: str | None
    origin: str  # the address after redirects


def download(address: str) -> Download:
    """Raises NotReadable."""
    seconds = extraction.MAX_DOWNLOAD_SECONDS
    late = f"did not arrive within {seconds} seconds. {_ADVICE}"
    try:
        return extraction.in_time(lambda is_over: _follow(address, is_over), seconds, late)
    except httpx.TimeoutException:
        raise NotReadable(late) from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, OverflowError) as error:
        found = obstacle(error, str(error.request.url)) if isinstance(error, httpx.TransportError) else None
        problem = found.message if found else str(error).rstrip(".") or type(error).__name__
        raise NotReadable(f"cannot be fetched: {problem}.") from None


def _follow(address: str, is_over: Event) -> Download:
    """httpx would follow redirects itself, but reads their bodies without a limit. Each host may have its own proxy."""
    headers = {"User-Agent": f"crossfire/{__version__}", "Accept-Encoding": "identity"}
    url = httpx.URL(address)
    cookies = CookieJar()
    named = url.host
    for _ in range(extraction.MAX_REDIRECTS + 1):
        client = httpx.Client(cookies=cookies, timeout=extraction.MAX_DOWNLOAD_SECONDS, **client_options(str(url)))
        with client, client.stream("GET", url, headers=headers) as response:
            if not response.next_request:
                return _receive(response, is_over)
            url = response.next_request.url
        if url.host != named and _is_private(url.host) and not _is_private(named):
            raise NotReadable("redirects to this machine or its network. If that is meant, name that address.")
    raise NotReadable(f"redirects more than {extraction.MAX_REDIRECTS} times. {_ADVICE}")


def _is_private(host: str) -> bool:
    try:
        return any(not ipaddress.ip_address(found[4][0]).is_global for found in socket.getaddrinfo(host, None))
    except OSError:  # behind a proxy, only the proxy may know the name
        return False


def _receive(response: httpx.Response, is_over: Event) -> Download:
    if response.status_code not in (httpx.codes.OK, httpx.codes.NON_AUTHORITATIVE_INFORMATION):
        status = f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".strip()
        raise NotReadable(f"cannot be fetched: the server answered {status}. If a browser opens it: {_ADVICE}")
    # One layer of gzip unpacks a chunk to some 60 MB at most. Others know no such bound.
    if response.headers.get("content-encoding", "").lower() not in ("", "identity", "gzip", "deflate"):
        raise NotReadable(f"came compressed in a way that was not asked for. {_ADVICE}")
    most = extraction.MAX_FILE_BYTES
    body = bytearray()
    too_large = NotReadable(f"is larger than the limit of {extraction.megabytes(most)}. Give the part that matters.")
    if int(response.headers.get("content-length", 0)) > most:
        raise too_large
    for chunk in response.iter_bytes():
        if len(body) + len(chunk) > most or is_over.is_set():
            raise too_large
        body += chunk
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    suffix = _SUFFIXES.get(media_type) or PurePosixPath(response.url.path).suffix.lower()
    return Download(bytes(body), suffix, response.charset_encoding, str(response.url))
