"""The proxy and the certificates for an address, for every HTTP client.

httpx would read the variables itself, but it fails on ones that do not concern the address, and names none of them.
It also sends loopback through the proxy, and knows no ranges in NO_PROXY.
"""

import os
import ssl
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from ipaddress import ip_address, ip_network
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies

import httpx

from crossfire.domain.errors import UsageError
from crossfire.domain.spec import is_loopback


class Proxy(NamedTuple):
    url: str  # never shown: it may hold a password
    source: str  # the variable that sets it


class Obstacle(NamedTuple):
    """Why a request did not get through, with the setting that bears on it."""

    message: str
    lasting: bool  # waiting will not cure it


def client_options(url: str) -> dict[str, Any]:
    """Keywords for an httpx client. Raises UsageError if a setting that this address needs is wrong."""
    proxy = proxy_for(url)
    is_plain_and_local = is_loopback(url) and urlsplit(url).scheme == "http"
    variable, path = ("", "") if is_plain_and_local else _certificate_setting()
    certificates = _certificates(variable, path)
    return {"proxy": _usable(proxy) if proxy else None, "verify": certificates, "trust_env": False}


def proxy_for(url: str) -> Proxy | None:
    parts, proxies = urlsplit(url), getproxies()
    kind = parts.scheme if proxies.get(parts.scheme) else "all"
    if not proxies.get(kind) or is_loopback(url):  # a proxy cannot reach this machine's servers
        return None
    port = parts.port or (443 if parts.scheme == "https" else 80)
    if any(_exempts(entry, parts.hostname or "", port) for entry in proxies.get("no", "").replace(",", " ").split()):
        return None
    names = (name for name in (f"{kind}_proxy", f"{kind}_proxy".upper()) if os.environ.get(name))
    return Proxy(proxies[kind].strip(), next(names, "the system's settings"))


def _exempts(entry: str, host: str, port: int) -> bool:
    """Whether one entry of NO_PROXY covers a host: a name with all beneath it, an address or a range."""
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    with suppress(ValueError):
        parts = urlsplit(entry if "://" in entry else f"//{entry}")
        name = (parts.hostname or "").lstrip("*.")
        return entry == "*" or (f".{host}".endswith(f".{name}") and parts.port in (None, port))
    return False


def _usable(proxy: Proxy) -> httpx.Proxy:
    url = proxy.url if "://" in proxy.url else f"http://{proxy.url}"
    if url.startswith("socks://"):  # as desktops write it
        url = url.replace("socks", "socks5", 1)
    try:
        usable = httpx.Proxy(url)
    except (ValueError, httpx.InvalidURL):
        usable = None
    if usable is None or not usable.url.host:
        raise UsageError(f"The proxy in {proxy.source} must be an address such as http://proxy.example.com:8080.")
    if usable.url.scheme.startswith("socks") and not find_spec("socksio"):
        raise UsageError(
            f"The proxy in {proxy.source} is a SOCKS proxy. Install the package socksio beside Crossfire, "
            "or set HTTPS_PROXY to an HTTP proxy."
        )
    return usable


def _certificate_setting() -> tuple[str, str]:
    for variable in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        if os.environ.get(variable):
            return variable, os.environ[variable]
    return "", ""


@cache
def _certificates(variable: str, path: str) -> ssl.SSLContext:
    """Loading them takes far longer than all else in making a client, so each setting is loaded once."""
    if variable == "SSL_CERT_DIR" and not any(map(os.path.isdir, path.split(os.pathsep))):
        raise UsageError(f"SSL_CERT_DIR names {path}, which is not a folder.")
    try:
        return httpx.create_ssl_context(trust_env=bool(variable))
    except OSError as error:
        if not variable:
            raise
        reason = "it holds no certificate in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
        raise UsageError(f"{variable} names {path}, which cannot be used: {reason}.") from None


def obstacle(error: BaseException, url: str) -> Obstacle | None:
    """What a certificate or a proxy has to do with a failed request, if anything."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if cause:
        variable, reason = _certificate_setting()[0], getattr(cause, "verify_message", cause)
        trusted = f" by the authorities in {variable}" if variable else ""
        return Obstacle(
            f"the certificate of {urlsplit(url).hostname} is not trusted{trusted} ({reason}). "
            "If your network has its own authority, set SSL_CERT_FILE to a PEM file that holds its certificate",
            lasting=True,
        )
    proxy = proxy_for(url)
    if not proxy:
        return None
    if isinstance(error, httpx.ProxyError):
        lasting = str(error).startswith(("401", "403", "407")) or "password" in str(error)
        return Obstacle(f"the proxy in {proxy.source} answered: {error}", lasting)
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return Obstacle(f"no connection through the proxy in {proxy.source} ({str(error) or 'timed out'})", False)
    return None
