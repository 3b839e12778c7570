"""The control socket, `weft reload` and the console, against a running daemon."""
import json
import os
import re
import resource
import select
import socket
import subprocess
import time
from pathlib import Path

import pytest
from rig import WEFT, free_port, wait_until
from rig.programs import PATIENCE_S

pytestmark = pytest.mark.threads
PROMPT = "OpenSM $ "


def connect(manager):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(PATIENCE_S)
    client.connect(str(manager.socket))
    return client


def request(command, **arguments):
    return json.dumps({"protocol": 1, "command": command, "arguments": arguments}).encode() + b"\n"


def test_bad_requests_get_an_error_and_the_next_is_served(standalone):
    manager = standalone().start_weftd().wait_up()
    bad = [b"\n", b"\xff\x00\n", b"[]\n", b'{"protocol":2,"command":"version"}\n', request("nope"),
           request("version", extra="1"), request("inject", fault=[1]), request("priority"),
           b'{"protocol":1,"command":"version","arguments":3}\n', b"[" * 60000 + b"\n"]
    with connect(manager) as client:
        client.sendall(b"".join(bad) + request("version").rstrip())
        client.shutdown(socket.SHUT_WR)
        answers = [json.loads(line) for line in client.makefile()]
    assert [answer["status"] for answer in answers] == [2] * len(bad) + [0]
    assert "version" in answers[-1]["result"]

    with connect(manager) as client:
        client.sendall(b" " * (24 * 2**20 + 1))
        assert "longer than" in json.loads(client.makefile().readline())["error"]


def test_clients_that_stall_or_leave_hold_nobody_up(standalone, cleanup):
    manager = standalone("fattree2 36").start_weftd().wait_up()
    cleanup.enter_context(connect(manager)).sendall(request("links") * 200)
    cleanup.enter_context(connect(manager)).sendall(b'{"protocol":')
    for command in ("reload", "nodes", "links", "reroute"):
        with connect(manager) as client:
            client.sendall(request(command))
    assert manager.weft("inject", "cut", "S0:20").returncode == 0
    assert manager.weft("reload").returncode == 0


def test_the_number_of_clients_is_bounded(standalone):
    manager = standalone().start_weftd().wait_up()
    crowd = [connect(manager) for _ in range(64)]
    for client in crowd:
        client.sendall(request("events", follow=True))
        assert client.recv(1)
    assert "too many clients" in manager.weft("version").stderr
    for client in crowd:
        client.close()
    wait_until(lambda: manager.weft("version").returncode == 0, "a free seat")


def test_idle_clients_give_way(standalone, cleanup):
    manager = standalone().start_weftd().wait_up()
    crowd = [cleanup.enter_context(connect(manager)) for _ in range(70)]
    assert manager.weft("status").returncode == 0
    assert crowd[0].recv(1) == b""


def test_answers_that_nobody_reads_are_dropped(standalone, cleanup):
    manager = standalone("fattree3 20").start_weftd().wait_up()
    size = len(json.dumps(json.loads(manager.weft("links", "--json").stdout), separators=",:"))
    assert 60 * size > 64 << 20
    hung_up = select.poll()
    for _ in range(60):
        client = cleanup.enter_context(connect(manager))
        client.sendall(request("links"))
        hung_up.register(client, select.POLLHUP)
    wait_until(lambda: (60 - len(hung_up.poll(0))) * size < 48 << 20, "stalled clients to go")
    assert manager.weft("nodes").returncode == 0


def test_a_daemon_without_descriptors_rests_and_recovers(standalone, cleanup):
    manager = standalone().start_weftd().wait_up()
    pid = manager.process.pid

    def wakeful_ticks():
        return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15]))

    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    in_use = len(os.listdir(f"/proc/{pid}/fd"))
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (in_use - 1, limits[1]))
    client = cleanup.enter_context(connect(manager))
    client.sendall(request("version"))
    before = wakeful_ticks()
    time.sleep(1)
    assert wakeful_ticks() - before < os.sysconf("SC_CLK_TCK") / 10
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    assert json.loads(client.makefile().readline())["status"] == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_the_sockets_group_may_look_but_not_change(standalone):
    place = standalone()
    manager = place.start_weftd().wait_up()
    program = place.folder / "weft"
    program.write_bytes(WEFT.read_bytes())
    for path in (program, place.folder, manager.folder):
        path.chmod(0o755)

    def run(command, group):
        return subprocess.run([program, "--socket", manager.socket, command], user=65534,
                              group=group, extra_groups=[], capture_output=True, text=True, cwd="/")

    group = manager.socket.stat().st_gid
    assert run("version", group).returncode == 0
    assert "only root" in run("reload", group).stderr
    outsider = run("version", 65534)
    assert outsider.returncode == 3 and "Permission denied" in outsider.stderr


def test_weft_exit_statuses_and_help(standalone):
    manager = standalone().start_weftd().wait_up()
    assert manager.weft("nope").returncode == 2
    assert manager.weft("version", "surplus").returncode == 2
    assert manager.weft("inject", "cut", "nowhere").returncode == 1
    unreachable = manager.weft("--json", "--socket", "absent", "version")
    assert unreachable.returncode == 3 and "absent" in json.loads(unreachable.stdout)["error"]
    assert "\033" not in manager.weft("status").stdout
    for command in re.findall(r"^  ([a-z]+) ", manager.weft("help").stdout, re.M):
        assert f"Example: weft {command}" in manager.weft(command, "--help").stdout


def test_reload_returns_once_the_hardware_holds_the_change(ibsim):
    fabric = ibsim()
    config = fabric.file("conf", "")
    partitions = fabric.file("partitions", "Default=0x7fff : ALL=full;\n")
    manager = fabric.start_weftd("-F", config, "-P", partitions).wait_up()

    def keys():
        return fabric.output("smpquery", "-D", "pkeys", "0", host="H5")

    assert manager.ask("reload")["changes"] == []
    partitions.write_text("Default=0x7fff : ALL=full;\nblue=0x42 : ALL=full;\n")
    config.write_text("console_port 10001\n")
    result = manager.ask("reload")
    assert "0x8042" in keys()
    assert result["installed"] and "blue" in " ".join(result["changes"])
    assert re.search("restart.*console_port|console_port.*restart", " ".join(result["notices"]))

    partitions.write_text("Default=0x7fff : ALL=full;\nblue=0x42 : ALL=fulll;\n")
    refused = manager.weft("reload")
    assert refused.returncode == 1 and f"{partitions}:2" in refused.stderr
    assert "0x8042" in keys()


def test_a_standby_reloads_without_touching_the_fabric(ibsim):
    fabric = ibsim()
    fabric.start_weftd("-p", 10).wait_up()
    standby = fabric.start_weftd(name="standby", host="H3")
    standby.wait_log("Entering STANDBY state")
    result = standby.ask("reload")
    assert not result["master"] and not result["installed"]
    assert "real fabric" in standby.weft("inject", "cut", "S0:3").stderr


class Console:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)
        self.read_until(PROMPT)

    def read_until(self, end):
        text = ""
        while end not in text:
            chunk = self.socket.recv(65536).decode()
            assert chunk, text
            text += chunk
        return text.removesuffix(PROMPT)

    def __call__(self, line):
        self.socket.sendall(line.encode() + b"\r\n")
        return self.read_until(PROMPT)


def test_the_loopback_console(standalone, cleanup):
    place, port = standalone(), free_port()
    manager = place.start_weftd("-q", "loopback", "-C", port, "-l", 1,
                                "-F", place.file("conf", "sm_key 0xfeedbeef\n")).wait_up()
    console = Console(port)
    cleanup.callback(console.socket.close)

    assert re.search(r"SM State +: Master\n +SM Priority +: 0\n +SA State +: Ready",
                     console("status"))
    assert console("priority 9") == "Setting sm-priority to 9\n"
    assert "0 to 15" in console("priority 99")
    assert console("priority") == "Current sm-priority is 9\n"
    assert console("loglevel") == "Current log level is 0x83\n"
    assert "32 port(s) scanned on 14 nodes\n   32 active\n   32 at 4X" in console("portstatus")
    assert "8 port(s)" in console("portstatus ca")
    assert re.search(r"Node Desc +: [HS]\d\n(.*\n)+ +Port 1 health +: OK", console("querylid 2"))
    assert "no port has it" in console("querylid 999")
    assert console("dump_portguid ^H0$ ^H1$") == "0x0002c90300000011\n0x0002c90300000021\n"
    assert console("switchbalance") == console("lidbalance") == ""
    assert "(S0)\nPort 3: 6\nPort 4: 6\n" in console("switchbalance verbose")
    assert "sm_priority" in console("dump_conf") and "feedbeef" not in console("dump_conf")
    assert "Command not found" in console("nope") and "quot" in console("path 'a")
    for line in ("", "resweep heavy", "resweep light", "sweep off", "sweep on", "logflush on",
                 "update_desc"):
        assert console(line) == ""
    assert {"reroute", "perfmgr", "why"} <= set(re.findall(r"^\w+", console("help"), re.M))

    console("loglevel 0x43")
    wait_until((manager.folder / "opensm-lfts.dump").exists, "the route dumps")
    console.socket.sendall(b"status loop\n")
    console.read_until("SM State")
    console("q")
    console.socket.sendall(b"quit\n")
    assert console.socket.recv(100) == b""


def test_the_console_ignores_a_browser(standalone):
    port = free_port()
    standalone().start_weftd("-q", "loopback", "-C", port).wait_up()
    browser, console = Console(port), Console(port)
    with browser.socket, console.socket:
        browser.socket.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\npriority 5\n")
        assert browser.socket.recv(100) == b""
        assert console("priority") == "Current sm-priority is 0\n"


def test_the_local_console_ends_with_its_input_and_the_daemon_goes_on(standalone):
    manager = standalone().start_weftd("-q", "local", stdin=subprocess.PIPE).wait_up()
    with manager.process.stdin as keyboard:
        keyboard.write(b"priority 3\npriority\n")
    wait_until(lambda: "Current sm-priority is 3" in manager.terminal(), "the answer")
    assert manager.weft("version").returncode == 0
