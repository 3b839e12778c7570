"""Runs Weft's Debian packages on a real Linux kernel, whose adapters are on a simulated fabric.

    def test_example(cluster):
        manager, a, b = cluster.plug("H0", "H2", "H5")
        manager.start_weftd(partitions="Default=0x7fff,ipoib: ALL=full;").wait_up()
        a.start_ipoib(), b.start_ipoib()
        a.wait_to_reach(b)

The tests and the simulator run on this machine. Everything else runs in one QEMU guest, which has
no network device and cannot write to this machine outside its own scratch folder.
"""
from .bridge import Packet
from .cluster import Cluster
from .guest import Guest, wait_for
from .host import Daemon, Host

__all__ = ["Cluster", "Daemon", "Guest", "Host", "Packet", "wait_for"]
