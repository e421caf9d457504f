"""What goes wrong while a job runs is put down to that job."""
import pytest
from cluster import wait_for
from sysfs import DEAD

UNTIL_GO = "touch /tmp/began; until [[ -e /tmp/go ]]; do sleep 0.05; done"


def start(cluster, script, options="-N4"):
    job = cluster.submit(options, script, user="alice")
    wait_for("the script", (cluster.lab.tmp / "began").exists)
    return job


def nodes_tested(cluster):
    cluster.settle()
    return [node for node in cluster.nodes if any(one.get("exchanges") for one in cluster.records(node, "after-job"))]


def test_a_job_that_ends_well_pays_nothing(cluster):
    rpcs = cluster.rpcs_of(lambda: (cluster.sh("srun -N4 true"), cluster.settle()))
    assert [cluster.records(node, "after-job") for node in cluster.nodes] == [[]] * 6
    assert "REQUEST_JOB_INFO_SINGLE" not in rpcs and "REQUEST_NODE_INFO_SINGLE" not in rpcs


def test_no_test_follows_a_step_left_in_the_background(cluster):
    start(cluster, f"srun -N1 -w n3 bash -c '{UNTIL_GO}' & until [[ -e /tmp/began ]]; do sleep 0.05; done")
    assert nodes_tested(cluster) == []


@pytest.mark.slow
def test_a_cable_that_went_silent_in_a_job_that_was_cancelled(cluster):
    """Only the first node runs anything, so the others must be called."""
    job = start(cluster, UNTIL_GO)
    cluster.set_port("n3", DEAD)
    cluster.sh(f"scancel {job}")
    cluster.settle()
    assert list(cluster.drained()) == ["n3"] and cluster.reason("n3").endswith(f"job {job}")
    answer = cluster.json(f"ibcheck job {job}", user="alice")
    assert answer["answer"] == "yes" and "n3" in answer["reason"]


@pytest.mark.parametrize("script, cancel", [
    ("exit 1", False),
    ("srun false; true", False),
    ("srun bash -c 'touch /tmp/began$SLURM_NODEID; sleep infinity'", True),
], ids=["failed", "a-step-failed", "cancelled"])
def test_a_bad_end_has_the_jobs_nodes_tested(cluster, script, cancel):
    job = start(cluster, f"touch /tmp/began; {script}")
    if cancel:
        wait_for("the tasks", lambda: len(list(cluster.lab.tmp.glob("began?"))) == 4)
        cluster.sh(f"rm /tmp/began?; scancel {job}")
    assert nodes_tested(cluster) == ["n1", "n2", "n3", "n4"] and cluster.drained() == {}
    assert {record["verdict"] for node in cluster.nodes for record in cluster.records(node)} == {"ok"}


def test_retries_on_one_node_bring_in_the_others_but_not_after_every_job(cluster):
    cluster.set_port("n3", {"hw_counters/local_ack_timeout_err": 0})
    for count in (5, 9):
        start(cluster, UNTIL_GO)
        cluster.set_port("n3", {"hw_counters/local_ack_timeout_err": count})
        cluster.sh("rm /tmp/began; touch /tmp/go")
        assert nodes_tested(cluster) == ["n1", "n2", "n3", "n4"]
        (cluster.lab.tmp / "go").unlink()
    assert len(cluster.records("n1", "after-job")) == 1


def test_health_drains_a_flapping_link_and_leaves_the_job_running(cluster):
    job = start(cluster, UNTIL_GO, "-N2")
    cluster.set_counter("n2", "link_downed", 1)
    assert cluster.json("ibcheck health", on="n2")["verdict"] == "warn"
    cluster.set_counter("n2", "link_downed", 2)
    cluster.attempt("ibcheck health", on="n2")
    assert cluster.drained()["n2"].startswith("ibcheck: link.flap") and cluster.reason("n2").endswith(f"job {job}")
    assert cluster.job(job)["JobState"] == "RUNNING" and "n2 link.flap" in cluster.job(job)["AdminComment"]


def test_a_job_whose_epilog_never_ran_does_not_make_a_reseat_a_fault(cluster):
    cluster.sh("SLURM_JOB_ID=99999 SLURMD_NODENAME=n2 ibcheck prolog", on="n2")
    cluster.set_counter("n2", "link_downed", 3)
    assert cluster.json("ibcheck health", on="n2")["verdict"] == "ok"
