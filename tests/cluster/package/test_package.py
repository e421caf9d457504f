"""From the packages to a checked job and back, in guests that have never seen the source."""
import subprocess

import guests
import pytest
from cluster import Cluster
from debian import HOST_SUITE
from images import BUILD
from packages import PLUGIN, copy_to, install, packages


@pytest.fixture
def cluster(needs):
    needs(lambda: guests.up(nodes=3, with_build=False, systemd=HOST_SUITE))
    yield Cluster(guests.run, ["n1", "n2", "n3"], "n1")
    guests.down()


def test_the_plugins_package_needs_only_libc_and_is_tied_to_slurms_release():
    fields = subprocess.run(["dpkg-deb", "--field", *packages("packages/1", "ibcheck-plugin"), "Depends", "Breaks"],
                            capture_output=True, text=True).stdout.splitlines()
    assert fields[0].startswith("Depends: libc6") and "," not in fields[0]
    assert "slurm-wlm-basic-plugins (<< 22.05), slurm-wlm-basic-plugins (>= 22.6)" in fields[1]


def test_install_use_upgrade_remove_and_install_from_a_clone(cluster):
    for node in cluster.nodes:
        install(cluster, node, "packages/1")
    cluster.sh("srun -N3 true; ls /usr/share/man/man{1/ibcheck.1,5/ibcheck.conf.5,8/spank_ibcheck.8}*")
    assert cluster.records("n1") == [], "installing turns nothing on"
    assert PLUGIN in cluster.attempt("ibcheck doctor")[1]

    for node in cluster.nodes:
        cluster.sh(f"echo {PLUGIN} >/etc/slurm/plugstack.conf; mkdir /etc/ibcheck;"
                   " echo Ports=rxe0 >/etc/ibcheck/ibcheck.conf", on=node)
        cluster.sh("systemctl restart slurmd", on=node)
    cluster.sh("ibcheck doctor")
    cluster.sh("tc qdisc add dev eth1 root netem loss 100%", on="n2")
    assert "n2 is drained" in cluster.attempt("srun -N3 true")[1]
    cluster.settle()

    kept = "cat /etc/ibcheck/* /var/lib/ibcheck/{state.json,records.jsonl}"
    before = cluster.sh(kept, on="n2")
    install(cluster, "n2", "packages/2")
    assert cluster.sh(kept, on="n2") == before
    assert cluster.json("ibcheck status")["counts"] == {"checking": 2, "drained": 1}
    assert "deleted" not in cluster.sh("readlink /proc/$(pgrep -x ibcheck)/exe", on="n2"), "the agent is the new one"
    assert cluster.json("ibcheck report", on="n2")["drains"][0]["code"] == "pair.unreachable"

    # As docs/install.md has it, but for the plugstack.conf line, which is forgotten at first.
    cluster.sh("""sinfo -h -N -t drain -o '%N %E' | awk '$2 == "ibcheck:" {print $1}' | sort -u |
                  xargs -r -I{} scontrol update nodename={} state=undrain""")
    for node in cluster.nodes:
        cluster.sh("dpkg --purge ibcheck ibcheck-plugin", on=node)
    assert set(cluster.sh("srun -N3 hostname").splitlines()) >= set(cluster.nodes)
    for node in cluster.nodes:
        cluster.sh("rm /etc/slurm/plugstack.conf", on=node)
    assert sorted(cluster.sh("srun -N3 hostname").split()) == cluster.nodes

    # n2's cable is still dead.
    for node in cluster.nodes:
        cluster.sh(f"tar -xf {copy_to(cluster, node, BUILD / 'packages/opt.tar')} -C /; rm -r /var/lib/ibcheck;"
                   f" echo {PLUGIN.replace('/usr', '/opt/ibcheck')} >/etc/slurm/plugstack.conf", on=node)
        cluster.sh("systemctl restart slurmd", on=node)
    assert "n2 is drained" in cluster.attempt("srun -N3 true")[1]
    assert "pair.unreachable" in cluster.sh("/opt/ibcheck/bin/ibcheck report")
