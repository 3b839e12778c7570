"""SR-IOV guests as the operator's commands, the metrics, the dump and real clients see them."""
import json
import re

import pytest
from rig import WEFT, schemas, wait_until
from rig.web import Web, fetch

BLUE1, BLUE2, RED, SPARE = (f"0x0002c90300aa000{number}" for number in range(1, 5))
CLOSED = "Default=0x7fff : ALL=limited, SELF=full;\n"
# No indx0: saquery always sends with the key at index 0, and the SA is in no tenant.
POLICY = (f"{CLOSED}blue=0x10,ipoib : {BLUE1}=full, {BLUE2}=full;\n"
          f"red=0x20,ipoib : {RED}=full;\n")
ENABLED = "virt_enabled 2\n"


class Site:
    """BLUE1 and RED share the LID of H2. BLUE2 runs on H7 and has its own."""

    def __init__(self, fabric, config=ENABLED, policy=POLICY, faults=()):
        self.fabric = fabric
        for fault in (f"vport H2 {BLUE1}", f"vport H2 {RED}", f"vport H7 {BLUE2} lid", *faults):
            fabric.command(fault)
        self.manager = fabric.start_weftd("-P", fabric.file("partitions", policy),
                                          "-F", fabric.file("conf", config)).wait_up()
        self.weft = self.manager.weft

    def ask(self, *words):
        result = self.manager.ask(*words)
        schemas.check_output(words[0], json.dumps(result))
        return result

    def wait(self, *guests):
        assert self.weft("wait", *guests).returncode == 0
        return self

    def guests(self, name):
        return self.ask("why", name)["nodes"][0]["guests"]

    def wait_problems(self, name, *problems):
        wait_until(lambda: tuple(guest["problem"] for guest in self.guests(name)) == problems,
                   f"the problems {problems} of {name}")

    def as_guest(self, guid, *command):
        return self.fabric.output(WEFT, "sim", "run", "--host", guid, *command)

    def seen_by(self, name, field):
        """What the guest or host itself reads of its port."""
        return re.search(rf"{field}: (\w+)", self.as_guest(name, "ibstat"))[1]

    def lid(self, name):
        return int(self.seen_by(name, "Base lid"))


@pytest.fixture
def site(weft_sim):
    return Site(weft_sim()).wait(BLUE1, BLUE2, RED)


def gid(guid):
    return "fe80::" + ":".join(f"{int(part, 16):x}" for part in re.findall("....", guid[2:]))


def test_listings_show_guests_under_their_host(site):
    nodes = {node["name"]: node for node in site.ask("nodes")["nodes"]}
    assert {name: [(guest["guid"], guest["state"], guest["lid"], guest["own_lid"])
                   for guest in node["guests"]]
            for name, node in nodes.items() if node["guests"]} == {
        "H2": [(BLUE1, "active", site.lid("H2"), False), (RED, "active", site.lid("H2"), False)],
        "H7": [(BLUE2, "active", site.lid(BLUE2), True)]}
    assert site.lid(BLUE2) not in [node["lid"] for node in nodes.values()]
    assert re.search(rf"^H7 .*\n  guest-\w+ +guest +active .*{BLUE2}.* H7:1$",
                     site.weft("nodes").stdout, re.MULTILINE)
    assert re.search(r"^H2 +1 of 1 +2 of 2 ", site.weft("machines").stdout, re.MULTILINE)
    assert len(site.ask("machines", "H2")["machines"][0]["rails"][0]["guests"]) == 2

    blue = site.ask("partitions", "--members")["partitions"][0]
    assert (blue["name"], blue["full"], blue["guests"]) == ("blue", 2, 2)
    assert [(each["port"]["node"], each["port_guid"], each["guest"]) for each in blue["members"]
            ] == [("H2", BLUE1, True), ("H7", BLUE2, True)]
    assert f"guest on H7:1  {BLUE2}" in site.weft("partitions", "--members").stdout

    with Web(site.manager.env) as web:
        metrics = fetch(web.url + "metrics")[1]
        assert "weft_guests{" not in fetch(web.url + "metrics?ports=problems")[1]
    assert re.findall(r'^weft_guests{node="(\w+)",.*state="(\w+)"} (\d+)', metrics, re.MULTILINE
                      ) == [("H2", "active", "2"), ("H2", "waiting", "0"),
                            ("H7", "active", "1"), ("H7", "waiting", "0")]


def test_path_uses_the_guests_keys_and_agrees_with_the_sa(site):
    path = site.ask("path", BLUE1, site.lid(BLUE2))
    assert (path["from_guest"], path["to_guest"], path["partition"]) == (BLUE1, BLUE2, "blue")
    assert [hop["to"]["node"] for hop in path["hops"]] == [
        *re.findall(r'-> switch port .* "(\w+)"',
                    site.fabric.output("ibtracert", site.lid("H2"), site.lid(BLUE2))), "H7"]
    assert f"guest {BLUE1} on H2:1 to guest {BLUE2} on H7:1" in site.weft("path", BLUE1,
                                                                          BLUE2).stdout

    def sa_path(source, target):
        text = site.as_guest(source, "saquery", "--sgid-to-dgid", f"{gid(source)}-{gid(target)}")
        return dict(re.findall(r"(\w+)\.{2,}(\S+)", text))

    record = sa_path(BLUE1, BLUE2)
    assert [int(record[field], 0) for field in ("slid", "dlid", "pkey", "hop_flow_raw")] == [
        path["slid"], path["dlid"], 0x8010, 2]
    assert not sa_path(RED, BLUE2)
    for source in RED, "H2":
        run = site.weft("path", source, BLUE2)
        assert run.returncode == 1 and "share no partition" in run.stdout


def test_a_guests_name_never_changes_its_host(site):
    for words in (("port", "disable", BLUE1), ("drain", site.lid(BLUE2)),
                  ("drain", f"S1:3,{RED}:1"), ("wait", "--gone", RED)):
        run = site.weft(*words)
        assert run.returncode == 2 and "guest" in run.stderr, run
    assert site.weft("why", "H2", "H7").returncode == 0


def test_tenants_take_guests(site):
    site.fabric.command(f"vport H5 {SPARE}")
    site.wait(SPARE)
    result = site.ask("partition", "add", "0x30", SPARE, BLUE2)
    assert result["installed"] and not result["ports"]
    assert {(each["port"]["node"], each["guest"]) for each in result["added"]} == {
        ("H5", True), ("H7", True)}
    assert int(site.ask("path", SPARE, BLUE2)["pkey"], 16) == 0x8030
    assert re.search(rf"{SPARE} +guest on H5 .* active", site.weft("tenants", "--ports").stdout)
    assert sum(len(port["guests"]) for port in site.ask("tenants", "--ports")["ports"]) == 4
    assert site.weft("diagnose", "--tenant", "0x30").returncode == 0
    assert site.weft("partition", "remove", "0x30", SPARE).returncode == 0
    assert not site.ask("path", SPARE, BLUE2)["found"]

    site.fabric.file("partitions", POLICY.replace(f", {BLUE2}=full", ""))
    preview = site.ask("reload", "--dry-run")
    assert [(each["port_guid"], each["guest"], each["loses"][0]["partition"])
            for each in preview["ports"]] == [(BLUE2, True, "blue")]
    assert preview["unknown_guids"] == []


def test_why_names_the_key_that_brings_guests_up(weft_sim):
    site = Site(weft_sim(), config="", faults=["virt H7 hidden-while-off"])
    site.wait_problems("H2", "not_enabled", "not_enabled")
    assert site.seen_by(RED, "State") == "Down"
    run = site.weft("why", RED)
    assert run.returncode == 1 and "virt_enabled 2" in run.stdout and BLUE1 not in run.stdout
    wait_until(lambda: site.ask("why", "H7")["nodes"][0]["unread_guests"], "the hidden guest")
    assert "is not in service" in site.ask("path", BLUE1, "H0")["reason"]
    assert site.weft("wait", "--timeout", 1, RED).returncode != 0
    assert site.ask("partition", "add", "0x30", RED)["ports"][0]["state"] == "guest_down"

    site.fabric.file("conf", ENABLED)
    assert site.weft("reload").returncode == 0
    site.wait(BLUE1, BLUE2, RED)
    assert site.seen_by(RED, "State") == "Active"
    assert site.weft("why", RED, BLUE2).returncode == 0


def test_why_shows_both_places_of_a_duplicate(site):
    site.fabric.command(f"vport H5 {RED}")
    site.wait_problems("H5", "duplicate_guid")
    assert site.guests("H5")[0]["same_guid_on"]["node"] == "H2"
    assert "the same GUID is on H5:1" in site.weft("why", RED).stdout
    with Web(site.manager.env) as web:
        assert re.findall(r'weft_guests{node="(\w+)",.*"waiting"} (\d+)',
                          fetch(web.url + "metrics?ports=problems")[1]) == [("H5", "1")]

    site.fabric.command(f"unvport {RED}")
    site.wait_problems("H5", None)
    assert [guest["guid"] for guest in site.guests("H2")] == [BLUE1]


def test_a_manager_that_hands_over_shows_no_guests(site):
    successor = site.fabric.start_weftd("-P", site.fabric.folder / "partitions", "-p", 9, "-F",
                                        site.fabric.folder / "conf", name="second", host="H4")
    assert site.weft("wait", "--standby").returncode == 0
    assert successor.wait_up().weft("wait", BLUE1, BLUE2, RED).returncode == 0
    host = json.loads(site.weft("--json", "nodes", "H2").stdout)["nodes"][0]
    assert (host["state"], host["guests"]) == ("active", [])


def test_why_says_that_a_device_is_left_alone(weft_sim):
    site = Site(weft_sim(), config=ENABLED, faults=["virt H2 never-active"])
    site.wait_problems("H2", "left_alone", "left_alone")


def test_why_names_keys_that_the_switch_port_has_no_room_for(weft_sim):
    keys = range(0x100, 0x100 + 100)
    site = Site(weft_sim(), policy=CLOSED + "".join(
        f"p{key}={key:#x} : {RED if key % 2 else BLUE1}=full;\n" for key in keys)).wait(BLUE1, RED)
    port = site.ask("nodes", "H2")["nodes"][0]["attached_to"]
    table = site.fabric.output("smpquery", "pkeys",
                               site.ask("nodes", port["guid"])["nodes"][0]["lid"], port["port"])
    lacking = {key | 0x8000 for key in keys} - {int(key, 16) for key in re.findall(r"0x\w+", table)}
    guests = site.guests("H2")
    assert lacking and "pkey_left_out" in [guest["problem"] for guest in guests]
    assert {int(key, 16) for guest in guests for key in guest["pkeys_left_out"]} == lacking


def test_why_says_that_no_lid_is_left(weft_sim):
    # 383 adapters with 128 LIDs each leave fewer than are kept free for physical ports.
    switches = [[f'[{host + 1}] "H{100 * switch + host}"[1]' for host in range(count)]
                for switch, count in enumerate((100, 100, 100, 83))]
    text = "".join(f'Ca 1 "H{host}"\n[1] "S{host // 100}"[{host % 100 + 1}]\n\n'
                   for host in range(383))
    for number, lines in enumerate(switches):
        lines += [f'[101] "S{number - 1}"[102]'] * (number > 0)
        lines += [f'[102] "S{number + 1}"[101]'] * (number < 3)
        text += f'Switch 102 "S{number}"\n' + "\n".join(lines) + "\n\n"
    site = Site(weft_sim(text), config=ENABLED + "lmc 7\n").wait(RED)
    site.wait_problems(BLUE2, "no_lid")


def read_dump(path):
    """The rows of each section, which is found by the index alone."""
    text = path.read_text() if path.exists() else ""
    if not text:
        return {}
    assert re.match(r"#.*VIRTUALIZATION_SMDB.* 1\.4", text)

    def rows(name, section):
        start, columns, *lines, end = section.splitlines()
        assert (start, end) == (f"START_{name}", f"END_{name}")
        return [dict(zip(re.split(" *, *", columns), re.split(" *, *", line.strip()), strict=True))
                for line in lines]

    sections = {}
    for entry in rows("INDEX_TABLE", text.split("\n\n")[1]):
        name, offset = entry["Name"], int(entry["Offset"])
        sections[name] = rows(name, text[offset:offset + int(entry["Size"])])
        assert text.splitlines()[int(entry["Line"]) - 1] == f"START_{name}"
        assert len(sections[name]) == int(entry["Rows"])
    return sections


def active_guests(path):
    return {row["VPortGUID"]: row for row in read_dump(path).get("VPORTS", [])
            if row["Index"] != "0" and row["State"] == "ACTIVE"}


def test_the_dump_follows_the_guests(site):
    path = site.manager.folder / "opensm-virtualization.dump"
    wait_until(lambda: active_guests(path).keys() == {BLUE1, BLUE2, RED}, "the dump")
    host, lid = site.seen_by("H7", "Port GUID"), str(site.lid(BLUE2))
    assert active_guests(path)[BLUE2] == {
        "PortGUID": host, "Index": "1", "VPortGUID": BLUE2, "VPortNum": "1", "State": "ACTIVE",
        "VNodeGUID": site.seen_by(BLUE2, "Node GUID"), "IsLidRequired": "1", "VPortLidIndex": "0",
        "VPortLid": lid, "ActiveLid": lid}
    assert active_guests(path)[RED]["ActiveLid"] == str(site.lid("H2"))
    assert {"PortGUID": host, "LID": str(site.lid("H7")), "IndexCap": "256",
            "IndexTop": "1"} in read_dump(path)["PORTS"]
    assert '"guest-2c90300aa0003"' in [row["VNodeDesc"] for row in read_dump(path)["VNODES"]]

    site.fabric.command(f"unvport {RED}")
    wait_until(lambda: active_guests(path).keys() == {BLUE1, BLUE2}, "the guest to leave the dump")

    site.fabric.file("conf", ENABLED + "virt_dump_file guests.csv\n")
    assert site.weft("reload").returncode == 0
    wait_until(lambda: active_guests(path.with_name("guests.csv")), "the renamed dump")


def test_guests_come_and_go_and_the_routing_dumps_stay(weft_sim):
    site = Site(weft_sim(), ENABLED + "log_flags 0x43\n").wait(BLUE1, BLUE2, RED)
    path = site.manager.folder / "opensm-virtualization.dump"

    def after(command, *guests):
        """The list of guests is written last."""
        site.fabric.command(command)
        wait_until(lambda: active_guests(path).keys() == set(guests), "the list of guests")
        return [path.with_name(name).stat().st_mtime_ns
                for name in ("opensm-subnet.lst", "opensm-lfts.dump")]

    written = after(f"unvport {RED}", BLUE1, BLUE2)
    assert after(f"vport H5 {RED} lid", BLUE1, BLUE2, RED) == written
    assert after(f"unvport {BLUE1}", BLUE2, RED) == written


def test_a_fabric_without_virtual_ports_gets_no_dump_and_keeps_no_stale_one(standalone):
    fabric = standalone()
    path = fabric.folder / "sm/opensm-virtualization.dump"
    assert fabric.start_weftd().wait_up().stop() == 0
    assert path.with_name("opensm-subnet.lst").exists() and not path.exists()

    path.write_text("from another day\n")
    assert fabric.start_weftd().wait_up().stop() == 0
    assert read_dump(path) == {"PORTS": [], "VNODES": [], "VPORTS": []}
