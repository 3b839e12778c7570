"""Runs real programs on a private simulated fabric: managers, clients and an outside check.

    with Ibsim("fattree2 8") as fabric:
        manager = fabric.start_weftd()
        manager.wait_up()
        assert audit(fabric).faults == []
        fabric.command('Unlink "S0"[5]')
        print(manager.weft("status").stdout, fabric.run("sminfo", host="H3").stdout)

No program started here can reach a real InfiniBand device or the machine's own manager.
"""
from .audit import Audit, audit
from .fabric import Fabric, Ibsim, Standalone
from .manager import Manager
from .programs import BUILD, ROOT, WEFT, WEFTD, free_port, peer_program, topology, wait_until
from .weft_sim import WeftSim

__all__ = [
    "Audit", "BUILD", "Fabric", "Ibsim", "Manager", "ROOT", "Standalone", "WEFT", "WEFTD",
    "WeftSim", "audit", "free_port", "peer_program", "topology", "wait_until",
]
