"""`weft web` on a port of its own, and a client for it."""
import signal
import subprocess
import urllib.error
import urllib.request
from collections.abc import Mapping
from typing import Any

from .programs import PATIENCE_S, WEFT
from .schemas import read_url

# A description that would be markup, a new line or a terminal's command if it did not stay text.
ODD_NAME = '<script>alert("x")</script><img src=x>\n\x1b[31m\\'
ODD_NAME_SHOWN = ODD_NAME.replace("\n", "\\x0a").replace("\x1b", "\\x1b")


class Web:
    """For use in a `with` block. `env` is that of the manager to show."""

    def __init__(self, env: Mapping[str, str]) -> None:
        own = {name: value for name, value in env.items() if name != "LD_PRELOAD"}
        self.process = subprocess.Popen([WEFT, "web", "--listen", "0", "--json"], env=own,
                                        stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        self.url = read_url("web", self.process.stdout)
        self.frozen = False

    def __enter__(self) -> "Web":
        return self

    def __exit__(self, *_: object) -> None:
        if self.frozen:
            self.freeze(False)
        self.process.terminate()
        self.process.communicate(timeout=PATIENCE_S)
        assert self.process.returncode == 0

    def freeze(self, frozen: bool) -> None:
        self.frozen = frozen
        self.process.send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)


def fetch_bytes(url: str, **options: Any) -> tuple[int, Mapping[str, str], bytes]:
    """The status, headers and body."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, **options), timeout=PATIENCE_S) as response:
            return response.status, dict(response.headers), response.read()
    except urllib.error.HTTPError as error:
        return error.code, dict(error.headers), error.read()


def fetch(url: str, **options: Any) -> tuple[int, str]:
    status, _, body = fetch_bytes(url, **options)
    return status, body.decode()
