"""Changes a second that a real weftd acknowledges, with its real disk, from concurrent callers.

usage: python3 -m bench.tenants [SHAPE [TENANTS]]

The fabric is the daemon's own simulator, whose work counts against it. Every host starts in a
tenant. Each caller then moves its own hosts: it removes one and adds it to a random other tenant.
"""
import json
import os
import random
import re
import selectors
import socket
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rig import Manager, Standalone

CALLERS = 32
ROUNDS = 5
ROUND_S = 3.0
CLOSED = "Default=0x7fff : ALL=limited, SELF=full;"

Change = dict[str, Any]


def change(action: str, key: int, guids: list[str]) -> Change:
    return {"action": action, "key": hex(key), "members": guids}


def moves(homes: dict[str, int], guids: list[str], tenants: int) -> Iterator[Change]:
    draw = random.Random(guids[0])
    while True:
        guid = draw.choice(guids)
        yield change("remove", homes[guid], [guid])
        homes[guid] = draw.randint(1, tenants)
        yield change("add", homes[guid], [guid])


def drive(manager: Manager, callers: list[Iterator[Change]], limit_s: float) -> list[float]:
    """Each caller has one call under way until it has no more or time is up. Gives the waits."""
    waits: list[float] = []
    end = time.monotonic() + limit_s
    with selectors.DefaultSelector() as selector:
        def send(control: socket.socket, caller: Iterator[Change]) -> None:
            arguments = next(caller, None) if time.monotonic() < end else None
            if arguments is None:
                control.close()
                return
            request = {"protocol": 1, "command": "partition", "arguments": arguments}
            selector.register(control, selectors.EVENT_READ, (control, caller, time.monotonic()))
            control.sendall(json.dumps(request).encode() + b"\n")

        for caller in callers:
            control = socket.socket(socket.AF_UNIX)
            control.connect(str(manager.socket))
            send(control, caller)
        while selector.get_map():
            for ready, _ in selector.select():
                control, caller, since = ready.data
                answer = json.loads(control.recv(1 << 16))
                if answer["status"] or answer["result"]["ports"]:
                    raise RuntimeError(answer)
                waits.append(time.monotonic() - since)
                selector.unregister(control)
                send(control, caller)
    return waits


def smps(manager: Manager) -> int:
    """By the simulator's count."""
    return sum(map(int, re.findall(r"(\d+) [GS]ets", manager.ask("inject", "stats")["text"])))


def cpu_s(manager: Manager) -> float:
    fields = Path(f"/proc/{manager.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(shape: str, tenants: int) -> dict[str, float]:
    with Standalone(shape) as place:
        manager = place.start_weftd("-P", place.file("partitions", CLOSED), "-s", 0).wait_up()
        guids = [port["guid"] for port in manager.ask("tenants", "--ports")["ports"]]
        homes = {guid: 1 + index % tenants for index, guid in enumerate(guids)}
        founding = (change("add", 1 + key, guids[key::tenants]) for key in range(tenants))
        drive(manager, [founding] * CALLERS, 600)
        manager.ask("wait")
        callers = [moves(homes, guids[index::CALLERS], tenants) for index in range(CALLERS)]
        before, cpu_before_s = smps(manager), cpu_s(manager)
        rounds = [drive(manager, callers, ROUND_S) for _ in range(ROUNDS)]
        waits = sorted(wait for each in rounds for wait in each)
        return {
            "hosts": len(guids), "tenants": tenants,
            "changes_per_second": round(statistics.median(map(len, rounds)) / ROUND_S),
            "median_wait_ms": round(1000 * statistics.median(waits), 1),
            "p99_wait_ms": round(1000 * waits[len(waits) * 99 // 100], 1),
            "cpu_ms_per_change": round(1000 * (cpu_s(manager) - cpu_before_s) / len(waits), 3),
            "smps_per_change": round((smps(manager) - before) / len(waits), 2),
        }


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1] if sys.argv[1:] else "fattree3 36",
                             int(sys.argv[2]) if sys.argv[2:] else 4000)))
