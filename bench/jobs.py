"""Prints the table of job speeds in docs/jobs.md, from `weft plan`.

usage: python3 bench/jobs.py [--seeds FIRST COUNT] [TOPOLOGY PATTERN]...
"""
import argparse
import json
import os
import random
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import mean, median
from typing import Any

WEFT = Path(os.environ.get("WEFT_BUILD", Path(__file__).parent.parent / "build")) / "weft"
ONE_RING = "one ring"
ROWS = [("fattree3 16", ONE_RING), ("fattree3 16", "ring"), ("fattree3 16", "ring:8"),
        ("fattree3 16", "all-to-all"), ("fattree3 16 --cut 2", "ring"),
        ("fattree3 16 --cut 2", "ring:8")]
JOB_SIZES = 32, 64, 128, 256
LONGEST_RUN = 16
SHARE_IN_USE = 0.9


def plan(*words: str) -> Any:
    return json.loads(subprocess.check_output([str(WEFT), "plan", "--json", *words]))["engines"][0]


def hosts_by_leaf(topology: str) -> list[str]:
    """Port GUIDs, with those of one switch together."""
    with tempfile.TemporaryDirectory() as folder:
        plan(topology, "--dump", folder)
        links = (Path(folder) / "opensm-subnet.lst").read_text(errors="replace").splitlines()
    ends = [re.findall(r"PortGUID:(\w+)", link) for link in links
            if link.startswith("{ CA") and "Aggregation Node" not in link]
    return [f"0x{host}" for _, host in sorted((leaf, host) for host, leaf in ends)]


def scatter_jobs(hosts: list[str], rng: random.Random) -> list[list[str]]:
    """Fills the cluster as a scheduler does, with jobs made of runs of neighbours."""
    cuts = [0]
    while cuts[-1] < len(hosts):
        cuts.append(cuts[-1] + rng.randint(1, LONGEST_RUN))
    runs = [hosts[first:end] for first, end in zip(cuts, cuts[1:])]
    rng.shuffle(runs)
    idle = [host for run in runs for host in run][:int(SHARE_IN_USE * len(hosts))]
    place = {host: index for index, host in enumerate(hosts)}
    jobs = []
    for size in iter(lambda: rng.choice(JOB_SIZES), None):
        if size > len(idle):
            break
        jobs.append(sorted(idle[:size], key=place.__getitem__))
        del idle[:size]
    return jobs


def speeds(topology: str, pattern: str, hosts: list[str], seed: int) -> list[float]:
    """The mean over the jobs: before, started one by one, and fitted together."""
    rng = random.Random(seed)
    jobs = [rng.sample(hosts, len(hosts))] if pattern == ONE_RING else scatter_jobs(hosts, rng)
    words = [word for job in jobs
             for word in ("--job", ",".join(job), "--pattern", pattern.removeprefix("one "))]
    single, together = plan(topology, *words)["jobs"], plan(topology, *words, "--reroute")["jobs"]
    return [mean(job[field] for job in result) for result, field in
            [(single, "speed_before"), (single, "speed"), (together, "speed")]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs=2, type=int, default=[100, 21])
    parser.add_argument("rows", nargs="*")
    options = parser.parse_args()
    first, count = options.seeds
    for topology, pattern in list(zip(options.rows[::2], options.rows[1::2])) or ROWS:
        hosts = hosts_by_leaf(topology)
        columns = zip(*(speeds(topology, pattern, hosts, first + i) for i in range(count)))
        cells = [f"{median(column):.2f} ({min(column):.2f})" for column in columns]
        print(f"| `{Path(topology).name}` | {pattern} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
