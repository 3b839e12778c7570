"""The page of `weft web`, in Chromium. All tests share one browser, and most one fabric."""
import re
import subprocess
from urllib.parse import parse_qsl, urlsplit

import pytest
from rig import BUILD, ROOT, Standalone, wait_until
from rig.cluster import write_cluster
from rig.page import Page
from rig.web import ODD_NAME, ODD_NAME_SHOWN, Web
from selenium.webdriver.common.keys import Keys

pytestmark = pytest.mark.xdist_group("browser")

POLLING = ("--perfmgr", "--perfmgr_sweep_time_s", 1)
GUEST = "0x0002c90300aa0001"
LONG_NAME = "hall2-row14-rack07-leaf-switch-0003"


@pytest.fixture(scope="module")
def browser():
    with Page() as browser:
        yield browser


@pytest.fixture
def page(browser):
    yield browser
    browser.driver.get("about:blank")
    assert browser.script_errors() == []


@pytest.fixture(scope="module")
def site():
    """Leaves S0 to S15 with 8 hosts each, and spines from S16 on, with a few faults."""
    with Standalone("fattree2 16") as home:
        manager = home.start_weftd(*POLLING).wait_up()
        for fault in ("traffic all 12", "traffic S7:10 75", "errors S1:10 2", "errors S9:13 900",
                      "errors S2:15 40", "degrade S14:12 1xSDR", "unplug H77",
                      f"rename S3 {LONG_NAME}"):
            manager.ask("inject", *fault.split())
        manager.ask("inject", "rename", "H5", ODD_NAME)
        wait_until(lambda: len(manager.ask("status")["findings"]) == 4
                   and manager.ask("links", "S14:12")["links"][0]["load"], "the faults")
        with Web(manager.env) as web:
            manager.url = web.url
            yield manager


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Eight machines of four rails, with a tenant on the first two and faults on others."""
    shape = write_cluster(tmp_path_factory.mktemp("page") / "topo", lacking=[(7, 3)])
    with Standalone(shape) as home:
        manager = home.start_weftd(*POLLING, "-P", home.file("keys", "Default=0x7fff: ALL;"),
                                   "-F", home.file("conf", "virt_enabled 2\n"))
        manager.wait_up()
        guids = [node["port_guid"] for node in manager.ask("nodes", "gpu[01-02]")["nodes"]]
        home.file("keys", f"Default=0x7fff: ALL;\nblue=0x10: {', '.join(guids)};")
        manager.ask("reload")
        manager.ask("inject", "ber", "all", "1e-9")
        manager.ask("inject", "cut", "gpu03 mlx5_2")
        manager.ask("inject", "vport", "gpu05 mlx5_1", GUEST)
        manager.ask("wait", GUEST)
        with Web(manager.env) as web:
            manager.url = web.url
            yield manager


def chosen(page):
    return dict(parse_qsl(urlsplit(page.driver.current_url).fragment))


def view(page):
    """The zoom and the centre, once the address has them."""
    return [float(number) for number in chosen(page).get("at", "1_0.5_0.5").split("_")]


def rows(page, selector):
    return [row.split("\t") for row in page.texts(selector + " tbody tr")]


def search(page, text, *keys):
    page.find("#search").clear()
    page.find("#search").send_keys(text, *keys)


def test_the_demonstration(standalone, cleanup, page):
    demo = subprocess.Popen([ROOT / "scripts/demo-web", BUILD, "--listen", "0"],
                            env=standalone().env(), stdout=subprocess.PIPE, text=True)
    cleanup.enter_context(demo)
    cleanup.callback(demo.terminate)
    page.open(next(found[0] for line in demo.stdout if (found := re.search(r"http://\S+/", line))))
    page.shows("#role", "Master, subnet up")
    page.shows("#tab", "link_slow")
    page.shows("#tab", "is gone, last on S19")
    page.draws("error")
    page.draws("amber")
    assert not page.pixels("accent")


def test_the_worst_links_are_ranked_and_can_be_pointed_at(site, page):
    page.open(site.url)
    page.follow("#colouring", "Errors")
    page.shows("#tab", "By errors")
    ranking = rows(page, "#tab")
    assert [link.split()[0] for _, link, _ in ranking] == ["S9:13", "S2:15", "S1:10"]
    assert [float(rate[:-2]) for _, _, rate in ranking] == pytest.approx([900, 40, 2], 0.1, 1.1)
    assert page.draws("error") and page.draws("amber")

    worst = page.draws("grave")
    page.point_at(*worst[len(worst) // 3])
    page.shows("#tip", "S9:13")
    assert re.search(r"errors [89]\d\d/s", page.text("#tip"))
    page.click_at(*worst[len(worst) // 3])
    page.shows("#subject", "symbol_errors")
    assert page.text("#subject h3").startswith("S9:13")

    # The slowed link is asked for six times what it can carry.
    page.follow("#colouring", "Load")
    page.shows("#tab", "By load")
    assert [(link.split()[0], float(load[:-1])) for _, link, load in rows(page, "#tab")[:2]] == [
        ("S14:12", pytest.approx(95, abs=5)), ("S7:10", pytest.approx(75, abs=5))]
    page.writes("75%")


def test_every_view_has_an_address(site, page):
    page.open(site.url)
    search(page, "S4:2", Keys.ENTER)
    page.shows("#subject h3", "S4:2 – H33:1")
    page.follow("#tabs", "Path")
    page.find("[name=from]").send_keys("H1")
    page.find("[name=to]").send_keys("H120", Keys.ENTER)
    page.shows("#tab", "H120:1")
    page.draws("accent")
    assert not page.text("#subject")
    hops = rows(page, "#tab")

    page.driver.back()
    page.shows("#subject h3", "S4:2")
    page.driver.forward()
    page.find("#zoom-in").click()
    zoom = wait_until(lambda: view(page)[0] > 1.9 and view(page), "the zoom in the address")
    page.follow("#colouring", "State")
    wait_until(lambda: "colour" in chosen(page) and view(page) == zoom, "the zoom to stay")
    page.open(page.driver.current_url)
    page.shows("#tab", "H120:1")
    assert (rows(page, "#tab"), view(page)) == (hops, zoom)
    assert page.find("[name=to]").get_attribute("value") == "H120"

    page.open(site.url + "#node=nobody&tab=constructor&colour=toString&page=-4&at=x_y")
    page.shows("#subject .error", "nobody")
    page.shows("#tab", "link_slow")


def test_a_refresh_disturbs_nothing(site, page):
    page.open(site.url + "#node=S12")
    page.shows("#subject", "Nothing is wrong.")
    page.draws("accent")
    ports, focused = page.find("#subject .scroll"), page.find("#subject tr:nth-child(16) a")
    page.run("arguments[0].focus()", focused)
    scrolled = ports.get_property("scrollTop")
    site.ask("inject", "traffic", "S12:16", 44)
    page.shows("#subject", "44%")
    assert ports.get_property("scrollTop") == scrolled > 0
    assert page.driver.switch_to.active_element == focused


def test_search_and_picture_work_by_keyboard(site, page):
    page.open(site.url)
    page.find("body").send_keys("/")
    page.driver.switch_to.active_element.send_keys("h12", Keys.DOWN, Keys.DOWN, Keys.UP, Keys.ENTER)
    page.shows("#subject h3", "H120")
    page.find("#search").send_keys(Keys.ESCAPE)
    wait_until(lambda: not page.text("#subject"), "Escape to close the selection")

    search(page, site.ask("nodes", "H9")["nodes"][0]["port_guid"], Keys.ENTER)
    page.shows("#subject h3", "H9")
    search(page, "rack07", Keys.ENTER)
    page.writes(LONG_NAME)
    zoom, x, _ = wait_until(lambda: "at" in chosen(page) and view(page), "the zoom")
    page.find("#picture").send_keys(Keys.LEFT, "+")
    wait_until(lambda: view(page)[1] < x and view(page)[0] > 1.9 * zoom, "the keys to act")

    search(page, "<script")
    page.follow("#matches", ODD_NAME_SHOWN)
    page.shows("#subject h3", ODD_NAME_SHOWN)
    assert page.run("return document.querySelectorAll('main script, main img').length") == 0


def test_on_a_phone(site, page):
    page.open(site.url + "#tab=path&from=rack07&to=H120", width=390, height=750)
    page.shows("#tab", "H120:1")
    assert page.run("""return [...document.querySelectorAll('#tab td a')]
        .every(name => name.getClientRects().length === 1)""")
    assert page.run("return document.documentElement.scrollWidth") == 390

    page.find("#fit").click()
    y = page.run("return document.getElementById('picture').getBoundingClientRect().top") + 100
    page.touch("touchStart", (180, y), (220, y))
    page.touch("touchMove", (120, y), (280, y))
    page.touch("touchEnd")
    wait_until(lambda: 3.5 < view(page)[0] < 4.5, "the pinch to zoom")

    search(page, "H77", Keys.ENTER)
    page.shows("#subject", "Gone from the fabric")
    assert 0 < page.run("return arguments[0].getBoundingClientRect().bottom",
                        page.find("#subject .error")) < 750


def luminance(colour):
    """As WCAG 2 defines it."""
    shares = [int(number) / 255 for number in re.findall(r"\d+", colour)[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in shares]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_all_text_has_the_contrast_of_wcag_aa(site, page):
    page.open(site.url + "#node=S9")
    page.shows("#subject", "Needs attention")
    for scheme in ("light", "dark"):
        page.scheme(scheme)
        for text, *colours in page.text_colours():
            darker, lighter = sorted(map(luminance, colours))
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (scheme, text)


def test_every_finding_can_be_reached(standalone, cleanup, page):
    manager = standalone("fattree2 16").start_weftd().wait_up()
    page.open(cleanup.enter_context(Web(manager.env)).url)
    for spine in range(16, 20):
        for port in range(1, 17):
            manager.ask("inject", "degrade", f"S{spine}:{port}", "1xEDR")
    manager.ask("inject", "unplug", "H9")
    page.follow("#tab", "link_slow 64")
    page.shows("#tab [aria-current]", "link_slow 64")
    seen = set(page.texts("#tab .card .text"))
    page.follow("#tab", "Next")
    page.shows("#tab", "Page 2 of 2")
    assert len(seen | set(page.texts("#tab .card .text"))) == 64


def test_a_dead_cable_shows_beside_its_twin(standalone, cleanup, page):
    manager = standalone("fattree2 4").start_weftd().wait_up()
    for fault in ("connect S0:2 S4:2", "cut S0:3"):
        manager.ask("inject", *fault.split())
    assert manager.ask("links", "S0:3")["links"][0]["to"]["node"] == "S4"
    manager.ask("wait", "S0:2")
    page.open(cleanup.enter_context(Web(manager.env)).url + "#node=S0&at=1_0.5_0.5")
    page.draws("accent")
    seen = set()
    page.point_at(*page.draws("error")[0])
    leaf, spine = page.run("""
        const {left, top, width, height} = arguments[0].getBoundingClientRect();
        return [[left, top + height / 3], [left + width / 3, top]]""", page.find("#picture"))
    for x in range(int(leaf[0]) + 80, int(spine[0]), 4):
        page.point_at(x, leaf[1])
        seen.add(page.text("#tip").split(" · load")[0])
    assert {"S0:2 – S4:2 · active", "S0:3 – S4:1 · down"} <= seen


def test_it_says_what_is_unmeasured_old_or_out_of_reach(standalone, cleanup, page):
    home = standalone("fattree2 4")
    manager = home.start_weftd().wait_up()
    manager.ask("inject", "errors", "S1:3", 40)
    web = cleanup.enter_context(Web(manager.env))
    page.open(web.url + "#node=S1")
    page.shows("#subject", "not measured, since polling is off")
    page.shows("#tab", "not measured, since polling is off")
    manager.ask("counters", "--fresh")
    page.shows("#summary", " s old, polling off")
    page.shows("#subject", "the counters are old")
    assert "Nothing is wrong" not in page.text("main")

    web.freeze(True)
    page.shows("#alarm", "No answer has come from weft web")
    assert re.search(r"\d+ s ago", page.text("#alarm")) and page.text("#role") == "Out of date"

    # The page sees nothing of this restart, after which the log is longer than it was.
    manager.stop()
    manager = home.start_weftd().wait_up()
    for fault in ("cut S0:3", "cut S2:4", "unplug H3", "unplug H6"):
        manager.ask("inject", *fault.split())
    manager.ask("wait")
    web.freeze(False)
    wait_until(lambda: page.texts("#events li span")[::-1] == [
        event["text"] for event in manager.ask("events", "--last", 300)["events"]], "the new log")
    page.shows("#role", "Master")
    assert not page.text("#alarm")

    manager.stop()
    page.shows("#alarm", "weftd does not answer")


def test_one_sweep_gives_no_rates_and_so_no_all_clear(standalone, cleanup, page):
    manager = standalone("fattree2 4").start_weftd("--perfmgr").wait_up()
    manager.ask("inject", "errors", "S1:3", 40)
    wait_until(lambda: manager.ask("status")["perfmgr"]["sweeps"], "the first sweep")
    page.open(cleanup.enter_context(Web(manager.env)).url)
    page.shows("#tab", "not every port has been measured")
    manager.ask("inject", "errors", "S1:3", 0)
    manager.ask("perfmgr", "sweep_time", 1)
    page.shows("#tab", "Nothing is wrong.")


def test_machines_show_their_rails_and_guests(cluster, page):
    page.open(cluster.url + "#tab=machines")
    page.shows("#tab", "mlx5_2 down")
    assert rows(page, "#tab") == [["gpu03", "●●✕●", "0", "mlx5_2 down"],
                                  ["gpu07", "●●●○", "0", "mlx5_3 lacking"]]
    page.follow("#tab", "All")
    page.follow("#tab", "gpu05")
    page.shows("#subject", "Nothing is wrong.")
    assert [row[:3] for row in rows(page, "#subject")] == [
        *([str(rail), f"mlx5_{rail}", f"leaf{rail}:5"] for rail in range(4)),
        [GUEST, "active", "shared"]]
    page.draws("accent")
    search(page, GUEST, Keys.ENTER)
    page.shows("#subject h3", "gpu05 mlx5_1")
    page.follow("[data-key=Guests]", "0x7fff")
    page.shows("#subject h3", "Default")


def test_a_tenant_is_lit_with_its_diagnosis(cluster, page):
    page.open(cluster.url + "#tab=tenants")
    page.follow("#tab", "blue")
    page.shows("#subject", "8 adapters, with routes over")
    assert "problem" not in page.text("#subject")
    page.draws("accent")
    page.writes("gpu02 mlx5_3")
    cluster.ask("inject", "cut", "gpu02 mlx5_1")
    page.shows("#subject", "rail_dead")
    assert "gpu03" not in page.text("#subject")
    cluster.ask("inject", "restore", "gpu02 mlx5_1")


def test_a_job_is_lit_with_its_diagnosis(cluster, page):
    cluster.ask("job", "start", "train", "gpu[03-04]", "--pattern", "ring")
    page.open(cluster.url + "#tab=jobs")
    page.follow("#tab", "train")
    page.shows("#subject", '"gpu03 mlx5_2" port 1 is not in service')
    assert rows(page, "#tab")[0][:3] == ["train", "8 (1 absent)", "100%"]
    page.writes("gpu04 mlx5_0")
    page.draws("accent")
    cluster.ask("job", "end", "train")


def test_a_link_plots_its_counters_and_bit_error_rate(cluster, page):
    page.open(cluster.url + "#colour=ber&tab=worst")
    wait_until(lambda: cluster.weft("counters", "leaf2:21", "--since", "1h").returncode == 0,
               "a quiet period")
    cluster.ask("inject", "ber", "leaf2:21", "2e-5")
    cluster.ask("inject", "traffic", "leaf2:21", 50)
    page.shows("#tab tbody tr:first-child", "leaf2:21")
    page.follow("#tab", "leaf2:21")
    page.shows("[data-key=raw_ber] figcaption", "leaf2:21 up to 2.0e-5")
    page.shows("[data-key=transmit_bytes_per_s] figcaption", "leaf2:21 up to 100 Gb/s")
    heights = re.findall(r"[V ]([\d.]+)H", page.find("[data-key=raw_ber] path.series-0")
                         .get_attribute("d"))
    assert float(heights[0]) > float(heights[-1]) + 30
    page.draws("error")


def test_the_history_is_searched_by_time_and_node(cluster, page):
    page.open(cluster.url)
    page.find("[name=since]").send_keys("1h")
    page.find("[name=about]").send_keys("gpu03", Keys.ENTER)
    page.shows("#events", "The history begins")
    wanted = cluster.ask("events", "--since", "1h", "--node", "gpu03")["events"]
    assert page.texts("#events .kind")[::-1] == [event["kind"] for event in wanted] != []
    page.follow("#events", wanted[0]["kind"])
    page.shows("#subject", "gpu03 mlx5_2")
    page.open(cluster.url + "#until=2001-01-01")
    page.shows("#events", "Nothing fits")
