"""A week with a GPU cluster: rails, history, diagnosis, maintenance, plans and bundles."""
import csv
import json
import shlex
import sqlite3
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from rig import WEFT, wait_until
from rig.cluster import write_cluster

POLLING = "perfmgr TRUE\nperfmgr_sweep_time_s 1\n"


@pytest.fixture
def cluster(standalone, tmp_path):
    """Starts weftd on the cluster. Later calls restart it, with the same cache folder."""
    place = standalone("")

    def start(config="", **shape):
        for manager in place.managers:
            manager.stop()
        place.shape = write_cluster(tmp_path / "cluster.topo", **shape)
        (tmp_path / "opensm.conf").write_text(config)
        manager = place.start_weftd("-F", tmp_path / "opensm.conf").wait_up()
        manager.ask("wait")
        return manager

    return start


def settle(manager, *fault):
    before = manager.ask("status")["generation"]
    manager.ask("inject", *fault)
    wait_until(lambda: manager.ask("status")["generation"] > before, f"a pass after {fault}")
    manager.ask("wait")


def findings(manager):
    return {(item["kind"], item["text"]) for item in manager.ask("status", "--all")["findings"]}


def kinds(manager):
    return {kind for kind, _ in findings(manager)}


def events(manager, *words):
    return manager.ask("events", "--since", "1h", *words)["events"]


def problems(manager, *words):
    return [(item["kind"], item["port"] and (item["port"]["node"], item["port"]["port"]))
            for item in manager.ask("diagnose", *words)["problems"]]


def sweep(manager, count=1):
    for _ in range(count):
        manager.ask("counters", "admin", "--fresh")


def test_a_dead_adapter_on_a_live_machine_is_a_warning(cluster):
    manager = cluster()
    assert not findings(manager) and manager.weft("machines", "--problems").returncode == 0
    settle(manager, "cut", "gpu03 mlx5_2")
    assert kinds(manager) == {"adapter_lost"}
    for words in (("why", "gpu03"), ("links", "gpu03", "--problems"), ("machines", "--problems"),
                  ("diagnose", "gpu[01-04]")):
        run = manager.weft(*words)
        assert run.returncode == 1 and "mlx5_2" in run.stdout, words
    assert manager.weft("wait", "gpu03", "--timeout", 0).returncode == 1
    assert manager.weft("diagnose", "gpu[01-02]").returncode == 0
    assert "no adapter has been seen of gpu[09-10]" in manager.weft("diagnose", "gpu[07-10]").stdout

    for rail in (0, 1, 3):
        settle(manager, "cut", f"gpu03 mlx5_{rail}")
    manager.ask("wait", "gpu03", "--gone")
    assert not findings(manager), "a machine that is switched off is no fault"
    assert manager.weft("wait", "gpu04", "--gone", "--timeout", 0).returncode == 1


def test_lacking_and_swapped_rails_and_odd_cables_are_named(cluster):
    manager = cluster(lacking={(2, 0)}, swapped={5})
    assert findings(manager) == {
        ("rail_missing", "gpu02 lacks mlx5_0, which most machines like it have"),
        ("rail_misplaced", 'the cables of "gpu05 mlx5_0" and "gpu05 mlx5_1" are swapped')}
    assert manager.ask("machines", "--problems")["hostlist"] == "gpu[02,05]"
    assert "Name=leaf0 Nodes=admin,gpu[01-08]\n" in manager.weft("export", "slurm").stdout
    assert manager.weft("export", "slurm-block").stdout.splitlines()[1:] == [
        "BlockName=leaf0 Nodes=admin,gpu[01-08]"]

    settle(manager, "connect", "spine0:30", "spine0:31")
    settle(manager, "connect", "leaf1:31", "spine1:31")
    assert {"self_cabled", "uplinks_uneven"} < kinds(manager)


def test_a_lost_switch_is_one_event_that_outlives_a_restart(cluster):
    manager = cluster()
    settle(manager, "unplug", "leaf3")
    assert "Ask 'weft why'" not in manager.weft("why", "leaf3").stdout
    settle(manager, "cut", "leaf1:20")
    manager.ask("drain", "spine2", "--reason", "it's =hot\x1b")
    manager = cluster()
    found = [event for event in events(manager) if event["kind"] not in ("role", "subnet_up")]
    assert [event["kind"] for event in found] == [
        "started", "switch_lost", "link_down", "drain", "stopped", "started"] + [
            "finding_opened"] * (len(found) - 6)
    assert found[3]["who"] and found[3]["text"] == "drained \"spine2\": it's =hot\\x1b"

    assert [event["kind"] for event in events(manager, "--node", "gpu[01-02]")] == ["switch_lost"]
    assert len(events(manager, "--kind", "link_down,drain")) == 2
    assert not manager.ask("events", "--until", "1h")["events"]
    later = manager.ask("events", "--since", found[3]["time"], "--kind", "started")
    assert len(later["events"]) == 1
    cables = manager.ask("cables")["cables"]
    assert [(cable["from"]["node"], cable["falls"]) for cable in cables] == [("leaf1", 1)]
    for words, status in ((("--kind", "swich_lost"), 1), (("--node", "nobody"), 1),
                          (("--since", "soon"), 2), (("--since", "1h", "--until", "2h"), 2)):
        assert manager.weft("events", *words).returncode == status


def test_a_damaged_or_locked_history_does_no_harm(cluster):
    manager = cluster()
    manager.stop()
    path = manager.folder / "weft-history.db"
    path.write_bytes(b"rubbish" * 5000)
    manager = cluster()
    wait_until(lambda: events(manager, "--kind", "gap"), "the gap's event")
    assert path.with_suffix(".db.damaged").exists()

    lock = sqlite3.connect(path, isolation_level=None)
    lock.execute("BEGIN EXCLUSIVE")
    settle(manager, "cut", "leaf1:20")
    assert manager.ask("path", "gpu01 mlx5_1", "gpu02 mlx5_2")["found"]
    wait_until(lambda: "history_failed" in kinds(manager), "a finding")
    lock.close()
    settle(manager, "restore", "leaf1:20")
    wait_until(lambda: len(events(manager, "--kind", "gap")) > 1, "a second gap")
    assert "history_failed" not in kinds(manager)


def test_diagnose_blames_only_links_on_the_hosts_routes(cluster):
    manager = cluster()
    pair = ("gpu01 mlx5_1", "gpu02 mlx5_2")
    hop = manager.ask("path", *pair)["hops"][1]["to"]
    assert "not measured" in manager.weft("diagnose", *pair).stdout
    manager.ask("inject", "errors", f"{hop['node']}:{hop['port']}", 1000000)
    settle(manager, "degrade", "gpu07 mlx5_0", "1xHDR")
    sweep(manager)
    manager.ask("inject", "counter", f"{hop['node']}:{hop['port']}", "PortRcvErrors", 5000)
    sweep(manager)
    assert problems(manager, *pair)[0] == ("link_errors", (hop["node"], hop["port"]))
    assert "receives with errors" in manager.weft("path", *pair).stdout
    assert not problems(manager, "gpu01 mlx5_1", "gpu02 mlx5_1")
    assert "link_slow" in dict(problems(manager, "gpu07 mlx5_0", "gpu08 mlx5_0"))

    settle(manager, "rename", hop["node"], "attic")
    assert all(hop["node"] not in text for _, text in findings(manager))

    manager.ask("inject", "errors", f"attic:{hop['port']}", 0)
    sweep(manager, 8)
    assert ("link_erred", ("attic", hop["port"])) in problems(manager, *pair)
    past = manager.ask("counters", f"attic:{hop['port']}", "--since", "1h")["history"][0]
    now = manager.ask("counters", f"attic:{hop['port']}")["ports"][0]["totals"]
    assert past["totals"] and all(0 < count <= now[key] for key, count in past["totals"].items())


def test_a_bad_cable_is_drained_within_the_budget(cluster):
    manager = cluster(POLLING + "auto_drain TRUE\nauto_drain_budget 3\n")
    bad = [f"leaf1:{port}" for port in range(20, 28)]
    for port in (*bad, "gpu01 mlx5_3"):
        manager.ask("inject", "ber", port, "1e-3")
    manager.ask("inject", "firmware", "spine1", "9.9.9")
    wait_until(lambda: "auto_drain_withheld" in kinds(manager), "the budget's end")
    drained = manager.ask("status")["drained"]
    assert 0 < len(drained) < len(bad)
    assert {event["who"] for event in events(manager, "--kind", "drain")} == {"auto_drain"}
    assert manager.ask("risks")["bandwidth_kept"] >= 0.97
    worst = manager.ask("cables")["cables"][0]
    assert worst["verdict"] == "bad" and worst["raw_ber"] == pytest.approx(1e-3, rel=0.7)


def test_errors_that_only_the_fec_counters_show_are_in_the_history(cluster):
    manager = cluster()
    sweep(manager)
    manager.ask("inject", "ber", "leaf1:20", "1e-3")
    sweep(manager, 3)
    run = manager.weft("counters", "--errors", "--since", "1h")
    assert run.returncode == 1 and "leaf1:20" in run.stdout and "uncorrectable" in run.stdout
    assert manager.ask("cables")["cables"][0]["errors"] > 0


def test_the_only_way_is_never_drained(standalone, tmp_path):
    (tmp_path / "conf").write_text(POLLING + "auto_drain TRUE\nauto_drain_budget 50\n")
    manager = standalone("fattree2 4").start_weftd("-F", tmp_path / "conf").wait_up()
    manager.ask("drain", "S3:3")
    manager.ask("inject", "errors", "S3:4", 1000)
    wait_until(lambda: any("the only way" in text for _, text in findings(manager)), "a finding")
    assert len(manager.ask("status")["drained"]) == 1


def test_a_link_is_judged_afresh_after_an_undrain_or_a_new_cable(standalone, tmp_path):
    (tmp_path / "conf").write_text("auto_drain TRUE\nauto_drain_budget 50\n")
    manager = standalone("fattree2 4").start_weftd("-F", tmp_path / "conf").wait_up()

    def err(port):
        for count in range(4):
            manager.ask("inject", "counter", port, "PortRcvErrors", 10 * count)
            manager.ask("counters", "H0", "--fresh")
        manager.ask("wait")

    def drained():
        manager.ask("wait")
        return len(manager.ask("status")["drained"])

    err("S3:3")
    assert drained() == 1
    err("S3:4")
    assert drained() == 1 and "auto_drain_withheld" in kinds(manager)
    settle(manager, "cut", "S3:4")
    manager.ask("undrain", "S3:3")
    settle(manager, "restore", "S3:4")
    assert drained() == 0

    err("S2:3")
    assert drained() == 1
    manager.ask("undrain", "S2:3")
    assert drained() == 0


def test_a_drain_that_is_no_longer_safe_says_so(standalone):
    manager = standalone("fattree2 4").start_weftd().wait_up()
    assert manager.ask("drain", "S3:3")["safe"]
    assert "once what is drained is unplugged" in manager.weft("port", "disable", "S3:4").stderr
    settle(manager, "cut", "S3:4")
    assert "cut 2 hosts off" in dict(findings(manager))["drain_needed"]
    settle(manager, "restore", "S3:4")
    manager.ask("drain", "S2", "--force")
    manager.ask("wait")
    assert "drain_needed" not in kinds(manager)


def test_a_drain_that_cannot_be_stored_says_so_once(standalone):
    manager = standalone("fattree2 4").start_weftd().wait_up()
    manager.ask("wait")
    for path in manager.folder.glob("weft-documents*"):
        path.unlink()
        path.mkdir()
    for command in ("drain", "undrain"):
        run = manager.weft(command, "S3:3")
        assert (run.returncode, run.stdout.count("\nNot stored yet")) == (1, 1)
        assert run.stdout.count("Not stored yet") == 1


def test_nothing_is_called_fine_that_was_not_looked_at(cluster):
    manager = cluster()
    assert manager.weft("cables").returncode == 1
    sweep(manager, 2)
    assert manager.weft("cables").returncode == 0
    lid = manager.ask("nodes", "gpu01 mlx5_0")["nodes"][0]["lid"]
    for word, cause in ((lid, "no job is called"), ("gpu0", "only part of a name")):
        run = manager.weft("diagnose", word)
        assert run.returncode == 1 and cause in run.stderr
    assert problems(manager, "gpu01", "gpu0", lid) == [("host_unseen", None)]
    assert "'gpu09' is in the fabric or" in manager.weft("events", "--node", "gpu09,gpu01").stderr


def test_diagnose_says_where_counters_are_lacking(cluster):
    manager = cluster("perfmgr_ignore_cas TRUE\n")
    began = events(manager, "--kind", "subnet_up")[0]["time"]
    assert "counters for only 0%" in manager.weft("diagnose", "gpu01", "--since", began).stdout
    manager.ask("counters", "leaf0", "--fresh")
    manager.ask("counters", "leaf0", "--fresh")
    assert "not measured on 4 of the links" in manager.weft("diagnose", "gpu01").stdout


def test_no_problem_is_no_answer_while_the_fabric_is_unknown(weft_sim):
    fabric = weft_sim()
    fabric.command("cut H0")
    manager = fabric.start_weftd()
    wait_until(lambda: "link" in manager.weft("status").stdout, "the control socket")
    for command in ("links", "machines"):
        assert manager.weft(command, "--problems").returncode == 1, command


def test_congestion_at_a_hosts_own_port_is_remembered(cluster):
    manager = cluster()
    sweep(manager)
    manager.ask("inject", "counter", "gpu01 mlx5_0", "PortXmitWait", 4000000000)
    sweep(manager, 2)
    assert problems(manager, "gpu[01-02]") == [("link_was_congested", ("gpu01 mlx5_0", 1))]


def test_odd_firmware_is_named(cluster):
    manager = cluster()
    assert manager.weft("firmware").returncode == 1
    manager.ask("inject", "firmware", "spine1", "9.9.9")
    sweep(manager)
    assert [(version["version"], [node["node"] for node in version["nodes"]])
            for version in manager.ask("firmware")["versions"] if version["odd"]] == [
                ("9.9.9", ["spine1"])]


def test_a_drain_shows_its_cost_and_keeps_to_a_floor(cluster):
    manager = cluster()
    whole = manager.ask("reroute", "--dry-run")
    dry = manager.ask("drain", "spine[0-2]", "--dry-run")
    assert len(dry["targets"]) == 3 and not manager.ask("status")["drained"]
    assert "--keep asks for 80%" in manager.weft("drain", "spine[0-2]", "--keep", "80%").stderr
    assert not manager.ask("status")["drained"]

    done = manager.ask("drain", "spine[0-2]")
    manager.ask("wait")
    assert done["safe"] and "drains_costly" in kinds(manager)
    left = manager.ask("reroute", "--dry-run")
    routed = left["after"]["bandwidth"] / whole["after"]["bandwidth"]
    assert done["bandwidth_kept"] == dry["bandwidth_kept"] == pytest.approx(routed, abs=0.1)
    manager.ask("undrain", "spine[0-2]")
    manager.ask("wait", "--healthy")
    assert json.loads(manager.weft("--json", "undrain", "spine0").stdout)["code"] == "not_found"


@pytest.mark.parametrize("spines", [2, 4, 6])
def test_the_estimate_of_bandwidth_is_close_to_what_routes_give(standalone, spines):
    manager = standalone("fattree2 18").start_weftd().wait_up()
    whole = manager.ask("reroute", "--dry-run")["after"]["bandwidth"]
    estimate = manager.ask("drain", f"S[18-{17 + spines}]")["bandwidth_kept"]
    routed = manager.ask("reroute", "--dry-run")["after"]["bandwidth"] / whole
    assert estimate == pytest.approx(routed, abs=0.03)


def test_the_batches_can_be_drained_as_printed(cluster):
    manager = cluster()
    settle(manager, "rename", "gpu01 mlx5_1", "MT4129 ConnectX7   Mellanox Technologies")
    batches = manager.ask("drain", "--batches", "--keep", 50)["batches"]
    assert sum(batch["nameless_ports"] for batch in batches[:-1]) == 1
    assert sorted(switch["node"] for batch in batches for switch in batch["switches"]) == [
        f"{kind}{number}" for kind in ("leaf", "spine") for number in range(4)]
    assert len(batches[0]["switches"]) > 1 and batches[-1]["manager"]
    lines = manager.weft("drain", "--batches", "--keep", 50).stdout.splitlines()
    for words in [shlex.split(line)[2:] for line in lines if line.startswith("weft")][:-1]:
        assert manager.weft("drain", *words, "--keep", 50).returncode == 0
        manager.ask("undrain", *(word for word in words if word != "--force"))


def test_risks_agree_with_what_then_happens(standalone):
    manager = standalone("fattree2 4").start_weftd().wait_up()
    settle(manager, "cut", "S3:3")
    risks = [risk for risk in manager.ask("risks")["risks"] if not risk["manager"]]
    assert sum(bool(risk["hosts_cut_off"]) for risk in risks) == 5, "3 leaves, a spine and a cable"
    for risk in risks:
        name = f"{risk['port']['node']}:{risk['port']['port']}"
        settle(manager, "cut" if risk["peer"] else "unplug", name)
        assert manager.ask("status")["fabric"]["hosts"] == 8 - risk["hosts_cut_off"], name
        settle(manager, "restore" if risk["peer"] else "plug", name)
        manager.ask("wait", "--hosts", 8)


def test_ports_are_reset_disabled_and_enabled(weft_sim):
    fabric = weft_sim()
    manager = fabric.start_weftd().wait_up()
    assert "cut off" in manager.weft("port", "disable", "H0").stderr
    assert "--force" in manager.weft("port", "disable", "S1:3", "S1:4").stderr
    assert manager.ask("port", "disable", "H5")["ports"][0]["state"] == "disabled"
    assert "Disabled" in fabric.output("iblinkinfo", "-d")
    manager.stop()

    manager = fabric.start_weftd().wait_up()
    assert manager.weft("port", "enable", "S2:2").returncode == 0
    manager.ask("wait", "H5")
    assert manager.weft("port", "reset", "S1:3").returncode == 0
    manager.ask("wait", "S1:3")
    assert [event["text"].split()[0] for event in events(manager, "--kind", "command")] == [
        "disabled", "enabled", "reset"]
    assert len(events(manager, "--kind", "link_down", "--node", "S1:3")) == 1


def test_two_operators_cannot_disable_a_switchs_last_links_together(standalone):
    manager = standalone("fattree2 4").start_weftd().wait_up()
    manager.ask("inject", "slow", "all", 60000)
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda port: manager.weft("port", "disable", port), ("S3:3", "S3:4"))
    assert sorted("would cut the manager off" in run.stderr for run in runs) == [False, True]
    assert manager.ask("status")["fabric"]["switches"] == 6


def test_a_standby_says_that_its_view_is_old(weft_sim, tmp_path):
    fabric = weft_sim()
    master = fabric.start_weftd("-p", 10).wait_up()
    standby = fabric.start_weftd(name="standby", host="H3")
    standby.wait_log("Entering STANDBY state")
    listed = standby.ask("nodes")
    assert listed["standby"]["master"]["node"] == "H0"
    assert listed["nodes"] == master.ask("nodes")["nodes"]
    (tmp_path / "saved").write_text(master.weft("export").stdout)
    for words in (["status"], ["partitions"], ["links"], ["diff", tmp_path / "saved"]):
        assert "is a standby" in standby.weft(*words).stderr


def test_plan_cuts_switches_by_the_usual_names(tmp_path):
    file = write_cluster(tmp_path / "cluster.topo")
    run = subprocess.run([WEFT, "--json", "plan", file, "--cut", "SPINE[0-1]", "--cut", "gpu02"],
                         capture_output=True, text=True)
    assert (json.loads(run.stdout)["switches"], json.loads(run.stdout)["hosts_cut_off"]) == (6, 4)


def test_diff_takes_a_plan_as_a_spreadsheet_saves_it(cluster, tmp_path):
    manager, plan = cluster(), tmp_path / "plan.CSV"
    settle(manager, "rename", "spine3", '=cmd|"x",1')
    text = manager.weft("export", "csv").stdout
    assert {row[0] for row in csv.reader(text.splitlines()) if "cmd" in row[0]} == {'\'=cmd|"x",1'}
    plan.write_text(text)
    assert manager.ask("diff", plan)["changes"] == []

    plan.write_text("To Port,From Port,From,To\n1.0,1,gpu01 mlx5_0,leaf0\n")
    assert manager.ask("diff", plan, "gpu01 mlx5_0")["changes"] == []

    rows = "".join(f"{n};R1;gpu{n:02};mlx5_2;R2; LEAF2 ;Port {n ^ 1 if n in (2, 3) else n};3 m\r\n"
                   for n in range(1, 9))
    head = ("\ufeffHall 2, rail 2;;;\r\n;;;\r\nCable;Source Rack;Source Device;Source Port;"
            "Dest Rack;Dest Device;Dest Port;Length\r\n")
    plan.write_text(head + rows + "9;R1;gpu09;mlx5_2;R2;leaf2;9;\r\n")
    changes = manager.ask("diff", plan, "gpu[01-08] mlx5_2")["changes"]
    assert [change["kind"] for change in changes] == ["moved", "moved"]
    changes = manager.ask("diff", plan, "gpu[08-09] mlx5_2")["changes"]
    assert [change["kind"] for change in changes] == ["gone", "missing"]
    assert "in the fabric or in the plan" in manager.weft("diff", plan, "gpu10").stderr
    assert {change["kind"] for change in manager.ask("diff", plan)["changes"]} == {
        "gone", "missing", "new", "moved"}
    for row, cause in (("1;;leaf0;1/2;;spine0;1", "port's number"),
                       ("1;;leaf0;99;;spine0;1", "no port"),
                       ("1;;gpu01;1;;leaf0;1", "fits 4"), ("1;;leaf2;1;;spine0;1", "two cables"),
                       ('1;"', "quote")):
        plan.write_text(head + rows + row)
        run = manager.weft("diff", plan)
        assert run.returncode == 2 and "plan.CSV:12: " in run.stderr and cause in run.stderr


def test_diff_shows_the_missing_cables_of_a_replaced_switch(cluster, tmp_path):
    manager, saved = cluster(), tmp_path / "as-built.topo"
    guid = manager.ask("nodes", "spine2")["nodes"][0]["guid"][2:]
    text = manager.weft("export").stdout
    saved.write_text(text.replace(guid.lstrip("0"), "f" * len(guid.lstrip("0"))))
    settle(manager, "cut", "spine2:1")
    assert [change["kind"] for change in manager.ask("diff", saved, "spine2")["changes"]] == [
        "replaced", "missing"]


def unpack(path):
    with tarfile.open(path) as archive:
        return {item.name.split("/")[-1]: archive.extractfile(item).read()
                for item in archive if item.isfile()}


def test_a_bundle_brings_the_same_fabric_up_and_holds_no_secret(cluster, standalone, tmp_path):
    policy = "Default=0x7fff: ALL=full;\nacmecorp=0x10: ALL=full;\n"
    (tmp_path / "keys").write_text(policy)
    manager = cluster("m_key 0x1234abcd5678\nsm_key 0x4321dcba8765\nlog_prefix secretsite\n"
                      f"partition_config_file {tmp_path / 'keys'}\n", swapped={5})
    settle(manager, "degrade", "leaf2:21", "1xHDR")
    manager.ask("drain", "spine1:1", "--reason", "ask Morgan")
    manager.ask("bundle", tmp_path / "shown.tgz")
    manager.ask("bundle", tmp_path / "hidden.tgz", "--hide-names")
    shown, hidden = (b"".join(unpack(tmp_path / name).values())
                     for name in ("shown.tgz", "hidden.tgz"))
    for secret in (b"1234abcd5678", b"4321dcba8765"):
        assert secret not in shown + hidden
    for name in (b"gpu0", b"gpu0".hex().encode(), b"spine1", b"Morgan", b"secretsite", b"acmecorp"):
        assert name in shown and name not in hidden
    assert unpack(tmp_path / "shown.tgz")["partitions.conf"].decode() == policy

    copy = standalone(str(tmp_path / "shown.tgz")).start_weftd("-P", tmp_path / "keys").wait_up()
    copy.ask("wait")
    assert copy.weft("export").stdout == manager.weft("export").stdout
    assert kinds(copy) == kinds(manager) == {"link_slow", "rail_misplaced"}
    copy = standalone(str(tmp_path / "hidden.tgz")).start_weftd().wait_up()
    copy.ask("wait")
    assert kinds(copy) == kinds(manager) | {"policy_differs"}


def test_a_dry_run_bundles_what_it_found_and_not_what_it_would_write(cluster, standalone, tmp_path):
    cluster().ask("bundle", tmp_path / "first.tgz")
    (tmp_path / "partitions.conf").write_text("Default=0x7fff: ALL=limited; blue=0x10: ALL=full;")
    dry = standalone(str(tmp_path / "first.tgz")).start_weftd(
        "--dry-run", "--bundle", tmp_path / "second.tgz", "-r", "-R", "minhop",
        "-P", tmp_path / "partitions.conf")
    assert dry.wait_exit() == 0
    first, second = unpack(tmp_path / "first.tgz"), unpack(tmp_path / "second.tgz")
    tables = [name for name in first if name.startswith("lft-")]
    assert len(tables) == 8
    assert all(first[name] == second[name] for name in (*tables, "fabric.topo"))

    def keys(files):
        return sorted(line for line in files["devices.txt"].splitlines() if b"P_Key" in line)

    assert keys(first) and keys(first) == keys(second)


def test_what_is_gone_stays_a_finding_until_it_is_forgotten(weft_sim, tmp_path):
    fabric = weft_sim(write_cluster(tmp_path / "cluster.topo"))
    manager = fabric.start_weftd().wait_up()
    manager.ask("wait")
    manager.kill()
    for fault in ("unplug spine3", "cut leaf1:20", "cut leaf2:5"):
        fabric.command(fault)
    manager = fabric.start_weftd().wait_up()
    manager.ask("wait")
    assert kinds(manager) == {"switch_lost", "link_lost", "adapter_lost"}
    assert "gone from the fabric" in manager.weft("why", "spine3").stdout
    assert manager.weft("why", "gpu05").returncode == 1

    assert manager.ask("forget", "spine3")["forgotten"] == 8
    fabric.command("restore leaf2:5")
    manager.ask("wait", "gpu05")
    manager.stop()
    manager = fabric.start_weftd().wait_up()
    manager.ask("wait")
    assert kinds(manager) == {"link_lost"}
    assert manager.ask("forget", "--all")["forgotten"] == 1
    assert kinds(manager) == {"uplinks_uneven"}


def test_a_standby_that_never_saw_a_lost_switch_misses_it_too(weft_sim, tmp_path):
    (tmp_path / "conf").write_text("sm_key 0x5ec2e7\nsminfo_polling_timeout 200\n")
    fabric = weft_sim(write_cluster(tmp_path / "cluster.topo"))
    master = fabric.start_weftd("-F", tmp_path / "conf", "-p", 10).wait_up()
    master.ask("wait")
    fabric.command("unplug spine3")
    master.ask("wait", "spine3", "--gone")
    standby = fabric.start_weftd("-F", tmp_path / "conf", name="standby", host="gpu01 mlx5_1")
    standby.wait_log("Entering STANDBY state")
    fabric.command("cut leaf2:5")
    master.ask("wait", "leaf2:5", "--gone")
    master.ask("forget", "gpu05 mlx5_2")
    assert master.weft("why", "gpu05 mlx5_1").returncode == 0
    master.ask("drain", "spine0", "--reason", "fan")
    wait_until(lambda: standby.ask("status")["drained"], "the standby's copy")
    master.stop()
    standby.wait_up().ask("wait")
    assert kinds(standby) - {"drains_costly"} == {"switch_lost", "rail_missing"}
    assert standby.ask("status")["drained"][0]["reason"] == "fan"
    assert len(standby.ask("nodes", "gpu05")["nodes"]) == 3


def test_a_tenant_is_diagnosed_with_the_links_that_it_crosses(cluster, tmp_path):
    keys = tmp_path / "partitions.conf"
    keys.write_text("Default=0x7fff: ALL=full;")
    manager = cluster(f"partition_config_file {keys}\n")
    hosts = ("gpu01 mlx5_0", "gpu02 mlx5_1")
    nodes = manager.ask("nodes", *hosts)["nodes"]
    members = ", ".join(node["port_guid"] for node in nodes)
    keys.write_text(f"Default=0x7fff: ALL=full;\nblue=0x10: {members};")
    manager.ask("reload")
    answer = manager.ask("diagnose", "--tenant", "0x8010", "--routes")
    assert answer["hosts"] and set(answer["hosts"]) == {node["guid"] for node in nodes}
    crossed = {(guid, port) for guid, ports in answer["crossed"].items() for port in ports}
    links = {frozenset((hop[end]["guid"], hop[end]["port"]) for end in ("from", "to"))
             for pair in (hosts, hosts[::-1]) for hop in manager.ask("path", *pair)["hops"]}
    assert len(crossed) == len(links) and all(link & crossed for link in links)
    assert manager.weft("diagnose", "--tenant", "0x11").returncode == 1
    assert manager.weft("diagnose").returncode == 2


def test_a_job_is_diagnosed_with_the_links_that_it_shares(standalone):
    manager = standalone("fattree2 8").start_weftd().wait_up()
    manager.ask("job", "start", "red", "H4,H8")
    manager.ask("job", "start", "blue", "H5,H9")
    manager.ask("job", "start", "green", "H12,H13")
    manager.ask("drain", "S[8-10]")
    shared = [item["text"] for item in manager.ask("diagnose", "red")["problems"]
              if item["kind"] == "links_shared"]
    assert len(shared) == 1 and "share 4 links with job blue" in shared[0]
    assert manager.weft("diagnose", "green").returncode == 0
    manager.ask("undrain", "S[8-10]")
    assert manager.weft("diagnose", "red").returncode == 0
