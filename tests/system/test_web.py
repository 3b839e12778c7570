"""`weft web`: its metrics under promtool, and its page in Chromium."""
import json
import re
import shutil
import subprocess
import urllib.error
import urllib.request

import pytest
from rig import BUILD, ROOT, WEFT, wait_until
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

PROMTOOL = ROOT / "build/prometheus/usr/bin/promtool"
ODD_NAME = '<script>alert("x")</script><img src=x>\n\x1b[31m\\'
ODD_NAME_SHOWN = ODD_NAME.replace("\n", "\\x0a").replace("\x1b", "\\x1b")

COUNT_PIXELS = """
    const canvas = document.getElementById('picture');
    const colour = getComputedStyle(canvas).getPropertyValue('--' + arguments[0]).trim();
    const wanted = [1, 3, 5].map(at => parseInt(colour.slice(at, at + 2), 16));
    const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let i = 0; i < data.length; i += 4)
        count += data[i + 3] > 200 && wanted.every((value, j) => Math.abs(data[i + j] - value) < 6);
    return count;
"""


def serve(cleanup, env):
    """Starts `weft web`, and gives its address."""
    server = subprocess.Popen([WEFT, "web", "--listen", "0", "--json"], env=env,
                              stdout=subprocess.PIPE, text=True)

    def stop():
        server.terminate()
        assert server.wait(60) == 0

    cleanup.enter_context(server)
    cleanup.callback(stop)
    return next(found[0] for line in server.stdout if (found := re.search(r"http://\S+/", line)))


@pytest.fixture
def site(standalone, cleanup):
    manager = standalone("fattree2 4").start_weftd("--perfmgr").wait_up()
    manager.url = serve(cleanup, manager.env)
    return manager


def fetch(url, **options):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, **options), timeout=60) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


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
    metrics = scrape(serve(cleanup, manager.env) + "metrics")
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


@pytest.fixture
def browser(cleanup):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-quic", "no-first-run",
                 "disable-background-networking", "disable-dev-shm-usage", "no-proxy-server",
                 "window-size=1400,900", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
        options.add_argument("--" + flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    cleanup.callback(driver.quit)
    return driver


def test_the_page_of_the_demonstration(standalone, cleanup, browser):
    env = standalone().env()
    demo = subprocess.Popen([ROOT / "scripts/demo-web", BUILD, "--listen", "0"], env=env,
                            stdout=subprocess.PIPE, text=True)
    cleanup.enter_context(demo)
    cleanup.callback(demo.terminate)
    socket = next(line.split()[-2] for line in demo.stdout if "--socket" in line)
    browser.get(re.search(r"http://\S+/", demo.stdout.readline())[0])

    def part(name):
        return browser.find_element(By.ID, name)

    def shows(name, text):
        wait_until(lambda: text in part(name).text, f"{text!r} in #{name}")

    def is_drawn(colour):
        return browser.execute_script(COUNT_PIXELS, colour) > 20

    shows("role", "Master, subnet up")
    shows("findings", "link_slow")
    shows("findings", "link_errors")
    shows("lost", "H77, last on S19")
    wait_until(lambda: is_drawn("error") and is_drawn("warning"), "the faults in the picture")
    assert not is_drawn("accent")

    part("from").send_keys("H1")
    part("to").send_keys("H100", Keys.ENTER)
    shows("path", "H100:1")
    wait_until(lambda: is_drawn("accent"), "the path in the picture")

    part("search").send_keys("h77", Keys.ENTER)
    shows("node", "Gone from the fabric")
    browser.find_element(By.XPATH, "//label[.='Load']").click()
    shows("legend", "Under 25%")

    for fault in (["rename", "H5", ODD_NAME], ["cut", "S1:5"]):
        subprocess.run([WEFT, "--socket", socket, "inject", *fault], env=env, check=True)
    shows("events", '"S1" port 5')
    wait_until(lambda: part("search").clear() or part("search").send_keys("<script")
               or ODD_NAME_SHOWN in part("matches").text, "the new name")
    part("matches").find_element(By.TAG_NAME, "button").click()
    shows("node", ODD_NAME_SHOWN)
    assert browser.find_elements(By.CSS_SELECTOR, "main script, main img") == []
    assert [line for line in browser.get_log("browser") if line["level"] == "SEVERE"] == []
