import json

import pytest
from cluster import wait_for
from sysfs import DOWN, UP


def job_with(cluster, node, **counters):
    job = cluster.start_job(f"-w {node}")
    for name, value in counters.items():
        cluster.set_counter(node, name, value)
    cluster.end_job(job)
    wait_for("the epilog", lambda: any(record["job"] == int(job) for record in cluster.records(node, "epilog")))
    return job


def comment(cluster, node="n2"):
    return cluster.sh(f"scontrol show node {node}").partition("Comment=")[2].strip()


def test_observing_leaves_no_trace_in_slurm(cluster):
    cluster.configure("Mode=observe NodeName=n[1-6]", "NodeName=n2 Rate=400")
    assert cluster.sh("srun -N2 true") == ""
    cluster.settle()
    assert [action["outcome"] for action in cluster.records("n2", "prolog")[0]["actions"]] == ["observed"] * 2
    assert cluster.drained() == {} and cluster.job(cluster.last_job())["AdminComment"] == comment(cluster) == ""


def test_errors_add_up_over_short_jobs_and_go_to_syslog(cluster, syslog):
    job_with(cluster, "n2", symbol_error=70)
    assert cluster.drained() == {}
    job = job_with(cluster, "n2", symbol_error=140)
    assert cluster.drained()["n2"].startswith("ibcheck: link.errors mlx5_0:1: symbol_error +140 in ")
    assert cluster.drained()["n2"].endswith(f"job {job}")
    assert [json.loads(line[line.index("{"):])["verdict"] for line in syslog()] == ["warn", "fault"]
    assert cluster.records("n2", "epilog")[-1]["changes"][0]["counts"] == {"symbol_error": 70}


@pytest.mark.slow
def test_a_drain_for_flaps_waits_for_a_person(cluster):
    cluster.configure("QuietTime=1 Timeout=6")
    job_with(cluster, "n2", link_downed=2)
    assert "waits for a person" in cluster.sh("ibcheck health", on="n2")
    cluster.sh("ibcheck resume", on="n2")
    assert cluster.drained() == {}


def test_a_port_gets_time_to_recover(cluster):
    cluster.set_port("n2", DOWN)
    log = cluster.lab.path("n2", "var/log/firmware")
    log.write_text("")
    cluster.before("export FIRMWARE_LOG=/var/log/firmware")
    job = cluster.submit("-w n2", "true")
    # One look at a port takes at most seven such queries.
    wait_for("a second look at the port", lambda: log.read_text().count("attributes") > 7)
    cluster.set_port("n2", UP)
    cluster.await_state(job, "COMPLETED")
    assert cluster.codes("n2") == set()


def test_what_others_wrote_is_never_overwritten_or_lifted(cluster):
    job = cluster.start_job("-w n[2-3]")
    cluster.sh(f"scontrol update nodename=n2 state=drain reason='bad DIMM'; scontrol update nodename=n3 comment=rack7;"
               f" scontrol update job={job} admincomment=billing")
    for node in ("n2", "n3"):
        cluster.set_counter(node, "link_downed", 2)
    cluster.end_job(job)
    cluster.settle()
    assert cluster.attempt("ibcheck resume --force", on="n2")[0] == 3
    assert cluster.drained()["n2"] == "bad DIMM" and cluster.drained()["n3"].startswith("ibcheck: link.flap")
    assert (comment(cluster, "n3"), cluster.job(job)["AdminComment"]) == ("rack7", "billing")
    drain, = cluster.json("ibcheck report")["drains"]
    assert (drain["node"], drain["port"], drain["job"]) == ("n3", "mlx5_0:1", int(job))


def test_with_slurmctld_silent_the_fault_waits_for_the_next_chance(cluster):
    cluster.configure("Timeout=4")
    hook = "SLURM_JOB_ID=99999 SLURMD_NODENAME=n2 ibcheck"
    cluster.sh(f"{hook} prolog", on="n2")
    cluster.set_counter("n2", "link_downed", 2)
    cluster.sh("kill -STOP $(cat /run/slurmctld.pid)")
    try:
        record = cluster.json(f"{hook} epilog", on="n2")
    finally:
        cluster.sh("kill -CONT $(cat /run/slurmctld.pid)")
    assert record["seconds"] < 4 and record["actions"][0]["outcome"] == "failed"
    assert cluster.drained() == {}
    assert cluster.attempt("srun -w n[2-3] true")[0] != 0
    assert cluster.drained()["n2"].endswith("job 99999")


@pytest.mark.parametrize("damage", [
    "mount -t tmpfs -o size=8k,mode=755 full /var/lib/ibcheck; cat /dev/zero >/var/lib/ibcheck/fill; true",
    "mount -t tmpfs -o ro,mode=755 fixed /var/lib/ibcheck",
    "mount -t tmpfs -o mode=777 open /var/lib/ibcheck",
], ids=["full", "read-only", "open-to-all"])
def test_an_unusable_state_folder_stops_no_job(cluster, damage):
    cluster.sh(f"mkdir /var/lib/ibcheck; {damage}", on="n2")
    try:
        assert "ibcheck: unknown: 2 nodes" in cluster.sh("srun -N2 --ib-check=pairs true")
        cluster.settle()
        assert "cannot keep the record" in cluster.log("n2") and cluster.drained() == {}
    finally:
        cluster.sh("umount /var/lib/ibcheck", on="n2")
