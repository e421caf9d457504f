"""The table in docs/decisions.md on real Slurm. The decision has its unit tests; these show what it is given."""
import pytest
from cluster import wait_for
from sysfs import DOWN, INIT, SLOW, UP

QUICK = "Timeout=6"  # a port that is not up is then given 2 s


def outcomes(cluster, node):
    return [(action["action"], action["outcome"]) for action in cluster.records(node, "prolog")[-1]["actions"]]


def test_a_node_beyond_the_cap_kills_no_srun_and_loses_its_batch_jobs(cluster, syslog):
    cluster.configure("MaxDrained=0 Rate=200")
    cluster.set_port("n1", SLOW)
    output = cluster.sh("srun -N2 echo ran", user="alice")
    assert output.count("ran\n") == 2 and "[port.slow]" in output and "submit it again" not in output
    assert any("n1 is not drained (MaxDrained reached" in line for line in syslog())
    cluster.settle()
    job = cluster.await_state(cluster.submit("-N2", "true"), "COMPLETED")
    assert (job["ExcNodeList"], job["Restarts"]) == ("n1", "1")


def test_a_reached_cap_is_remembered_except_by_a_person(cluster):
    cluster.configure("MaxDrained=1 Rate=200")
    cluster.sh("scontrol update nodename=n6 state=drain reason='ibcheck: port.down'")
    cluster.set_port("n1", SLOW)
    periodic = "SLURMD_NODENAME=n1 ibcheck health"
    assert cluster.rpcs_of(lambda: cluster.attempt(periodic, on="n1"))["REQUEST_NODE_INFO"] == 1
    assert cluster.rpcs_of(lambda: cluster.attempt(periodic, on="n1")) == {}
    cluster.sh("scontrol update nodename=n6 state=resume")
    cluster.attempt("ibcheck health", on="n1")
    assert list(cluster.drained()) == ["n1"]


@pytest.mark.parametrize("change, nodes", [(INIT, 6), (DOWN, 4)], ids=["no-subnet-manager", "leaf-down"])
@pytest.mark.slow
def test_a_fault_of_the_fabric_drains_nobody_in_any_later_check(cluster, change, nodes):
    cluster.configure(QUICK, "MinPorts=1")
    for node in cluster.nodes[:nodes]:
        cluster.set_port(node, change)
    assert "is not stopped" in cluster.sh(f"srun -N{nodes} true", user="alice")
    cluster.settle()
    assert cluster.json("ibcheck health", on="n2")["verdict"] == "fault"
    assert cluster.drained() == {}
    assert cluster.attempt("ibcheck status n2")[0] == 2


def test_on_a_node_that_the_site_does_not_check_only_the_user_is_told(cluster, syslog):
    cluster.configure("Rate=200", "NodeName=n[2-3] Level=off")
    cluster.set_port("n2", SLOW)
    assert "[port.slow]" in cluster.sh("srun -w n[2-3] --ib-check true", user="alice")
    cluster.settle()
    assert (cluster.drained(), cluster.job(cluster.last_job())["AdminComment"], syslog()) == ({}, "", [])
    assert cluster.records("n2", "epilog") == []


def test_maintenance_keeps_a_node_as_it_is(cluster):
    cluster.configure("Rate=200 QuietTime=1")
    cluster.set_port("n3", SLOW)
    cluster.attempt("ibcheck health", on="n3")
    cluster.sh("scontrol create reservation=work nodes=n[2-3] users=root starttime=now duration=60"
               " flags=maint,ignore_jobs")
    try:
        wait_for("the reservation", lambda: "maint" in cluster.sh("sinfo -h -n n2 -o %T"))
        cluster.set_port("n2", SLOW)
        cluster.set_port("n3", UP | {"rate": "200 Gb/sec (4X HDR)"})
        assert "under maintenance" in cluster.attempt("ibcheck health", on="n2")[1]
        assert "under maintenance" in cluster.sh("ibcheck health", on="n3")
        assert cluster.attempt("ibcheck resume", on="n3")[0] == 3
        assert "ibcheck" not in cluster.reason("n2") and "ibcheck" in cluster.reason("n3")
    finally:
        cluster.sh("scontrol delete reservation=work")
    wait_for("the return", lambda: cluster.json("ibcheck health", on="n3").get("actions"))


@pytest.mark.slow
def test_an_exclusion_does_not_count_on_reserved_nodes(cluster):
    cluster.configure("MaxDrained=0 Rate=200 MaxRequeues=1")
    cluster.set_port("n2", SLOW)
    cluster.sh("scontrol create reservation=theirs nodes=n[3-6] users=root starttime=now duration=infinite")
    try:
        job = cluster.await_state(cluster.submit("-N2", "true", user="alice"), "COMPLETED")
    finally:
        cluster.sh("scontrol delete reservation=theirs")
    assert (job["ExcNodeList"], job["Restarts"]) == ("(null)", "1")


def test_a_job_cancelled_just_before_its_requeue_stays_cancelled(cluster):
    cluster.configure("Rate=200 Timeout=60")
    cluster.set_port("n2", SLOW)
    cluster.stall_rpc(3)  # after the job and its AdminComment
    job = cluster.submit("-N2", "true", user="alice")
    cluster.await_stall()
    assert "is requeued" in cluster.job(job)["AdminComment"] and cluster.job(job)["Restarts"] == "0"
    cluster.sh(f"scancel {job}")
    cluster.end_stall()
    cluster.settle()
    assert (cluster.job(job)["JobState"], cluster.job(job)["Restarts"]) == ("CANCELLED", "0")
    assert outcomes(cluster, "n2") == [("drain", "done"), ("requeue", "already")]


def test_a_node_with_no_driver_drains_itself_and_stops_no_job_that_may_have_begun(cluster):
    cluster.configure("Rate=200", QUICK)
    cluster.before("[[ $HOSTNAME == n[12] ]] && exit")
    cluster.set_port("n3", SLOW)
    assert "is not stopped (it may have begun on n[1-2])" in cluster.sh("srun -N3 true")
    assert list(cluster.drained()) == ["n3"]


def test_health_makes_no_rpc_for_a_node_in_service_that_passes(cluster):
    assert cluster.rpcs_of(lambda: cluster.sh("ibcheck health; ibcheck health", on="n2")) == {}
