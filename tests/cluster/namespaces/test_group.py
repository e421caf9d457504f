"""What the pairwise test needs of a site, and what happens without it."""
import pytest


def before(cluster, node, command):
    cluster.before(f"[[ $HOSTNAME == {node} && $1 == prolog ]] && {command}")


def test_the_second_node_stands_in_for_an_absent_leader(cluster):
    before(cluster, "n1", "exit")
    cluster.set_port("n4", {"fault": "dead"})
    assert cluster.attempt("srun -N5 true")[0] != 0
    assert list(cluster.drained()) == ["n4"]
    cluster.settle()
    assert "n1 did not join" in cluster.log("n2")


def test_an_absent_member_is_unknown_and_the_rest_are_tested(cluster):
    before(cluster, "n3", "exit")
    assert cluster.sh("srun -N4 true") == ""
    assert cluster.codes("n1") == {"peer.absent"} and cluster.records("n4", "prolog")[0]["exchanges"] == 2


@pytest.mark.parametrize("flags, why", [("DeferBatch", "lacks PrologFlags=Alloc"), ("Alloc,Serial", "Flags=Serial")])
def test_without_the_prolog_flags_each_node_is_checked_alone(cluster, flags, why):
    conf = cluster.lab.etc / "slurm/slurm.conf"
    conf.write_text(conf.read_text().replace("Flags=Alloc", f"Flags={flags}"))
    cluster.sh("srun -N2 true")
    assert why in cluster.log("n2") and cluster.records("n2", "prolog")[0]["level"] == "local"


def test_without_munge_each_node_is_checked_alone(cluster):
    conf = (cluster.lab.etc / "slurm/slurm.conf").read_text()
    (cluster.lab.tmp / "other.conf").write_text(conf.replace("/run/munge.sock", "/run/none"))
    before(cluster, "*", "export SLURM_CONF=/tmp/other.conf")
    cluster.sh("srun -N2 true")
    assert "checking this node alone: MUNGE" in cluster.log("n2") and cluster.codes("n2") == {"pair.untested"}


def test_a_member_of_another_protocol_gives_unknown(cluster):
    """Its program is this one, with the protocol number in its leader's greeting changed on the way in."""
    before(cluster, "n3", "LD_PRELOAD+=:/usr/local/lib/other_protocol.so")
    assert cluster.sh("srun -N4 true") == ""
    assert "it speaks protocol 5, and this node 4" in cluster.log("n3")
    assert cluster.codes("n3") == cluster.codes("n1") == {"peer.absent"}
    assert cluster.records("n2", "prolog")[0]["exchanges"] == 2 and cluster.drained() == {}
