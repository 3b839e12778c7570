"""`weft web`: its routes, and its metrics under promtool."""
import json
import re
import subprocess

import pytest
from rig import ROOT, wait_until
from rig.web import ODD_NAME, ODD_NAME_SHOWN, Web, fetch

PROMTOOL = ROOT / "build/prometheus/usr/bin/promtool"


@pytest.fixture
def site(standalone, cleanup):
    manager = standalone("fattree2 4").start_weftd("--perfmgr").wait_up()
    manager.url = cleanup.enter_context(Web(manager.env)).url
    return manager


def scrape(url):
    status, text = fetch(url)
    check = subprocess.run([PROMTOOL, "check", "metrics"], input=text, text=True,
                           capture_output=True)
    assert (status, check.returncode, check.stdout + check.stderr) == (200, 0, "")
    samples = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(samples)) == len(samples)
    return {series: float(value) for series, value in samples}


@pytest.mark.threads
def test_metrics(site):
    guid = site.ask("nodes", "S1")["nodes"][0]["guid"]
    site.ask("inject", "degrade", "S1:2", "1xEDR")
    site.ask("inject", "counter", "S1:3", "PortXmitData", 2**40)
    site.ask("inject", "rename", "H2", ODD_NAME)
    wait_until(lambda: site.weft("nodes", "script").returncode == 0, "the new name")
    wait_until(lambda: site.ask("status")["findings"], "the slow link")
    site.ask("counters", "--fresh")
    metrics = scrape(site.url + "metrics")

    assert metrics['weft_sm_state{state="master"}'] == metrics["weft_subnet_up"] == 1
    assert metrics['weft_findings_by_kind{severity="warning",kind="link_slow"}'] == 1
    assert metrics["weft_smp_sets_total"] == site.ask("status")["sm"]["sets"]
    labels = f'{{guid="{guid}",port="3"}}'
    assert metrics["infiniband_switch_port_transmit_data_bytes_total" + labels] == 4 * 2**40
    assert metrics["infiniband_switch_port_rate_bytes_per_second" + labels] == 12.5e9
    host = site.ask("nodes", "H0")["nodes"][0]["guid"]
    assert metrics[f'infiniband_hca_rate_bytes_per_second{{guid="{host}"}}'] == 12.5e9
    assert sum(f"hca={json.dumps(ODD_NAME_SHOWN)}" in series for series in metrics) == 2
    assert not any("infiniband" in series for series in scrape(site.url + "metrics?ports=none"))

    site.stop()
    assert scrape(site.url + "metrics") == {"weft_up": 0}
    assert fetch(site.url + "api/status")[0] == 503


def test_metrics_hold_every_port_of_a_fabric_of_several_pages(standalone, cleanup):
    manager = standalone("fattree2 20").start_weftd().wait_up()
    manager.ask("counters", "H0", "--fresh")
    metrics = scrape(cleanup.enter_context(Web(manager.env)).url + "metrics")
    assert sum("_port_symbol_error_total" in series for series in metrics) == 800


def test_alert_rules_are_valid_and_use_real_metrics(site):
    rules = ROOT / "packaging/alerts.yml"
    subprocess.run([PROMTOOL, "check", "rules", rules], check=True, capture_output=True)
    site.ask("counters", "--fresh")
    offered = set(re.findall(r"# TYPE (\w+)", fetch(site.url + "metrics")[1]))
    assert set(re.findall(r"\b(?:weft|infiniband)_\w+", rules.read_text())) <= offered


def test_it_is_read_only_and_answers_only_to_its_own_name(site):
    assert fetch(site.url + "api/drain?node=S5")[0] == 404
    assert fetch(site.url + "api/status", data=b"{}")[0] == 405
    assert fetch(site.url + "api/status", headers={"Host": "elsewhere.example"})[0] == 403
    assert fetch(site.url + "api/status", headers={"Host": "localhost:80"})[0] == 200
    assert fetch(site.url + "api/why?node=%ff")[0] == fetch(site.url + "api/why")[0] == 400
    assert fetch(site.url + "api/why?node=nobody")[0] == 404
