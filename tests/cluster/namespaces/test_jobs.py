"""Every kind of job, on a cluster where n2's cable is dead."""
import pytest
from cluster import wait_for
from sysfs import DEAD, SLOW


def test_overlapping_jobs_share_nodes(cluster):
    # On two cores, slurmd may start the 96 prologs more than 3 s apart.
    cluster.configure("Timeout=60")
    first = cluster.submit("-N4 --array=1-24 -w n[1-4]", "true")
    wait_for("all tasks", lambda: cluster.sh(f"squeue -h -t completed -j {first} -r").count("\n") == 24)
    records = cluster.records("n3", "prolog")
    assert len(records) == 24 and all(record["verdict"] == "ok" and record["exchanges"] >= 2 for record in records)


@pytest.mark.slow
def test_only_the_task_of_an_array_that_met_the_fault_is_touched(cluster):
    cluster.set_port("n5", DEAD)
    array = cluster.submit("-N3 --exclusive --array=1-2", "until [[ -e /tmp/go ]]; do sleep 0.1; done")
    wait_for("the requeue", lambda: cluster.job(f"{array}_2")["Restarts"] == "1")
    assert (cluster.job(f"{array}_1")["JobState"], cluster.job(f"{array}_1")["Restarts"]) == ("RUNNING", "0")
    assert cluster.job(f"{array}_1")["AdminComment"] == ""
    cluster.sh("touch /tmp/go")
    nodes = cluster.await_state(f"{array}_2", "COMPLETED")["NodeList"]
    assert "n5" not in cluster.sh(f"scontrol show hostnames {nodes}")


def test_a_heterogeneous_job_is_requeued_whole(cluster):
    cluster.set_port("n4", DEAD)
    job = cluster.submit("-w n1 : -w n[3-5]", "sleep infinity")
    wait_for("the requeue", lambda: cluster.sh(f"scontrol show job {job}").count("Restarts=1") == 2)
    assert list(cluster.drained()) == ["n4"]


def test_a_job_that_cannot_be_requeued_fails_with_the_reason(cluster):
    cluster.set_port("n2", DEAD)
    job = cluster.submit("-N3 --no-requeue", "touch /tmp/started")
    assert "n2 pair.unreachable" in cluster.await_state(job, "FAILED")["AdminComment"]
    cluster.settle()
    assert not (cluster.lab.tmp / "started").exists()


@pytest.mark.slow
def test_salloc_is_told_which_node(cluster):
    cluster.set_port("n2", DEAD)
    status, output = cluster.attempt("salloc -N3 echo granted", user="alice")
    assert status != 0 and "ibcheck: n2 mlx5_0:1: cannot reach" in output and "granted\n" not in output


@pytest.mark.slow
def test_a_job_cancelled_during_its_prolog_stays_cancelled(cluster):
    cluster.set_port("n2", DEAD)
    job = cluster.submit("-N3", "true")
    cluster.await_state(job, "RUNNING")
    cluster.sh(f"scancel {job}")
    wait_for("the verdict", cluster.drained)
    cluster.settle()
    assert (cluster.job(job)["JobState"], cluster.job(job)["Restarts"]) == ("CANCELLED", "0")


def cut_off_a_leaf(cluster):
    cluster.sh("srun -N6 true")
    cluster.settle()
    for node in ("n2", "n6"):
        cluster.set_port(node, {"island": "a"})


def test_a_job_moves_away_from_both_ends_of_a_broken_path(cluster):
    cluster.configure("Ports=mlx5_0 Fabric=lab")
    cut_off_a_leaf(cluster)
    job = cluster.await_state(cluster.submit("-N2", "true"), "COMPLETED")
    assert (job["ExcNodeList"], job["NodeList"], job["Restarts"]) == ("n[1-2]", "n[3-4]", "1")
    assert cluster.drained() == {}


@pytest.mark.slow
def test_after_max_requeues_a_job_with_nowhere_to_go_starts_with_a_warning(cluster):
    cluster.configure("MaxRequeues=1 MaxDrained=0 Rate=200")
    cluster.set_port("n2", SLOW)
    job = cluster.submit("-N2 -x n[3-6]", "echo ran")
    assert "is not requeued (MaxRequeues=1 reached)" in cluster.output(job)
    assert (cluster.job(job)["ExcNodeList"], cluster.job(job)["Restarts"]) == ("n[3-6]", "1")


@pytest.mark.parametrize("option, runs", [("", True), ("--ib-check", False)])
def test_a_one_node_job_is_stopped_only_if_it_asked(cluster, option, runs):
    cluster.set_port("n2", {"fault": "loopback"})
    status, output = cluster.attempt(f"srun -w n2 {option} true")
    assert (status == 0) == runs and "[loopback.failed]" in output
    assert list(cluster.drained()) == ["n2"]


def test_a_repeated_one_node_job_opens_no_device(cluster):
    def opened():
        return cluster.firmware_commands("n3", lambda: (cluster.sh("srun -w n3 true"), cluster.settle()))["open"]
    assert [opened(), opened()] == [1, 0] and len(cluster.records("n3", "prolog")) == 2


def test_a_healthy_job_starts_no_process_and_never_loads_libslurm(cluster):
    cluster.before("export LD_DEBUG=files LD_DEBUG_OUTPUT=/tmp/loaded")
    cluster.sh("srun -N6 true")
    cluster.settle()
    logs = [path.read_text() for path in cluster.lab.tmp.glob("loaded.*")]
    assert len(logs) == 6 and not any("slurm" in log for log in logs)


def test_no_task_of_an_srun_begins_that_is_cancelled_while_it_is_held(cluster):
    cluster.configure("Mode=observe")
    cluster.set_port("n2", DEAD)
    cluster.sh("srun -N4 touch /tmp/began &>/dev/null </dev/null &", user="alice")
    wait_for("the check", cluster.follow_ups)
    wait_for("the step", lambda: cluster.sh("squeue -h -s"))
    cluster.sh("scancel --user alice")
    cluster.settle()
    assert not (cluster.lab.tmp / "began").exists()
