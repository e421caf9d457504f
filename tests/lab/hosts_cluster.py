"""A cluster in namespaces, with the handles that tests need on its made-up adapters."""
from __future__ import annotations

import json
import re
import shlex
import shutil
from collections import Counter
from contextlib import contextmanager
from typing import Any, Callable, Iterator, Mapping

import sysfs
from cluster import AT_WORK, STOP_AGENTS, Cluster, wait_for
from namespaces import CONTROLLER, Layout, Namespaces

# What a site says that declares its fabric and its switch.
FABRIC = "Ports=mlx5_[0-{last}] Fabric=lab Switch=leaf1"


class Hosts(Cluster):
    def __init__(self, lab: Namespaces, declares: bool = True) -> None:
        super().__init__(lab.run, lab.nodes, CONTROLLER)
        self.lab = lab
        self.declares = declares
        self._slurm_files = {path: path.read_text() for path in (lab.etc / "slurm").iterdir()}

    def attempt(self, command: str, on: str = "", user: str = "", stdin: str = "") -> tuple[int, str]:
        # The locked-memory limit here is that of whoever runs the tests.
        status, output = super().attempt(command, on, user, stdin)
        return status, re.sub(r".*this job may lock only.*\n", "", output)

    def on_login_node(self, command: str, server: str = CONTROLLER) -> tuple[int, str]:
        """As on a host with neither Slurm's files nor a slurmd. Until it has them, Slurm knows only MUNGE's default."""
        script = ("mount -t tmpfs empty /etc/slurm; mkdir -p /run/munge;"
                  f" ln -sf ../munge.sock /run/munge/munge.socket.2; export SLURM_CONF_SERVER={server}; {command}")
        return self.attempt(f"unshare --mount --propagation unchanged bash -c {shlex.quote(script)}")

    def configure(self, *lines: str) -> None:
        fabric = [FABRIC.format(last=self.lab.layout.rails - 1)] if self.declares else []
        (self.lab.etc / "ibcheck/ibcheck.conf").write_text("\n".join([*fabric, *lines]) + "\n")

    def before(self, script: str) -> None:
        """Adds Bash that runs on a node just before each ibcheck command, with the subcommand in $1.

        The agents start anew, so that it applies to them too.
        """
        with open(self.lab.etc / "ibcheck/before", "a") as file:
            file.write(script + "\n")
        self.restart_agents()

    def mislead_agents(self, edit: Callable[[str], str]) -> None:
        """Gives ibcheck a changed slurm.conf, of which Slurm's daemons know nothing."""
        (self.lab.tmp / "slurm.conf").write_text(edit((self.lab.etc / "slurm/slurm.conf").read_text()))
        shutil.copy(self.lab.etc / "slurm/plugstack.conf", self.lab.tmp)
        self.before("export SLURM_CONF=/tmp/slurm.conf")

    def stall_rpc(self, number: int) -> None:
        """That RPC of each check waits for `end_stall`."""
        self.before(f"[[ $1 == agent ]] && export STALL_RPC={number} LD_PRELOAD+=:/usr/local/lib/stalls.so")

    def await_stall(self) -> None:
        wait_for("the RPC", (self.lab.tmp / "stalled").exists)

    def end_stall(self) -> None:
        (self.lab.tmp / "stalled").unlink(missing_ok=True)

    def firmware_commands(self, node: str, work: Callable[[], object]) -> Counter[str]:
        """By purpose, those that this node's agent and commands make meanwhile."""
        log = self.lab.path(node, "var/log/firmware")
        log.write_text("")
        self.before("export FIRMWARE_LOG=/var/log/firmware")
        work()
        self.stop_agents()  # they close their devices first
        self.start_agents()
        counts: Counter[str] = Counter()
        for _, purpose, count in map(str.split, log.read_text().splitlines()):
            counts[purpose] += int(count)
        return counts

    def set_port(self, node: str, values: Mapping[str, object], device: str = "mlx5_0") -> None:
        sysfs.set_port(self.lab.path(node, "sys"), device, values)

    def set_counter(self, node: str, name: str, value: int) -> None:
        self.set_port(node, {f"counters/{name}": value})

    def edit_state(self, node: str, edit: Callable[[Any], None]) -> None:
        path = self.lab.path(node, "var/lib/ibcheck/state.json")
        state = json.loads(path.read_text())
        edit(state)
        path.write_text(json.dumps(state))

    def records(self, node: str, event: str = "") -> list[Any]:
        path = self.lab.path(node, "var/lib/ibcheck/records.jsonl")
        lines = path.read_text().splitlines() if path.exists() else []
        return [record for record in map(json.loads, lines) if event in ("", record["event"])]

    def log(self, node: str) -> str:
        lines = self.lab.path(node, "var/log/slurmd.log").read_text(errors="replace").splitlines(keepends=True)
        return "".join(line for line in lines if "ibcheck" in line)

    def follow_ups(self) -> list[str]:
        """All hosts share one table of processes."""
        return self.attempt(AT_WORK)[1].splitlines()

    def stop_agents(self) -> None:
        self.attempt(STOP_AGENTS)

    def agents(self, node: str) -> list[str]:
        """The process ids of the node's agents."""
        same_host = "[[ /proc/$pid/ns/uts -ef /proc/$$/ns/uts ]] && echo $pid"
        every = "$(pgrep -f '^[^ ]*ibcheck[^ ]* agen[t]')"
        return self.attempt(f"for pid in {every}; do {same_host}; done", on=node)[1].split()

    def signal_agent(self, node: str, signal: str) -> None:
        self.sh(f"kill -{signal} {' '.join(self.agents(node))}")

    def reset(self) -> None:
        """No job, no drain, no memory, and new adapters."""
        self.end_stall()
        (self.lab.tmp / "gate").touch()
        self.attempt("pkill -CONT ^ibcheck")
        self.clear_queue()
        self.stop_agents()
        for name in ("gate", "go", "began"):
            (self.lab.tmp / name).unlink(missing_ok=True)
        self.sh(f"scontrol update nodename=n[1-{len(self.nodes)}] comment=''")
        for path, text in self._slurm_files.items():
            path.write_text(text)
        (self.lab.etc / "ibcheck/before").unlink(missing_ok=True)
        self.configure()
        for node in self.nodes:
            self.attempt("rm -f /run/ibcheck/settings.json", on=node)
            for old in ("var/lib/ibcheck", "sys/class/infiniband", "sys/bus/pci/devices"):
                shutil.rmtree(self.lab.path(node, old), ignore_errors=True)
            self.lab.path(node, "var/log/slurmd.log").write_text("")
            self.lab.add_adapters(node)
        self.start_agents()


@contextmanager
def running(layout: Layout, declares: bool = True) -> Iterator[Hosts]:
    lab = Namespaces(layout)
    try:
        lab.up()
        hosts = Hosts(lab, declares)
        hosts.configure()
        yield hosts
    finally:
        lab.down()
