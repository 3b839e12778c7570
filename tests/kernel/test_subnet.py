"""Bring-up and the SA, through the real MAD layer."""
import shutil

import pytest
from rig import ROOT, audit

SA_CLASS, RMPP_DATA, RMPP_ACK = 3, 1, 2


def test_the_guest_has_no_network_device_and_no_preloaded_library(guest):
    assert guest.output("echo /sys/class/net/*") == "/sys/class/net/lo"
    assert guest.run("env | grep LD_PRELOAD || cat /etc/ld.so.preload").status != 0


def test_the_guests_init_runs_only_as_its_first_process(guest):
    shutil.copy(ROOT / "tests/kernel/guest/init", guest.share)
    status, text = guest.run("weft_guest=1 sh /share/init")
    assert status == 1 and "runs only as the first process" in text


def test_bring_up(cluster):
    manager, host = cluster.plug("H0", "H5")
    assert "INIT" in host.port("state")
    manager.start_weftd().wait_up()

    seen = audit(cluster.fabric, host="H7")
    assert seen.faults == [] and len(seen.lids) == 14
    host.wait_active()
    assert host.lid() == seen.lids[host.guid]
    assert int(host.port("sm_lid"), 16) == seen.lids[manager.guid]
    host.wait_for_master(manager)
    manager.wait_for_master(manager, "-D", "0")
    host.wait_for_master(manager, "-D", "0,1,3,1,1")

    second = manager.start_weftd()
    assert second.wait_exit() == 1 and "another subnet manager" in second.read("terminal")
    dry_run = manager.start_weftd("--dry-run")
    assert dry_run.wait_exit() == 0
    host.wait_for_master(manager)


@pytest.mark.shape("fattree2 8")
def test_a_large_table_survives_lost_segments_and_acknowledgements(cluster):
    manager, host = cluster.plug("H0", "H9")
    manager.start_weftd().wait_up()
    # A segment inside a window, the acknowledgement that opens the next window, the last segment.
    to_lose = [(RMPP_DATA, 30), (RMPP_ACK, None), (RMPP_DATA, 620)]

    def loses(packet):
        if packet.destination_qp != 1 or packet.data[1] != SA_CLASS or not to_lose:
            return False
        kind, segment = to_lose[0]
        number = int.from_bytes(packet.data[28:32], "big")
        hit = packet.data[25] == kind and (number == segment or not segment and number > 200)
        return hit and bool(to_lose.pop(0))

    cluster.guest.bridge.loses = loses
    paths = cluster.guest.output(f"saquery -C {host.device} -t 100000 -p | grep -c 'Record dump'")
    assert int(paths) == 44 * 44
    assert to_lose == []
