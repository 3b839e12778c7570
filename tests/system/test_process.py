"""weftd as a process: exit statuses, signals, its log, the background and systemd."""
import json
import os
import re
import signal
import socket
from pathlib import Path

import pytest
from rig import WEFT, WEFTD, audit, wait_until

LOG_LINE = re.compile(r"\w{3} \d\d \d\d:\d\d:\d\d \d{6} \[[0-9A-F]{8}\] 0x[0-9a-f]{2} -> \S")


def test_help_version_and_bad_flags(standalone):
    place = standalone()
    assert "--guid" in place.output(WEFTD, "--help")
    assert place.output(WEFTD, "--version") == place.output(WEFT, "--version")
    run = place.run(WEFTD, "--sim", "fattree2 4", "--no-such-flag")
    assert run.returncode == 2 and "no-such-flag" in run.stderr
    for flags in (("--bundle", "b.tgz"), ("--dry-run", "--hide-names"), ("--json",)):
        run = place.run(WEFTD, "--sim", "fattree2 4", "--once", *flags)
        assert run.returncode == 2 and "goes only with" in run.stderr


@pytest.mark.parametrize("log", ["stdout", "-", "/dev/stdout"])
def test_a_report_in_json_has_standard_output_to_itself(standalone, log):
    text = standalone().output(WEFTD, "--sim", "fattree2 4", "--dry-run", "--json", "-f", log)
    assert json.loads(text)["changes"]


def test_a_written_config_reads_back_the_same_and_guards_its_keys(standalone):
    place = standalone()
    first, second = place.folder / "first", place.folder / "second"
    place.output(WEFTD, "-F", place.file("in", "m_key 0x1234\n"), "-p", 9, "-c", first)
    place.output(WEFTD, "-F", first, "-c", second)
    assert "\nsm_priority 9\n" in first.read_text()
    assert first.read_text() == second.read_text()
    assert first.stat().st_mode & 0o077 == 0
    assert place.run(WEFTD, "-F", first, "-c", "/dev/full").returncode == 1


@pytest.mark.parametrize("flags, cause", [
    (("-g", "0x1234"), "no usable InfiniBand port with GUID 0x0000000000001234. There is ibsim0"),
    (("-f", "missing/log"), "cannot open the log missing/log"),
    (("--pidfile", "missing/pid"), "cannot write the PID file"),
    (("-B", "-g", "0x1234"), "no usable InfiniBand port"),
])
def test_a_failed_start_gives_status_1_and_the_cause(ibsim, flags, cause):
    manager = ibsim().start_weftd(*flags)
    assert manager.wait_exit() == 1
    assert manager.terminal().count(cause) == 1
    assert not manager.socket.exists()


def test_once_fails_on_a_dead_port(ibsim):
    fabric = ibsim()
    fabric.command('Unlink "H0"')
    manager = fabric.start_weftd("-o")
    assert manager.wait_exit() == 1
    assert "port is down" in manager.terminal()


def test_once_fails_on_a_device_that_never_answers(ibsim):
    fabric = ibsim()
    fabric.command('Error "H5" 100')
    manager = fabric.start_weftd("-o")
    assert manager.wait_exit() == 1
    assert "not fully configured" in manager.terminal()


def test_once_fails_under_another_master(ibsim):
    fabric = ibsim()
    fabric.start_weftd("-p", 10, host="H3", name="master").wait_up()
    manager = fabric.start_weftd("-o")
    assert manager.wait_exit() == 1
    assert "SUBNET UP" not in manager.log()


@pytest.mark.threads
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_is_clean_and_leaves_the_fabric_up(ibsim, number):
    fabric = ibsim()
    manager = fabric.start_weftd().wait_up()
    manager.process.send_signal(number)
    assert manager.wait_exit() == 0
    assert not manager.socket.exists()
    assert audit(fabric).faults == []
    assert all(LOG_LINE.match(line) for line in manager.log().splitlines())
    for line in ("Using default GUID 0x", "Entering DISCOVERING state", "Entering MASTER state",
                 "Exiting SM"):
        assert line in manager.log() and line in manager.terminal()


@pytest.mark.threads
def test_hup_reloads_and_usr1_reopens_the_log(standalone):
    place = standalone()
    config = place.file("conf", "sweep_interval 10\n")
    manager = place.start_weftd("-F", config).wait_up()
    rotated = manager.log_file.rename(manager.folder / "log.1")
    manager.process.send_signal(signal.SIGUSR2)
    manager.process.send_signal(signal.SIGUSR1)
    wait_until(manager.log_file.exists, "a new log")

    config.write_text("sweep_interval 20\n")
    manager.process.send_signal(signal.SIGHUP)
    manager.wait_log("sweep_interval")
    config.write_text("sweep_interval soon\n")
    manager.process.send_signal(signal.SIGHUP)
    manager.wait_log(f"Reload refused, and nothing changed: {config}:1")
    assert "Reload" not in rotated.read_text()


@pytest.mark.parametrize("flags, old_bytes, kept", [
    ((), 2 << 20, True), (("-e",), 100, False), (("-L", 1), 100, True),
    (("-L", 1), (1 << 20) - 100, False),
])
def test_the_log_is_appended_erased_or_limited(standalone, flags, old_bytes, kept):
    place = standalone()
    log = place.file("old.log", "x" * (old_bytes - 1) + "\n")
    assert place.start_weftd("-o", "-f", log, *flags).wait_exit() == 0
    assert ("xxx" in log.read_text()) == kept
    assert "SUBNET UP" in log.read_text() and "\0" not in log.read_text()


def test_a_full_log_disk_is_reported_once_and_stops_nothing(standalone):
    manager = standalone().start_weftd("-o", "-f", "/dev/full")
    assert manager.wait_exit() == 0
    assert manager.terminal().count("cannot write the log") == 1


@pytest.mark.threads
def test_a_simulation_logs_to_the_terminal_at_once_and_leaves_no_file(standalone):
    place = standalone()
    before = set(place.folder.iterdir())
    assert "SUBNET UP" in place.output(WEFTD, "-F", "/dev/null", "--sim", "fattree2 4", "-o")
    assert set(place.folder.iterdir()) == before


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def test_in_the_background_it_answers_as_soon_as_the_parent_exits(ibsim):
    fabric = ibsim()
    pidfile = fabric.folder / "pid"
    manager = fabric.start_weftd("-B", "--pidfile", pidfile)
    assert manager.wait_exit() == 0
    pid = int(pidfile.read_text())
    try:
        assert manager.weft("version").returncode == 0
        assert os.getsid(pid) == pid and Path(f"/proc/{pid}/fd/1").readlink() == Path("/dev/null")
        wait_until(lambda: "SUBNET UP" in manager.log(), "SUBNET UP")
    finally:
        os.kill(pid, signal.SIGTERM)
    wait_until(lambda: not is_running(pid), "the daemon to end")
    assert not pidfile.exists()


def test_a_second_daemon_is_refused_but_a_dead_ones_socket_is_replaced(standalone):
    place = standalone()
    first = place.start_weftd().wait_up()
    second = place.start_weftd(name="second", env={"WEFT_SOCKET": str(first.socket)})
    assert second.wait_exit() == 1 and "another weftd is running" in second.terminal()
    assert first.weft("version").returncode == 0
    first.kill()
    assert first.weft("version").returncode == 3
    assert place.start_weftd().wait_up().weft("version").returncode == 0


def test_a_file_in_the_sockets_place_is_left_alone(standalone):
    place = standalone()
    precious = place.file("precious", "data")
    assert place.start_weftd(env={"WEFT_SOCKET": str(precious)}).wait_exit() == 1
    assert precious.read_text() == "data"


def test_systemd_hears_of_readiness_state_watchdog_and_stop(standalone):
    place = standalone()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(place.folder / "notify"))
        systemd.settimeout(30)
        manager = place.start_weftd("-B", env={"NOTIFY_SOCKET": systemd.getsockname(),
                                               "WATCHDOG_USEC": "400000"})
        assert systemd.recv(200) == b"READY=1"
        heard = []
        while heard.count(b"WATCHDOG=1") < 2 or b"STATUS=Master; the subnet is up" not in heard:
            heard.append(systemd.recv(200))
            assert len(heard) < 600
        assert manager.process.poll() is None
        manager.process.terminate()
        while systemd.recv(200) != b"STOPPING=1":
            pass


def test_a_service_waits_for_the_port_that_it_had(weft_sim):
    fabric = weft_sim()
    kept = {"WEFT_PORT_FILE": str(fabric.folder / "port")}
    assert fabric.start_weftd("-o", host="H0", env=kept).wait_exit() == 0
    elsewhere = fabric.start_weftd("-o", host="H5", env=kept)
    assert elsewhere.wait_exit() == 1
    assert "waiting for the port that this service managed before" in elsewhere.terminal()
    assert fabric.start_weftd("-o", host="H0", env=kept).wait_exit() == 0
