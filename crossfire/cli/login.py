"""`crossfire login`: gets an OpenRouter key through the browser."""

import asyncio
import os
import queue
import threading
import webbrowser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import click

from crossfire.config.settings import DEFAULT_KEY_VARIABLE
from crossfire.domain.errors import CrossfireError
from crossfire.service.login import SECONDS, Login


def sign_in(*, no_browser: bool) -> None:
    signing_in = Login()
    code = None if no_browser else _code_from_browser(signing_in)
    if code is None:
        click.echo(f"Open this on any machine, agree, and copy the code:\n{signing_in.address(None)}", err=True)
        code = click.prompt("Code", err=True)
    path = asyncio.run(signing_in.finish(code))
    click.echo(f"The key is in {path}, which only you can read. Delete that file to sign out.", err=True)
    if os.environ.get(DEFAULT_KEY_VARIABLE):
        click.echo(f"Warning: {DEFAULT_KEY_VARIABLE} is set, and is used in its place.", err=True)


def _code_from_browser(signing_in: "Login") -> str | None:
    """None if there is no browser."""

    codes = queue.SimpleQueue[str]()

    class Callback(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            if url.path != signing_in.callback_path:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(b"You can close this tab, and go back to the terminal.")
            codes.put(parse_qs(url.query).get("code", [""])[0])

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Callback) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            address = signing_in.address(server.server_port)
            if not webbrowser.open(address):
                return None
            click.echo(f"Agree in your browser. If none opened, go to this, or use --no-browser:\n{address}", err=True)
            return codes.get(timeout=SECONDS)
        except queue.Empty:
            raise CrossfireError(f"No answer came in {SECONDS // 60} minutes. Try again.") from None
        finally:
            server.shutdown()
