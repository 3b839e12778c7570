"""One adapter of the guest, which plays a host of the fabric, and the daemons that run on it."""
import json
import shlex
from functools import partial
from typing import Any

from .guest import Guest, Result, wait_for

# An emulated CPU on a busy machine can stand still for longer than the usual 200 ms.
SLOW_MACHINE = "transaction_timeout 1000\n"


class Host:
    """It is the RDMA device `device`. Its IPoIB interface has a network namespace of its own."""

    def __init__(self, guest: Guest, slot: int, name: str, function: int) -> None:
        self.guest, self.slot, self.name, self.function = guest, slot, name, function
        self.device = f"sim{slot}"
        self.address = f"10.0.0.{slot + 1}"
        self.folder = guest.share / "test" / self.device
        self.folder.mkdir()
        self.daemons: list[Daemon] = []
        self.guid = 0

    def port(self, attribute: str) -> str:
        """What the kernel shows of the port, such as "state" or "pkeys/0"."""
        return self.guest.output(
            f'read -r line </sys/class/infiniband/{self.device}/ports/1/{attribute}; echo "$line"')

    def read_guid(self) -> None:
        self.guid = int("".join(self.port("gids/0").split(":")[4:]), 16)

    def lid(self) -> int:
        return int(self.port("lid"), 16)

    def wait_active(self) -> None:
        wait_for(lambda: "ACTIVE" in self.port("state"), f"{self.name} to be Active")

    def diag(self, program: str, *words: object) -> Result:
        """Runs a program of infiniband-diags on this adapter."""
        return self.guest.run(shlex.join([program, "-C", self.device, "-t", "10000",
                                          *map(str, words)]))

    def wait_for_master(self, master: "Host", *words: object) -> None:
        """Until the manager that this port names says that it is master, and is on that host."""
        def is_master() -> bool:
            text = self.diag("sminfo", *words).text
            return f"guid {master.guid:#x}," in text and "SMINFO_MASTER" in text

        wait_for(is_master, f"the master to be on {master.name}")

    def start_ipoib(self) -> None:
        self.guest.output(f"""set -e
            interface=(/sys/devices/{self.device}/net/*)
            ip -batch - <<<"netns add {self.device}
                link set ${{interface##*/}} netns {self.device} name ib{self.slot}x"
            ip -n {self.device} -batch - <<<"address add {self.address}/24 dev ib{self.slot}x
                link set ib{self.slot}x up" """)

    def run(self, command: str) -> Result:
        """Runs one command in the namespace of the IPoIB interface."""
        return self.guest.run(f"nsenter --net=/run/netns/{self.device} {command}")

    def reaches(self, other: "Host") -> bool:
        """Whether a ping comes back, with no neighbour known at the start."""
        for host in (self, other):
            self.guest.output(f"ip -n {host.device} neighbour flush all")
        return self.run(f"ping -q -c 1 -w 3 {other.address}").status == 0

    def wait_to_reach(self, other: "Host") -> None:
        wait_for(lambda: self.reaches(other), f"{self.name} to ping {other.name}")

    def rdma_cm(self, action: str, peer: str) -> Any:
        """The result of an action of guest/rdma_cm.c, or None if it failed."""
        status, text = self.run(f"rdma_cm {action} {self.address} {peer}")
        print(f"rdma_cm {action} on {self.name}: {text}")
        return None if status else json.loads(text)

    def connect(self, other: "Host") -> Any:
        """Makes an rdma_cm connection, which needs the SA. Gives its path, or None."""
        status, server = other.run(f"rdma_cm serve {other.address}")
        if status:
            raise RuntimeError(f"rdma_cm cannot listen on {other.name}: {server}")
        path = self.rdma_cm("connect", other.address)
        self.guest.run(f"kill {server}; while [ -e /proc/{server} ]; do sleep 0.1; done")
        return path

    def wait_to_connect(self, other: "Host") -> Any:
        return wait_for(partial(self.connect, other), f"{self.name} to connect to {other.name}")

    def configure(self, config: str | None = None, partitions: str | None = None) -> None:
        """Writes the daemon's files. What is not given stays as it is."""
        if config is not None or not (self.folder / "conf").exists():
            (self.folder / "conf").write_text(SLOW_MACHINE + (config or "") + "\n")
        if partitions is not None:
            (self.folder / "partitions").write_text(partitions + "\n")

    def start_weftd(self, *words: object, config: str | None = None,
                    partitions: str | None = None) -> "Daemon":
        """A host's daemons share its files and its cache, one after another."""
        self.configure(config, partitions)
        self.daemons.append(Daemon(self, len(self.daemons), words))
        return self.daemons[-1]


class Daemon:
    """A weftd outside systemd. Its log is in the shared folder, so reading it costs nothing."""

    def __init__(self, host: Host, serial: int, words: tuple[object, ...]) -> None:
        self.guest = host.guest
        self.files = host.folder / str(serial)
        self.socket = f"/run/test/{host.device}.{serial}.sock"
        home = f"/share/test/{host.device}"
        policy = ("-P", f"{home}/partitions") if (host.folder / "partitions").exists() else ()
        command = shlex.join(map(str, (
            "weftd", "-g", hex(host.guid), "-F", f"{home}/conf", "-f", f"{home}/{serial}.log",
            *policy, *words)))
        cache = f"/run/test/{host.device}"
        self.guest.output(f"""mkdir -p {cache}
            export OSM_CACHE_DIR={cache} OSM_TMP_DIR={cache} WEFT_SOCKET={self.socket}
            ({command} & echo $! >{home}/{serial}.pid; wait $!; echo $? >{home}/{serial}.status
            ) >{home}/{serial}.terminal 2>&1 &""")
        self.pid = int(wait_for(lambda: self.read("pid"), "weftd to be started"))

    def read(self, suffix: str) -> str:
        path = self.files.with_suffix(f".{suffix}")
        return path.read_text(errors="replace") if path.exists() else ""

    def log(self) -> str:
        return self.read("log")

    def wait_log(self, text: str, count: int = 1) -> None:
        def logged() -> bool:
            status = self.read("status")
            found = self.log().count(text) >= count
            if status and not found:
                raise RuntimeError(f"exit status {status.strip()} before {text!r} was logged")
            return found

        wait_for(logged, f"{text!r} in the log")

    def wait_up(self) -> "Daemon":
        self.wait_log("SUBNET UP")
        return self

    def wait_exit(self) -> int:
        return int(wait_for(lambda: self.read("status"), "weftd to exit"))

    def stop(self, signal: str = "TERM") -> int:
        if not self.read("status"):
            self.guest.run(f"kill -{signal} {self.pid}")
        return self.wait_exit()

    def weft(self, words: str) -> Result:
        return self.guest.run(f"weft --socket {self.socket} {words}")
