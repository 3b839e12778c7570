"""What was released keeps working: its flags, keys, commands, fields and metrics, and its files.

released/README.md says how the fixtures were made. They are never recorded again.
"""
import json
import re
import shutil
from pathlib import Path

import pytest
import surface
from rig import wait_until

RELEASED = Path(__file__).parent / "released"
SURFACE = json.loads((RELEASED / "surface.json").read_text())
KEYED = "m_key 0x{}\nm_key_protection_level 2\nqos TRUE\n"


def lost(recorded, observed):
    """The recorded facts that no longer hold, by probe."""
    missing = {probe: set(facts) - set(observed[probe]) for probe, facts in recorded.items()}
    return {probe: sorted(facts) for probe, facts in missing.items() if facts}


def test_every_flag_sets_what_it_did():
    assert lost(SURFACE["flags"], surface.observe_flags(SURFACE["flags"])) == {}


def test_every_config_key_is_read_as_it_was():
    assert set(SURFACE["settings"]) - set(surface.observe_keys(SURFACE["config"])) == set()


def test_every_command_and_route_keeps_its_status_fields_and_metrics():
    assert lost(SURFACE["commands"], surface.observe_commands()) == {}


def test_every_request_of_the_released_client_is_answered_as_it_was():
    requests = [probe.split(" ", 1)[1] for probe in SURFACE["requests"]]
    assert lost(SURFACE["requests"], surface.observe_requests(requests)) == {}


@pytest.fixture
def fabric(weft_sim):
    """The fabric of the released cache folder, which the manager named "sm" is to find."""
    fabric = weft_sim("fattree2 4")
    shutil.copytree(RELEASED / "cache", fabric.folder / "sm")
    return fabric


def start(fabric, *flags, host="H0"):
    """As the released manager was started, except that its policy files are gone."""
    config = fabric.file("conf", KEYED.format(22) + "prefix_routes_file prefix-routes.conf\n")
    manager = fabric.start_weftd("-F", config, "-P", "partitions.conf", "-Y", "qos-policy.conf",
                                 *flags, host=host).wait_up()
    manager.ask("wait", "--hosts", 8)
    assert not re.search("damaged|skipped|version", manager.log())
    return manager


def keys_of(manager, host):
    partitions = manager.ask("partitions", host)["partitions"]
    return {int(partition["pkey"], 16) & 0x7fff for partition in partitions}


def findings(manager):
    return {finding["kind"] for finding in manager.ask("status", "--all")["findings"]}


def test_lids_drains_and_inherited_keys_of_a_released_cache_folder_hold(fabric):
    manager = start(fabric, "-R", "updn")
    stored = re.findall(r"(\w+) (\w+) \w+", (RELEASED / "cache/guid2lid").read_text())
    assert len(stored) == 14
    for guid, lid in stored:
        assert manager.ask("nodes", guid)["nodes"][0]["lid"] == int(lid, 16)

    # H2 was off when the folder was written.
    assert keys_of(manager, "H1") == keys_of(manager, "H2") == {0x7fff, 0x10}
    assert keys_of(manager, "H3") == {0x7fff}
    assert "policy_differs" in findings(manager)
    assert manager.weft("undrain", "S1:3").returncode == 0
    assert manager.weft("undrain", "S5").returncode == 0
    assert manager.weft("undrain", "S4").returncode == 1
    assert not list(manager.folder.glob("port-*"))


def test_the_stored_policy_of_a_released_cache_folder_stands_in_for_lost_files(fabric):
    (fabric.folder / "sm/weft-inherited").unlink()
    manager = start(fabric, "-R", "updn")
    assert "stored_policy" in findings(manager)
    assert keys_of(manager, "H3") == {0x7fff, 0x20} and keys_of(manager, "H1") == {0x7fff}
    assert manager.ask("path", "H3", "H4", "--service-id", "0x5")["sl"] == 3
    assert manager.ask("path", "H3", "H4")["sl"] == 0


def test_the_keyring_and_the_engine_of_a_released_cache_folder_are_known(fabric):
    earlier = fabric.start_weftd("-F", fabric.file("old", KEYED.format(11)), name="earlier")
    earlier.wait_up().stop()

    # Only the keyring says that a port may still hold the earlier key.
    (fabric.folder / "sm/guid2mkey").unlink()
    manager = start(fabric, "-R", "nue", "-t", 20, "--retries", 0)
    assert "nue tables configured" in manager.log()


def test_another_port_leaves_the_top_of_a_released_cache_folder_to_its_owner(fabric):
    manager = start(fabric, "-R", "updn", host="H7")
    wait_until(lambda: list(manager.folder.glob("port-0x0002c90300000081/*")), "its own folder")
    manager.stop()
    for stored in (RELEASED / "cache").iterdir():
        assert (manager.folder / stored.name).read_bytes() == stored.read_bytes()
