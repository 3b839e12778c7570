"""weftd beside a real OpenSM, in either role: takeover, handing back, standby and dry run."""
import json
import re
import signal
import time

import pytest
from rig import WEFTD, audit, wait_until

PARTITIONS = """Default=0x7fff, ipoib : ALL=limited, SELF=full;
red=0x10, ipoib : 0x2c90300000021=full, 0x2c90300000031=full;
"""
# Without these OpenSM would take most of a minute to miss a master.
QUICK_POLLS = "sminfo_polling_timeout 500\npolling_retry_number 2\n"


@pytest.fixture(params=["ibsim", "weft_sim"])
def simulator(request):
    return request.getfixturevalue(request.param)


def master_priority(fabric):
    """Of the master that a bystander's port names, or None if no master answers there."""
    answer = re.search(r"priority (\d+) state 3", fabric.run("sminfo", host="H2").stdout)
    return answer and int(answer[1])


def start_standby(fabric, *arguments):
    standby = fabric.start_weftd(*arguments, host="H5")
    standby.wait_log("Entering STANDBY state")
    return standby


def findings(manager):
    return [finding["kind"] for finding in manager.ask("status")["findings"]]


def lft_writes(manager):
    return manager.ask("status")["sm"]["lft_writes"]


def sets_so_far(fabric):
    return int(re.search(r"(\d+) Sets", fabric.command("stats"))[1])


@pytest.mark.parametrize("engine", ["minhop", "ftree"])
@pytest.mark.parametrize("shape", ["fattree3 4", "fattree2 8 --cut 2"])
def test_taking_over_from_a_live_opensm_moves_nothing(simulator, shape, engine):
    fabric = simulator(shape)
    opensm = fabric.start_opensm("-R", engine).wait_up()
    before = audit(fabric, host="H2")
    weft = fabric.start_weftd("-p", 5, host="H5").wait_up()
    opensm.wait_log("Entering STANDBY state")
    after = audit(fabric, host="H2")
    assert master_priority(fabric) == 5
    assert (after.lids, after.tables, after.faults) == (before.lids, before.tables, [])
    assert lft_writes(weft) == 0
    assert "policy_differs" not in findings(weft)


def test_a_clean_stop_hands_back_to_opensm(simulator):
    fabric = simulator()
    weft = fabric.start_weftd("-p", 5, host="H5").wait_up()
    lids = audit(fabric, host="H2").lids
    # It polls so seldom that only a handover can make it master.
    config = fabric.file("slow.conf", "sminfo_polling_timeout 600000\n")
    opensm = fabric.start_opensm("-F", config, "-p", 1)
    opensm.wait_log("Entering STANDBY state")
    assert weft.stop() == 0
    opensm.wait_up()
    assert master_priority(fabric) == 1
    assert audit(fabric, host="H2").lids == lids


def test_priority_moves_mastership_to_opensm_and_back(weft_sim):
    """Not on ibsim, which drops the TrapRepress that a standby OpenSM may wait for."""
    fabric = weft_sim()
    config = fabric.file("weft.conf", "sm_priority 1\n")
    weft = fabric.start_weftd("-F", config, host="H5").wait_up()
    lids = audit(fabric, host="H2").lids
    fabric.start_opensm("-p", 9).wait_up()
    weft.wait_log("Entering STANDBY state")
    assert master_priority(fabric) == 9
    config.write_text("sm_priority 12\n")
    assert weft.weft("reload").returncode == 0
    weft.wait_log("SUBNET UP", 2)
    after = audit(fabric, host="H2")
    assert (master_priority(fabric), after.lids, after.faults) == (12, lids, [])


def test_opensm_stands_by_while_weft_lives_and_takes_over_when_it_crashes(weft_sim):
    fabric = weft_sim()
    weft = fabric.start_weftd("-p", 5, host="H5").wait_up()
    opensm = fabric.start_opensm("-F", fabric.file("quick.conf", QUICK_POLLS))
    opensm.wait_log("Entering STANDBY state")
    time.sleep(2)
    assert "MASTER state" not in opensm.log()
    weft.kill()
    opensm.wait_up()


def test_a_quiet_opensm_keeps_the_subnet_and_a_stopped_one_loses_it(simulator):
    fabric = simulator()
    opensm = fabric.start_opensm("-p", 9).wait_up()
    weft = start_standby(fabric, "-F", fabric.file("cold.conf", "sa_mirror_interval_s 0\n"))
    opensm.process.send_signal(signal.SIGSTOP)
    time.sleep(4)
    assert "MASTER state" not in weft.log()
    opensm.stop()
    weft.wait_up(limit_s=30)  # sooner than four missed polls
    assert lft_writes(weft) == 0


def test_the_standby_follows_an_opensm_master(simulator):
    fabric = simulator()
    opensm = fabric.start_opensm("-p", 9, "-P", fabric.file("tenants", PARTITIONS)).wait_up()
    weft = start_standby(fabric)
    wait_until(lambda: "policy_differs" in findings(weft), "the alarm")
    lid = audit(fabric, host="H2").lids[0x2c90300000021]
    keys = fabric.output("smpquery", "pkeys", lid, host="H2")
    assert "0x8010" in keys and "0xffff" not in keys
    opensm.stop()
    weft.wait_up()
    assert fabric.output("smpquery", "pkeys", lid, host="H2") == keys
    assert "policy_differs" in findings(weft)
    preview = {int(port["port_guid"], 16): port
               for port in weft.ask("reload", "--dry-run")["ports"]}[0x2c90300000021]
    assert [key["membership"] for key in preview["gains"]] == ["full"]
    assert 0x10 in [int(key["pkey"], 16) for key in preview["loses"]]
    weft.weft("reload")
    wait_until(lambda: "0xffff" in fabric.output("smpquery", "pkeys", lid, host="H2"), "new keys")


def test_the_sminfo_tool_wakes_and_disables_a_manager(weft_sim):
    fabric = weft_sim()
    fabric.start_opensm("-p", 9).wait_up()
    lid = audit(fabric, host="H2").lids[0x2c90300000061]
    weft = fabric.start_weftd("-I", host="H5")
    weft.wait_log("is inactive until")
    fabric.output("sminfo", "-s", 3, lid, 4, host="H2")
    weft.wait_log("Entering STANDBY state")
    assert "SMINFO_NOTACT" in fabric.output("sminfo", "-s", 3, lid, 3, host="H2")


def test_a_dry_run_beside_opensm_finds_nothing_to_move(simulator):
    fabric = simulator("fattree3 4")
    opensm = fabric.start_opensm("-R", "ftree").wait_up()
    rehearsal = fabric.start_weftd("--dry-run", "-p", 5, host="H5")
    assert rehearsal.wait_exit() == 0
    for line in ("has priority 0; with priority 5 Weft would take over", "LIDs: none",
                 "Forwarding tables: none", "P_Key tables: none",
                 "Installed routes, on one VL: no credit loop, 0 unreachable pairs",
                 "Weft's own routes (auto): no credit loop"):
        assert line in rehearsal.terminal()
    assert "num:144" not in opensm.log()  # as it would log if a port's IsSM had changed
    assert not list(rehearsal.folder.rglob("guid2lid"))


def test_a_dry_run_on_opensms_own_port_sends_no_set_and_sees_its_credit_loop(weft_sim):
    fabric = weft_sim("torus 5 5 1 1")
    fabric.start_opensm("-s", 0).wait_up()
    sets = sets_so_far(fabric)
    rehearsal = fabric.start_weftd("--dry-run")
    assert rehearsal.wait_exit() == 0
    assert sets_so_far(fabric) == sets
    assert "replace it on this port" in rehearsal.terminal()
    assert "Installed routes, on one VL: a credit loop" in rehearsal.terminal()
    assert "Forwarding tables: none" not in rehearsal.terminal()


def test_a_dry_run_leaves_an_unconfigured_fabric_so(simulator):
    fabric = simulator()
    rehearsal = fabric.start_weftd("--dry-run")
    assert rehearsal.wait_exit() == 0
    assert "LIDs: 14 ports" in rehearsal.terminal()
    assert "Ports to activate: 32 ports" in rehearsal.terminal()
    assert set(audit(fabric).lids.values()) == {0}


def test_a_dry_run_as_json_gives_each_change_its_reason(weft_sim):
    fabric = weft_sim()
    fabric.start_opensm().wait_up()
    config = fabric.file("other.conf", "subnet_timeout 20\nlog_file stdout\n")
    report = json.loads(fabric.output(WEFTD, "--dry-run", "--json", "-p", 5, "-F", config,
                                      host="H5"))
    changes = {change["field"]: change for change in report["changes"]}
    assert report["role"] == "take over" and not report["installed_routes"]["credit_loop"]
    assert (changes["lid"]["ports"], changes["lid"]["reason"]) == (0, None)
    assert changes["subnet_timeout"]["ports"] == 14
    assert "subnet_timeout" in changes["subnet_timeout"]["reason"]
    assert fabric.run(WEFTD, "--json").returncode == 2


def test_a_trial_needs_another_manager_and_stays_once_confirmed(weft_sim):
    fabric = weft_sim()
    alone = fabric.start_weftd("--trial", 5, host="H5", name="alone")
    assert alone.wait_exit() == 3 and "no other manager to hand back to" in alone.terminal()
    assert sets_so_far(fabric) == 0

    fabric.start_opensm().wait_up()
    weft = fabric.start_weftd("--trial", 5, "-p", 5, host="H5")
    weft.wait_log("the trial awaits `weft confirm`")
    assert "on_trial" in findings(weft)
    assert weft.ask("confirm") == {"confirmed": True}
    assert "on_trial" not in findings(weft) and master_priority(fabric) == 5
    assert "not on trial" in weft.weft("confirm").stderr
