"""Weft's own simulator, serving real programs through its preload library."""
import shlex

from .fabric import Served
from .programs import BUILD, WEFT


class WeftSim(Served):
    """`weft sim serve` on a shape, a file, or the text of a topology."""

    def __init__(self, shape: str) -> None:
        super().__init__()
        self.socket = self.folder / "sim"
        fabric = str(self.file("fabric.topo", shape)) if "\n" in shape else shape
        self.serve([str(WEFT), "sim", "serve", fabric], self.env(), "Simulating")

    def attachment(self, host: str | None) -> dict[str, str]:
        library = BUILD / "libweft-sim.so"
        if not library.is_file():
            raise FileNotFoundError(library)
        return {"WEFT_SIM_SOCKET": str(self.socket), "LD_PRELOAD": str(library),
                "WEFT_SIM_HOST": host or ""}

    def command(self, line: str) -> str:
        """One of the commands of `weft sim fault`, such as "cut S0:3"."""
        return self.output(WEFT, "sim", "fault", *shlex.split(line))
