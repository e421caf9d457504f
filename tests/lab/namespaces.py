"""Real slurmctld and slurmd in namespaces, with made-up adapters behind the strict libibverbs double. Needs root.

All hosts share one root, /etc and /tmp. Each has its own network, /run, /var and /sys, which this process sees below
`folder`. Every process lives in one PID namespace, and ends with it.
"""
from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import sysfs
from agent import PATH
from debian import HOST_SUITE, LabError
from images import HERE, accounting_layer, install_build, node_root, write
from slurm_files import write_accounting_files, write_slurm_files, write_slurm_key
from slurm_release import install_for_release

SUITE = os.environ.get("IBCHECK_LAB_SUITE", HOST_SUITE)
CONTROLLER = "ctl"
# The command, and so the agent too. A test can add to it through /etc/ibcheck/before.
WRAPPER = """#!/bin/bash
export LD_PRELOAD=/usr/local/lib/strict_verbs.so
[[ -e /etc/ibcheck/before ]] && . /etc/ibcheck/before
exec /usr/bin/ibcheck.real "$@"
"""


@dataclass
class Layout:
    nodes: int
    rails: int = 1
    suite: str = SUITE
    ipv6: bool = False
    # Slurm's names then resolve nowhere.
    other_host_names: bool = False
    # All hosts on one loopback interface, because ibsim's sockets do not cross network namespaces.
    # srun's tasks cannot connect back there, so jobs that start must be batch jobs.
    one_network: bool = False
    configless: bool = False
    # With no munged. It needs Slurm 23.11 or later.
    auth_slurm: bool = False
    # slurmdbd and MariaDB on the controller.
    accounting: bool = False
    prolog_flags: str = "Alloc"
    # The site has a Prolog= and an Epilog= of its own.
    site_scripts: bool = True
    plugin_arguments: str = ""
    # ibcheck is lenient with the ports of a node that has just booted.
    uptime: int = 86400
    slurm_lines: list[str] = field(default_factory=list)
    slurm_files: dict[str, str] = field(default_factory=dict)  # beside slurm.conf

    def host(self, node: str) -> str:
        return node.replace("n", "host") if self.other_host_names else node

    def address(self, node: str) -> str:
        number = 254 if node == CONTROLLER else int(node[1:])
        return f"fd00::{number}" if self.ipv6 else f"192.0.2.{number}"


class Namespaces:
    def __init__(self, layout: Layout) -> None:
        if os.geteuid() != 0:
            raise LabError("making namespaces needs root")
        os.umask(0o022)
        self.layout = layout
        self.nodes = [f"n{number}" for number in range(1, layout.nodes + 1)]
        self.folder = Path(tempfile.mkdtemp(prefix="ibcheck-namespaces-", dir="/dev/shm"))
        self.etc = self.folder / "layer/etc"
        self.tmp = self.folder / "tmp"
        self._process: subprocess.Popen[bytes] | None = None
        self._init = ""
        try:
            self._write_files()
        except BaseException:
            self.down()
            raise

    def path(self, node: str, name: str) -> Path:
        """A node's own /sys, /var or /run, from outside."""
        return self.folder / "hosts" / node / name.lstrip("/")

    def _write_files(self) -> None:
        layout, layer = self.layout, self.folder / "layer"
        install_build(layer, plugin_arguments=layout.plugin_arguments)
        if layout.suite != HOST_SUITE:
            install_for_release(layer, layout.suite)
        (layer / "usr/bin/ibcheck").rename(layer / "usr/bin/ibcheck.real")
        write(layer, "usr/bin/ibcheck", WRAPPER, 0o755)
        # With these weights a job gets the free nodes with the lowest numbers, and not the longest row of free nodes.
        lines = [f"NodeName={node} NodeHostname={layout.host(node)} NodeAddr={layout.address(node)} CPUs=64"
                 f" Weight={node[1:]}" for node in self.nodes]
        lines += ["CommunicationParameters=EnableIPv6,DisableIPv4"] if layout.ipv6 else []
        lines += ["CommunicationParameters=NoInAddrAny"] if layout.one_network else []
        lines += ["SlurmctldParameters=enable_configless"] if layout.configless else []
        lines += write_slurm_key(layer) if layout.auth_slurm else []
        lines += write_accounting_files(layer, CONTROLLER) if layout.accounting else []
        write_slurm_files(layer, CONTROLLER, "\n".join(lines + layout.slurm_lines), 5, layout.prolog_flags,
                          layout.site_scripts)
        if layout.suite != HOST_SUITE:
            write(layer, "etc/slurm/cgroup.conf", "CgroupPlugin=disabled\n")
        for name, text in layout.slurm_files.items():
            write(layer, f"etc/slurm/{name}", text)
        hosts = [CONTROLLER, *self.nodes]
        write(layer, "etc/hosts", "".join(f"{layout.address(node)} {layout.host(node)}\n" for node in hosts))
        write(self.folder, "hosts.list",
              "".join(f"{node} {layout.host(node)} {layout.address(node)}\n" for node in hosts))
        (layer / "etc/ibcheck").mkdir()
        (self.tmp / "queue-pairs").mkdir(parents=True)
        self.tmp.chmod(0o1777)
        for node in hosts:
            for name in ("run", "var/log", "var/lib", "var/spool/slurmd", "var/spool/slurmctld"):
                self.path(node, name).mkdir(parents=True)
            sysfs.add_host(self.path(node, "sys"))
        for node in self.nodes:
            self.add_adapters(node)

    def add_adapters(self, node: str) -> None:
        for rail in range(self.layout.rails):
            sysfs.add_adapter(self.path(node, "sys"), f"mlx5_{rail}", rail, lid=int(node[1:]) + 256 * rail)

    def up(self) -> None:
        flags = {"ONE_NETWORK": self.layout.one_network, "CONFIGLESS": self.layout.configless,
                 "ACCOUNTING": self.layout.accounting, "AUTH_SLURM": self.layout.auth_slurm}
        suite = self.layout.suite
        roots = [node_root(suite), *([accounting_layer(suite)] if self.layout.accounting else [])]
        with open(self.folder / "log", "w") as log:
            # If this process dies, the pipe closes, and the cluster ends.
            self._process = subprocess.Popen(
                ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--net", "--time",
                 f"--boottime={self.layout.uptime - int(time.clock_gettime(time.CLOCK_BOOTTIME))}", "bash",
                 HERE / "hosts/cluster", self.folder, ":".join(map(str, roots))],
                stdin=subprocess.PIPE, stdout=log, stderr=log,
                env={"PATH": PATH, **{name: "yes" for name, value in flags.items() if value}})
        deadline = time.monotonic() + (60 if self.layout.accounting else 30) + len(self.nodes)
        while not self._ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                logs = [self.folder / "log", *self.path(CONTROLLER, "var/log").iterdir(),
                        *self.path("n1", "var/log").iterdir()]
                raise LabError("the cluster did not start:\n" + "\n".join(log.read_text()[-500:] for log in logs))
            time.sleep(0.1)

    def _ready(self) -> bool:
        assert self._process is not None
        if not all(self.path(node, "run/pid").exists() for node in (CONTROLLER, *self.nodes)):
            return False
        self._init = Path(f"/proc/{self._process.pid}/task/{self._process.pid}/children").read_text().strip()
        return self.run(CONTROLLER, "sinfo -h -p lab -o '%D %t'").stdout.split() == [b"%d" % len(self.nodes), b"idle"]

    def run(self, node: str, command: str, stdin: bytes = b"", timeout: float | None = None
            ) -> subprocess.CompletedProcess[bytes]:
        enter = ["nsenter", "--target", self._init, "--pid", "--mount", "--time", "nsenter", "--target",
                 self.path(node, "run/pid").read_text().strip(), "--net", "--uts", "--mount", "--root", "--wd"]
        return subprocess.run([*enter, "/bin/bash", "-c", f"cd /tmp; {command}"], input=stdin, capture_output=True,
                              timeout=timeout, env={"PATH": PATH, "HOME": "/root", "USER": "root"})

    def down(self) -> None:
        if self._process is not None:
            self._process.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)
