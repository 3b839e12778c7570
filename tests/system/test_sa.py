"""The SA, judged by OpenSM's own test suite and by OpenSM's answers on the same fabric."""
import difflib
import re
import sys
from pathlib import Path

import pytest
import sa_register
from rig import peer_program, wait_until

CLIENT = "H3"
QUERIES = [*"NR PIR SL2VL VLAR IIR LR SR PR MCMR LFTR MFTR GIR SWIR SMIR".split(), "-s", "-g", "-m",
           "PKTR 8", "NR 8", "NR 99", "PIR 2/3", "LR 2", "--src-to-dst 9:1", "--src-to-dst 9:2"]

# Fields that depend on the moment, or on a difference that docs/sa.md lists.
OWN_FIELDS = re.compile(r"ActCount|LocalPort:|MulticastFDBTop|Block\.+(1|256)$")


def register(fabric, host=CLIENT):
    status = fabric.output("ibstat", host=host)
    address = [re.search(name + r": (\w+)", status)[1]
               for name in ("Port GUID", "Base lid", "SM lid")]
    fabric.output(sys.executable, Path(sa_register.__file__), *address, host=host)


def without_port0_speed(record):
    """Weft keeps no extended speed for a base port 0, which also shows in its path to itself."""
    if re.search(r"PortNum\.+0\n|pkt_life\.+0x80\n", record):
        return re.sub(r".*(LinkSpeedExt|rate\.).*\n", "", record)
    return record


def answer(fabric, query, key):
    """saquery's exit status, and what it prints, a record at a time and in no order."""
    run = fabric.run("saquery", "--smkey", key, *query.split(), host=CLIENT)
    text = "".join(line + "\n" for line in run.stdout.splitlines() if not OWN_FIELDS.search(line))
    records = map(without_port0_speed, re.split(r"(?m)^(?=\w.*dump)", text))
    return f"status {run.returncode}\n" + "".join(sorted(records))


def assert_registered(fabric):
    def ask(*words):
        return fabric.output("saquery", "--smkey", "1", *words, host=CLIENT)

    assert "0xc001" in ask("MCMR", "--mgid", sa_register.GROUP).lower()
    assert len(re.findall(r"JoinState\.+0x1", ask("MCMR"))) == 2
    assert sa_register.SERVICE in ask("SR")
    assert re.search(r"trap_num\.+145", ask("IIR"))
    assert f"{sa_register.ALIAS:#018x}" in ask("GIR")


@pytest.mark.parametrize("flows", [["c", "a", "q"], *([f"m -M {n}"] for n in range(1, 5))],
                         ids=",".join)
def test_osmtest_passes(weft_sim, flows):
    fabric = weft_sim("fattree2 4")
    fabric.start_weftd("-Q").wait_up()
    for flow in flows:
        run = fabric.run(peer_program("osmtest"), "-w", "1", "-l", "osmtest.log", "-f",
                         *flow.split(), host=CLIENT, limit_s=180)
        assert run.returncode == 0 and "PASS" in run.stdout, \
            (fabric.folder / "osmtest.log").read_text(errors="replace")[-3000:]


def test_every_record_agrees_with_opensm(weft_sim):
    fabric = weft_sim("fattree2 4")
    # OpenSM's first sweep writes the QoS tables for the one lane that ports come up with.
    fabric.start_opensm("-Q", "-o", name="sm").wait_exit()
    answers = []
    for start in (fabric.start_opensm, fabric.start_weftd):
        manager = start("-Q", name="sm").wait_up()
        register(fabric)
        register(fabric, "H2")
        wait_until(lambda: re.search(r"0xc001\s+0x0006", fabric.output("saquery", "MFTR")),
                   "both members in the switch's table")
        answers.append({(query, key): answer(fabric, query, key)
                        for query in QUERIES for key in "01"})
        manager.kill()
    differences = "".join(
        line for asked, theirs in answers[0].items() for line in difflib.unified_diff(
            theirs.splitlines(True), answers[1][asked].splitlines(True), str(asked), n=1))
    assert not differences, differences


@pytest.mark.parametrize("first,second", [("opensm", "weftd"), ("weftd", "opensm")])
def test_each_manager_starts_from_the_others_dump(weft_sim, first, second):
    fabric = weft_sim("fattree2 4")
    config = fabric.file("dump.conf", "sa_db_dump TRUE\nsweep_interval 1\n")
    manager = getattr(fabric, "start_" + first)("-F", config, name="sm").wait_up()
    dump = manager.folder / "opensm-sa.dump"
    register(fabric)
    wait_until(lambda: dump.exists() and f"{sa_register.ALIAS:#018x}" in dump.read_text(),
               "the dump")
    saved = fabric.file("saved.dump", dump.read_text())
    manager.kill()

    getattr(fabric, "start_" + second)("-S", saved, name="sm").wait_up()
    assert_registered(fabric)


def test_a_standby_takes_over_what_opensm_held(weft_sim):
    fabric = weft_sim("fattree2 4")
    master = fabric.start_opensm("-p", "5").wait_up()
    register(fabric)
    config = fabric.file("poll.conf", "sminfo_polling_timeout 300\npolling_retry_number 2\n")
    standby = fabric.start_weftd("-F", config, host="H7")
    standby.wait_log("Standby: holds a copy of the master's records")
    master.kill()
    standby.wait_up()
    assert_registered(fabric)
