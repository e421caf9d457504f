"""Whatever happens to ibcheck itself, the job runs, nothing is drained, and slurmd's log says why."""
from signal import SIGKILL, SIGSTOP

import pytest
from cluster import START_AGENT


def assert_unharmed(cluster, why):
    assert cluster.sh("srun -w n2 hostname") == "n2\n"
    assert why in cluster.log("n2")


@pytest.mark.parametrize("signal", [SIGKILL, SIGSTOP])
@pytest.mark.slow
def test_a_member_that_is_killed_or_stopped_in_mid_round(cluster, signal):
    """Its cable is dead too. A node that does not report is never convicted on its peers' word."""
    cluster.drop("n4", "input", "iifname eth1 udp dport 4791")
    cluster.signal_at("n4", signal, '"unreachable"')
    assert sorted(cluster.sh("srun -N4 hostname").split()) == cluster.nodes
    cluster.settle()
    assert "begins with no verdict" in cluster.log("n4") and cluster.records("n4")[0]["verdict"] == "unknown"
    assert cluster.codes("n1") == {"peer.absent"}
    # The test after the job may convict it, once it has an agent again.
    assert not any("actions" in record for node in cluster.nodes for record in cluster.records(node, "prolog"))


def test_a_program_that_is_missing(cluster):
    cluster.damage("n2", "mv /usr/bin/ibcheck /tmp", f"mv /tmp/ibcheck /usr/bin\n{START_AGENT}")
    assert_unharmed(cluster, "No such file or directory")
    cluster.settle()
    assert cluster.drained() == {}


def test_a_broken_configuration(cluster):
    cluster.sh("echo Mdoe=observe >>/etc/ibcheck/ibcheck.conf", on="n2")
    assert_unharmed(cluster, "/etc/ibcheck/ibcheck.conf:2: unknown key 'Mdoe'; did you mean Mode?")
    cluster.settle()
    assert cluster.drained() == {}


@pytest.mark.slow
def test_the_driver_killed_in_mid_round(cluster):
    cluster.lose("n4")
    cluster.signal_at("n1", SIGKILL, '"step":"run"')
    assert sorted(cluster.sh("srun -N4 hostname").split()) == cluster.nodes
    cluster.settle()
    assert [cluster.codes(node) for node in ("n2", "n3", "n4")] == [{"peer.absent"}] * 3
    assert cluster.drained() == {}
