"""Each fault ends as the verdict table says, inside Timeout."""
import pytest


def prolog(cluster, batch=False):
    """Runs a job on all four nodes. Gives whether it started, its output, and all the nodes' findings."""
    if batch:
        job = cluster.submit("-N4", "true")
        cluster.await_state(job, "RUNNING", "COMPLETING", "COMPLETED")
        cluster.settle()
        started, output = cluster.job(job)["Restarts"] == "0", cluster.job(job)["AdminComment"]
    else:
        status, output = cluster.attempt("srun -N4 true")
        started = status == 0
        cluster.settle()
    records = [cluster.records(node, "prolog")[0] for node in cluster.nodes]
    assert all(record["seconds"] < 15 for record in records)
    return started, output, {finding["code"] for record in records for finding in record["findings"]}


def test_only_large_packets_lost(cluster):
    cluster.drop("n3", "input", "iifname eth1 udp dport 4791 meta length gt 600")
    started, _, codes = prolog(cluster)
    assert not started and "pair.unreachable" in codes
    assert list(cluster.drained()) == ["n3"]


@pytest.mark.slow
def test_one_pair_cut_stops_a_batch_job_and_drains_nobody(cluster):
    # Which pairs meet varies with the job; asking for the full check makes it all of them.
    cluster.drop("n2", "input", "ip saddr 198.18.0.3")
    cluster.everywhere("echo Level=full >>/etc/ibcheck/ibcheck.conf")
    started, comment, codes = prolog(cluster, batch=True)
    assert not started and codes == {"path.broken"}
    assert any(f"{a} path.broken rxe0:1: cannot reach {b}" in comment for a, b in (("n2", "n3"), ("n3", "n2")))
    assert cluster.drained() == {}


@pytest.mark.slow
def test_a_whole_rail_cut_drains_nobody_and_srun_runs_with_a_warning(cluster):
    for node in cluster.nodes:
        cluster.lose(node, rail=1)
    started, output, codes = prolog(cluster)
    assert started and codes == {"path.broken"}
    assert "rxe1:1: cannot reach" in output and "is not stopped" in output
    assert cluster.drained() == {}


def test_five_percent_loss_only_warns(cluster):
    # Every twentieth packet, so that each round loses some, and no packet is lost four times.
    cluster.drop("n2", "input", "iifname eth1 udp dport 4791 numgen inc mod 20 == 0")
    started, _, codes = prolog(cluster)
    assert started and codes == {"pair.flaky"}
    assert cluster.drained() == {}


@pytest.mark.slow
def test_our_tcp_ports_firewalled(cluster):
    for node in cluster.nodes:
        cluster.drop(node, "input", "tcp dport 960-991")
    started, output, codes = prolog(cluster)
    assert started and output == "" and codes == {"peer.absent", "pair.untested"}
    assert cluster.drained() == {}
