"""A drain needs proof, and what was not tested is never ok. No management packets are answered here."""
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster import wait_for
from sysfs import DEAD


@pytest.mark.parametrize("dead", [False, True])
def test_the_stand_in_under_ibv_rc_pingpong(cluster, dead):
    cluster.set_port("n3", DEAD if dead else {})
    command = "LD_PRELOAD=/usr/local/lib/strict_verbs.so timeout 8 ibv_rc_pingpong -c -n 200"
    with ThreadPoolExecutor() as pool:
        server = pool.submit(cluster.attempt, command, on="n2")
        wait_for("the server", lambda: cluster.sh("ss -Hltn 'sport = 18515'", on="n2"), 8)
        status, output = cluster.attempt(f"time {command} n2", on="n3")
        cluster.attempt("pkill -x ibv_rc_pingpong" if dead else "true")
    if dead:
        assert status == 1 and "transport retry counter exceeded (12)" in output
        assert float(output.partition("real\t0m")[2].partition("s")[0]) >= 4.2
    else:
        assert (status, server.result()[0]) == (0, 0) and "200 iters" in output


@pytest.mark.parametrize("change", [{"lid": "0x63"}, {"pkeys/0": "0x0", "pkeys/2": "0xffff"}], ids=["LID", "P_Key"])
@pytest.mark.slow
def test_an_address_that_changes_during_the_check(cluster, change):
    cluster.signal_agent("n4", "STOP")
    cluster.configure("Timeout=60")
    job = cluster.submit("-N4", "true")
    wait_for("n2 to check itself", cluster.lab.path("n2", "var/lib/ibcheck/state.json").exists)
    cluster.set_port("n2", change)
    cluster.signal_agent("n4", "CONT")
    assert cluster.await_state(job, "COMPLETED")["Restarts"] == "0"
    cluster.settle()
    assert cluster.drained() == {} and cluster.codes("n2") == set()
    assert cluster.records("n2", "prolog")[0]["exchanges"] >= 6


@pytest.mark.slow
def test_two_nodes_convict_with_borrowed_ones_and_leave_their_job_alone(cluster):
    cluster.sh("srun -w n[1-2] true")
    cluster.settle()
    running = cluster.start_job("--exclusive -w n[3-6]")
    before = [cluster.records(node) for node in cluster.nodes[2:]]
    cluster.set_port("n1", DEAD)
    assert "[pair.unreachable]" in cluster.attempt("srun -w n[1-2] true")[1] and list(cluster.drained()) == ["n1"]
    assert (cluster.job(running)["JobState"], cluster.job(running)["Restarts"]) == ("RUNNING", "0")
    assert [cluster.records(node) for node in cluster.nodes[2:]] == before


def test_a_port_with_no_partner_is_untested_and_its_key_is_named(cluster):
    cluster.set_port("n3", {"pkeys/0": "0x8012"})
    output = cluster.sh("srun -N4 --ib-check=pairs true")
    assert "is a full member of its partition 0x8012" in output and "its first full P_Key is 0x8012" in output
    assert cluster.codes("n3") == {"pair.untested", "port.odd"}


@pytest.mark.slow
def test_a_heterogeneous_job_is_tested_as_one(cluster):
    cluster.sh("srun -w n1 true : -w n[2-3] true")
    cluster.settle()
    for node in ("n1", "n2", "n3"):
        assert [(record["verdict"], record["exchanges"]) for record in cluster.records(node, "prolog")] == [("ok", 2)]
    cluster.set_port("n2", DEAD)
    assert cluster.attempt("srun -w n1 true : -w n2 true : -w n3 true")[0] != 0
    assert list(cluster.drained()) == ["n2"]
