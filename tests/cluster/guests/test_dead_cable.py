import pytest


def test_a_batch_job_is_requeued_and_runs_once_on_good_nodes(cluster):
    cluster.allow_whole_proof()
    cluster.lose("n2")
    assert cluster.json("ibcheck check", on="n2")["verdict"] == "ok", "the node cannot see it alone"
    job = cluster.submit("-N3", "echo ran on $SLURM_NODELIST", user="alice")

    output = cluster.output(job)
    assert output.count("ran on") == 1 and "ran on n[1,3-4]" in output
    assert "was requeued before it started: n2 pair.unreachable" in output
    assert cluster.job(job)["Restarts"] == "1"
    assert "n2 pair.unreachable rxe0:1" in cluster.job(job)["AdminComment"]
    drained = cluster.drained()
    assert list(drained) == ["n2"]
    assert drained["n2"].startswith("ibcheck: pair.unreachable rxe0:1: cannot reach n1 or n3")

    drain, = cluster.json("ibcheck report", on="n4", user="alice")["drains"]
    assert (drain["node"], drain["port"], drain["code"], drain["job"]) == ("n2", "rxe0:1", "pair.unreachable", int(job))
    text = " ".join(cluster.sh("ibcheck report").split())
    assert all(word in text for word in ("n2", "rxe0:1", "cannot reach", job, "check the cable", "ibcheck resume"))


@pytest.mark.slow
def test_srun_fails_with_a_message_that_names_the_node(cluster):
    cluster.allow_whole_proof()
    cluster.lose("n2", rail=1)
    status, output = cluster.attempt("srun -N4 echo started")
    assert status != 0 and "started\n" not in output.splitlines(keepends=True)
    assert "ibcheck: n2 rxe1:1: cannot reach" in output and "n2 is drained" in output
    assert list(cluster.drained()) == ["n2"]
    cluster.await_state(cluster.last_job(), "FAILED")
