"""The shipped alerts and dashboard, in a real Prometheus that scrapes simulated fabrics.

Each alert has a subnet, and so a job, of its own, and all of them run side by side. Only the
rules' durations are shortened; their expressions and thresholds are as shipped.
"""
import contextlib
import json
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from rig import ROOT, Standalone, WeftSim, wait_until
from rig.prometheus import Prometheus
from rig.web import Web

pytestmark = pytest.mark.xdist_group("prometheus")

RULES = (ROOT / "packaging/alerts.yml").read_text()
DASHBOARD = json.loads((ROOT / "packaging/grafana.json").read_text())
WINDOW = "5s"


def shortened(rules):
    """Other windows than those of rates stay long, so that only the remedy can clear an alert."""
    rules = re.sub(r"for: \w+", "for: 1s", rules)
    return re.sub(r"((?:rate|increase)\([^[]*)\[\w+\]", rf"\1[{WINDOW}]", rules)


class Subnet:
    """A healthy subnet. A subclass has a fault, a remedy, and the name of its alert or `alert`."""
    shape, flags, query = "fattree2 4", (), "?ports=problems"
    alert = fault = remedy = summary = ""

    def __init__(self, stack):
        self.home = stack.enter_context(self.make_fabric())
        self.start()
        self.web = stack.enter_context(Web(self.manager.env))
        self.urls = [self.web.url + "metrics" + self.query]

    def make_fabric(self):
        return Standalone(self.shape)

    def start(self):
        self.manager = self.home.start_weftd(*self.flags).wait_up()

    def inject(self, faults):
        for fault in faults.split(","):
            self.manager.ask("inject", *fault.split())

    def harm(self):
        self.inject(self.fault)

    def keep_harming(self):
        """For a fault that lasts only while it is fed."""

    def mend(self):
        self.inject(self.remedy)


class WeftUnreachable(Subnet):
    summary = "does not answer"

    def harm(self):
        self.manager.stop()

    def mend(self):
        self.start()


class WeftNoMaster(Subnet):
    fault, remedy, summary = "cut S0:1", "restore all", "No manager of WeftNoMaster"


class HostOfUnreachable(Subnet):
    """When a manager's host dies, no scrape succeeds, and so no series says what is wrong."""
    alert, summary = "WeftUnreachable", "does not answer"

    def harm(self):
        self.web.freeze(True)

    def mend(self):
        self.web.freeze(False)


class HostOfNoMaster(HostOfUnreachable):
    alert, summary = "WeftNoMaster", "No manager of HostOfNoMaster"


class WeftSeveralMasters(Subnet):
    """Two fabrics under one job are what the halves of a split fabric look like."""
    summary = "has several masters"

    def __init__(self, stack):
        super().__init__(stack)
        self.other = self.home.start_weftd(name="other").wait_up()
        self.urls.append(stack.enter_context(Web(self.other.env)).url)
        self.mend()

    def harm(self):
        self.other = self.home.start_weftd(name="other")

    def mend(self):
        self.other.stop()


class WeftCreditLoop(Subnet):
    shape, summary = "torus 5 5 1 1", "can deadlock"

    def start(self):
        self.flags = ("-F", self.home.file("conf", ""))
        super().start()

    def configure(self, text):
        self.home.file("conf", text)
        self.manager.ask("reload")

    def harm(self):
        self.configure("routing_engine minhop\nallow_credit_loops TRUE\n")

    def mend(self):
        self.configure("")


class WeftError(WeftCreditLoop):
    summary = "1 findings of kind credit_loop"


class WeftWarning(Subnet):
    fault, remedy = "degrade S1:3 1xEDR", "degrade S1:3 4xEDR"
    summary = "1 findings of kind link_slow"


class WeftSwitchLost(Subnet):
    """Draining is the remedy, since a switch that is meant to be out must wake nobody."""
    fault, summary = "unplug S5", "A switch has left"

    def mend(self):
        self.manager.ask("drain", "S5")


class WeftLinkLost(Subnet):
    fault, remedy, summary = "cut S1:3", "restore all", "S1:3 to S4:2"


class WeftSlowRepairs(Subnet):
    flags = ("--timeout", 5000)
    fault, remedy, summary = "slow all 1500000,cut S1:3", "slow all 0", "Repairs take"


class WeftSmpTimeouts(Subnet):
    shape, flags = "fattree2 8", ("--timeout", 50, "--sweep", 1)
    fault, remedy = "mute S9,mute S10,mute S11", "unmute S9,unmute S10,unmute S11"
    summary = "SMPs unanswered"


class WeftSaDrops(Subnet):
    summary = "(rate_limit)"

    def make_fabric(self):
        return WeftSim(self.shape)

    def start(self):
        self.flags = ("-F", self.home.file("conf", "sa_port_max_rate 1\n"))
        super().start()

    def keep_harming(self):
        self.home.run("saquery", "-t", 100, "NR", host="H3")

    def harm(self):
        pass

    mend = harm


class InfinibandSymbolErrors(Subnet):
    flags, query = ("--perfmgr", "--perfmgr_sweep_time_s", 1), ""
    fault, remedy = "traffic all 20,errors S1:3 200", "errors S1:3 0"
    summary = "S1 port 3 to S4"

    def start(self):
        """This subnet also has what the dashboard shows besides faults."""
        self.flags += ("-F", self.home.file("conf", "virt_enabled 2\n"))
        super().start()
        self.inject("vport H2 0x0002c90300aa0001")
        self.manager.ask("job", "start", "train", "H[0-5]")


SUBNETS = [WeftUnreachable, WeftNoMaster, WeftSeveralMasters, WeftCreditLoop, WeftError,
           WeftWarning, WeftSwitchLost, WeftLinkLost, WeftSlowRepairs, WeftSmpTimeouts,
           WeftSaDrops, InfinibandSymbolErrors, HostOfUnreachable, HostOfNoMaster]


def follow(prometheus, subnet):
    """Takes one alert through its fault and its remedy, and gives the summary that it had."""
    name = type(subnet).__name__
    rule = subnet.alert or name

    def firing():
        subnet.keep_harming()
        return [alert for alert in prometheus.get("alerts")["alerts"] if alert["state"] == "firing"
                and (alert["labels"]["alertname"], alert["labels"]["job"]) == (rule, name)]

    own = f'ALERTS{{alertname="{rule}",job="{name}"}}'
    wait_until(lambda: prometheus.now(f'count_over_time(weft_subnet_up{{job="{name}"}}[1m]) > 1'),
               "two scrapes")
    assert not prometheus.ever(own)
    subnet.harm()
    alerts = wait_until(firing, f"{name} to fire")
    subnet.mend()
    # A scrape that failed would clear the alert too.
    wait_until(lambda: prometheus.now(f'weft_subnet_up{{job="{name}"}} == 1 unless on (job) {own}'),
               f"{name} to clear")
    return alerts[0]["annotations"]["summary"]


@pytest.fixture(scope="module")
def prometheus():
    with contextlib.ExitStack() as stack:
        subnets = {kind.__name__: kind(stack) for kind in SUBNETS}
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        jobs = {name: subnet.urls for name, subnet in subnets.items()}
        server = stack.enter_context(Prometheus(folder, jobs, shortened(RULES))).wait_ready()
        with ThreadPoolExecutor(len(subnets)) as threads:
            server.runs = {name: threads.submit(follow, server, subnet)
                           for name, subnet in subnets.items()}
        yield server


@pytest.mark.parametrize("alert", re.findall(r"alert: (\w+)", RULES)
                         + [kind.__name__ for kind in SUBNETS if kind.alert])
def test_an_alert_fires_on_its_fault_and_clears_after_it(prometheus, alert):
    assert globals()[alert].summary in prometheus.runs[alert].result()


def test_every_query_of_the_dashboard_has_data(prometheus):
    [variable] = [each for each in DASHBOARD["templating"]["list"] if each["name"] == "job"]
    series, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
    assert {each[label] for each in prometheus.now(series)} == set(prometheus.runs)
    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            query = target["expr"].replace("$job", ".+").replace("$__rate_interval", WINDOW)
            found = prometheus.ever(query)
            assert found, query
            assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(found[0]), query
