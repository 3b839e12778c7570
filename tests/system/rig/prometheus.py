"""Debian's Prometheus, scraping every second."""
import json
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from .programs import ROOT, free_port, wait_until
from .web import fetch

PROMETHEUS = ROOT / "build/prometheus/usr/bin/prometheus"
PROMTOOL = ROOT / "build/prometheus/usr/bin/promtool"


def describe_job(name: str, urls: Sequence[str]) -> dict[str, Any]:
    return {"job_name": name, "params": parse_qs(urlsplit(urls[0]).query),
            "static_configs": [{"targets": [urlsplit(url).netloc for url in urls]}]}


class Prometheus:
    """For use in a `with` block. `jobs` has the addresses to scrape for each job's name."""

    def __init__(self, folder: Path, jobs: Mapping[str, Sequence[str]], rules: str) -> None:
        (folder / "rules.yml").write_text(rules)
        (folder / "prometheus.yml").write_text(json.dumps({
            "global": {"scrape_interval": "1s", "evaluation_interval": "250ms"},
            "rule_files": ["rules.yml"],
            "scrape_configs": [describe_job(name, urls) for name, urls in jobs.items()]}))
        self.address = f"127.0.0.1:{free_port()}"
        self.started = time.time()
        with open(folder / "prometheus.log", "w") as log:
            self.process = subprocess.Popen(
                [PROMETHEUS, "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                 f"--web.listen-address={self.address}"], cwd=folder, stdout=log, stderr=log)

    def __enter__(self) -> "Prometheus":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def wait_ready(self) -> "Prometheus":
        def is_ready() -> bool:
            try:
                return fetch(f"http://{self.address}/-/ready")[0] == 200
            except OSError:
                return False

        wait_until(is_ready, "Prometheus")
        return self

    def get(self, route: str, **arguments: object) -> Any:
        status, text = fetch(f"http://{self.address}/api/v1/{route}?{urlencode(arguments)}")
        if status != 200:
            raise RuntimeError(f"{route} {arguments} gave {status}: {text}")
        return json.loads(text)["data"]

    def now(self, query: str) -> list[dict[str, str]]:
        """The labels of the series that a query gives."""
        return [each["metric"] for each in self.get("query", query=query)["result"]]

    def ever(self, query: str) -> list[dict[str, str]]:
        """The same for any time since the start."""
        found = self.get("query_range", query=query, start=self.started, end=time.time(), step=0.25)
        return [each["metric"] for each in found["result"]]
