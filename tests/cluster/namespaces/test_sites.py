"""Whatever PrologFlags a site has, a job is checked, and nothing of one that is stopped begins."""
from contextlib import ExitStack

import pytest
from cluster import wait_for
from hosts_cluster import running
from namespaces import Layout
from sysfs import SLOW

SITES = {
    "no-flags": Layout(nodes=4, prolog_flags=""),
    "serial": Layout(nodes=4, prolog_flags="Alloc,Serial"),
    "contain": Layout(nodes=4, prolog_flags="Contain,Serial"),
    "no-hold": Layout(nodes=4, prolog_flags="NoHold"),
    "no-scripts": Layout(nodes=4, site_scripts=False),
    "task-scripts": Layout(nodes=4, slurm_lines=["TaskProlog=/tmp/task-script", "TaskEpilog=/tmp/task-script"]),
}
BEGIN = "touch /tmp/began"


@pytest.fixture(scope="module", params=SITES)
def lab(request, needs):
    with ExitStack() as stack:
        hosts = needs(lambda: stack.enter_context(running(SITES[request.param], declares=False)))
        hosts.sh("cat >task-script; chmod 755 task-script; install -m 666 /dev/null task-jobs",
                 stdin='#!/bin/sh\necho "job $SLURM_JOB_ID" >>/tmp/task-jobs\n')
        hosts.sh("scontrol update nodename=n2 availablefeatures=head activefeatures=head")
        yield hosts


def test_healthy_jobs_are_tested_in_pairs_once(cluster):
    plugstack = cluster.lab.etc / "slurm/plugstack.conf"
    plugstack.write_text("required /usr/local/lib/idle_plugin.so\n" + plugstack.read_text())
    assert cluster.sh("srun -N4 true", user="alice") == ""
    assert cluster.output(cluster.submit("-N4", "srun -Q true; srun -Q -N1 -w n4 true", user="alice")) == ""
    cluster.sh("salloc -N4 srun true; ibcheck status")
    cluster.settle()
    for node in cluster.nodes:
        assert [(record["verdict"], record["exchanges"] >= 2) for record in cluster.records(node, "prolog")] == [
            ("ok", True)] * 3
    assert "job \n" not in cluster.sh("cat task-jobs")


@pytest.mark.parametrize("client", [f"srun -N4 {BEGIN}", f"salloc -N4 srun {BEGIN}"], ids=["srun", "salloc"])
def test_no_task_of_a_stopped_job_begins(cluster, client):
    cluster.configure("Rate=200")
    cluster.set_port("n3", SLOW)
    status, output = cluster.attempt(client, user="alice")
    cluster.settle()
    assert status != 0 and "[port.slow]" in output and not (cluster.lab.tmp / "began").exists()
    assert list(cluster.drained()) == ["n3"]


def test_an_allocation_that_is_stopped_ends(cluster):
    cluster.configure("Rate=200 Timeout=4")
    cluster.set_port("n3", SLOW)
    cluster.attempt("salloc --no-shell -N4", user="alice")
    job = cluster.last_job()
    assert cluster.attempt(f"srun --jobid={job} -N4 {BEGIN}", user="alice")[0] != 0
    cluster.await_state(job, "FAILED")
    assert not (cluster.lab.tmp / "began").exists()


def test_no_script_of_a_stopped_job_begins_wherever_it_would_run(cluster):
    cluster.configure("Rate=200 MaxDrained=0", "NodeName=n2 Level=off")
    cluster.set_port("n3", SLOW)
    jobs = [cluster.submit(options, BEGIN, user="alice") for options in ("-N4", "-N4 -C 'head*1' --batch=head")]
    for job in jobs:
        wait_for("the requeue", lambda: cluster.job(job)["Restarts"] != "0")
    cluster.clear_queue()
    assert not (cluster.lab.tmp / "began").exists()
