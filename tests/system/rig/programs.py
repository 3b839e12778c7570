"""Where the programs are, and how to wait for them."""
import os
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / os.environ.get("WEFT_BUILD", "build")
WEFTD = BUILD / "weftd"
WEFT = BUILD / "weft"

# Generous, since it costs time only when a test fails.
PATIENCE_S = 180.0


def peer_program(name: str) -> Path:
    """`opensm` or `osmtest`, as unpacked by `make test`."""
    path = ROOT / "build/opensm/usr/sbin" / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing: run scripts/unpack-opensm build/opensm")
    return path


def topology(shape: str) -> str:
    """A shape, or a file, in ibnetdiscover's format."""
    return subprocess.check_output([WEFT, "topology", shape], text=True)


def wait_until(condition: Callable[[], T], what: str, limit_s: float = PATIENCE_S) -> T:
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + limit_s
    pause_s = 0.005
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {limit_s:.0f} s for {what}")
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.3, 0.1)
    return result


def free_port() -> int:
    """A TCP port on 127.0.0.1 that nothing listens on."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
