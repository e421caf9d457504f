"""How `ibcheck fabric` grows with the fabric."""
from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path

from fat_tree import fat_tree
from images import BUILD
from table import ratio


def cost(dump: Path) -> float:
    """Processor seconds, with the dump as its own plan, and with a page."""
    child = subprocess.Popen([BUILD / "bin/ibcheck", "fabric", "--from", dump, "--plan", dump, "--html", os.devnull],
                             stdout=subprocess.DEVNULL, env={"SLURM_CONF": "/nonexistent"})
    _, status, usage = os.wait4(child.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 1
    return float(usage.ru_utime + usage.ru_stime)


def growth(runs: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        dumps = [Path(folder, str(pods)) for pods in (130, 13)]
        cables = []
        for dump in dumps:
            net = fat_tree(pods=int(dump.name), leaves=16, spines=20, hosts=20, cores=16, rails=8, ports=144)
            for leaf in range(1, 16 * int(dump.name), 16):
                net.cut((f"leaf{leaf}", 80))
            dump.write_text(net.dump())
            cables.append(len(net.cables()))
        turns = [[cost(dump) for dump in dumps] for _ in range(runs)]
    ratio(f"`ibcheck fabric` on a made-up dump of {cables[0]:,} cables, against one of {cables[1]:,}",
          [(large, small) for large, small in turns], 15)
