"""Slurm's and MUNGE's files for a lab cluster."""
from __future__ import annotations

import secrets
from pathlib import Path

from images import write

SLURM_CONF = """\
ClusterName=lab
SlurmctldHost={controller}
SlurmUser=root
# A requeued job waits for cred_expire.
AuthInfo=socket=/run/munge.sock,cred_expire={cred_expire}
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
PrologFlags={prolog_flags}
SchedulerParameters=sched_interval=2,batch_sched_delay=0,bf_interval=2
MailProg=/bin/true
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
StateSaveLocation=/var/spool/slurmctld
SlurmdSpoolDir=/var/spool/slurmd
SlurmctldLogFile=/var/log/slurmctld.log
SlurmdLogFile=/var/log/slurmd.log
{nodes}
PartitionName=lab Nodes=ALL Default=YES State=UP
"""
# Each stands unless a test gives the same key. The first three are what a real site has.
SITE_LINES = ["Prolog=/usr/local/sbin/site-prolog", "Epilog=/usr/local/sbin/site-epilog", "ReturnToService=1",
              "ProctrackType=proctrack/linuxproc", "TaskPlugin=task/none", "SelectTypeParameters=CR_CPU"]
# As most sites' scripts would, it fails for a job that slurmctld does not know, and Slurm then drains the node.
SITE_SCRIPT = '#!/bin/sh\n[ "$SLURM_JOB_ID" -lt 1000000 ]\n'
SLURMDBD_CONF = """\
DbdHost={controller}
SlurmUser=root
AuthInfo=socket=/run/munge.sock
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=root
PidFile=/run/slurmdbd.pid
LogFile=/var/log/slurmdbd.log
"""


def write_accounting_files(layer: Path, controller: str) -> list[str]:
    """Gives the lines that slurm.conf needs."""
    write(layer, "etc/slurm/slurmdbd.conf", SLURMDBD_CONF.format(controller=controller), 0o600)
    return ["AccountingStorageType=accounting_storage/slurmdbd", f"AccountingStorageHost={controller}",
            "AccountingStoragePass=/run/munge.sock"]


def write_slurm_key(layer: Path) -> list[str]:
    """Gives the lines that slurm.conf needs."""
    write(layer, "etc/slurm/slurm.key", secrets.token_hex(32), 0o600)
    return ["AuthType=auth/slurm", "CredType=cred/slurm"]


def write_slurm_files(layer: Path, controller: str, nodes: str, cred_expire: int, prolog_flags: str = "Alloc",
                      site_scripts: bool = True) -> None:
    """`nodes` are the lines on the nodes, and any others."""
    given = {line.partition("=")[0] for line in nodes.splitlines()} | (set() if site_scripts else {"Prolog", "Epilog"})
    lines = [line for line in SITE_LINES if line.partition("=")[0] not in given] + [nodes]
    text = SLURM_CONF.format(controller=controller, nodes="\n".join(lines), cred_expire=cred_expire,
                             prolog_flags=prolog_flags)
    write(layer, "etc/slurm/slurm.conf", text.replace("PrologFlags=\n", ""))
    for name in ("prolog", "epilog"):
        write(layer, f"usr/local/sbin/site-{name}", SITE_SCRIPT, 0o755)
    write(layer, "etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n")
    write(layer, "etc/munge/munge.key", secrets.token_hex(32), 0o600)
