"""`weft job`, `weft jobs` and jobs in `weft plan`, with ibdmchk as a second opinion."""
import json
import os
import pwd
import random
import socket

import pytest
from rig import wait_until
from test_plan import ibdmchk, plan, run_plan

RING = "H0,H4,H1,H8,H2,H12,H3,H16"


@pytest.fixture
def manager(standalone):
    return standalone("fattree2 8").start_weftd().wait_up()


@pytest.mark.threads
def test_a_job_is_started_shown_and_ended(manager):
    start = "job", "start", "train", RING, "--pattern", "ring"
    preview = manager.ask(*start, "--dry-run")
    assert manager.ask("jobs")["jobs"] == []
    started = manager.ask(*start)
    for answer in preview, started, plan("fattree2 8", "--job", RING, "--pattern", "ring")[
            "engines"][0]["jobs"][0]:
        assert (answer["speed_before"], answer["speed"], answer["adapters"]) == (0.25, 1, 8)
    assert started["moved_entries"] == preview["moved_entries"] > 0
    shown = manager.ask("job", "show", "train")
    assert [port["node"] for port in shown["ports"]] == RING.split(",")
    assert "train" in manager.weft("jobs").stdout
    assert "1.00" in manager.weft("job", "show", "train").stdout

    manager.weft("inject", "cut", "S6:5")
    assert manager.weft("wait").returncode == 0
    assert manager.ask("reroute")["jobs"] == [{"name": "train", "speed_before": 1, "speed": 1}]
    assert manager.weft("job", "end", "train").stdout == "Job train has ended.\n"
    assert manager.weft("jobs").stdout == "No job is running.\n"


def test_a_job_that_takes_a_host_ends_the_one_that_had_it(manager):
    manager.ask("job", "start", "old", "H[0-7]")
    assert manager.ask("job", "start", "new", "H[7-9]")["replaced"] == ["old"]
    assert [job["hosts"] for job in manager.ask("jobs")["jobs"]] == ["H[7-9]"]


def test_the_disk_and_a_standby_have_a_job_before_the_answer(weft_sim):
    fabric = weft_sim("fattree2 4")
    master = fabric.start_weftd("-k", "0x1234567890", host="H0").wait_up()
    standby = fabric.start_weftd("-k", "0x1234567890", name="standby", host="H6")
    standby.wait_log("holds a copy")
    copied = [{"guid": "0x0002c90300000071", "state": "stored"}]
    wait_until(lambda: master.ask("job", "start", "old", "H[0-1]")["standbys"] == copied, "a copy")
    for words in ["end", "old"], ["start", "new", "H[2-5]"]:
        answer = master.ask("job", *words)
        assert answer["stored"] and answer["standbys"] == copied
    master.kill()
    assert [job["name"] for job in standby.wait_up().ask("jobs")["jobs"]] == ["new"]


def test_the_daemons_dumps_follow_a_job(standalone):
    manager = standalone("fattree2 8").start_weftd("-D", "0x43").wait_up()
    dump = manager.folder / "opensm.fdbs"
    wait_until(dump.exists, "the first dump")
    before = dump.read_text()
    manager.ask("job", "start", "train", RING, "--pattern", "ring")
    wait_until(lambda: dump.read_text() != before, "a dump with the job's routes")
    manager.ask("job", "end", "train")
    wait_until(lambda: dump.read_text() == before, "a dump without them")


def test_flows_come_from_a_file_that_only_the_client_reads(manager, tmp_path):
    flows = tmp_path / "flows"
    flows.write_text("H0 H4\nH1 H8\n" + "H20 H24 0.000001\n" * 200_000)
    started = manager.ask("job", "start", "f", "--flows", flows)
    assert (started["flows"], started["speed_before"], started["speed"]) == (200_002, 0.5, 1)
    flows.write_text("H0 H4\nH1 H99\n")
    run = manager.weft("job", "start", "f", "--flows", flows)
    assert run.returncode == 1 and f"{flows}:2: " in run.stderr and "H99" in run.stderr


@pytest.mark.parametrize("words, status, cause", [
    (["start", "j", "H[0-99]"], 1, "H32"),
    (["start", "j", "H[0-3]", "--pattern", "tree"], 2, "no pattern"),
    (["start", "a/b", "H[0-3]"], 2, "name"),
    (["start", "blue"], 1, "no tenant"),
    (["end", "j"], 1, "no job 'j'"),
    (["show", "j"], 1, "no job 'j'"),
    (["stop", "j"], 2, "start, end or show"),
])
def test_a_mistake_is_refused_with_its_cause(manager, words, status, cause):
    run = manager.weft("job", *words)
    assert run.returncode == status and cause in run.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
@pytest.mark.parametrize("setting, refusal", [("job_user nobody", None), ("", "denied")])
def test_the_job_user_may_start_jobs_and_change_nothing_else(standalone, setting, refusal):
    fabric = standalone()
    manager = fabric.start_weftd("-F", fabric.file("conf", setting + "\n")).wait_up()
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

        assert code("job", action="start", name="j", hosts="H[0-3]") == refusal
        assert (code("jobs"), code("reroute")) == (None, "denied")


def test_an_engine_that_cannot_fit_jobs_refuses(standalone):
    manager = standalone().start_weftd("-R", "minhop").wait_up()
    run = manager.weft("--json", "job", "start", "j", "H[0-3]")
    assert (run.returncode, json.loads(run.stdout)["code"]) == (1, "refused")
    assert "minhop" in run.stderr


def test_tenants_named_as_jobs_share_no_link(standalone):
    fabric = standalone("fattree2 8")
    text = "Default=0x7fff : ALL=limited, SELF=full;\n"
    for number, name in enumerate(["red", "blue"]):
        hosts = [host for host in range(32) if (host + host // 4) % 2 == number]
        guids = ", ".join(f"{0x2c90300000011 + 16 * host:#x}=full" for host in hosts)
        text += f"{name}={number + 1:#x} : {guids}, SELF=full;\n"
    manager = fabric.start_weftd("-P", fabric.file("partitions", text)).wait_up()
    for name in "red", "blue":
        manager.ask("job", "start", name)
    assert [(job["adapters"], job["shared_links"], job["tenant"])
            for job in manager.ask("jobs")["jobs"]] == [(16, 0, True)] * 2


def test_a_preview_of_fresh_routes_counts_the_pairs_that_would_be_cut_off(standalone):
    fabric = standalone("torus 4 4 1 2")
    manager = fabric.start_weftd().wait_up()
    assert manager.ask("reroute", "--dry-run")["pairs_cut_off"] == 0
    for port in "S1:3", "S6:4", "S11:5":
        manager.weft("inject", "cut", port)
    manager.weft("wait")
    preview = manager.ask("reroute", "--dry-run")
    assert 0 < preview["pairs_cut_off"] < preview["pairs"] == 32 * 31
    assert manager.ask("reroute") == {**preview, "dry_run": False}


@pytest.mark.parametrize("shape, hosts", [
    ("fattree3 6", 54), ("fattree3 6 --cut 5", 54), ("dragonfly 4 2 2", 72)])
def test_ibdmchk_accepts_the_tables_while_jobs_run(shape, hosts, tmp_path):
    names = random.Random(1).sample([f"H{host}" for host in range(hosts)], hosts)
    words = []
    for first, pattern in enumerate(["ring", "grid:3x6", "all-to-all"]):
        words += ["--job", ",".join(names[first * 18:first * 18 + 18]), "--pattern", pattern]
    jobs = plan(shape, *words, "--dump", tmp_path)["engines"][0]["jobs"]
    assert sum(job["speed"] for job in jobs) > sum(job["speed_before"] for job in jobs)
    assert ibdmchk(tmp_path) == "sound"


def test_plan_keeps_to_max_op_vls_and_warns_of_path_sls(tmp_path):
    def route(settings):
        (tmp_path / "conf").write_text("qos TRUE\n" + settings)
        return plan("dragonfly 4 2 2", "-F", tmp_path / "conf")["engines"][0]

    assert route("")["lanes"] == route("auto_max_vls 8\nmax_op_vls 1\n")["lanes"] == 1
    several = route("auto_max_vls 8\n")
    assert several["lanes"] > 1 and "one fixed SL" in several["notices"][0]


def test_plan_refuses_jobs_that_share_a_host():
    run = run_plan("fattree2 4", "--job", "a=H[0-3]", "--job", "b=H[3-5]")
    assert run.returncode == 1 and "job b shares" in run.stderr
