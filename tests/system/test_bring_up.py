"""weftd brings fabrics up on ibsim, through libibumad, and the usual tools work against it."""
import re
import signal

import pytest
from rig import audit, wait_until

SHAPES = ["fattree2 36", "fattree3 8 --cut 6", "torus 4 4 3 1", "dragonfly 4 2 2", "random 24 2 4"]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_fabric_comes_up_sound_on_ibsim(ibsim, shape):
    fabric = ibsim(shape)
    assert fabric.start_weftd("-o").wait_exit() == 0
    assert audit(fabric).faults == []


@pytest.mark.parametrize("shape", SHAPES)
def test_a_fabric_comes_up_on_the_built_in_simulator(standalone, shape):
    manager = standalone(shape).start_weftd("-o")
    assert manager.wait_exit() == 0
    assert "SUBNET UP" in manager.log()


def test_the_audit_sees_what_is_wrong(ibsim):
    fabric = ibsim("torus 5 5 1 1")
    faults = " ".join(audit(fabric).faults)
    assert "not Active" in faults and "LID 0" in faults and "does not reach" in faults
    fabric.start_opensm("-R", "minhop").wait_up()
    assert [fault[:11] for fault in audit(fabric).faults] == ["credit loop"]


def test_every_lid_of_a_port_is_routed(ibsim):
    fabric = ibsim()
    assert fabric.start_weftd("-o", "-l", 2).wait_exit() == 0
    result = audit(fabric, lmc=2)
    assert result.faults == []
    assert all(lid % 4 == 0 for guid, lid in result.lids.items() if guid not in result.tables)


def test_the_manager_may_run_on_a_switch(ibsim):
    fabric = ibsim()
    assert fabric.start_weftd("-o", host="S1").wait_exit() == 0
    assert audit(fabric).faults == []


@pytest.mark.threads
def test_the_diagnostic_tools_work(ibsim):
    fabric = ibsim()
    fabric.start_weftd("-p", 7).wait_up()
    lids = dict(re.findall(r"^CA +(\d+) .*\( '(H\d+)'", fabric.output("ibnetdiscover", "-p"), re.M))
    lid_of = {name: lid for lid, name in lids.items()}
    assert len(lid_of) == 8

    trace = fabric.output("ibtracert", lid_of["H1"], lid_of["H7"], host="H1")
    assert trace.count("-> switch port") == 3 and trace.splitlines()[-1].endswith('"H7"')
    assert re.search(rf"sm lid {lid_of['H0']} .* priority 7 state 3 SMINFO_MASTER",
                     fabric.output("sminfo", host="H5"))
    path = fabric.output("saquery", "--src-to-dst", f"{lid_of['H1']}:{lid_of['H7']}", host="H1")
    assert re.search(rf"dlid\.+{lid_of['H7']}\n", path)


@pytest.mark.threads
def test_a_trap_brings_a_cut_cable_in(ibsim):
    fabric = ibsim("fattree2 6")
    manager = fabric.start_weftd("-s", 0).wait_up()
    before = audit(fabric)
    manager.process.send_signal(signal.SIGSTOP)
    fabric.command('Unlink "S1"[5]')
    assert audit(fabric).faults != []
    manager.process.send_signal(signal.SIGCONT)
    wait_until(lambda: audit(fabric).faults == [], "the repair")
    assert audit(fabric).lids == before.lids
