"""A fresh simulated fabric for one test, with some of its hosts in the guest."""
import re
import shutil

from rig import WeftSim

from .guest import Guest
from .host import Host

KERNEL_COMPLAINT = re.compile(r"WARNING:|BUG:|Invalid directed route|segfault")


class Cluster:
    """`fabric` is the simulator, as in the system tests. Its own programs may use other hosts."""

    def __init__(self, guest: Guest, shape: str) -> None:
        self.guest = guest
        self.fabric = WeftSim(shape)
        self.hosts: list[Host] = []
        (guest.share / "test").mkdir()

    def plug(self, *names: str, function: int = 0) -> list[Host]:
        """Gives the guest these hosts' adapters, or for a function above 0 a guest port of each."""
        hosts = [Host(self.guest, len(self.hosts) + offset, name, function)
                 for offset, name in enumerate(names)]
        for host in hosts:
            self.hosts.append(host)
            self.guest.bridge.plug(host.slot, self.fabric.socket, host.name, function)
            host.read_guid()
        return hosts

    def unload_driver(self, host: Host) -> None:
        """The adapter leaves the kernel, and its link goes down."""
        self.guest.bridge.unplug(host.slot)
        self.fabric.command(f"cut {host.name}")

    def load_driver(self, host: Host) -> None:
        self.guest.output(f"ip netns delete {host.device} || true")
        self.guest.bridge.plug(host.slot, self.fabric.socket, host.name, host.function)
        self.fabric.command(f"restore {host.name}")

    def print_logs(self) -> None:
        for host in self.hosts:
            for daemon in host.daemons:
                print(f"--- weftd on {host.name}\n{daemon.log()[-6000:]}"
                      f"--- its terminal\n{daemon.read('terminal')[-1000:]}")

    def close(self) -> None:
        """Fails if a weftd crashed, or if the kernel or the simulator objected to anything."""
        bridge = self.guest.bridge
        try:
            self.print_logs()
            bridge.loses = lambda packet: False
            statistics = self.fabric.command("stats")
            # Hosts leave first, so that their groups are given up without waiting for timeouts.
            for host in sorted(self.hosts, key=lambda host: bool(host.daemons)):
                statuses = {daemon.stop() for daemon in host.daemons}
                if host.slot in bridge.connections:
                    bridge.unplug(host.slot)
                assert statuses <= {0, 1, 128 + 9}, f"a weftd on {host.name} crashed"
        finally:
            self.clean_up()
        kernel_log = self.guest.output("ip -all netns delete; rm -rf /run/test; dmesg -c")
        assert not KERNEL_COMPLAINT.search(kernel_log), kernel_log
        assert " 0 refused" in statistics, statistics

    def clean_up(self) -> None:
        """Leaves the guest fit for the next test, however this one ended."""
        try:
            for host in self.hosts:
                for daemon in host.daemons:
                    daemon.stop("KILL")
            for slot in list(self.guest.bridge.connections):
                self.guest.bridge.unplug(slot)
        finally:
            self.fabric.close()
            shutil.rmtree(self.guest.share / "test")
