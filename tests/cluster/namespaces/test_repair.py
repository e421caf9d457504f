"""From a drain to its return. The controller has no adapter and none of the nodes' files."""
import json
import threading

import pytest
from cluster import wait_for
from sysfs import DEAD, DOWN, MENDED, SLOW, UP


def drain(cluster, node, reason):
    cluster.sh(f"scontrol update nodename={node} state=drain reason='ibcheck: {reason}'")


def convict(cluster, node):
    cluster.set_port(node, DEAD)
    cluster.attempt("srun -N3 true")
    cluster.settle()
    assert list(cluster.drained()) == [node]


@pytest.fixture
def notices(cluster):
    program = cluster.lab.tmp / "notify"
    program.write_text("#!/bin/bash\ncat >>/tmp/notices\n")
    program.chmod(0o755)
    (cluster.lab.tmp / "notices").write_text("")
    return lambda: [json.loads(line) for line in (cluster.lab.tmp / "notices").read_text().splitlines()]


def test_resume_returns_only_the_nodes_whose_repair_is_proven(cluster, notices):
    cluster.configure("NotifyProgram=/tmp/notify")
    for node in ("n2", "n3"):
        drain(cluster, node, "pair.unreachable mlx5_0:1: cannot reach n1")
    cluster.sh("scontrol update nodename=n4 state=drain reason='bad DIMM'")
    cluster.set_port("n2", DEAD)
    assert cluster.attempt("ibcheck resume n2", user="alice") == (3, "ibcheck: resume must run as root\n")
    assert cluster.attempt("ibcheck resume n[2,9]") == (3, "ibcheck: Slurm has no node n9\n")
    status, output = cluster.attempt("ibcheck resume n[1-4]")
    assert status == 2 and sorted(cluster.drained()) == ["n2", "n4"]
    assert "n2 is not returned to service (pair.unreachable mlx5_0:1: cannot reach" in output
    assert "n3 is returned to service (mlx5_0:1 passed " in output and "mlx5_0:1 carried " in output
    assert [(notice["kind"], notice["node"]) for notice in notices()] == [("resume", "n3")]


def test_without_witnesses_a_convicted_node_stays_out_unless_forced(cluster):
    cluster.configure("NodeName=n[1,4-6] Level=local")
    drain(cluster, "n2", "pair.unreachable mlx5_0:1: cannot reach n1")
    drain(cluster, "n3", "link.flap mlx5_0:1: link_downed +2")
    for host, nodes in (("n2", ""), ("ctl", "n2")):
        status, output = cluster.attempt(f"ibcheck resume {nodes}", on=host)
        assert status == 3 and "no other node is in service" in output
    assert "mlx5_0:1 met no witness" in cluster.attempt("ibcheck resume n3", on="n3")[1]
    assert cluster.sh("ibcheck resume --force n[2-3]").count("forced") == 2
    assert cluster.drained() == {}


@pytest.mark.slow
def test_a_link_that_has_errors_under_load_stays_out(cluster):
    cluster.configure("Timeout=6")
    drain(cluster, "n2", "link.errors mlx5_0:1: symbol_error +900")
    done = threading.Event()

    def make_errors():
        for count in range(1, 60000):
            cluster.set_counter("n2", "symbol_error", count)
            if done.wait(0.1):
                return

    threading.Thread(target=make_errors).start()
    try:
        record, = cluster.json("ibcheck resume n2")["nodes"]
    finally:
        done.set()
    assert record["actions"][0]["outcome"] == "waived" and "during the test" in record["findings"][0]["observed"]
    assert "no link error in 2s of load" in cluster.sh("ibcheck resume n2")


@pytest.mark.slow
def test_health_returns_a_node_with_rare_errors_only_after_a_reseat(cluster):
    # A drain's time since boot can be 1.5 s late, from two roundings, and the reseat must come after it.
    cluster.configure("Timeout=6 QuietTime=2")
    cluster.sh("ibcheck health", on="n2")
    cluster.set_counter("n2", "local_link_integrity_errors", 1)
    wait_for("the quiet time", lambda: "nobody has reseated" in cluster.attempt("ibcheck health", on="n2")[1])
    cluster.set_counter("n2", "link_downed", 1)
    wait_for("the return", lambda: "of load" in cluster.attempt("ibcheck health", on="n2")[1])
    assert cluster.drained() == {}


@pytest.mark.slow
def test_health_returns_by_proof_and_does_not_take_a_lifted_drain_for_a_repair(cluster, notices):
    cluster.configure("QuietTime=1 NotifyProgram=/tmp/notify")
    convict(cluster, "n2")
    cluster.sh("scontrol update nodename=n2 state=resume")
    assert cluster.json("ibcheck health", on="n2")["actions"][0]["outcome"] == "done"
    assert cluster.drained()["n2"].startswith("ibcheck: pair.unreachable")
    wait_for("a test", lambda: "stays drained: pair.unreachable" in cluster.attempt("ibcheck health", on="n2")[1])
    cluster.set_port("n2", MENDED)
    assert "n2 is returned to service (mlx5_0:1 passed" in cluster.sh("ibcheck health", on="n2")
    wait_for("the notices", lambda: len(notices()) == 3)
    assert [notice["kind"] for notice in notices()] == ["drain", "drain", "resume"]
    assert notices()[0]["finding"]["code"] == "pair.unreachable" and notices()[0]["job"] == int(cluster.last_job())


@pytest.mark.parametrize("fault, why", [({**DOWN, "lid": "0xffff"}, "is not ACTIVE"), (SLOW, "is no faster")],
                         ids=["down", "slow"])
def test_a_diskless_node_that_slurm_returns_unmended_is_drained_again(cluster, fault, why):
    """As at a boot, the first health check comes before Slurm lifts the drain."""
    (cluster.lab.etc / "ibcheck/ibcheck.conf").write_text("Timeout=3\n")
    cluster.sh("ibcheck health", on="n2")
    cluster.set_port("n2", fault)
    cluster.attempt("ibcheck health; rm /var/lib/ibcheck/*; ibcheck health", on="n2")
    cluster.attempt("scontrol update nodename=n2 state=resume; ibcheck health", on="n2")
    assert f"after its drain was lifted mlx5_0:1 {why}" in cluster.drained()["n2"]
    assert "add --forget" in cluster.attempt("ibcheck resume n2")[1]
    cluster.sh("ibcheck resume --forget n2")


def test_a_lifted_drain_is_not_made_again_for_a_port_that_has_another_name_now(cluster):
    (cluster.lab.etc / "ibcheck/ibcheck.conf").write_text("Timeout=3\n")
    cluster.set_port("n2", DOWN)
    cluster.attempt("ibcheck health; rm /var/lib/ibcheck/*; scontrol update nodename=n2 state=resume", on="n2")
    cluster.set_port("n2", UP)
    cluster.sh("mv /sys/class/infiniband/mlx5_{0,1}; echo mlx5_1 >/sys/class/infiniband_verbs/uverbs0/ibdev", on="n2")
    assert cluster.json("ibcheck health", on="n2")["verdict"] == "ok" and cluster.drained() == {}


def test_a_notify_program_that_hangs_holds_up_nothing_and_a_cap_is_told_once(cluster, notices):
    with open(cluster.lab.tmp / "notify", "a") as program:
        program.write("until [[ -e /tmp/gate ]]; do sleep 0.1; done\n")
    cluster.configure("NotifyProgram=/tmp/notify MaxDrained=0", "NodeName=n2 Rate=400")
    for _ in range(2):
        cluster.sh("srun -w n2 true")
        cluster.settle()
    assert [notice["kind"] for notice in notices()] == ["cap"]
    assert "timeout --signal=KILL 30" in cluster.sh("pgrep -af /tmp/notif[y]")
