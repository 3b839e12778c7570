"""An administrator's day, with nothing but `weft`. `weft inject` stands for the machine room."""
import re

import pytest
from rig import topology, wait_until

# Leaves S0 to S3 have hosts on ports 1 and 2, and spines S4 and S5 on ports 3 and 4.
SPARE = '\nswitchguid=0x2c902000aaaa0(2c902000aaaa0)\nSwitch\t4 "spare"\t\t# "spare"\n'


@pytest.fixture
def manager(standalone, tmp_path):
    (tmp_path / "fabric.topo").write_text(topology("fattree2 4") + SPARE)
    fabric = standalone(str(tmp_path / "fabric.topo"))
    policy = fabric.file("partitions.conf", "Default=0x7fff, ipoib: ALL, SELF=full;\n")
    manager = fabric.start_weftd("-P", policy).wait_up()
    manager.policy = policy
    run(manager, "wait", "--healthy")
    (manager.folder / "as-built.topo").write_text(run(manager, "export"))
    return manager


def run(manager, *words, status=0):
    done = manager.weft(*words)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def notice(manager, *words):
    """The output of a command, as soon as it is bad news."""
    wait_until(lambda: manager.weft(*words).returncode == 1, f"bad news from {words}")
    run(manager, "wait")
    return run(manager, *words, status=1)


def test_find_a_dead_port(manager):
    assert "nothing is wrong" in run(manager, "why", "H5")
    run(manager, "inject", "cut", "H5")

    answer = notice(manager, "why", "H5")
    assert "gone from the fabric" in answer
    assert "port 1 to S2:2: down" in answer and "Check the cable" in answer
    assert "1 link lost" in manager.weft("status").stdout
    assert re.search(r"S2:2 +H5:1 +down", run(manager, "links", "--problems", status=1))
    assert re.search(r"missing +S2:2 to H5:1", run(manager, "diff", "as-built.topo", status=1))
    assert "not in service" in run(manager, "path", "H0", "H5", status=1)
    assert "is not active" in run(manager, "wait", "H5", "--timeout", "0", status=1)

    run(manager, "inject", "restore", "all")
    run(manager, "wait", "H5")
    run(manager, "links", "--problems")
    run(manager, "diff", "as-built.topo")


@pytest.mark.threads
def test_replace_a_switch(manager):
    assert "safe to unplug" in run(manager, "drain", "S5")
    for host in range(2, 8):
        assert "S5" not in run(manager, "path", "H0", f"H{host}")
    assert "would cut 6 hosts off" in run(manager, "drain", "S4", status=1)

    run(manager, "inject", "unplug", "S5")
    assert "gone" in notice(manager, "diff", "as-built.topo")
    # Two of the cables go back the wrong way round.
    for leaf, port in enumerate([1, 2, 4, 3]):
        run(manager, "inject", "connect", f"S{leaf}:4", f"spare:{port}")
    for leaf in range(4):
        run(manager, "wait", f"S{leaf}:4")

    answer = run(manager, "diff", "as-built.topo", status=1)
    assert re.search(r"replaced +S5 \(0x\w+\) by spare", answer)
    assert re.search(r"moved +S2:4 led to S5:3, and now leads to spare:4", answer)
    assert len(answer.splitlines()) == 3

    assert "not in the fabric" in run(manager, "undrain", "S5")
    assert manager.ask("status")["drained"] == []
    assert "gone" not in run(manager, "status") and "S5" not in run(manager, "nodes")
    run(manager, "reroute")
    assert any("spare" in run(manager, "path", "H0", f"H{host}") for host in range(2, 8))
    run(manager, "wait", "--healthy")


def test_add_a_tenant(manager):
    assert "no partition" in run(manager, "path", "H2", "H6", status=1)
    guids = {node["name"]: node["port_guid"] for node in manager.ask("nodes", "--hosts")["nodes"]}
    default = manager.policy.read_text()

    manager.policy.write_text(f"{default}blue=0x10, ipoib {guids['H2']}=full;\n")
    assert "partitions.conf:2" in run(manager, "reload", "--dry-run", status=1)

    manager.policy.write_text(
        f"{default}blue=0x10, ipoib: {guids['H2']}=full, {guids['H6']}, 0xbad;\n")
    answer = run(manager, "reload", "--dry-run")
    assert re.search(r"H2:1 +0x\w+ +blue 0x0010 \(full\) +-", answer)
    assert re.search(r"H6:1 +0x\w+ +blue 0x0010 \(limited\) +-", answer)
    assert "0x0000000000000bad" in answer
    assert "blue" not in run(manager, "partitions")

    run(manager, "reload")
    assert re.search(r"blue +0x0010 +0 +1 +1", run(manager, "partitions"))
    assert "blue" not in run(manager, "partitions", "H3")
    assert "ff12:401b:8010::ffff:ffff" in run(manager, "groups")
    assert "(blue)" in run(manager, "path", "H2", "H6")
    run(manager, "path", "H2", "H3", status=1)

    manager.policy.write_text(default)
    losers = manager.ask("reload", "--dry-run")["ports"]
    assert [(port["port"]["node"], len(port["loses"])) for port in losers] == [("H2", 1), ("H6", 1)]


def test_find_a_bad_cable_from_its_counters(manager):
    assert "--fresh" in run(manager, "counters", "--errors", status=1)
    assert "No errors" in run(manager, "counters", "--errors", "--fresh")
    run(manager, "inject", "errors", "S4:2", "5000")

    answer = notice(manager, "counters", "--errors", "--fresh")
    assert re.search(r"S4:2 +S1:3 .*SymbolErrorCounter \d+ \(rising\)", answer)
    assert "replace its cable" in run(manager, "why", "S1:3", status=1)
    assert "receives with errors" in run(manager, "events")

    assert "safe to unplug" in run(manager, "drain", "S1:3")
    run(manager, "inject", "errors", "S4:2", "0")
    run(manager, "inject", "degrade", "S1:3", "1xEDR")
    assert "from 4x EDR to 1x EDR" in notice(manager, "diff", "as-built.topo")
    assert "both ends can do 4x EDR" in run(manager, "why", "S1:3", status=1)

    run(manager, "inject", "degrade", "S1:3", "4xEDR")
    wait_until(lambda: manager.weft("diff", "as-built.topo").returncode == 0, "the new cable")
    assert manager.ask("undrain", "S4:2")["routes"] > 0
    run(manager, "wait", "--healthy")
    run(manager, "why", "S1")
