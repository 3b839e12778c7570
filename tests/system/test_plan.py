"""`weft plan` and the dump files, with ibdmchk as a second opinion on the verifier."""
import json
import random
import re
import subprocess

import pytest
from rig import WEFT, topology, wait_until

TORUS = "torus 5 5 1 1"
TORUS_CONF = """torus 5 5 1
xp_link 0x0002c90200000010 0x0002c90200000060
yp_link 0x0002c90200000010 0x0002c90200000020
"""


def run_plan(*words):
    return subprocess.run([WEFT, "plan", *map(str, words)], capture_output=True, text=True,
                          timeout=60)


def plan(*words):
    run = run_plan(*words, "--json")
    assert run.stderr == ""
    return json.loads(run.stdout)


def ibdmchk(folder, multicast=True):
    """Its verdict on a folder of dumps: unreachable, loop or sound."""
    command = ["ibdmchk", "-s", "opensm-subnet.lst", "-f", "opensm.fdbs", "-m", "opensm.mcfdbs"]
    if (folder / "opensm-path-sl.dump").exists():
        command += ["-c", "opensm-path-sl.dump", "-d", "opensm-slvl.dump"]
    command += ["-M"] if multicast else []
    # Its exit status says nothing: it crashes on the way out.
    text = subprocess.run(["stdbuf", "-oL", *command], cwd=folder, capture_output=True, text=True,
                          errors="replace", timeout=60).stdout
    assert re.search(r"Defined (\d+)/\1 systems/nodes|Defined \d+ fdb entries", text), text
    if re.search(r"-E- Found \d+ missing paths", text):
        return "unreachable"
    if "Found credit loop" in text:
        return "loop"
    assert "no credit loops found" in text and "-E-" not in text, text
    return "sound"


def verdict(row):
    assert row["routed"] and row["unreachable_pairs"] == 0
    return "loop" if row["credit_loop"] else "sound"


@pytest.fixture
def torus_conf(tmp_path):
    path = tmp_path / "torus.conf"
    path.write_text(TORUS_CONF)
    return path


@pytest.mark.parametrize("shape, loops", [
    ("fattree3 4 --cut 5", False), (TORUS, True), ("dragonfly 4 2 1", True),
    ("random 16 4 1", True),
])
def test_ibdmchk_agrees_on_every_engine(tmp_path, shape, loops):
    rows = plan(shape, "-R", "all", "-Q", "--nue_max_num_vls", 4, "--dump", tmp_path)["engines"]
    rows = [row for row in rows if row["routed"]]
    assert len(rows) >= 9
    for row in rows:
        # Unsafe engines have loops in their unicast routes alone.
        found = ibdmchk(tmp_path / row["engine"], multicast=not row["credit_loop"])
        assert found == verdict(row), row["engine"]
    assert any(row["credit_loop"] for row in rows) == loops
    assert any(row["lanes"] > 1 for row in rows) == loops


@pytest.mark.parametrize("cuts", [[], ["S7:2", "S18:4"], [f"S12:{port}" for port in range(2, 6)]])
def test_ibdmchk_accepts_a_torus_with_failures(tmp_path, torus_conf, cuts):
    row, = plan(TORUS, "-R", "torus-2QoS", "-Q", "--torus_config", torus_conf, "--dump", tmp_path,
                *(f"--cut={cut}" for cut in cuts))["engines"]
    # Its multicast check assumes that a lane never depends on the input port; here it does.
    assert ibdmchk(tmp_path, multicast=False) == verdict(row) == "sound"
    assert "switch 1,2,0 GUID 0x0002c90200000080 (S7)\n" in \
        (tmp_path / "opensm-torus.dump").read_text()


@pytest.mark.parametrize("engine", ["lash", "dfsssp", "torus-2QoS"])
def test_both_find_the_loop_when_the_lanes_are_taken_away(tmp_path, torus_conf, engine):
    plan(TORUS, "-R", engine, "-Q", "--torus_config", torus_conf, "--dump", tmp_path)
    assert ibdmchk(tmp_path, multicast=False) == "sound"
    path_sls = tmp_path / "opensm-path-sl.dump"
    path_sls.write_text(re.sub(r"\d+$", "0", path_sls.read_text(), flags=re.M))
    row, = plan(TORUS, "-R", "file", "-U", tmp_path / "opensm-lfts.dump")["engines"]
    assert ibdmchk(tmp_path, multicast=False) == verdict(row) == "loop"


def test_both_agree_on_tables_changed_at_random(tmp_path):
    plan("torus 3 3 1 1", "-R", "updn", "--dump", tmp_path)
    lines = (tmp_path / "opensm-lfts.dump").read_text().splitlines()
    trunk_rows = [i for i, line in enumerate(lines) if re.match(r"0x\w+ 00[2-5] # Channel", line)]
    seen = set()
    for seed in range(12):
        rng, changed = random.Random(seed), list(lines)
        for i in rng.sample(trunk_rows, 2 * seed):
            changed[i] = f"{lines[i][:6]} {rng.randint(2, 5):03}{lines[i][10:]}"
        (tmp_path / "changed").write_text("\n".join(changed))
        row, = plan("torus 3 3 1 1", "-R", "file", "-U", tmp_path / "changed",
                    "--dump", tmp_path / "out")["engines"]
        assert ibdmchk(tmp_path / "out") == verdict(row), seed
        seen.add(verdict(row))
    assert seen == {"sound", "loop"}


def test_both_notice_packets_that_circle(tmp_path):
    plan("fattree2 4", "-R", "minhop", "--dump", tmp_path)
    lid = re.search(r"(0x\w+) .*'H7'", (tmp_path / "opensm-lfts.dump").read_text())[1]
    for name in ("opensm.fdbs", "opensm-lfts.dump"):
        # The last table is a spine's. It now sends H7's packets back to the first leaf.
        text = (tmp_path / name).read_text()
        (tmp_path / name).write_text(re.sub(rf"(?is)(.*{lid}[ :]+)004", r"\g<1>001", text))
    assert ibdmchk(tmp_path) == "unreachable"
    row, = plan("fattree2 4", "-R", "file", "-U", tmp_path / "opensm-lfts.dump")["engines"]
    assert "do not reach their LID" in row["notices"][0]


def test_plan_compares_engines_in_a_table():
    run = run_plan("-R", "auto,minhop", "-R", "ftree", TORUS)
    assert run.returncode == 0
    assert run.stdout.startswith("25 hosts, 25 switches, 50 links between switches\n")
    assert re.search(r"^auto +all +no +1 ", run.stdout, re.M)
    assert re.search(r"^minhop +all +YES ", run.stdout, re.M)
    assert re.search(r"^ftree +gives up", run.stdout, re.M)
    assert "a credit loop runs through" in run.stdout and "no fat tree" in run.stdout
    assert "installed" not in run.stdout
    assert run_plan(TORUS, "-R", "minhop").returncode == 1


def test_plan_rates_a_whole_tree_and_writes_the_host_order(tmp_path):
    (tmp_path / "tree.topo").write_text(topology("fattree2 4"))
    row, = plan(tmp_path / "tree.topo", "--dump", tmp_path)["engines"]
    assert (row["engine"], row["worst_shift"], row["max_link_load"]) == ("auto", 1, 6)
    order = (tmp_path / "opensm-ftree-ca-order.dump").read_text().splitlines()
    assert [line.split("\t")[1] for line in order] == [f"H{n}" for n in range(8)]


def tables(folder):
    """The port for each switch and LID."""
    parts = re.split(r" guid (0x\w+)", (folder / "opensm-lfts.dump").read_text())
    return {(guid, lid): int(port) for guid, rows in zip(parts[1::2], parts[2::2])
            for lid, port in re.findall(r"^(0x\w+) (\d+)", rows, re.M)}


def test_a_cut_shows_the_repair(tmp_path):
    plan("fattree2 6", "--dump", tmp_path / "whole")
    row, = plan("fattree2 6", "--cut", "S1:4", "--dump", tmp_path / "cut")["engines"]
    whole, cut = tables(tmp_path / "whole"), tables(tmp_path / "cut")
    assert row["repaired"] and row["sound"] and whole.keys() == cut.keys()
    assert 0 < row["moved_entries"] == sum(whole[key] != cut[key] for key in whole) < 30
    text = run_plan("fattree2 6", "--cut", "S1:4").stdout
    assert f"the repair moves {row['moved_entries']} forwarding entries" in text

    # A leaf that is cut off takes its own LID and three hosts' from each of the other switches.
    row, = plan("fattree2 6", *(f"--cut=S1:{port}" for port in (4, 5, 6)))["engines"]
    assert row["repaired"] and row["moved_entries"] == 4 * 8


def test_cuts_are_named_in_several_ways():
    for link in ("S0:3", "S0/3", '"S0"[3]', "0x0002c90200000010:3", "S4:1"):
        result = plan("fattree2 4", "--cut", link)
        assert (result["switch_links"], result["engines"][0]["max_link_load"]) == (7, 12)
    run = run_plan("fattree2 4", "--cut", "S1:3", "--cut", "S1:4")
    assert run.returncode == 1 and "part from the manager: 2" in run.stdout


@pytest.mark.parametrize("words, status, message", [
    ([], 2, "give a topology"),
    (["fattree2 4", "--cut"], 2, "--cut needs a value"),
    (["fattree2 4", "--frob"], 2, "--frob"),
    (["fattree2 4", "-R", "best"], 1, "allowed: auto, minhop"),
    (["fattree2 4", "--cut", "S9:1"], 1, "no node 'S9:1'"),
    (["fattree2 4", "--cut", "S0:5"], 1, "has ports 1 to 4"),
    (["fattree2 4", "--cut", "S0:3", "--cut", "S4:1"], 1, "has no cable"),
    (["fattree2 4", "--dump", "/dev/null/x"], 1, "Not a directory"),
])
def test_mistakes_are_named(words, status, message):
    run = run_plan(*words)
    assert run.returncode == status and message in run.stderr


def test_ibdmchk_accepts_the_daemons_dumps(ibsim):
    manager = ibsim("fattree3 4").start_weftd("-D", "0x43").wait_up()
    wait_until((manager.folder / "opensm-lid-matrix.dump").exists, "the dumps")
    assert ibdmchk(manager.folder) == "sound"


def dump_lines(path):
    # ibsim changes a link's width and speed when a manager first configures it.
    return sorted(line.split("PHY=")[0] for line in path.read_text().splitlines())


def test_the_subnet_list_and_tables_read_like_opensms(ibsim):
    """OpenSM's `file` engine takes Weft's tables, and then dumps the same ones."""
    fabric = ibsim("fattree2 4")
    ours = fabric.start_weftd("-D", "0x43").wait_up()
    wait_until((ours.folder / "opensm-lid-matrix.dump").exists, "the dumps")
    ours.stop()
    theirs = fabric.start_opensm("-o", "-D", "0x43", "-R", "file",
                                 "-U", ours.folder / "opensm-lfts.dump")
    assert theirs.wait_exit() == 0 and "file tables configured" in theirs.log()
    for name in ("opensm-subnet.lst", "opensm-lfts.dump", "opensm.fdbs"):
        assert dump_lines(ours.folder / name) == dump_lines(theirs.folder / name)


def test_a_fabric_deeper_than_a_directed_route_is_refused():
    # The farthest host of a ring of N switches is N / 2 + 2 hops from the manager.
    assert run_plan("torus 123 1 1 1").returncode == 0
    deep = run_plan("torus 124 1 1 1")
    assert deep.returncode == 1 and "more than 63 hops" in deep.stderr
