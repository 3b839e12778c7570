"""`weft web`: its routes, and its metrics under promtool."""
import gzip
import json
import re
import subprocess

import pytest
from rig import ROOT, wait_until
from rig.prometheus import PROMTOOL
from rig.web import ODD_NAME, ODD_NAME_SHOWN, Web, fetch, fetch_bytes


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
    assert metrics['weft_partition_members{pkey="0x7fff",name="Default",membership="full"}'] == 14
    assert metrics["weft_perfmgr_last_sweep_age_seconds"] <= (
        site.ask("status")["perfmgr"]["last_sweep_age_s"])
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
    url = cleanup.enter_context(Web(manager.env)).url + "metrics"
    metrics = scrape(url)
    assert sum("_port_symbol_error_total" in series for series in metrics) == 800
    assert sum(series.startswith("weft_link_up") for series in metrics) == 400

    _, headers, body = fetch_bytes(url, headers={"Accept-Encoding": "br, GZip;q=0.5"})
    text = gzip.decompress(body).decode()
    assert headers["Content-Encoding"] == "gzip" and len(body) < len(text) / 10
    assert [line.rsplit(" ", 1)[0] for line in text.splitlines() if line[0] != "#"] == list(metrics)
    for refusal in ("gzip;q=0", "gzip; q=0.0, br", "identity"):
        _, headers, _ = fetch_bytes(url + "?ports=none", headers={"Accept-Encoding": refusal})
        assert "Content-Encoding" not in headers


def links_of(metrics):
    return {series: value for series, value in metrics.items() if series.startswith("weft_link_up")}


def test_a_lost_link_keeps_its_series_and_problems_are_a_part_of_the_whole(site):
    healthy = links_of(scrape(site.url + "metrics"))
    assert list(healthy.values()) == [1] * 16
    assert not links_of(scrape(site.url + "metrics?ports=problems"))
    for fault in ("cut S1:3", "unplug H7", "degrade S2:4 1xEDR"):
        site.ask("inject", *fault.split())
    wait_until(lambda: len(site.ask("status")["findings"]) == 2, "the faults")
    site.ask("wait")
    site.ask("counters", "--fresh")
    whole, problems = scrape(site.url + "metrics"), scrape(site.url + "metrics?ports=problems")

    assert links_of(whole).keys() == healthy.keys()
    assert {" ".join(re.findall(r'(?:node|peer|port)="(\w+)"', series)): up
            for series, up in links_of(problems).items()} == {
        "S1 3 S4 2": 0, "S3 2 H7 1": 0, "S2 4 S5 3": 1}
    assert sum("_port_symbol_error_total" in series for series in problems) == 2
    assert set(scrape(site.url + "metrics?ports=none")) < set(problems) < set(whole)
    assert fetch(site.url + "metrics?ports=some")[0] == 400


def test_a_lost_link_keeps_its_series_across_a_restart(weft_sim, cleanup):
    fabric = weft_sim("fattree2 4")
    manager = fabric.start_weftd().wait_up()
    manager.ask("wait")
    url = cleanup.enter_context(Web(manager.env)).url + "metrics"
    healthy = links_of(scrape(url))
    manager.stop()
    fabric.command("cut S1:3")
    fabric.start_weftd().wait_up().ask("wait")
    after = links_of(scrape(url))
    assert after.keys() == healthy.keys()
    assert ['node="S1",port="3"' in series for series, up in after.items() if not up] == [True]


def test_jobs_have_series_while_they_run(site):
    site.ask("job", "start", "train", "H[0-5]", "--pattern", "ring")
    site.ask("inject", "unplug", "H5")
    wait_until(lambda: site.ask("jobs", "train")["absent_adapters"], "the loss")
    metrics = scrape(site.url + "metrics?ports=none")
    assert [metrics[f'weft_job_{name}{{name="train"}}']
            for name in ("adapters", "absent_adapters", "speed_ratio")] == [6, 1, 1]
    site.ask("job", "end", "train")
    assert {series: value for series, value in scrape(site.url + "metrics").items()
            if series.startswith("weft_job")} == {"weft_jobs": 0}


def test_adapters_can_go_by_their_ports_guids_as_in_infiniband_exporter(site):
    [host] = site.ask("nodes", "H3")["nodes"]
    for query, guid in (("", host["guid"]), ("?guids=port", host["port_guid"])):
        labels = f'{{guid="{guid}",hca="H3",lid="{host["lid"]}"}}'
        assert "infiniband_hca_info" + labels in scrape(site.url + "metrics" + query)
    assert host["guid"] != host["port_guid"]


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
