"""Measures Weft beside tuned OpenSM on ibsim, and prints Markdown tables."""
import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from rig import WEFTD, Ibsim, peer_program, topology

from .measure import Run, replay_s

Figures = dict[str, float]

BRING_UP = "Cold bring-up (s)"
SMPS = "SMPs sent for it"
ROUTING = "Routing plus verification (s)"
REPAIR = "One cut cable, to the last LFT write (s)"
REPAIR_SMPS = "SMPs sent for that"
SLOWEST = "Slowest SA answer during a repair (s)"
BY_GID = "PathRecords a second, by GID"
BY_LID = "PathRecords a second, by LID"
MEMORY = "Peak memory (MiB)"
MORE_IS_BETTER = {BY_GID, BY_LID}


def uplinks(text: str) -> list[str]:
    """The last uplink of each leaf but the first, as ibsim's console names a port."""
    switches = dict(re.findall(r'^Switch\s+\d+ ("[^"]+").*\n((?:\[.*\n)+)', text, re.MULTILINE))
    found = []
    for name, ports in switches.items():
        cables = re.findall(r'^(\[\d+\])\s*("[^"]+")', ports, re.MULTILINE)
        trunks = [port for port, peer in cables if peer in switches]
        if 1 < len(trunks) < len(cables):
            found.append(name + trunks[-1])
    return found[1:]


def measure(run: Run, part: str, cuts: Sequence[str], seconds: int) -> Figures:
    if part == "routing":
        return {ROUTING: run.routing_s}
    if part == "repair":
        return dict(zip((REPAIR, REPAIR_SMPS), run.repair(cuts[0])))
    figures = {BRING_UP: run.bring_up_s, SMPS: run.bring_up_smps, ROUTING: run.routing_s}
    rates = {BY_GID: run.paths_per_second("gid", seconds),
             BY_LID: run.paths_per_second("lid", seconds)}
    figures[REPAIR], figures[REPAIR_SMPS] = run.repair(cuts[0])
    figures[SLOWEST] = run.slowest_answer_in_repair(cuts[-1])
    return {**figures, **rates, MEMORY: run.peak_mib()}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def compare(part: str, fabric: str, engine: str, seconds: int) -> None:
    text = topology(fabric)
    cuts = uplinks(text)
    flags = ["-n", "64", "-R", engine]
    if part != "routing" and len(cuts) < 2:
        sys.exit(f"{fabric} has too few leaves with a spare uplink to cut")
    with Ibsim(text) as ibsim:
        ours = measure(Run(ibsim, WEFTD, []), part, cuts, seconds)
    with Ibsim(text) as ibsim:
        # Lanes, which dfsssp needs against credit loops, come only with QoS.
        run = Run(ibsim, peer_program("opensm"), flags + ["-Q"] * (engine == "dfsssp"))
        used = run.engine()
        theirs = measure(run, part, cuts, seconds)

    hosts = len(re.findall(r"^Ca\s", text, re.MULTILINE))
    print(f"\n| `{Path(fabric).name}`, {hosts:,} hosts | Weft | OpenSM ({used}) | Weft's lead |")
    print("|---|---:|---:|---:|")
    for row, value in ours.items():
        lead = value / theirs[row] if row in MORE_IS_BETTER else theirs[row] / value
        print(f"| {row} | {number(value)} | {number(theirs[row])} | {number(lead)}x |", flush=True)
    if part == "scale":
        alone_s = replay_s(text)
        print(f"\nibsim alone needs {number(alone_s)} s for the SMPs of Weft's bring-up, "
              f"which takes {ours[BRING_UP] / alone_s:.2f} times that.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench BENCH_FLAGS=...", description=__doc__,
                                     epilog="With no option: --scale 'fattree3 36' --repair "
                                            "'fattree3 24', which takes about five minutes.")
    for name, text in (("scale", "bring-up, routing, repair, queries and memory, against ftree"),
                       ("repair", "only the repair of a cut cable, against ftree"),
                       ("routing", "only routing, against ftree"),
                       ("dfsssp", "only routing, against dfsssp")):
        parser.add_argument(f"--{name}", metavar="SHAPE|FILE", action="append", default=[],
                            help=text)
    parser.add_argument("--seconds", type=int, default=5, help="for each rate of queries")
    options = parser.parse_args()
    if not (options.scale or options.repair or options.routing or options.dfsssp):
        options.scale, options.repair = ["fattree3 36"], ["fattree3 24"]

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"On {len(os.sched_getaffinity(0))} cores of {model[1] if model else 'this machine'}.")
    for part in ("scale", "repair", "routing"):
        for fabric in getattr(options, part):
            compare(part, fabric, "ftree", options.seconds)
    for fabric in options.dfsssp:
        compare("routing", fabric, "dfsssp", options.seconds)


main()
