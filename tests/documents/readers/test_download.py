import gzip
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crossfire.documents.readers import download, extraction
from crossfire.domain.errors import UsageError
from tests.documents.readers.samples import Read, pdf

PAGES = {
    "/log": (200, {"Content-Type": "text/html; charset=windows-1257"}, "<script>x</script><p>Rīga".encode("cp1257")),
    "/paper": (200, {"Content-Type": "application/octet-stream"}, pdf("Pier.")),
    "/moved": (302, {"Location": "/paper"}, b""),
    "/loop": (302, {"Location": "/loop"}, b""),
    "/gone": (404, {}, b"Not here"),
    "/huge": (200, {"Content-Length": "5000000000"}, b""),
    "/packed": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * 9000)),
    "/cut": (200, {"Content-Length": "99"}, b"Half"),
}


@pytest.fixture(scope="module")
def site():
    closing = threading.Event()

    class Pages(BaseHTTPRequestHandler):
        def do_GET(self):
            own = {"/inward": (302, {"Location": f"http://localhost:{server.server_port}/log"}, b"")}
            status, headers, body = (PAGES | own).get(self.path.partition("?")[0], (200, {}, None))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(body or b"")
                while body is None and not closing.wait(0.02):
                    self.wfile.write(b"drip ")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        closing.set()
        server.shutdown()


def test_a_page_is_read_once_and_its_name_holds_no_password_or_token(site):
    address = site.replace("//", "//zoe:made-up@") + "/log?token=made-up"
    read = Read(address, address, f"{site}/log?page=2", keep_html=True)
    assert (read.names, read.text, read.warnings) == ([f"{site}/log", f"{site}/log (2)"], "Rīga\nRīga\n", [])
    assert "made-up" not in repr([read.notes, read.documents])


def test_a_redirect_is_followed_and_told(site):
    read = Read(f"{site}/moved")
    assert read.text == "[page 1]\nPier.\n"
    assert f"{site}/moved led to {site}/paper" in read.notes


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/gone", "404 Not Found"),
        ("/loop", "redirects more"),
        ("/huge", "larger than"),
        ("/packed", "larger than"),
        ("/cut", "cannot be fetched"),
    ],
)
def test_a_failure_names_the_address_and_the_cause(site, monkeypatch, path, words):
    monkeypatch.setattr(extraction, "MAX_FILE_BYTES", 5000)
    with pytest.raises(UsageError, match=f"^{site}{path} .*{words}"):
        Read(site + path)


def test_a_dripping_server_is_given_up(site, monkeypatch):
    monkeypatch.setattr(extraction, "MAX_DOWNLOAD_SECONDS", 0.3)
    with pytest.raises(UsageError, match="did not arrive"):
        Read(f"{site}/drip")


def test_a_public_site_may_not_redirect_to_a_private_one(site, monkeypatch):
    assert download._is_private("127.0.0.1")
    monkeypatch.setattr(download, "_is_private", lambda host: host == "localhost")
    with pytest.raises(UsageError, match="redirects to this machine"):
        Read(f"{site}/inward")


def test_a_bad_proxy_setting_is_named_without_its_value(monkeypatch):
    monkeypatch.setenv("https_proxy", "odd://zoe:made-up@127.0.0.1")
    with pytest.raises(UsageError, match="https_proxy") as refusal:
        Read("https://127.1:1/log")  # loopback by a name that is given a proxy
    assert "made-up" not in str(refusal.value)


@pytest.mark.parametrize("address", ["http://", "https://[", "http://127.0.0.1:port/"])
def test_a_malformed_address_is_a_usage_error(address):
    with pytest.raises(UsageError, match="cannot be fetched"):
        Read(address)
