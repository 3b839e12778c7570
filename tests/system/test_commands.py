"""The operator's commands, beyond what an ordinary day asks of them."""
import csv
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from rig import WEFT, wait_until

ODD_NAME = '<script>alert("x")</script>\n\x1b[31m\\ &lt; \'q\''


@pytest.fixture
def manager(standalone):
    return standalone("fattree2 4").start_weftd().wait_up()


def settle(manager, *fault):
    """Injects a fault, and waits until a pass has dealt with it."""
    before = manager.ask("status")["generation"]
    manager.ask("inject", *fault)
    wait_until(lambda: manager.ask("status")["generation"] > before, f"a pass after {fault}")
    manager.ask("wait")


def rename(manager, node, name):
    guid = manager.ask("nodes", node)["nodes"][0]["guid"]
    manager.ask("inject", "rename", node, name)
    wait_until(lambda: manager.ask("nodes", guid)["nodes"][0]["name"] != node, "the new name")
    return guid


def test_a_node_goes_by_description_guid_or_lid(manager):
    rename(manager, "H3", "gpu7 mlx5_0")
    rename(manager, "H4", "gpu7 mlx5_1")
    rename(manager, "S1", "MF0;leaf:MQM8700/U1")
    node = manager.ask("nodes", "gpu7 mlx5_0")["nodes"][0]

    for name in ("GPU7 MLX5_0", node["guid"], node["guid"][2:], node["port_guid"], node["lid"]):
        assert manager.ask("nodes", name)["nodes"] == [node]
    assert len(manager.ask("why", "gpu7")["nodes"]) == 2
    assert "fits 2 nodes" in manager.weft("path", "H0", "gpu7").stderr
    assert manager.ask("links", "MF0;leaf:MQM8700/U1:2")["links"][0]["to"]["node"] == node["name"]
    assert "is not drained" in manager.weft("undrain", "leaf:3").stderr
    assert "no port 9" in manager.weft("why", "S0:9").stderr
    assert manager.weft("why", "MQM").returncode == 0
    assert "only part of a name" in manager.weft("drain", "MQM").stderr


def test_bad_usage_gives_status_2(manager):
    for line in ("path H0 H1 --sl 16", "wait --timeout soon", "export png", "events --last -1",
                 "perfmgr sweep_time 0", "perfmgr dance", "diff no-such-file", "why",
                 "web --listen 70000"):
        assert manager.weft(*line.split()).returncode == 2, line


def test_path_agrees_with_ibtracert(weft_sim):
    fabric = weft_sim("fattree3 4")
    manager = fabric.start_weftd().wait_up()

    for target in ("H2", "H9", "H15", "S7"):
        path = manager.ask("path", "H1", target)
        traced = fabric.output("ibtracert", path["slid"], path["dlid"])
        assert [(str(hop["from"]["port"]), str(hop["to"]["port"]), hop["to"]["node"])
                for hop in path["hops"]] == re.findall(r'\[(\d+)\] -> .*\[(\d+)\] .*"(.*)"', traced)


def test_diff_reads_ibnetdiscover_and_counters_agree_with_perfquery(weft_sim):
    fabric = weft_sim("fattree2 4")
    manager = fabric.start_weftd().wait_up()
    capture = fabric.file("capture", fabric.output("ibnetdiscover").replace("\n", "\r\n"))
    assert manager.ask("diff", capture) == {"changes": []}
    ports = fabric.file("ports", fabric.output("ibnetdiscover", "-p"))
    assert manager.ask("diff", ports) == {"changes": []}

    fabric.command("counter S1:2 PortRcvErrors 77")
    totals = manager.ask("counters", "S1:2", "--fresh")["ports"][0]["totals"]
    lid = manager.ask("nodes", "S1")["nodes"][0]["lid"]
    assert totals["receive_errors"] == 77
    assert re.search(r"PortRcvErrors:\.+77", fabric.output("perfquery", lid, 2))


def test_counters_are_read_from_ibsim(ibsim):
    fabric = ibsim("fattree2 4")
    manager = fabric.start_weftd("--perfmgr").wait_up()
    fabric.command('PerformanceSet "S1"[3] PortCounters.SymbolErrorCounter=60000')

    for _ in range(2):
        result = manager.ask("counters", "--errors", "--fresh")
        assert result["ports_read"] == 32
        assert [(port["port"]["node"], port["totals"]["symbol_errors"])
                for port in result["ports"] if port["totals"]["symbol_errors"]] == [("S1", 60000)]
    assert manager.ask("status")["perfmgr"]["clears"] == 1


@pytest.mark.parametrize("engine", ["auto", "minhop", "updn", "ftree", "sssp", "dfsssp", "file"])
def test_drain_and_undrain_with_any_engine(standalone, tmp_path, engine):
    subprocess.run([WEFT, "plan", "fattree2 6", "--dump", tmp_path], check=True, timeout=60)
    manager = standalone("fattree2 6").start_weftd(
        "-R", f"{engine},no_fallback", "-U", tmp_path / "opensm-lfts.dump").wait_up()
    balance = manager.ask("reroute", "--dry-run")["before"]

    for subject in ("S7", "S1:4"):
        assert manager.ask("drain", subject)["safe"]
        for host in (0, 6, 7, 8):
            hops = manager.ask("path", "H3", f"H{host}")["hops"]
            assert not {subject} & {name for hop in hops for name in (
                hop["from"]["node"], "{node}:{port}".format(**hop["from"]))}
        assert manager.ask("undrain", subject)["routes"] > 0
        assert manager.ask("reroute", "--dry-run")["before"] == balance
    assert "is not drained" in manager.weft("undrain", "S7").stderr


def test_a_drain_outlives_a_restart_and_can_be_forced(weft_sim):
    fabric = weft_sim("fattree2 4")
    manager = fabric.start_weftd().wait_up()
    assert "cut 2 hosts off" in manager.weft("drain", "S3").stderr
    assert manager.ask("status")["drained"] == []

    forced = manager.weft("--json", "drain", "S3", "--force")
    assert forced.returncode == 0 and not json.loads(forced.stdout)["safe"]
    assert [host["node"] for host in json.loads(forced.stdout)["cut_off"]] == ["H6", "H7"]
    manager.ask("undrain", "S3")

    manager.ask("drain", "S5")
    manager.stop()
    manager = fabric.start_weftd().wait_up()
    assert [port["node"] for port in manager.ask("status")["drained"]] == ["S5"]
    assert manager.ask("drain", "S5")["routes"] == 0


def test_reroute_does_what_its_dry_run_says(standalone):
    manager = standalone("fattree2 8").start_weftd().wait_up()
    for port in ("S0:5", "S1:6", "S2:5"):
        settle(manager, "cut", port)
    writes = manager.ask("status")["sm"]["lft_writes"]

    preview = manager.ask("reroute", "--dry-run")
    assert preview["moved_entries"] > 0
    assert manager.ask("status")["sm"]["lft_writes"] == writes
    assert manager.ask("reroute") == {**preview, "dry_run": False}
    assert manager.ask("reroute", "--dry-run")["moved_entries"] == 0


def test_lost_switches_and_trunks_are_findings_unless_drained(manager):
    def kinds():
        return [finding["kind"] for finding in manager.ask("status")["findings"]]

    settle(manager, "unplug", "S3")
    settle(manager, "cut", "S1:3")
    assert kinds() == ["switch_lost", "link_lost"]
    assert "has left the fabric" in manager.weft("why", "H7").stdout
    assert "SwitchName=S3 Nodes=H[6-7]" in manager.weft("export", "slurm").stdout
    assert manager.weft("wait", "--healthy", "--timeout", "0").returncode == 1
    manager.ask("drain", "S3")
    manager.ask("drain", "S4:2")
    assert kinds() == []


def test_a_mute_host_is_told_from_a_dead_cable(manager):
    manager.ask("inject", "mute", "H3")
    manager.ask("inject", "reset", "H3")
    wait_until(lambda: manager.ask("status")["findings"], "a finding")
    node = manager.ask("why", "H3")["nodes"][0]
    assert [(link["to"]["node"], link["state"], link["problem"]) for link in node["links"]] == [
        ("S1", "init", "mute")]
    assert [finding["kind"] for finding in node["findings"]] == ["mute_peer"]


def test_a_flapping_link_can_be_released(manager):
    def state():
        return manager.ask("links", "S1:3")["links"][0]["state"]

    for _ in range(8):
        settle(manager, "reset", "S1:3")
    assert state() == "held"
    assert "flap" in manager.weft("why", "S1:3").stdout
    assert manager.ask("release", "S4:2") == {"still_held": []}
    assert state() == "active"


@pytest.mark.threads
def test_many_listings_at_once_all_get_their_turn(standalone):
    manager = standalone("fattree2 16").start_weftd().wait_up()
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(manager.ask, ["links"] * 12))
    assert [len(answer["links"]) for answer in answers] == [256] * 12


def test_events_can_be_followed(manager):
    with subprocess.Popen([WEFT, "events", "--follow", "--last", "1", "--json"], env=manager.env,
                          stdout=subprocess.PIPE, text=True) as follower:
        try:
            first = json.loads(follower.stdout.readline())
            settle(manager, "cut", "S1:3")
            assert json.loads(follower.stdout.readline())["sequence"] == first["sequence"] + 1
        finally:
            follower.kill()
    later = manager.ask("events", "--after", first["sequence"])["events"]
    assert any('"S1" port 3' in event["text"] for event in later)


def test_slurm_gets_a_tree_of_host_names(manager, standalone):
    rename(manager, "H2", "gpu7 mlx5_0")
    rename(manager, "H3", "gpu7 mlx5_1")
    nameless = rename(manager, "H4", "MT4123 ConnectX6 Mellanox Technologies")
    rename(manager, "S0", "MF0;leaf:MQM8700/U1")
    odd = rename(manager, "S3", "Quantum Mellanox Technologies")
    text = manager.weft("export", "slurm").stdout

    assert "SwitchName=S1 Nodes=gpu7\nSwitchName=S2 Nodes=H5\n" in text
    assert f"SwitchName=S4 Switches=S1,S2,leaf,sw-{odd[2:]}\n" in text
    assert f"# Left out: {nameless}" in text and "weft-root" not in text

    torus = standalone("torus 3 3 1 1").start_weftd().wait_up()
    assert "weft-root Switches=S0,S1,S2,S3," in torus.weft("export", "slurm").stdout


def test_perfmgr_takes_the_words_of_the_console(manager):
    assert re.search(r"state +: Disabled", manager.weft("perfmgr").stdout)
    manager.ask("inject", "counter", "H1", "PortXmitDiscards", "9")
    assert manager.ask("perfmgr", "sweep_time", "7")["sweep_time_s"] == 7
    assert manager.ask("perfmgr", "enable")["enabled"]
    wait_until(lambda: manager.ask("status")["perfmgr"]["sweeps"], "a sweep")

    assert re.search(r"xmit_discards +: 9", manager.weft("perfmgr", "pc", "H1").stdout)
    with open(manager.ask("perfmgr", "dump_counters", "mach")["file"]) as dump:
        rows = list(csv.DictReader(dump, delimiter="\t"))
    assert len(rows) == 32
    assert [row["Name"] for row in rows if row["xmit_discards"] == "9"] == ["H1"]
    assert len(manager.ask("perfmgr", "print_errors")["ports"]) == 1
    manager.ask("perfmgr", "clear_counters")
    assert manager.ask("perfmgr", "print_errors")["ports"] == []


def test_an_odd_description_stays_plain_text(manager):
    (manager.folder / "before").write_text(manager.weft("export").stdout)
    guid = rename(manager, "H1", ODD_NAME)
    settle(manager, "degrade", guid, "1xSDR")
    shown = ODD_NAME.replace("\n", "\\x0a").replace("\x1b", "\\x1b")

    for words in (["status"], ["nodes"], ["links"], ["why", guid], ["path", "H0", guid], ["events"],
                  ["counters", "--fresh"], ["partitions", "--members"], ["perfmgr", "pc"],
                  ["drain", guid]):
        done = manager.weft(*words)
        assert shown in done.stdout + done.stderr and "\x1b" not in done.stdout, words
    assert manager.ask("nodes", guid)["nodes"][0]["name"] == shown
    assert shown in manager.log() and "\x1b" not in manager.log()
    assert "<script" not in manager.weft("export", "slurm").stdout
    assert len(manager.weft("diff", "before").stdout.splitlines()) == 1

    (manager.folder / "after").write_text(manager.weft("export").stdout)
    assert manager.ask("diff", "after") == {"changes": []}
    drawing = subprocess.check_output(["dot", "-Tjson"], text=True,
                                      input=manager.weft("export", "graphviz").stdout)
    assert shown in [step.get("text") for node in json.loads(drawing)["objects"]
                     for step in node["_ldraw_"]]
