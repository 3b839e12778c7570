"""One manager on one fresh ibsim, measured from outside and in the same way for both."""
import json
import re
import struct
import subprocess
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rig import BUILD, WEFTD, Ibsim, Manager, wait_until

LIMIT_S = 1800
QUIET_S = 1.0
SA_WINDOW = 64


@dataclass
class Tally:
    """The start of struct tally in tap.c. The counts by attribute ID follow it."""
    smps: int
    last_smp_ns: int
    longest_pause_ns: int
    last_lft_write_ns: int


TALLY = struct.Struct("4Q")
BY_ATTRIBUTE = struct.Struct("65536Q")
METHODS = ("Get", "Set")
ATTRIBUTES = {0x10: "NodeDescription", 0x11: "NodeInfo", 0x12: "SwitchInfo", 0x14: "GUIDInfo",
              0x15: "PortInfo", 0x16: "P_KeyTable", 0x17: "SLtoVLMappingTable",
              0x18: "VLArbitrationTable", 0x19: "LinearForwardingTable",
              0x1B: "MulticastForwardingTable", 0x20: "SMInfo", 0xFF17: "GeneralInfo",
              0xFF90: "ExtendedPortInfo"}


class Run:
    """A manager that has brought a fabric up. Periodic sweeps are off, so all SMPs have a cause."""

    def __init__(self, fabric: Ibsim, program: Path, flags: Sequence[str],
                 recording: Path | None = None) -> None:
        self.fabric = fabric
        self.tally_file = fabric.folder / "tally"
        self.tally_file.write_bytes(bytes(TALLY.size + len(METHODS) * BY_ATTRIBUTE.size))
        env = {"LD_PRELOAD": f"{BUILD / 'libbench_tap.so'}:{fabric.env()['LD_PRELOAD']}",
               "BENCH_TALLY": str(self.tally_file),
               **({"BENCH_RECORDING": str(recording)} if recording else {})}
        started = time.monotonic()
        self.manager: Manager = fabric.start(program, "-s", "0", *flags, env=env)
        self.await_log("SUBNET UP", 1)
        self.bring_up_s = time.monotonic() - started
        self.bring_up_smps = self.smps_by_attribute()
        self.routing_s = max(self.tally().longest_pause_ns / 1e9, self.own_routing_s())

    def await_log(self, text: str, count: int) -> None:
        """Reads only what is new, so as to take little of the machine from the manager."""
        deadline, seen, partial = time.monotonic() + LIMIT_S, 0, b""
        with open(self.manager.log_file, "rb") as log:
            while seen < count:
                if self.manager.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"no {text!r} from {self.manager.command[0]}:\n"
                                       f"{self.manager.terminal()[-2000:]}")
                time.sleep(0.005)
                lines, _, partial = (partial + log.read()).rpartition(b"\n")
                seen += lines.count(text.encode())

    def tally(self) -> Tally:
        with open(self.tally_file, "rb") as file:
            return Tally(*TALLY.unpack(file.read(TALLY.size)))

    def smps_by_attribute(self) -> Counter[str]:
        """The requests so far, under names such as "Get PortInfo"."""
        tables = BY_ATTRIBUTE.iter_unpack(self.tally_file.read_bytes()[TALLY.size:])
        return Counter({f"{method} {ATTRIBUTES.get(attribute, hex(attribute))}": count
                        for method, table in zip(METHODS, tables)
                        for attribute, count in enumerate(table) if count})

    def own_routing_s(self) -> float:
        """Weft may send SMPs while it routes, so the pause alone could flatter it."""
        if self.manager.command[0] != str(WEFTD):
            return 0.0
        return float(self.manager.ask("status")["sm"]["last_routing_s"])

    def engine(self) -> str:
        """The engine that really routed, which may be a fallback."""
        return str(re.findall(r"(\S+) tables configured on all switches", self.manager.log())[-1])

    def peak_mib(self) -> float:
        return int(self.manager.kernel_status().split("VmHWM:")[1].split()[0]) / 1024

    def await_quiet(self) -> None:
        wait_until(lambda: time.monotonic_ns() - self.tally().last_smp_ns > QUIET_S * 1e9,
                   "the last SMP", LIMIT_S)

    def start_load(self, key: str, seconds: int, window: int) -> subprocess.Popen[str]:
        ports = self.fabric.folder / "ports"
        if not ports.exists():
            listing = self.fabric.run("ibnetdiscover", "-p", limit_s=LIMIT_S).stdout
            hosts = re.findall(r"^CA +(\d+) +\d+ (0x\w+)", listing, re.MULTILINE)
            ports.write_text("".join(f"{guid} {lid}\n" for lid, guid in hosts))
        command = [str(word) for word in (BUILD / "path_load", key, ports, seconds, window)]
        return subprocess.Popen(command, env=self.fabric.env("H1"), cwd=self.fabric.folder,
                                stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)

    def paths_per_second(self, key: str, seconds: int) -> float:
        result = finish_load(self.start_load(key, seconds, SA_WINDOW))
        if result["refused"]:
            raise RuntimeError(f"the SA refused queries on a fabric at rest: {result}")
        return result["per_second"]

    def repair(self, cut: str) -> tuple[float, int]:
        """Seconds from a cut to the last LFT write, and the SMPs that it cost."""
        self.await_quiet()
        before = self.tally()
        sweeps = self.manager.log().count("SUBNET UP")
        cut_ns = time.monotonic_ns()
        self.fabric.command(f"Unlink {cut}")
        wait_until(lambda: self.tally().last_lft_write_ns > cut_ns, "an LFT write", LIMIT_S)
        if self.manager.command[0] != str(WEFTD):
            self.await_log("SUBNET UP", sweeps + 1)
        self.await_quiet()
        after = self.tally()
        return (after.last_lft_write_ns - cut_ns) / 1e9, after.smps - before.smps

    def answers_in_repair(self, cut: str) -> tuple[float, float]:
        """The slowest answer's seconds, and the queries refused because their path was broken.

        This takes a second cut, since the queries would slow the one that is timed.
        """
        load = self.start_load("gid", LIMIT_S, 1)
        try:
            self.repair(cut)
        finally:
            load.terminate()
        result = finish_load(load)
        return result["slowest_s"], result["refused"]


def finish_load(load: subprocess.Popen[str]) -> dict[str, float]:
    result: dict[str, float] = json.loads(load.communicate(timeout=LIMIT_S)[0])
    if not result["answered"] or result["lost"]:
        raise RuntimeError(f"the SA did not answer properly: {result}")
    return result


def replay_s(text: str) -> float:
    """What ibsim needs for the very SMPs of Weft's bring-up, with no manager behind them."""
    with Ibsim(text) as first, Ibsim(text) as second:
        recording = first.folder / "recording"
        Run(first, WEFTD, [], recording).manager.stop()
        run = second.run(BUILD / "smp_replay", recording, limit_s=LIMIT_S)
        run.check_returncode()
        return float(run.stdout)
