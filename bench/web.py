"""Measures the size of a scrape, and how long the page's thread is busy, on a simulated fabric.

usage: PYTHONPATH=tests/system python3 bench/web.py [SHAPE]
"""
import json
import statistics
import sys
import time

from rig import Manager, Standalone, wait_until
from rig.page import Page
from rig.web import Web, fetch_bytes

ROUNDS = 5


def measure_scrapes(url: str) -> None:
    for query, encoding in (("all", "identity"), ("all", "gzip"), ("problems", "identity")):
        seconds = []
        for _ in range(3):
            began = time.monotonic()
            body = fetch_bytes(f"{url}metrics?ports={query}",
                               headers={"Accept-Encoding": encoding})[2]
            seconds.append(time.monotonic() - began)
        print(f"ports={query}, {encoding}: {len(body):,} bytes, {statistics.median(seconds):.2f} s")


def longest_tasks_ms(page: Page) -> list[float]:
    """Between each two marks in the trace. It is processor time, which no other load lengthens."""
    log = page.driver.get_log("performance")
    messages = (json.loads(line["message"])["message"] for line in log)
    events = [each["params"] for each in messages if each["method"] == "Tracing.dataCollected"]
    marks = sorted((each["ts"], each["tid"]) for each in events if each["name"] == "TimeStamp")
    assert len(marks) == ROUNDS + 1, "the trace is incomplete"
    return [max(each.get("tdur", 0) for each in events
                if each["tid"] == thread and begin <= each["ts"] < end) / 1000
            for (begin, thread), (end, _) in zip(marks, marks[1:])]


def measure_refreshes(manager: Manager, page: Page) -> None:
    page.run("console.timeStamp()")
    for port in range(20, 20 + ROUNDS):
        manager.ask("inject", "cut", f"S3:{port}")
        page.shows("#tab", f'"S3" port {port}')
        page.await_picture()
        page.run("console.timeStamp()")
    longest = longest_tasks_ms(page)
    print(f"a refresh's longest task on the page's thread: {statistics.median(longest):.0f} ms "
          f"({min(longest):.0f} to {max(longest):.0f})")


def main() -> None:
    with Standalone(sys.argv[1] if sys.argv[1:] else "fattree3 36") as home:
        manager = home.start_weftd().wait_up()
        for fault in ("traffic all 12", "errors S1:20 40", "degrade S2:20 1xEDR"):
            manager.ask("inject", *fault.split())
        wait_until(lambda: bool(manager.ask("status")["findings"]), "the slow link")
        for _ in range(2):
            manager.ask("counters", "H0", "--fresh")
        with Web(manager.env) as web, Page(traced=True) as page:
            measure_scrapes(web.url)
            page.open(web.url)
            measure_refreshes(manager, page)


if __name__ == "__main__":
    main()
