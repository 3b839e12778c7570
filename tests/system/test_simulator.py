"""Other people's programs on `weft sim`. OpenSM's verdict keeps the simulator honest."""
import re
import socket

import pytest
from rig import WEFT, audit, topology, wait_until

MIXED = """
devid=0xc738
Switch 4 "edge" # "edge" enhanced port 0 lid 0 lmc 0
[1] "dual"[1] # 4xFDR10
[2] "dual"[2] # 1xSDR
[3] "core"[1] # 4xFDR
devid=0xd2f2
Switch 4 "core" # "core" base port 0 lid 0 lmc 0
[2] "fast"[1] # 4xNDR
[3] "core"[4] # 2xHDR
devid=0x1003
Ca 2 "dual"
Ca 1 "fast"
"""


def cables(text):
    return sorted(re.findall(r'^\[(\d+)\].*?\[(\d+)\].*"(.*)" lid \d+ (\w+)', text, re.MULTILINE))


def test_ibnetdiscover_finds_what_was_generated(weft_sim):
    found = cables(weft_sim("dragonfly 2 1 2").output("ibnetdiscover"))
    assert len(found) == 36
    assert found == cables(topology("dragonfly 2 1 2"))


@pytest.mark.parametrize("shape, flags", [
    ("fattree3 4", ["-Q", "-R", "ftree"]),
    ("torus 3 3 1 1", ["-R", "updn", "-l", "2"]), (MIXED, []),
], ids=["qos", "lmc", "mixed"])
def test_opensm_brings_a_fabric_up_without_errors(weft_sim, shape, flags):
    fabric = weft_sim(shape)
    opensm = fabric.start_opensm(*flags).wait_up()
    assert "ERR" not in opensm.log()
    assert " 0 timeouts" in fabric.command("stats") and " 0 refused" in fabric.command("stats")
    assert "Initialize" not in fabric.output("iblinkinfo")


def test_traps_long_replies_and_counters(weft_sim):
    fabric = weft_sim("fattree2 8")
    opensm = fabric.start_opensm().wait_up()
    assert fabric.output("saquery", host="H9").count("NodeRecord dump") == 44
    fabric.command("cut S0:5")
    opensm.wait_log("SUBNET UP", count=2)
    assert audit(fabric).faults == []

    fabric.command("counter H0 SymbolErrorCounter 70000")
    assert re.search(r"SymbolErrorCounter:\.+65535", fabric.output("perfquery", "-r"))
    assert re.search(r"SymbolErrorCounter:\.+0\n", fabric.output("perfquery"))
    assert re.search(r"ControlTableCap:\.+2", fabric.output("ibccquery", "CI", "1"))

    assert "IsSM" in fabric.output("smpquery", "-D", "portinfo", "0")
    opensm.kill()
    wait_until(lambda: "IsSM" not in fabric.output("smpquery", "-D", "portinfo", "0"), "IsSM off")


def test_keys_are_enforced(weft_sim):
    fabric = weft_sim()
    config = fabric.file("keys.conf", "m_key 0x77\nm_key_protection_level 2\n")
    fabric.start_opensm("-F", config).wait_up()
    query = ["smpquery", "-t", "20", "-D", "nodedesc", "0,1"]
    assert "S0" in fabric.output(*query, "-y", "0x77")
    assert fabric.run(*query).returncode != 0


def test_run_puts_a_program_on_a_host(weft_sim):
    fabric = weft_sim()

    def weft(*words, **env):
        return fabric.run(WEFT, "sim", *words, env={"LD_PRELOAD": "", **env})

    assert "H3" in weft("run", "--host", "H3", "--", "smpquery", "-D", "nodedesc", "0").stdout
    assert weft("run", "sh", "-c", "exit 7").returncode == 7
    for words, status, message in [
        (["run", "--host", "H99", "true"], 1, 'no simulated node is called "H99"'),
        (["run", "--host"], 2, "expected run"),
        (["fault", "cut", "S0"], 1, "name a port of the switch"),
        (["fault", "snip"], 1, "is no command of the simulator; give 'help'"),
        (["serve", "fattree2", "4"], 1, "cannot listen"),
        (["serve", "mesh", "4"], 1, "not a shape"),
    ]:
        run = weft(*words)
        assert (run.returncode, message in run.stderr) == (status, True), run.stderr
    assert weft("run", "true", WEFT_SIM_SOCKET=str(fabric.folder / "none")).returncode == 3


def test_a_client_that_talks_nonsense_is_dropped(weft_sim):
    fabric = weft_sim()
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(fabric.socket))
        client.sendall(b"\xff" * 64)
        assert client.recv(1) == b""
    assert "0 Gets" in fabric.command("stats")
