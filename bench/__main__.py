"""Measures Weft beside tuned OpenSM on ibsim, and prints Markdown tables."""
import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from rig import WEFTD, Ibsim, peer_program, topology

from .measure import Run, replay_s
from .table import summary, table_row

Figures = dict[str, float]

MIN_ROUNDS = 3

BRING_UP = "Cold bring-up (s)"
SMPS = "SMPs sent for it"
ROUTING = "Routing plus verification (s)"
REPAIR = "One cut cable, to the last LFT write (s)"
REPAIR_SMPS = "SMPs sent for that"
SLOWEST = "Slowest SA answer during a repair (s)"
REFUSED = "Queries refused during it"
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
        to_switches = [port for port, peer in cables if peer in switches]
        if 1 < len(to_switches) < len(cables):
            found.append(name + to_switches[-1])
    return found[1:]


def measure(run: Run, part: str, cuts: Sequence[str], seconds: int) -> Figures:
    if part == "routing":
        return {ROUTING: run.routing_s}
    if part == "repair":
        return dict(zip((REPAIR, REPAIR_SMPS), run.repair(cuts[0])))
    smps = sum(run.bring_up_smps.values())
    if part == "smps":
        return {"SMPs of a cold bring-up": smps, **dict(run.bring_up_smps.most_common())}
    figures = {BRING_UP: run.bring_up_s, SMPS: smps, ROUTING: run.routing_s}
    rates = {BY_GID: run.paths_per_second("gid", seconds),
             BY_LID: run.paths_per_second("lid", seconds)}
    figures[REPAIR], figures[REPAIR_SMPS] = run.repair(cuts[0])
    figures[SLOWEST], figures[REFUSED] = run.answers_in_repair(cuts[-1])
    return {**figures, **rates, MEMORY: run.peak_mib()}


def compare(part: str, fabric: str, engine: str, seconds: int, rounds: int) -> None:
    """The managers take turns, so that a slow spell of the machine falls on both."""
    text = topology(fabric)
    cuts = uplinks(text)
    # dfsssp needs VLs against credit loops, and gets them only with QoS.
    flags = ["-n", "64", "-R", engine] + ["-Q"] * (engine == "dfsssp")
    if part in ("scale", "repair") and len(cuts) < 2:
        sys.exit(f"{fabric} has too few leaves with a spare uplink to cut")
    ours, theirs, replays_s, engines = [], [], [], set()
    for turn in range(rounds):
        print(f"{fabric}: round {turn + 1} of {rounds}", file=sys.stderr)
        with Ibsim(text) as ibsim:
            ours.append(measure(Run(ibsim, WEFTD, []), part, cuts, seconds))
        with Ibsim(text) as ibsim:
            run = Run(ibsim, peer_program("opensm"), flags)
            engines.add(run.engine())
            theirs.append(measure(run, part, cuts, seconds))
        if part == "scale":
            replays_s.append(replay_s(text))

    hosts = len(re.findall(r"^Ca\s", text, re.MULTILINE))
    print(f"\n| `{Path(fabric).name}`, {hosts:,} hosts: median (range) of {rounds} runs | Weft "
          f"| OpenSM ({', '.join(sorted(engines))}) | Weft's lead |\n|---|---:|---:|---:|")
    for row in dict.fromkeys(row for figures in ours + theirs for row in figures):
        print(table_row(row, [figures.get(row, 0) for figures in ours],
                        [figures.get(row, 0) for figures in theirs], row in MORE_IS_BETTER))
    if replays_s:
        print(f"\nibsim alone needs {summary(replays_s)} s for the SMPs of Weft's bring-up.")
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench BENCH_FLAGS=...", description=__doc__,
                                     epilog="With no option: --scale 'fattree3 36' --smps "
                                            "'fattree3 36' --repair 'fattree3 24'. Times mean "
                                            "something only on an otherwise idle machine.")
    for name, text in (("scale", "bring-up, routing, repair, queries and memory, against ftree"),
                       ("smps", "the SMPs of a bring-up by attribute, against ftree"),
                       ("repair", "only the repair of a cut cable, against ftree"),
                       ("routing", "only routing, against ftree"),
                       ("dfsssp", "only routing, against dfsssp")):
        parser.add_argument(f"--{name}", metavar="SHAPE|FILE", action="append", default=[],
                            help=text)
    parser.add_argument("--seconds", type=int, default=5, help="for each rate of queries")
    parser.add_argument("--rounds", type=int, default=MIN_ROUNDS,
                        help=f"runs of each manager, at least {MIN_ROUNDS}")
    options = parser.parse_args()
    if options.rounds < MIN_ROUNDS:
        parser.error(f"a median needs at least {MIN_ROUNDS} rounds")
    if not (options.scale or options.smps or options.repair or options.routing or options.dfsssp):
        options.scale = options.smps = ["fattree3 36"]
        options.repair = ["fattree3 24"]

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"On {len(os.sched_getaffinity(0))} cores of {model[1] if model else 'this machine'}, "
          f"with a load average of {os.getloadavg()[0]:.1f} at the start.")
    for part in ("scale", "smps", "repair", "routing"):
        for fabric in getattr(options, part):
            compare(part, fabric, "ftree", options.seconds, options.rounds)
    for fabric in options.dfsssp:
        compare("routing", fabric, "dfsssp", options.seconds, options.rounds)


main()
