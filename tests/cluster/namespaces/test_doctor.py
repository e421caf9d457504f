import pytest


def complaints(cluster):
    checks = cluster.json("ibcheck doctor", on="n1")["checks"]
    return {check["topic"]: check["observed"] + " -> " + check["change"]
            for check in checks if check["severity"] != "info"}


def test_a_sound_site_has_nothing_to_change(cluster):
    output = cluster.sh("ibcheck doctor", on="n1")
    assert "open on n2 and n3" in output and "\nnote   far ends" in output
    assert "\nok     time-outs" in output


@pytest.mark.parametrize("file, old, new, topic, advice", [
    ("slurm/slurm.conf", "=Alloc", "=Alloc,DeferBatch", "PrologFlags", "remove DeferBatch"),
    ("slurm/slurm.conf", "MpiDefault", "PrologEpilogTimeout=10\nMpiDefault", "time-outs", "PrologEpilogTimeout=40"),
    ("slurm/slurm.conf", "munge.sock", "none", "MUNGE", "run munged"),
    ("slurm/plugstack.conf", "optional", "#", "plugin", "plugstack.conf: optional /usr/lib"),
    ("slurm/plugstack.conf", "/usr/", "/opt/", "plugin", "No such file"),
    ("slurm/plugstack.conf", "optional", "required", "plugin", "plugstack.conf: optional"),
    ("ibcheck/ibcheck.conf", "Ports", "Prots", "configuration", "did you mean Ports?"),
    ("ibcheck/ibcheck.conf", "Ports", "Timeout=5 Ports", "configuration", "Timeout=15"),
    ("ibcheck/ibcheck.conf", "Ports", "StateDir=/tmp Ports", "StateDir", "writable by nobody else"),
    ("slurm/slurm.conf", "MpiDefault", "JobRequeue=0\nMpiDefault", "JobRequeue", "JobRequeue=1"),
])
def test_a_file_that_makes_the_check_do_less(cluster, file, old, new, topic, advice):
    cluster.configure("Ports=mlx5_0")
    path = cluster.lab.etc / file
    text = path.read_text()
    path.write_text(text.replace(old, new))
    found = complaints(cluster)
    path.write_text(text)
    assert advice in found[topic]


def test_a_plugin_for_another_slurm(cluster):
    newer = "mkdir -p other; echo 'echo slurm 26.05.1' >other/slurmd; chmod +x other/slurmd; PATH=/tmp/other:$PATH"
    status, output = cluster.attempt(f"{newer} ibcheck doctor", on="n1")
    assert status == 2 and "install an ibcheck that was built for Slurm 26.05" in output


def test_a_slurmd_that_started_without_the_plugin(cluster):
    cluster.sh("mv /run/ibcheck/slurmd /run/stamp", on="n1")
    found = complaints(cluster)
    cluster.sh("mv /run/stamp /run/ibcheck/slurmd", on="n1")
    assert "restart slurmd" in found["agent"]


def test_roce_ports_that_nobody_checks(cluster):
    (cluster.lab.etc / "ibcheck/ibcheck.conf").write_text("LinkLayers=InfiniBand\n")
    cluster.set_port("n1", {"link_layer": "Ethernet", "gids/1": "::ffff:198.18.0.1"})
    assert complaints(cluster) == {"RoCE": "not checked: mlx5_0:1. If jobs use them: -> LinkLayers=InfiniBand,Ethernet"}
