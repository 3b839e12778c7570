"""Weft and OpenSM use each other's files, and take a live fabric from each other."""
import re

import pytest
from rig import audit, wait_until

SHAPE = "fattree3 4"


def starter(fabric, program):
    return fabric.start_weftd if program == "weftd" else fabric.start_opensm


@pytest.mark.parametrize("first, second", [("weftd", "opensm"), ("opensm", "weftd")])
def test_each_gives_a_cold_fabric_the_lids_in_the_others_cache(ibsim, first, second):
    old = ibsim(SHAPE)
    # From another host the order of discovery differs, so only the cache can give these LIDs.
    writer = starter(old, first)("-o", host="H13")
    assert writer.wait_exit() == 0
    new = ibsim(SHAPE)
    reader = starter(new, second)("-o", env={"OSM_CACHE_DIR": str(writer.folder)})
    assert reader.wait_exit() == 0
    assert audit(new).lids == audit(old).lids
    assert not re.search(r"\] 0x01 ->", reader.log())


def test_weft_follows_a_stopped_opensm_without_moving_a_lid_or_a_route(ibsim):
    fabric = ibsim(SHAPE)
    opensm = fabric.start_opensm("-R", "ftree", "-o")
    assert opensm.wait_exit() == 0
    before = audit(fabric)
    assert fabric.start_weftd("-o").wait_exit() == 0
    after = audit(fabric)
    assert (after.lids, after.faults) == (before.lids, [])
    assert all(table.items() <= after.tables[guid].items() for guid, table in before.tables.items())


def test_a_dry_run_changes_nothing_and_leaves_no_file(ibsim):
    fabric = ibsim(SHAPE)
    before = audit(fabric)
    manager = fabric.start_weftd("--dry-run")
    assert manager.wait_exit() == 0
    assert "would" in manager.terminal().lower()
    assert audit(fabric) == before
    # The folder sys-PID is ibsim's stand-in for sysfs.
    left = {path.name for path in manager.folder.iterdir()} - {f"sys-{manager.process.pid}"}
    assert left == {"empty.conf", "log", "terminal"}


@pytest.mark.parametrize("shape", ["fattree3 4 --cut 10", "torus 4 4 1 1"])
def test_ibdmchk_accepts_the_dumps(ibsim, shape):
    fabric = ibsim(shape)
    manager = fabric.start_weftd("-o", "-D", "0x43")
    assert manager.wait_exit() == 0
    report = fabric.run("ibdmchk", "-s", manager.folder / "opensm-subnet.lst",
                        "-f", manager.folder / "opensm.fdbs",
                        "-m", manager.folder / "opensm.mcfdbs", env={"LD_PRELOAD": ""}).stdout
    assert "Scanned:240 CA to CA paths" in report and "no credit loops found" in report
    assert "-E-" not in report


@pytest.mark.threads
def test_dumps_follow_the_fabric(standalone):
    place = standalone()
    manager = place.start_weftd("-F", place.file("conf", "sa_db_dump TRUE\n")).wait_up()
    subnet, registrations = manager.folder / "opensm-subnet.lst", manager.folder / "opensm-sa.dump"
    wait_until(lambda: subnet.exists() and registrations.exists(), "the dumps")
    assert subnet.read_text().count("\n") == 32
    assert "MC Group 0xc000" in registrations.read_text()
    assert registrations.stat().st_mode & 0o077 == 0
    assert not (manager.folder / "opensm.fdbs").exists()
    assert manager.weft("inject", "cut", "S1:3").returncode == 0
    wait_until(lambda: subnet.read_text().count("\n") == 30, "a new dump")


@pytest.mark.threads
def test_dumps_show_new_names_and_nothing_is_routed(standalone):
    manager = standalone().start_weftd("-D", "0x43").wait_up()
    dumps = [manager.folder / name for name in ("opensm-subnet.lst", "opensm-lfts.dump")]
    wait_until(lambda: all(dump.exists() for dump in dumps), "the dumps")
    routings = manager.ask("status")["sm"]["routings"]
    for old, new in (("H3", "renamed-host"), ("S1", "renamed-switch")):
        assert manager.weft("inject", "rename", old, new).returncode == 0
        wait_until(lambda: all(new in dump.read_text() for dump in dumps), f"{new} in the dumps")
        assert f"{{{old}}}" not in dumps[0].read_text()
    assert manager.ask("status")["sm"]["routings"] == routings
