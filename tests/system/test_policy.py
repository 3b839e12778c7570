"""Config files, partitions, QoS and the cache folder, against OpenSM and its clients."""
import json
import re
import subprocess

import pytest
from rig import WEFT, WEFTD, peer_program

# Directed routes from H0 in "fattree2 4": the manager's port, its switch's port 0, a host, the
# switch port that faces that host, and one that leads to another switch.
END_PORTS = [("0",), ("0,1", "0"), ("0,1,2",)]
SWITCH_PORTS = [("0,1", "2"), ("0,1", "3")]

TENANTS = """
Default=0x7fff, ipoib, mtu=5 : ALL, ALL_SWITCHES=full, SELF=full ;
red=0x200, defmember=full : ALL_CAS ;
blue=0x2 : ALL=both ;
green : ALL=full ;
green : ALL_CAS=limited ;
"""
LANES = """
qos TRUE
qos_sl2vl 0,1,2,3,4,5,15,7,8
qos_ca_sl2vl 0,1,1,9
qos_vlarb_low 1:3,5:6,9:9,14:1
qos_swe_vlarb_high 2:2,0:255
"""


def tables(fabric):
    """Without the headings, which name LIDs."""
    return {(table, port): re.sub("#.*", "", fabric.run("smpquery", "-D", table, *port).stdout)
            for table in ("pkeys", "sl2vl", "vlarb") for port in END_PORTS + SWITCH_PORTS}


def keys_of(fabric, *port):
    table = fabric.output("smpquery", "-D", "pkeys", *port)
    return [int(key, 16) for key in re.findall(r"0x\w{4}", table)]


@pytest.mark.parametrize("config, partitions", [
    ("", TENANTS),
    ("allow_both_pkeys TRUE", TENANTS + "Default=0x7fff : ALL=full ;"),
    ("qos TRUE", "a=3 : ALL ; first=5, indx0 : ALL_CAS=full ; z=9 : ALL ;"),
    (LANES, "Default=0x7fff : ALL=full ;"),
], ids=["tenants", "both keys", "indx0", "lanes"])
def test_tables_are_those_of_opensm(ibsim, config, partitions):
    ours, theirs = ibsim(), ibsim()
    for fabric, start in ((ours, ours.start_weftd), (theirs, theirs.start_opensm)):
        start("-F", fabric.file("opensm.conf", config), "-Y", "/nonexistent",
              "-P", fabric.file("partitions.conf", partitions)).wait_up()
    assert len(set(keys_of(ours, "0"))) > 1
    assert tables(ours) == tables(theirs)


def test_a_broken_file_changes_nothing_until_it_is_mended(ibsim):
    fabric = ibsim()
    partitions = fabric.file("partitions.conf", "a=1 : ALL=full ;\nb=2 : ALL=full ;")
    manager = fabric.start_weftd("-P", partitions).wait_up()

    partitions.write_text("b=2 : ALL=full\nc=3 : ALL=full ;")
    refused = manager.weft("reload")
    assert refused.returncode == 1
    assert "partitions.conf:1: missing ';'" in refused.stdout + refused.stderr
    manager.stop()
    manager = fabric.start_weftd("-P", partitions).wait_up()
    assert "partitions.conf:1: missing ';'" in manager.weft("status").stdout
    assert "partitions.conf:1: missing ';'" in manager.terminal()
    assert keys_of(fabric, "0,1,2")[:4] == [0x7fff, 0x8001, 0x8002, 0]

    partitions.write_text("b=2 : ALL=full ;\nc=3 : ALL=full ;")
    assert "'c' (0x0003): added" in manager.weft("reload").stdout
    assert keys_of(fabric, "0,1,2")[:4] == [0x7fff, 0, 0x8002, 0x8003]
    assert "missing ';'" not in manager.weft("status").stdout


def lids(fabric):
    found = re.findall(r"^\w\w +(\d+) +\d+ (0x\w+)", fabric.output("ibnetdiscover", "-p"), re.M)
    return {int(guid, 16): int(lid) for lid, guid in found}


def test_two_rails_keep_their_lids_in_one_cache_folder(ibsim, tmp_path):
    def run_rails(order):
        rails = {host: ibsim() for host in order}
        managers = [rail.start_weftd(host=host, env={"OSM_CACHE_DIR": str(tmp_path)}).wait_up()
                    for host, rail in rails.items()]
        found = {host: lids(rail) for host, rail in rails.items()}
        assert [manager.stop() for manager in managers] == [0, 0]
        return found

    # LIDs that no manager would choose, so that only the file can explain them.
    chosen = {guid: 100 + i for i, guid in enumerate(sorted(lids(ibsim()), reverse=True))}
    (tmp_path / "guid2lid").write_text(
        "".join(f"{guid:#018x} {lid:#06x} {lid:#06x}\n\n" for guid, lid in chosen.items()))
    first = run_rails(["H0", "H5"])
    assert first["H0"] == chosen != first["H5"]
    assert run_rails(["H5", "H0"]) == first

    fresh = ibsim()
    fresh.start_opensm(env={"OSM_CACHE_DIR": str(tmp_path)}).wait_up()
    assert lids(fresh) == chosen


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60,
                          env={"OSM_CACHE_DIR": "/nonexistent"})


def test_opensm_reads_our_defaults_as_its_own(tmp_path):
    opensm = peer_program("opensm")
    ours, theirs, through = (tmp_path / name for name in ("ours", "theirs", "through"))
    assert run(WEFTD, "-F", "/dev/null", "-c", ours).returncode == 0
    run(opensm, "-F", "/dev/null", "-c", theirs)
    assert "Unrecognized" not in run(opensm, "-F", ours, "-c", through).stdout
    assert through.read_text() == theirs.read_text()

    def keys(path):
        return sorted(re.findall(r"^\w+", path.read_text(), re.M))

    assert keys(ours) == keys(theirs)
    result = json.loads(run(WEFT, "check", "--json", "-F", theirs).stdout)
    assert result["unknown_keys"] == []
    assert all("(not set)" in change for change in result["changed_keys"])


def test_every_flag_of_opensm_is_accepted():
    usage = run(peer_program("opensm"), "--help").stdout
    flags = re.findall(r"^(--\w[\w-]*)(?:, (-\w))?(?:, -\?)?( [<\[])?", usage, re.M)
    assert len(flags) > 60
    for name, letter, takes_value in flags:
        value = {"--console": "off", "--part_enforce": "in"}.get(name, "1")
        for spelling in filter(None, (name, name[1:], letter)):
            words = [spelling, value] if takes_value else [spelling]
            assert run(WEFTD, *words, "--version").returncode == 0, words


@pytest.mark.parametrize("flag, text, complaint", [
    ("-F", "\nsm_priority 99", "file:2: sm_priority: '99' is not valid; allowed: 0 to 15"),
    ("-F", "routing_engine ftre", "ftree"),
    ("-P", "a=1, ipoibb : ALL ;", "file:1: unknown flag 'ipoibb'"),
    ("-Y", "qos-ulps\ndefault : 33\nend-qos-ulps", "file:2: '33' is not valid"),
])
def test_check_refuses(tmp_path, flag, text, complaint):
    (tmp_path / "file").write_text(text)
    result = run(WEFT, "check", "-F", "/dev/null", flag, tmp_path / "file")
    assert result.returncode == 1
    assert complaint in result.stderr


def test_check_shows_what_it_understood(tmp_path):
    (tmp_path / "file").write_text("blue=5, ipoib : ALL_CAS, 0x10=full ;")
    result = run(WEFT, "check", "--json", "-F", "/dev/null", "-P", tmp_path / "file")
    assert json.loads(result.stdout)["partitions"][0] == {
        "pkey": "0x0005", "name": "blue", "sl": 0, "groups": 1, "adapters": "limited",
        "switches": None, "routers": None, "self": None,
        "listed_ports": {"full": 1, "limited": 0, "both": 0}}
