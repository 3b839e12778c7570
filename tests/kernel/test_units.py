"""The installed packages under systemd."""
import re
import shutil
import subprocess

import pytest
from harness import wait_for
from rig import BUILD

UP = "Master; the subnet is up"
SLOW_MACHINE = "--timeout 1000"


class Systemd:
    def __init__(self, guest):
        self.guest = guest

    def __call__(self, words):
        return self.guest.output(f"systemctl {words}")

    def show(self, unit, name):
        return self(f"show --value -p {name} {unit}")

    def wait_status(self, unit, text):
        wait_for(lambda: text in self.show(unit, "StatusText"), f"{unit} to say {text!r}")

    def wait_journal(self, options, text):
        wait_for(lambda: text in self.guest.output(f"journalctl -o cat {options}"),
                 f"{text!r} in the journal")


@pytest.fixture
def systemd(guest, cluster):
    guest.output(f"mkdir -p /etc/rdma /etc/sysconfig; echo 'WEFTD_FLAGS={SLOW_MACHINE}' "
                 ">/etc/default/weft")
    yield Systemd(guest)
    print(guest.output("journalctl -n 60 -o cat"))
    guest.output("systemctl stop 'weft*' 'opensm*'; rm -rf /run/weft /var/cache/opensm /etc/rdma "
                 "/etc/sysconfig /etc/default/*; systemctl reset-failed")


def test_the_units_start_reload_serve_and_stop(guest, cluster, systemd):
    manager, second, host = cluster.plug("H0", "H2", "H5")
    assert "running" not in systemd("list-units 'weft*' 'opensm*'")
    guest.output("ip link set lo up; rmmod ib_umad")

    systemd("start weftd")
    guest.output("weft wait")
    host.wait_for_master(manager)
    systemd.wait_status("weftd", UP)
    systemd("reload weftd")
    assert guest.output("stat -c %G /run/weft/default.sock") == "weft"

    systemd("start weft-web")
    scrape = ("exec 3<>/dev/tcp/127.0.0.1/9315 && printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3 &&"
              "grep -q ^weft_ <&3")
    wait_for(lambda: guest.succeeds(scrape), "the metrics")

    instance = f"weftd@{second.guid:#018x}"
    systemd(f"start {instance}")
    systemd.wait_status(instance, "Standby")
    systemd(f"reload weftd {instance}")
    assert systemd.show("weftd", "NRestarts") == "0"
    systemd("stop weftd")
    assert systemd.show("weftd", "Result") == "success"
    host.wait_for_master(second)


def test_after_a_driver_reload_the_service_says_why_and_waits_for_its_own_port(cluster, systemd):
    manager, other_adapter = cluster.plug("H0", "H2")
    systemd("start weftd")
    systemd.wait_status("weftd", UP)

    cluster.unload_driver(manager)
    systemd.wait_journal("-u weftd -p err", "was its driver unloaded?")
    systemd.wait_journal("-u weftd", "waiting for the port that this service managed before")
    assert not int(other_adapter.port("cap_mask"), 16) & 2

    cluster.load_driver(manager)
    systemd.wait_status("weftd", UP)
    other_adapter.wait_for_master(manager)


def test_a_trial_that_has_ended_is_not_restarted(guest, cluster, systemd):
    cluster.plug("H0")
    guest.output(f"echo 'WEFTD_FLAGS={SLOW_MACHINE} --trial 5' >/etc/default/weft")
    systemd("start --no-block weftd")
    wait_for(lambda: systemd.show("weftd", "ActiveState") == "failed", "the unit to fail")
    assert systemd.show("weftd", "ExecMainStatus") == "3"


def priority(host):
    return int(re.search(r"priority (\d+)", host.diag("sminfo").text)[1])


def test_opensm_service_follows_debian_and_red_hat(guest, cluster, systemd):
    first, second = cluster.plug("H0", "H7")
    one, two = (f"{host.guid:#018x}" for host in (first, second))
    for uplink in (3, 4):
        cluster.fabric.command(f"cut S3:{uplink}")

    def run(*instances):
        systemd("stop opensm 'opensm@*'")
        systemd("start opensm")
        for instance in instances:
            systemd.wait_status(f"opensm@{instance}", UP)
        listed = systemd("list-units --plain --no-legend 'opensm@*'")
        assert re.findall(r"opensm@(\S+)\.service", listed) == list(instances)

    guest.output(f"echo PORTS={two} >/etc/default/opensm")
    run(two)

    guest.output("rm /etc/default/opensm; echo PRIORITY=13 >/etc/sysconfig/opensm")
    run("default")
    assert priority(first) == 13

    guest.output(f"echo 'guid {two}' | tee /etc/rdma/opensm.conf.1 /etc/rdma/opensm.conf.1~")
    run("conf.1")
    assert priority(second) == 13

    guest.output(f"""echo 'GUIDS="{two} {one}"' >>/etc/sysconfig/opensm""")
    run(one, two)
    assert second.port("gids/0").startswith("fe80:0000:0000:0000:")
    assert first.port("gids/0").startswith("fe80:0000:0000:0001:")

    systemd("stop opensm")
    wait_for(lambda: not systemd("list-units --no-legend 'opensm@*'"), "the managers to stop")


# What matters of Red Hat's package: the files that it owns, and what it does when it goes.
RED_HAT_OPENSM = """
Name: opensm
Version: 3.3.24
Release: 1
Summary: A stand-in
License: none
BuildArch: noarch
%description
%install
mkdir -p %{buildroot}/var/cache/opensm %{buildroot}/etc/rdma
touch %{buildroot}/etc/rdma/opensm.conf
%postun
grep -qw weft_guest=1 /proc/cmdline || exit 1
rm -rf /var/cache/opensm
%files
%dir /var/cache/opensm
%config(noreplace) /etc/rdma/opensm.conf
"""


def test_the_state_survives_the_removal_of_red_hats_opensm(guest, cluster, systemd, tmp_path):
    (tmp_path / "opensm.spec").write_text(RED_HAT_OPENSM)
    subprocess.run(["rpmbuild", "--quiet", "-bb", "-D", f"_topdir {tmp_path}", "opensm.spec"],
                   cwd=tmp_path, check=True)
    for package in (*tmp_path.glob("RPMS/*/*.rpm"), *BUILD.glob("weft-[0-9]*.rpm")):
        shutil.copy(package, guest.share / "test")
    guest.output("rpm --install --nodeps --replacefiles /share/test/*.rpm")
    guest.output("echo 'sm_priority 7' >/etc/rdma/opensm.conf")
    cluster.plug("H0")
    cluster.fabric.command("cut H5")
    systemd("start weftd")
    systemd.wait_status("weftd", UP)
    lids = wait_for(lambda: guest.run("grep ^0x /var/cache/opensm/guid2lid 2>&-").text, "the cache")

    guest.output("rpm --erase opensm")
    assert guest.output("grep ^0x /var/cache/opensm/guid2lid") == lids
    assert guest.output("cat /etc/rdma/opensm.conf") == "sm_priority 7"

    # The daemon that ran all the while still writes there.
    cluster.fabric.command("restore all")
    wait_for(lambda: guest.output("grep -c ^0x /var/cache/opensm/guid2lid") == "14",
             "the LID of a new host in the cache")
    guest.output("rpm --erase --justdb --noscripts --notriggers weft")
