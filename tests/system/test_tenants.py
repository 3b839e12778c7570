"""`weft partition`, `weft tenants` and a candidate file, against real daemons."""
import json
import os
import pwd
import socket

import pytest
from rig import wait_until

CLOSED = "Default=0x7fff : ALL=limited, SELF=full;\nstorage=0x10 : 0x2c90300000081=full;\n"
H1, H2 = "0x0002c90300000021", "0x0002c90300000031"


@pytest.fixture
def manager(standalone):
    fabric = standalone("fattree2 4")
    config = fabric.file(
        "conf", "pkey_revoke_timeout_s 1\ntenant_api_user nobody\nvirt_enabled 2\n")
    return fabric.start_weftd("-F", config, "-P", fabric.file("partitions", CLOSED)).wait_up()


def holders(manager, pkey):
    partitions = manager.ask("partitions", "--members")["partitions"]
    return {member["port"]["node"]: member["membership"] for partition in partitions
            if partition["pkey"] == pkey for member in partition.get("members", [])}


def test_hosts_are_added_by_name_or_guid_and_removed_again(manager):
    add = ("partition", "add", "0x101", "H[1-2]", "0x99=limited", "--name", "blue")
    assert len(manager.ask(*add, "--dry-run")["added"]) == 3 and not holders(manager, "0x0101")
    answer = manager.ask(*add)
    assert answer["created"] and answer["stored"] and answer["installed"]
    assert [port["state"] for port in answer["ports"]] == ["absent"]
    assert "was left as it is" in manager.weft(*add).stdout

    # The name was resolved once, so a host that takes it later gains nothing.
    manager.ask("inject", "rename", "H1", "elsewhere")
    manager.ask("inject", "rename", "H5", "H1")
    manager.ask("partition", "add", "0x101", H2, "--limited")
    listed = manager.ask("tenants", "0x101", "--members")["partitions"][0]
    assert [(member["guid"], member["membership"]) for member in listed["members"]] == [
        ("0x0000000000000099", "limited"), (H1, "full"), (H2, "limited")]
    assert "blue" in manager.weft("tenants", "--members", "--ports").stdout
    manager.ask("partition", "remove", "0x101", H1)
    assert holders(manager, "0x0101") == {"H2": "limited"}
    assert manager.ask("partition", "remove", "0x101")["deleted"]
    assert not holders(manager, "0x0101")


def test_a_guid_stands_for_itself_however_it_is_written(manager):
    guest, absent = "0002c90300aa0001", "0002c90300bb0001"
    manager.ask("inject", "vport", "H2", "0x" + guest)
    for host, name in ("H3", absent), ("H4", "0x" + absent), ("H5", "H[6-7]"):
        manager.ask("inject", "rename", host, name)
    wait_until(lambda: "H[6-7]" in manager.weft("nodes").stdout, "the new names")
    for word, guids in [
            (guest, ["0x" + guest]), (f" 0x{guest} ", ["0x" + guest]), (absent, ["0x" + absent]),
            (f"H1,0x{guest},0x{absent}", [H1, "0x" + guest, "0x" + absent]),
            ("H[6-7]", ["0x0002c90300000071", "0x0002c90300000081"])]:
        added = manager.ask("partition", "add", "0x101", word, "--dry-run")["added"]
        assert sorted(member["guid"] for member in added) == guids, word


def test_a_removal_says_when_it_may_have_missed_its_port(manager):
    manager.ask("partition", "add", "0x101", "H1", "H2")
    assert not manager.ask("partition", "remove", "0x101", "H1")["notices"]
    node = "0x0002c90300000030"
    assert "GUID of a node" in manager.ask("partition", "remove", "0x101", node)["notices"][0]
    manager.ask("partition", "add", "0x101", "0x99")
    assert not manager.ask("partition", "remove", "0x101", H1)["notices"]
    assert "0x0000000000000099" in manager.ask("partition", "remove", "0x101", "H2")["notices"][0]


def test_the_removal_of_a_host_names_the_guests_that_stay(manager):
    guest = "0x0002c90300aa0001"
    manager.ask("inject", "vport", "H2", guest)
    wait_until(lambda: guest in manager.weft("tenants", "--ports").stdout, "the guest")
    manager.ask("partition", "add", "0x101", "H1", "H2", guest)
    assert not manager.ask("partition", "remove", "0x101", "H1")["notices"]
    assert guest in manager.ask("partition", "remove", "0x101", "H2")["notices"][0]


def test_the_log_names_the_whole_caller(manager):
    caller = "k" * 64 + " from 2001:db8:1111:2222:3333:4444:5555:6666"
    manager.ask("partition", "add", "0x101", "H1", "--for", caller)
    manager.wait_log(caller)


@pytest.mark.parametrize("words, status, message", [
    ("add 0x10 H1", 1, "partitions:2"),
    ("add 0x11 H1 --name storage", 1, "partitions:2"),
    ("add 0xffff H1", 1, "default partition"),
    ("add 0x11 H1 nobody", 1, "nobody"),
    ("add 0x11 S0", 2, "is a switch"),
    ("add 0x11 0x12g", 2, "no port GUID"),
    ("add 0x11 H1 3", 2, "a LID or a number names no member"),
    ("add 0x11 H1,0x12g", 2, "no port GUID"),
    ("add 0x11 0002c90300000021:1", 2, "no port GUID"),
    ("add 0x11 H1 0x0", 2, "no port GUID"),
    ("add 0x11 H1 --mtu 4", 2, "4096 bytes"),
    ("add blue H1", 2, "no P_Key"),
    ("delete 0x11", 2, "not add, set or remove"),
])
def test_a_refused_change_changes_nothing(manager, words, status, message):
    run = manager.weft("partition", *words.split())
    assert run.returncode == status and message in run.stderr
    assert len(manager.ask("tenants")["partitions"]) == 2


def test_a_silent_host_is_named_and_then_loses_its_link(manager):
    manager.ask("partition", "add", "0x101", "H1", "H2")
    manager.ask("inject", "mute", "H2")
    run = manager.weft("partition", "remove", "0x101", "H2", "--timeout", 0)
    assert run.returncode == 1 and "does NOT hold it yet" in run.stdout
    answer = manager.ask("partition", "remove", "0x101")
    assert answer["installed"] and [port["guid"] for port in answer["ports"]] == [H2]
    assert "has not given up a P_Key within 1 s" in manager.log()


def test_a_file_is_tried_before_it_is_in_place_and_may_not_take_a_tenants_key(manager):
    manager.ask("partition", "add", "0x101", "H1")
    (manager.folder / "new").write_text(CLOSED + f"red=0x20 : {H2}=full;")
    preview = manager.ask("reload", "--dry-run", "--partitions", "new")
    assert [port["port_guid"] for port in preview["ports"]] == [H2]
    assert manager.weft("reload", "--partitions", "new").returncode == 2
    assert "no file" in manager.weft("reload", "--dry-run", "--partitions", "none").stderr
    (manager.folder.parent / "partitions").write_text(CLOSED + "red=0x101 : ALL;")
    refusal = manager.weft("reload").stderr
    assert "partitions:3" in refusal and "weft-documents" in refusal


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can connect as another user")
def test_the_user_of_the_api_may_use_tenants_and_nothing_else(manager):
    for path in manager.folder.parent, manager.folder, manager.socket:
        path.chmod(0o777)
    with socket.socket(socket.AF_UNIX) as control, control.makefile("rw") as lines:
        os.seteuid(pwd.getpwnam("nobody").pw_uid)
        try:
            control.connect(str(manager.socket))
        finally:
            os.seteuid(0)

        def code(command, **arguments):
            print(json.dumps({"protocol": 1, "command": command, "arguments": arguments}),
                  file=lines, flush=True)
            return json.loads(lines.readline()).get("code")

        assert code("partition", action="add", key="0x5", members=[H1]) is None
        assert code("tenants") is None
        assert {code("reload"), code("status"), code("drain", node="S4")} == {"denied"}


def test_a_standby_has_tenants_and_drains_before_the_answer(weft_sim):
    fabric = weft_sim("fattree2 4")
    flags = ("-P", fabric.file("partitions", CLOSED), "-k", "0x1234567890")
    master = fabric.start_weftd(*flags, host="H0").wait_up()
    standby = fabric.start_weftd(*flags, name="standby", host="H6")
    standby.wait_log("holds a copy")
    copied = [{"guid": "0x0002c90300000071", "state": "stored"}]
    add = ("partition", "add", "0x101", "H1")
    wait_until(lambda: master.ask(*add)["standbys"] == copied, "a copy")
    assert master.ask("drain", "S5")["standbys"] == copied
    assert "not the master" in standby.weft("partition", "add", "0x101", "H3").stderr
    assert master.ask("partition", "set", "0x101", "H2")["standbys"] == copied
    assert not standby.ask("tenants")["authoritative"] and master.ask("tenants")["authoritative"]
    assert "may be out of date" in standby.weft("tenants").stdout
    assert holders(standby, "0x0010") == {"H7": "full"}
    master.kill()
    standby.wait_up()
    assert holders(standby, "0x0101") == {"H2": "full"}
    assert standby.weft("undrain", "S5").returncode == 0
