"""Every command's JSON fits its schema, in each of its forms, and errors have stable codes."""
import json
import re
import shlex
import subprocess

import jsonschema
import pytest
from rig import ROOT, WEFT, WEFTD, schemas, wait_until
from rig.cluster import write_cluster

# In order, on one cluster with a few faults. Each line must give a result, not an error.
TOUR = """
    status --all
    version
    why gpu03 leaf1:20 leaf1 spine3
    nodes
    links
    machines
    path admin 'gpu02 mlx5_1'
    path admin 'gpu02 mlx5_1' --pkey 0x20
    diagnose gpu[01-04] --routes
    cables leaf1
    firmware
    risks
    counters
    counters leaf1:20 --since 1h
    counters --since 1h
    partitions --members
    groups --members
    events
    events --since 1h
    wait
    export slurm
    map
    samples
    samples --problems
    archive
    bundle {folder}/bundle.tgz
    reload --dry-run
    reload
    partition add 0x20 gpu01 0x0002c90300ffffff --dry-run
    partition add 0x20 gpu01 0x0002c90300ffffff
    tenants --members --ports
    partition remove 0x20
    drain spine1 --dry-run
    drain --batches
    drain spine1 leaf0:20 --reason firmware
    status
    undrain spine1 leaf0:20
    port reset leaf2:22
    job start train gpu[04-06] --pattern ring --dry-run
    job start train gpu[04-06]
    job show train
    jobs
    jobs train
    reroute --dry-run
    reroute
    job end train
    release
    forget spine3
    perfmgr
    perfmgr print_counters leaf1
    perfmgr print_errors
    perfmgr dump_counters
    perfmgr dump_redir
    inject
    diff {folder}/before.topo
    check -F {folder}/conf
    check -F {folder}/conf --hardening
    plan fattree2:4
    topology fattree2 4
    help
    help drain
"""
LINES = [shlex.split(line) for line in TOUR.strip().splitlines()]

# These need more than a daemon. Tests below try two of them, and the rig checks the two servers.
ELSEWHERE = {"api", "confirm", "sim", "web"}


@pytest.fixture
def manager(standalone):
    home = standalone("")
    home.shape = write_cluster(home.folder / "before.topo", lacking=[(7, 3)])
    keys = home.file("keys", "Default=0x7fff, ipoib: ALL=full;\nblue=0x10: ALL_CAS;")
    config = home.file("conf", f"partition_config_file {keys}\n")
    return home.start_weftd("-F", config).wait_up()


def test_every_form_of_every_command_fits_its_schema(manager):
    folder = manager.folder.parent
    for fault in ("cut leaf3:3", "degrade leaf1:21 1xEDR", "errors leaf1:20 5000", "unplug spine3",
                  "ber leaf1:20 1e-3", "traffic all 10", "firmware spine2 9.9.9"):
        manager.ask("inject", *fault.split())
    wait_until(lambda: manager.ask("counters", "--fresh")
               and manager.weft("counters", "leaf1:20", "--since", "1h").returncode == 0, "history")
    (folder / "keys").write_text("Default=0x7fff, ipoib: ALL=full;\nred=0x11: ALL_CAS, 0x99;")
    for words in LINES:
        run = manager.weft("--json", *(word.format(folder=folder) for word in words))
        assert "error" not in json.loads(run.stdout), words
        schemas.check_output(words[0], run.stdout)


def test_the_simulator_and_the_dry_run_fit_theirs(weft_sim):
    fabric = weft_sim()
    schemas.check_output("sim", fabric.output(WEFT, "--json", "sim", "fault", "cut", "S1:3"))
    fabric.start_weftd().wait_up()
    schemas.check_output("dry-run", fabric.output(WEFTD, "--dry-run", "--json", "-p", 5, "-Q",
                                                  "-F", "/dev/null", host="H5"))


def test_a_standby_and_a_trial_fit_theirs(weft_sim):
    fabric = weft_sim()
    master = fabric.start_weftd("-p", 2).wait_up()
    standby = fabric.start_weftd(host="H5", name="standby")
    standby.wait_log("STANDBY")
    schemas.check_output("wait", standby.weft("--json", "wait", "--standby").stdout)
    for line in ("status", "nodes", "links", "machines", "why H1", "map", "partitions --members",
                 "groups", "tenants --members", "jobs", "cables", "firmware", "export", "risks",
                 "samples --problems", "events", "perfmgr", "reload --dry-run", "path H1 H2",
                 "diagnose H1 H2", "counters", "drain S5", "reroute", "job start a H1 H2"):
        schemas.check_output(line.split()[0], standby.weft("--json", *line.split()).stdout)
    assert standby.ask("nodes")["standby"]["master"]["node"] == "H0"
    assert json.loads(standby.weft("--json", "drain", "S5").stdout)["code"] == "not_master"
    schemas.check_output("status", master.weft("--json", "status").stdout)

    trial = fabric.start_weftd("--trial", 5, "-p", 5, host="H6", name="trial")
    trial.wait_log("the trial awaits")
    schemas.check_output("confirm", json.dumps(trial.ask("confirm")))
    assert json.loads(trial.weft("--json", "confirm").stdout)["code"] == "refused"

    early = fabric.start_weftd("--trial", 5, host="H7", name="early")
    early.wait_log("STANDBY")
    assert json.loads(early.weft("--json", "confirm").stdout)["code"] == "not_master"


def test_the_schemas_are_valid_and_the_check_can_fail():
    for path in schemas.SCHEMAS.iterdir():
        jsonschema.Draft202012Validator.check_schema(json.loads(path.read_text()))
    for wrong in ({}, {"still_held": [], "new": 1}, {"error": "x", "code": "new"},
                  {"still_held": [{"node": "S1", "guid": "0x1", "port": 1}]}):
        with pytest.raises(AssertionError):
            schemas.check_output("release", json.dumps(wrong))


def test_errors_have_their_codes_and_exit_statuses(manager):
    for line, code, status in (("status --nonsense", "usage", 2), ("why nobody", "not_found", 1),
                               ("path gpu01 gpu02", "ambiguous", 1), ("drain leaf1", "refused", 1),
                               ("confirm", "refused", 1), ("inject cut nobody", "not_found", 1),
                               ("wait --hosts 99 --timeout 0", "timeout", 1),
                               ("--socket /nonexistent status", "unreachable", 3)):
        run = manager.weft("--json", *line.split())
        assert (json.loads(run.stdout)["code"], run.returncode) == (code, status), line
        schemas.check_output("error", run.stdout)


def test_the_manual_and_the_schema_list_every_code():
    table = (ROOT / "src/base/error.c").read_text().split("names[ERROR_CODES]")[1].split("}")[0]
    codes = re.findall(r'"(\w+)"', table)
    assert codes == schemas.load("error")["properties"]["code"]["examples"]
    assert codes == re.findall(r"^\| `(\w+)` \| \d \|", (ROOT / "docs/json.md").read_text(), re.M)


def commands():
    text = subprocess.check_output([WEFT, "help"], text=True)
    return set(re.findall(r"^  ([a-z][a-z-]*) ", text, re.MULTILINE))


def test_every_command_has_a_schema_that_is_tried():
    described = {path.stem for path in schemas.SCHEMAS.iterdir()} - {"common", "error", "dry-run"}
    assert described == commands()
    assert described == {words[0] for words in LINES} | ELSEWHERE


def test_help_gives_the_syntax_of_the_commands_that_it_lists():
    listed = json.loads(subprocess.check_output([WEFT, "help", "--json"]))["commands"]
    assert {command["name"] for command in listed} == commands()
    [path] = json.loads(subprocess.check_output([WEFT, "path", "--help", "--json"]))["commands"]
    assert [(each["name"], each["kind"]) for each in path["arguments"][:3]] == [
        ("from", "required"), ("to", "required"), ("pkey", "value")]
