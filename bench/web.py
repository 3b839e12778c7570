"""Measures the size of a scrape, and how long the page's thread is busy, on a simulated fabric.

usage: PYTHONPATH=tests/system python3 bench/web.py [SHAPE]
"""
import statistics
import sys
import time

from rig import Manager, Standalone, wait_until
from rig.page import Page
from rig.web import Web, fetch_bytes

ROUNDS = 5

# Every task on the page's thread that takes over 50 ms.
NOTE_LONG_TASKS = """
    window.tasks = [];
    new PerformanceObserver(list => tasks.push(...list.getEntries().map(task => task.duration)))
        .observe({type: 'longtask'});
"""


def measure_scrapes(url: str) -> None:
    for query, encoding in (("all", "identity"), ("all", "gzip"), ("problems", "identity")):
        seconds = []
        for _ in range(3):
            began = time.monotonic()
            body = fetch_bytes(f"{url}metrics?ports={query}",
                               headers={"Accept-Encoding": encoding})[2]
            seconds.append(time.monotonic() - began)
        print(f"ports={query}, {encoding}: {len(body):,} bytes, {statistics.median(seconds):.2f} s")


def measure_refreshes(manager: Manager, page: Page) -> None:
    """The thread's processor time is given too, since other programs lengthen its tasks."""
    def thread_ms() -> float:
        metrics = page.driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
        return 1000 * next(float(each["value"]) for each in metrics if each["name"] == "ThreadTime")

    page.send("Performance.enable")
    page.run(NOTE_LONG_TASKS)
    longest, spent = [], []
    for port in range(20, 20 + ROUNDS):
        before = thread_ms()
        manager.ask("inject", "cut", f"S3:{port}")
        page.writes("down")
        page.shows("#tab", f'"S3" port {port}')
        time.sleep(2)
        page.await_picture()
        longest.append(max(page.run("return tasks.splice(0)"), default=0))
        spent.append(thread_ms() - before)
    print(f"refresh: longest task {statistics.median(longest):.0f} ms (0 is under 50), "
          f"{statistics.median(spent):.0f} ms of processor time in all")


def main() -> None:
    with Standalone(sys.argv[1] if sys.argv[1:] else "fattree3 36") as home:
        manager = home.start_weftd().wait_up()
        for fault in ("traffic all 12", "errors S1:20 40", "degrade S2:20 1xEDR"):
            manager.ask("inject", *fault.split())
        wait_until(lambda: bool(manager.ask("status")["findings"]), "the slow link")
        for _ in range(2):
            manager.ask("counters", "H0", "--fresh")
        with Web(manager.env) as web, Page() as page:
            measure_scrapes(web.url)
            page.open(web.url)
            measure_refreshes(manager, page)


if __name__ == "__main__":
    main()
