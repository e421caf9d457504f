"""A drain needs proof, and what was not tested is never ok. No management packets are answered here."""
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster import wait_for
from sysfs import DEAD


def write_config(cluster, *lines):
    (cluster.lab.etc / "ibcheck/ibcheck.conf").write_text("\n".join(lines) + "\n")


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


def test_a_fabrics_name_is_no_switch_and_slurms_topology_is(cluster):
    write_config(cluster, "Ports=mlx5_0 Fabric=lab")
    cluster.set_port("n2", DEAD)
    assert "[path.broken]" in cluster.sh("srun -N4 true") and cluster.drained() == {}
    cluster.await_follow_ups()
    (cluster.lab.tmp / "topology.conf").write_text("SwitchName=a Nodes=n[1-3]\nSwitchName=b Nodes=n[4-6]\n")
    cluster.mislead_agents(lambda conf: conf + "TopologyPlugin=topology/tree\n")
    cluster.attempt("srun -N4 true")
    assert list(cluster.drained()) == ["n2"]


@pytest.mark.parametrize("change", [{"lid": "0x63"}, {"pkeys/0": "0x0", "pkeys/2": "0xffff"}], ids=["LID", "P_Key"])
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


def test_a_follow_up_convicts_with_borrowed_witnesses_and_leaves_their_job_alone(cluster):
    running = cluster.start_job("--exclusive -w n[3-6]")
    before = [cluster.records(node) for node in cluster.nodes[2:]]
    cluster.set_port("n1", DEAD)
    assert "[path.broken]" in cluster.sh("srun -w n[1-2] true")
    cluster.await_follow_ups()
    assert list(cluster.drained()) == ["n1"] and "pair.unreachable" in cluster.reason("n1")
    assert cluster.records("n2", "follow-up")[0]["exchanges"] > 0 and cluster.codes("n2", "follow-up") == set()
    assert (cluster.job(running)["JobState"], cluster.job(running)["Restarts"]) == ("RUNNING", "0")
    assert [cluster.records(node) for node in cluster.nodes[2:]] == before


def test_under_observe_a_follow_up_names_the_port_and_drains_nothing(cluster):
    cluster.configure("Mode=observe")
    cluster.set_port("n2", DEAD)
    cluster.sh("srun -w n[1-2] true")
    cluster.settle()
    assert cluster.codes("n2", "follow-up") == {"pair.unreachable"} and cluster.drained() == {}


def test_a_port_with_no_partner_is_untested_and_its_key_is_named(cluster):
    cluster.set_port("n3", {"pkeys/0": "0x8012"})
    output = cluster.sh("srun -N4 --ib-check=pairs true")
    assert "is a full member of its partition 0x8012" in output and "its first full P_Key is 0x8012" in output
    assert cluster.codes("n3") == {"pair.untested", "port.odd"}


def test_a_heterogeneous_job_is_tested_as_one(cluster):
    cluster.sh("srun -w n1 true : -w n[2-3] true")
    cluster.settle()
    for node in ("n1", "n2", "n3"):
        assert [(record["verdict"], record["exchanges"]) for record in cluster.records(node, "prolog")] == [("ok", 2)]
    cluster.set_port("n2", DEAD)
    assert cluster.attempt("srun -w n1 true : -w n2 true : -w n3 true")[0] != 0
    assert list(cluster.drained()) == ["n2"]
