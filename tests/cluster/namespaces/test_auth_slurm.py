"""A site on auth/slurm, with no munged."""
from namespaces import Layout
from sysfs import DEAD
from test_guards import CALL, SEND_PROOF, assert_checked_at_once

LAYOUT = Layout(nodes=4, auth_slurm=True)


def test_a_dead_port_is_drained_and_returned_by_proof(cluster):
    assert cluster.attempt("pgrep munged")[0] == 1
    assert "prove themselves with /etc/slurm/slurm.key" in cluster.attempt("ibcheck doctor", on="n1")[1]
    cluster.set_port("n2", DEAD)
    assert "n2 is drained" in cluster.attempt("srun -N3 true")[1]
    cluster.settle()
    cluster.set_port("n2", {"fault": ""})
    cluster.sh("ibcheck resume n2")
    assert cluster.drained() == {}


def test_a_users_credential_is_refused(cluster):
    assert cluster.sh(CALL + SEND_PROOF.replace("MAKE", "printf %064d 0"), on="n3", user="alice") == ""
    assert_checked_at_once(cluster)
    assert "made with another key" in cluster.log("n1")


def test_a_node_with_another_key_is_not_blamed_and_an_open_key_is_not_used(cluster):
    cluster.sh("umask 077; head -c 32 /dev/urandom >/etc/ibcheck/key; head -c 32 /dev/urandom >/etc/ibcheck/other")
    cluster.configure("KeyFile=/etc/ibcheck/key", "NodeName=n3 KeyFile=/etc/ibcheck/other")
    cluster.sh("srun -N3 true")
    cluster.settle()
    assert cluster.records("n2", "prolog")[0]["exchanges"] > 0
    assert cluster.records("n3", "prolog")[0]["verdict"] == "unknown" and cluster.drained() == {}

    cluster.sh("chmod 644 /etc/ibcheck/key; srun -w n[1-2] true")
    assert "checking this node alone: the key /etc/ibcheck/key must belong to root" in cluster.log("n2")
