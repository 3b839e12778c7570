"""A small GPU cluster as a topology file: each machine has one adapter on each rail's leaf."""
from collections.abc import Collection
from pathlib import Path

RAILS, SPINES = 4, 4


def write_cluster(path: Path, machines: int = 8, lacking: Collection[tuple[int, int]] = (),
                  swapped: Collection[int] = ()) -> str:
    """Machines are gpu01 and so on. Those in `swapped` have rails 0 and 1 crossed."""
    cables = [("admin mlx5_0", 1, "leaf0", 30)]
    for number in range(1, machines + 1):
        for rail in range(RAILS):
            leaf = rail ^ 1 if number in swapped and rail < 2 else rail
            if (number, rail) not in lacking:
                cables.append((f"gpu{number:02} mlx5_{rail}", 1, f"leaf{leaf}", number))
    cables += [(f"leaf{leaf}", 20 + 2 * spine + twin, f"spine{spine}", 1 + 2 * leaf + twin)
               for leaf in range(RAILS) for spine in range(SPINES) for twin in range(2)]
    nodes: dict[str, list[str]] = {}
    for one, port, other, other_port in cables:
        nodes.setdefault(one, []).append(f'[{port}]\t"{other}"[{other_port}]\t# 4xHDR\n')
        nodes.setdefault(other, []).append(f'[{other_port}]\t"{one}"[{port}]\t# 4xHDR\n')
    path.write_text("".join(f'{"Ca 1" if " " in name else "Switch 36"} "{name}"\n{"".join(lines)}\n'
                            for name, lines in nodes.items()))
    return str(path)
