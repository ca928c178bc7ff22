import pytest


@pytest.fixture
def serve(crossfire):
    """Starts `crossfire ui`, and gives the process, with the address that it printed."""

    def start(port=0):
        process = crossfire.start("ui", "--port", port, "--no-browser")
        process.address = process.stdout.readline().decode().strip()
        process.origin = process.address.partition("/?")[0]
        return process

    return start
