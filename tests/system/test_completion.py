"""Bash's completion offers what fits the place of the word."""
import shlex
import subprocess

from rig import ROOT, WEFT, wait_until

SCRIPT = """. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _weft "$1"; echo "${COMPREPLY[@]}"
"""


def test_it_offers_nodes_formats_and_actions(standalone):
    manager = standalone("fattree2 4").start_weftd().wait_up()
    for node, name in (("S5", "MF0;spine2:MQM8700/U1"), ("H6", "gpu1 mlx5_0"),
                       ("H7", "gpu$(echo 7)")):
        manager.ask("inject", "rename", node, name)
        wait_until(lambda: manager.weft("nodes", name).returncode == 0, name)

    def offers(line):
        words = [WEFT, "--socket", manager.socket, *shlex.split(line)]
        return subprocess.check_output(["bash", "-c", SCRIPT, ROOT / "packaging/completion.bash",
                                        *words], text=True).split()

    assert offers("undr") == offers("help undr") == ["undrain"]
    assert offers("why g") == offers("path H1 g") == offers("events --node g") == ["gpu1"]
    assert offers("drain --reason H S4 sp") == offers("port reset sp") == ["spine2"]
    # Bash makes words of their own of a colon and an equals sign.
    assert offers("path S4 : 2 g") == offers("events --node = g") == ["gpu1"]
    assert offers("why S4 : H") == offers("why S4 :") == []
    assert offers("export sl") == ["slurm", "slurm-block"]
    assert offers("export i") == ["ibnetdiscover"]
    assert offers("port ''") == ["reset", "disable", "enable"]
    assert offers("links --pr") == ["--problems"]
    assert offers("path H1 H2 H") == offers("drain --reason H") == offers("diff H") == []
    assert offers("--socket ''") == []
