"""The other ways in: the browser, a coding agent, and signing in."""

from typing import TYPE_CHECKING

import click

from crossfire.request import parse_dollars

if TYPE_CHECKING:
    from pathlib import Path

    from crossfire.service.login import Login


@click.command("ui")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="0 picks a free one. Default: 8426, if free.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def ui(port: int | None, no_browser: bool) -> None:
    """Start, follow and read runs in your browser. It listens on this machine only.

    Runs use this folder's config, and go under its runs/. Ctrl-C ends it, and leaves live runs resumable.
    """
    from crossfire.web.server import serve

    serve(port, click.echo, opens_browser=not no_browser)


@click.command("mcp")
@click.option("--max-cost", type=parse_dollars, metavar="USD", help="The most that one run may spend. Default: 2.")
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False),
    default=".",
    metavar="DIR",
    help="The folder that callers may read. Default: this one.",
)
@click.option("--verify", metavar="CMD", help="The check for reviews and for code in a workspace.")
def mcp(max_cost: float | None, root: str, verify: str | None) -> None:
    """Serve the tools run, review, debate and wait to a coding agent, by MCP on stdin and stdout.

    `crossfire docs mcp` has the lines for Claude Code, Codex and Cursor.
    """
    from crossfire.mcp.server import serve

    serve(root, max_cost, verify)


@click.command("login")
@click.option("--no-browser", is_flag=True, help="Print an address to open on any machine, and paste the code.")
def login(no_browser: bool) -> None:
    """Get an OpenRouter key, and keep it in your config folder. OPENROUTER_API_KEY, if set, still wins."""
    import asyncio
    import os

    from crossfire.config.settings import DEFAULT_KEY_VARIABLE
    from crossfire.service.login import Login

    signing_in = Login()
    code = None if no_browser else _code_from_browser(signing_in)
    if code is None:
        click.echo(f"Open this on any machine, agree, and copy the code:\n{signing_in.address(None)}", err=True)
        code = click.prompt("Code", err=True)
    path: Path = asyncio.run(signing_in.finish(code))
    click.echo(f"The key is in {path}, which only you can read. Delete that file to sign out.", err=True)
    if os.environ.get(DEFAULT_KEY_VARIABLE):
        click.echo(f"Warning: {DEFAULT_KEY_VARIABLE} is set, and is used in its place.", err=True)


def _code_from_browser(signing_in: "Login") -> str | None:
    """None if there is no browser."""
    import queue
    import threading
    import webbrowser
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    from urllib.parse import parse_qs, urlsplit

    from crossfire.domain.errors import CrossfireError
    from crossfire.service.login import SECONDS

    codes = queue.SimpleQueue[str]()

    class Callback(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if (url := urlsplit(self.path)).path != signing_in.callback_path:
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
            if not webbrowser.open(address := signing_in.address(server.server_port)):
                return None
            click.echo(f"Agree in your browser. If none opened, go to this, or use --no-browser:\n{address}", err=True)
            return codes.get(timeout=SECONDS)
        except queue.Empty:
            raise CrossfireError(f"No answer came in {SECONDS // 60} minutes. Try again.") from None
        finally:
            server.shutdown()
