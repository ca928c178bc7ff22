"""Where requests may be sent."""

import os
from urllib.parse import urlsplit

from crossfire.domain.errors import UsageError
from crossfire.domain.spec import is_loopback


def openrouter_base_url() -> str:
    return service_url("OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1")


def service_url(variable: str, default: str) -> str:
    """The address of a service that is sent a key, without a closing slash."""
    try:
        url = checked_url(os.environ.get(variable, "").strip() or default)
    except ValueError as error:
        raise UsageError(f"{variable} {error}.") from None
    require_safe_for_key(url, variable)
    return url


def checked_url(url: str) -> str:
    """The message never repeats the address, which may hold a password."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        well_formed = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        well_formed = False
    if not well_formed or not url.isprintable() or " " in url or "\\" in url:
        raise ValueError("must be an address such as https://example.com/v1")
    if "@" in parts.netloc or "?" in url or "#" in url:
        raise ValueError("must hold no user name, password or query; a key belongs in an environment variable")
    return url.rstrip("/")


def require_safe_for_key(url: str, source: str) -> None:
    allowed = os.environ.get("CROSSFIRE_ALLOW_HTTP", "").strip().lower() not in ("", "0", "false", "no")
    parts = urlsplit(url)
    if parts.scheme == "http" and not is_loopback(url) and not allowed:
        raise UsageError(
            f"{source} would send a key to {parts.hostname} over plain HTTP. Use https, or set CROSSFIRE_ALLOW_HTTP=1."
        )
