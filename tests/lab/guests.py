"""A cluster of QEMU guests with Slurm and Soft-RoCE. They share Unix sockets, and no interface, with the host."""
from __future__ import annotations

import hashlib
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Sequence

import agent
from debian import CACHE, HOST_SUITE, LabError
from images import HERE, architecture, guest_images, install_build, squash, systemd_image, write
from routed_fabric import MTU, SWITCHES, leaf_of, runs_lldpd
from slurm_files import write_slurm_files
from slurm_release import install_for_release

# Short, because a Unix socket's path is limited to 108 bytes.
RUN = Path(tempfile.gettempdir()) / f"ibcheck-lab-{os.getuid()}-{hashlib.sha256(bytes(CACHE)).hexdigest()[:6]}"
BOOT_TIMEOUT = 300
# A site that confines its jobs, and slurmd too.
CONFINED = """CoresPerSocket=2 RealMemory=500 CoreSpecCount=1 MemSpecLimit=100
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SelectTypeParameters=CR_Core_Memory
DefMemPerNode=100"""


def _started_at(pid: int) -> str | None:
    """Tells a process from a later one with the same id. None once it has ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if fields[0] == "Z" else fields[19]


def _processes() -> dict[str, int]:
    """The lab's processes that still run, by name."""
    if RUN.exists() and RUN.lstat().st_uid != os.getuid():
        raise LabError(f"{RUN} belongs to another user")
    entries = {path.stem: json.loads(path.read_text()) for path in RUN.glob("*.process")}
    return {name: pid for name, (pid, start) in entries.items() if start and _started_at(pid) == start}


def _start(name: str, command: Sequence[str | Path]) -> None:
    os.mkfifo(RUN / f"{name}.stdin")  # never ends, since vde_switch leaves at the end of its input
    with open(RUN / f"{name}.log", "w") as log, open(RUN / f"{name}.stdin", "r+b", buffering=0) as stdin:
        try:
            child = subprocess.Popen(command, stdin=stdin, stdout=log, stderr=log, start_new_session=True)
        except FileNotFoundError:
            raise LabError(f"{command[0]} is not installed; run scripts/setup") from None
    (RUN / f"{name}.process").write_text(json.dumps([child.pid, _started_at(child.pid)]))


def _await(name: str, what: str, ready: Callable[[], bool]) -> None:
    deadline = time.monotonic() + BOOT_TIMEOUT
    while not ready():
        if name not in _processes() or time.monotonic() > deadline:
            log = (RUN / f"{name}.log").read_text(errors="replace")
            raise LabError(f"gave up waiting for {what}. The log of {name} ends:\n{log[-2000:]}")
        time.sleep(0.1)


def _start_guest(name: str, settings: str, cards: dict[str, str], images: Path, systemd: str = "") -> None:
    """`settings` are for guest/boot. `cards` gives each MAC address its QEMU backend."""
    arch = architecture()
    kvm = os.environ.get("IBCHECK_LAB_ACCEL") == "kvm"
    command: list[str | Path] = [
        arch.qemu, "-machine", arch.machine, "-accel", "kvm" if kvm else "tcg",
        "-m", "256" if name == SWITCHES else "640", "-smp", "2" if systemd else "1",
        "-cpu", "host" if kvm else arch.emulated_cpu, "-nodefaults", "-display", "none", "-no-reboot",
        "-serial", "file:/dev/stdout", "-kernel", images / "vmlinuz", "-initrd", images / "initramfs",
        # Without no_timer_check, a guest that boots on a busy host can hang.
        "-append", f"console={arch.console} quiet no_timer_check mitigations=off panic=-1 cryptomgr.notests "
                   f"init_on_alloc=0 norandmaps nokaslr net.ifnames=0 {settings}",
        "-device", "virtio-rng-pci", "-device", "virtio-serial-pci",
        "-chardev", f"socket,id=agent,path={RUN}/{name}.agent,server=on,wait=off",
        "-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0"]
    root = systemd_image(systemd) if systemd else images / "root.img"
    for index, image in enumerate((RUN / "layer.img", images / "modules.img", root)):
        command += ["-drive", f"file={image},format=raw,if=none,readonly=on,id=disk{index}",
                    "-device", f"virtio-blk-pci,drive=disk{index}"]
    for index, (mac, backend) in enumerate(cards.items()):
        command += ["-netdev", f"{backend},id=net{index}",
                    "-device", f"virtio-net-pci,netdev=net{index},romfile=,mac={mac}"]
    _start(name, command)


def _cable(number: int, at_leaf: bool) -> str:
    return f"stream,addr.type=unix,addr.path={RUN}/cable{number},server={'on' if at_leaf else 'off'}"


def _start_switches(nodes: int, images: Path) -> None:
    numbers = range(1, nodes + 1)
    leaves = ",".join(str(leaf_of(number, nodes)) for number in numbers)
    cards = {f"52:54:00:ff:00:{number:02x}": _cable(number, at_leaf=True) for number in numbers}
    _start_guest(SWITCHES, f"lab_leaves={leaves} lab_mtu={MTU}", cards, images)
    # A node tries its cable only once.
    _await(SWITCHES, "the leaves' ports", lambda: all((RUN / f"cable{number}").exists() for number in numbers))


def _start_node(number: int, rails: int, leaf: int | None, images: Path, systemd: str) -> None:
    settings = f"lab_node={number} lab_rails={rails}"
    backends = [f"vde,sock={RUN}/net{network}" for network in range(rails + 1)]
    if leaf:
        settings += f" lab_leaf={leaf} lab_mtu={MTU}" + (" lab_lldpd=yes" if runs_lldpd(number) else "")
        backends[-1] = _cable(number, at_leaf=False)
    cards = {f"52:54:00:00:{network:02x}:{number:02x}": backend for network, backend in enumerate(backends)}
    _start_guest(f"n{number}", settings, cards, images, systemd)


def _make_layer(nodes: int, rails: int, with_build: bool, systemd: str, config: str) -> None:
    layer = RUN / "layer"
    write(layer, "usr/sbin/lab-boot", (HERE / "guest/boot").read_text(), 0o755)
    write(layer, "usr/sbin/lab-switches", (HERE / "guest/switches").read_text(), 0o755)
    write(layer, "usr/bin/rdma-job", (HERE / "guest/rdma-job").read_text(), 0o755)
    write(layer, "etc/hosts", "127.0.0.1 localhost\n" + "".join(f"192.0.2.{i} n{i}\n" for i in range(1, nodes + 1)))
    write_slurm_files(layer, "n1", f"NodeName=n[1-{nodes}] {CONFINED if systemd else 'CPUs=4'}", cred_expire=10,
                      prolog_flags="Contain" if systemd else "Alloc")
    if systemd:
        write(layer, "etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v2\nConstrainCores=yes\nConstrainRAMSpace=yes\n")
        write(layer, "etc/systemd/system/lab.service", (HERE / "guest/lab.service").read_text())
        write(layer, "etc/machine-id", "1" * 32 + "\n")
    if with_build:
        install_build(layer)
        if systemd not in ("", HOST_SUITE):
            install_for_release(layer, systemd)
    if config:
        write(layer, "etc/ibcheck/ibcheck.conf", config + "\n")
    squash(layer, RUN / "layer.img")


def up(nodes: int = 4, rails: int = 1, with_build: bool = True, systemd: str = "",
       progress: Callable[[str], None] = lambda _: None, routed: bool = False, config: str = "") -> None:
    """Returns when every node is idle in Slurm. On any failure or interrupt, nothing is left running.

    `systemd` names a Debian suite. Its slurmd then runs from its own unit, under cgroup v2.
    With `routed`, the last rail is the fabric of routed_fabric.py. There is no ibcheck.conf, unless `config` gives one.
    """
    if routed and systemd:
        raise LabError("guests under systemd have no lldpd, and so no routed rail")
    if _processes():
        raise LabError("a lab is already up; stop it with: tests/lab/lab down")
    os.umask(0o022)
    images = guest_images()
    shutil.rmtree(RUN, ignore_errors=True)
    RUN.mkdir(mode=0o700)
    try:
        _make_layer(nodes, rails, with_build, systemd, config)
        for network in (f"net{index}" for index in range(rails if routed else rails + 1)):
            _start(network, ["vde_switch", "--sock", RUN / network])
            _await(network, "a virtual switch", (RUN / network / "ctl").exists)
        progress(f"booting {nodes} guests")
        if routed:
            _start_switches(nodes, images)
        for number in range(1, nodes + 1):
            _start_node(number, rails, leaf_of(number, nodes) if routed else None, images, systemd)
        for name in [f"n{number}" for number in range(1, nodes + 1)] + ([SWITCHES] if routed else []):
            _await(name, f"{name} to boot", lambda: b"lab: ready" in (RUN / f"{name}.log").read_bytes())
            progress(f"{name} is up")
        _await("n1", "Slurm", lambda: run("n1", "sinfo -h -o '%D %t'").stdout.split() == [b"%d" % nodes, b"idle"])
        progress("Slurm is ready")
    except BaseException:
        down()
        raise


def run(node: str, command: str, stdin: bytes = b"", timeout: float | None = None
        ) -> subprocess.CompletedProcess[bytes]:
    if not (RUN / f"{node}.agent").exists():
        raise LabError(f"no guest {node} is up; start the lab with: tests/lab/lab up")
    return agent.run(RUN / f"{node}.agent", command, stdin, timeout)


def down() -> None:
    for pid in _processes().values():
        try:
            process = os.pidfd_open(pid)
        except ProcessLookupError:
            continue
        signal.pidfd_send_signal(process, signal.SIGKILL)
        select.select([process], [], [], 30)
        os.close(process)
    shutil.rmtree(RUN, ignore_errors=True)
