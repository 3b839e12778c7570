"""The prolog and epilog under a real slurmctld, with a slurmd for each host of the job."""
import getpass
import os
import shlex
import signal
import socket
import subprocess
import time

import pytest
from rig import BUILD, ROOT, free_port, wait_until

NODES = "H0", "H1", "H4", "H8"
SLURM_CONF = """
ClusterName=weft
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
ReturnToService=2
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
PrologSlurmctld={folder}/prolog
EpilogSlurmctld={folder}/epilog
{nodes}
PartitionName=all Nodes=ALL Default=YES State=UP
"""


class Site:
    """A manager, and Weft's two scripts with the settings that a site would give them."""

    def __init__(self, fabric):
        self.fabric, self.folder = fabric, fabric.folder
        self.manager = fabric.start_weftd().wait_up()
        self.script("logger", f'echo "$*" >>{self.folder}/syslog')
        settings = {name: value for name, value in self.manager.env.items()
                    if name == "WEFT_SOCKET" or "SAN_" in name}
        settings["PATH"] = f"{self.folder}:{BUILD}:/usr/bin:/bin"
        words = shlex.join(f"{name}={value}" for name, value in settings.items())
        for name in "prolog", "epilog":
            self.script(name, f"exec /usr/bin/env {words} {ROOT}/packaging/slurm/{name}")

    def script(self, name, line):
        self.fabric.file(name, f"#!/bin/sh\n{line}\n").chmod(0o755)

    def hook(self, name, nodes="H[0-7]", comment=""):
        env = {"SLURM_JOB_ID": "7", "SLURM_JOB_NODELIST": nodes, "SLURM_JOB_COMMENT": comment}
        assert subprocess.run([self.folder / name], env=env, timeout=10).returncode == 0

    def jobs(self):
        return [(job["name"], job["hosts"], job["pattern"])
                for job in self.manager.ask("jobs")["jobs"]]

    def wait_syslog(self, text):
        log = self.folder / "syslog"
        wait_until(lambda: log.exists() and text in log.read_text(), f"{text!r} in the log")


@pytest.fixture
def site(standalone):
    return Site(standalone("fattree2 8"))


@pytest.fixture
def slurm(site, cleanup):
    """Runs one of Slurm's commands against a private cluster."""
    host = socket.gethostname().split(".")[0]
    nodes = "\n".join(f"NodeName={name} NodeHostname={host} NodeAddr=127.0.0.1 Port={free_port()}"
                      for name in NODES)
    conf = site.fabric.file("slurm.conf", SLURM_CONF.format(
        host=host, port=free_port(), user=getpass.getuser(), folder=site.folder, nodes=nodes))
    env = {"SLURM_CONF": str(conf), "PATH": os.defpath + ":/usr/sbin"}
    log = cleanup.enter_context(open(site.folder / "slurm.log", "w"))
    (site.folder / "state").mkdir()
    for command in [["slurmctld", "-Di"], *(["slurmd", "-D", "-N", name] for name in NODES)]:
        daemon = cleanup.enter_context(subprocess.Popen(command, env=env, stdout=log, stderr=log))
        cleanup.callback(daemon.kill)

    def run(*words):
        return subprocess.run(words, env=env, cwd=site.folder, capture_output=True, text=True,
                              timeout=60).stdout.strip()

    wait_until(lambda: run("sinfo", "-h", "-o", "%D %t") == f"{len(NODES)} idle", "idle nodes")
    return run


def test_a_batch_job_has_its_routes_while_it_runs_and_runs_without_weft_too(site, slurm):
    def run_batch(line):
        number = slurm("sbatch", "--parsable", "-N4", "--comment=nightly weft=ring:3", "-o", "out",
                       "--wrap", line)
        wait_until(lambda: "JobState=COMPLETED" in slurm("scontrol", "show", "job", number),
                   "the job's end")
        return number, (site.folder / "out").read_text()

    number, output = run_batch(f"ASAN_OPTIONS=detect_leaks=0 {BUILD}/weft "
                               f"--socket {site.manager.env['WEFT_SOCKET']} jobs")
    assert output.splitlines()[1].split()[:2] == [f"slurm-{number}", "4"]
    assert "ring:3" in output and "H[0-1,4,8]" in output
    wait_until(lambda: not site.jobs(), "the epilog")

    site.manager.stop()
    assert run_batch("echo ran")[1] == "ran\n"


def test_the_comment_chooses_the_pattern_and_a_bad_one_gives_the_default(site):
    site.hook("prolog", comment="weft=off")
    site.hook("prolog", nodes="H3")
    assert site.jobs() == []
    site.hook("prolog", comment="x weft=ring=3,all-to-all=1 *")
    assert site.jobs() == [("slurm-7", "H[0-7]", "ring=3,all-to-all=1")]
    site.hook("prolog", comment="weft=spiral")
    assert site.jobs() == [("slurm-7", "H[0-7]", "all-to-all")]
    site.wait_syslog("'spiral' is no pattern")
    site.hook("epilog")
    site.hook("epilog")
    assert site.jobs() == []


def test_a_manager_that_hangs_holds_no_job_up(site):
    site.manager.process.send_signal(signal.SIGSTOP)
    began = time.monotonic()
    site.hook("prolog")
    site.hook("epilog")
    assert time.monotonic() - began < 10
    site.manager.process.send_signal(signal.SIGCONT)
    site.wait_syslog("job 7")
