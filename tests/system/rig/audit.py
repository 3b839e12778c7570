"""Judges a configured fabric from what infiniband-diags read back, and from nothing of Weft's."""
import graphlib
import re
from collections import Counter
from dataclasses import dataclass, field

from .fabric import Fabric

Port = tuple[int, int]  # the GUID of a switch or of an adapter's port, and a port number

END = r"(CA|SW|RT) +(\d+) +(\d+) (0x[0-9a-f]{16})"
CABLE = re.compile(rf"^{END} \S+ \S+ - {END}", re.MULTILINE)
TABLE = re.compile(r"Unicast lids .* guid (0x[0-9a-f]{16}) .*\n.*\n.*\n((?:0x.*\n)*)")


@dataclass
class Audit:
    lids: dict[int, int] = field(default_factory=dict)  # base LID by GUID
    tables: dict[int, dict[int, int]] = field(default_factory=dict)  # by switch: port by LID
    cables: dict[Port, Port] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    def check_lids(self) -> None:
        self.faults += [f"LID {lid} is on {count} ports"
                        for lid, count in Counter(self.lids.values()).items()
                        if count > 1 or not 0 < lid < 0xC000]

    def follow(self, switch: int, target: int, lid: int) -> list[Port] | None:
        """The switch ports that a packet leaves by; None if it does not arrive."""
        path: list[Port] = []
        while switch in self.tables and len(path) < 64:
            port = self.tables[switch].get(lid)
            if port == 0:
                break
            if port is None or (switch, port) not in self.cables:
                return None
            path.append((switch, port))
            switch = self.cables[switch, port][0]
        return path if switch == target else None

    def check_routes(self, lmc: int) -> None:
        """Hosts reach every LID, switches reach every host, and host traffic has no cycle."""
        leaves = {far[0] for near, far in self.cables.items()
                  if near[0] not in self.tables and far[0] in self.tables}
        waits_for: dict[Port, set[Port]] = {}
        for target, base in self.lids.items():
            is_host = target not in self.tables
            for lid in range(base, base + (1 << lmc if is_host else 1)):
                for switch in self.tables if is_host else leaves:
                    path = self.follow(switch, target, lid)
                    if path is None:
                        self.faults.append(f"switch {switch:#x} does not reach LID {lid}")
                    elif is_host and switch in leaves:
                        for held, wanted in zip(path, path[1:]):
                            waits_for.setdefault(held, set()).add(wanted)
        try:
            graphlib.TopologicalSorter(waits_for).prepare()
        except graphlib.CycleError as cycle:
            self.faults.append(f"credit loop through {len(cycle.args[1]) - 1} links")


def audit(fabric: Fabric, lmc: int = 0, host: str | None = None) -> Audit:
    """Reads the whole fabric, assuming one lane. A sound one gives no `faults`."""
    result = Audit()
    for match in CABLE.finditer(fabric.output("ibnetdiscover", "-p", host=host)):
        _, lid, port, guid, _, _, far_port, far_guid = match.groups()
        result.lids[int(guid, 16)] = int(lid)
        result.cables[int(guid, 16), int(port)] = (int(far_guid, 16), int(far_port))
    for guid, rows in TABLE.findall(fabric.output("dump_fts", "-n", host=host)):
        entries = (row.split() for row in rows.splitlines())
        result.tables[int(guid, 16)] = {int(lid, 16): int(port) for lid, port in entries}
    if not result.cables:
        result.faults.append("ibnetdiscover found no cable")
    result.faults += [f"not Active: {' '.join(line.split())}"
                      for line in fabric.output("iblinkinfo", "-l", host=host).splitlines()
                      if "LinkUp" in line and "Active/" not in line]
    result.check_lids()
    result.check_routes(lmc)
    return result
