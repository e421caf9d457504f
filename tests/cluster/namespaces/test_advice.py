"""Real Slurm reads every line for slurm.conf and plugstack.conf that the manual or `doctor` gives."""
import re
from pathlib import Path

import pytest
from images import BUILD
from namespaces import SUITE

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("docs/man/*.in")]
OUR_KEYS = set(re.findall(r"^\.BI (\w+)=", (BUILD / "man/ibcheck.conf.5").read_text(), re.M))
NOT_FOR_SLURM_CONF = OUR_KEYS | {"Reason", "Requeue", "Key"}
NOT_IN_22_05 = ("SuspendExcStates", "RunInJob")


def quoted_lines():
    """Indented lines, text in backquotes, and the man pages' one-line examples."""
    for page in PAGES:
        for match in re.finditer(r"^ {4,}(\S.*)|`([^`\n]+)`|^\.EX\n(.*)\n\.EE$", page.read_text(), re.M):
            yield match[match.lastindex]


def is_for_slurm_conf(line):
    key = re.match(r"([A-Z][a-z]\w+)=\S", line)
    return key and key[1] not in NOT_FOR_SLURM_CONF


def assert_slurm_reads(cluster, lines):
    base = (cluster.lab.etc / "slurm/slurm.conf").read_text()
    for line in lines:
        if SUITE != "trixie" and any(word in line for word in NOT_IN_22_05):
            continue
        others = re.sub(rf"^{line.partition('=')[0]}=.*\n", "", base, flags=re.M)
        (cluster.lab.tmp / "tried.conf").write_text(others + line + "\n")
        status, output = cluster.attempt("SLURM_CONF=/tmp/tried.conf scontrol show hostnames n1")
        assert (status, output) == (0, "n1\n"), line


def assert_slurm_loads(cluster, lines):
    plugstack = cluster.lab.etc / "slurm/plugstack.conf"
    installed = plugstack.read_text().split()[1]
    for line in lines:
        line = re.sub(r"config=\S+", "config=/etc/ibcheck/ibcheck.conf", line)
        plugstack.write_text(re.sub(r"/usr/lib(64)?/ibcheck/spank_ibcheck.so", installed, line) + "\n")
        assert cluster.sh("srun -N2 --ib-check true").startswith("ibcheck: ok: 2 nodes"), line
        cluster.settle()


def test_slurm_refuses_two_health_check_keys_on_one_line(cluster):
    with pytest.raises(AssertionError):
        assert_slurm_reads(cluster, ["HealthCheckProgram=/bin/true HealthCheckInterval=300"])


def test_the_manuals_lines(cluster):
    lines = set(quoted_lines())
    for_slurm = {line for line in lines if is_for_slurm_conf(line)}
    for_plugstack = {line for line in lines if re.match(r"(optional|required) /", line)}
    assert {"PrologFlags=Alloc", "PrologEpilogTimeout=600"} <= for_slurm and len(for_plugstack) >= 2
    assert_slurm_reads(cluster, for_slurm)
    assert_slurm_loads(cluster, for_plugstack)


def test_doctors_lines(cluster):
    conf = cluster.lab.etc / "slurm/slurm.conf"
    sound = conf.read_text()
    plugstack = cluster.lab.etc / "slurm/plugstack.conf"
    plugin = plugstack.read_text()
    plugstack.write_text("")
    advice = set()
    for flags, more in [("DeferBatch,Serial,Contain", "PrologEpilogTimeout=1"),
                        ("RunInJob", "SuspendProgram=/bin/true")]:
        conf.write_text(sound.replace("PrologFlags=Alloc", f"PrologFlags={flags}") + more + "\n")
        for check in cluster.json("ibcheck doctor", on="n1")["checks"]:
            advice |= set(re.findall(r"^in /etc/slurm/(\w+)\.conf: (.*)", check["change"], re.M))
    conf.write_text(sound)
    plugstack.write_text(plugin)

    keys = {line.partition("=")[0] for file, line in advice if file == "slurm"}
    assert keys == {"PrologFlags", "Prolog", "Epilog", "PrologEpilogTimeout",
                    *(["SuspendExcStates"] if SUITE == "trixie" else [])}
    assert_slurm_reads(cluster, [line for file, line in advice if file == "slurm"])
    line, = [line for file, line in advice if file == "plugstack"]
    assert_slurm_loads(cluster, [line])
