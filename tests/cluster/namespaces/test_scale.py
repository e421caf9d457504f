import pytest
from cluster import wait_for
from namespaces import Layout

pytestmark = pytest.mark.slow
LAYOUT = Layout(nodes=200, rails=8, slurm_lines=["MessageTimeout=60", "BatchStartTimeout=120"])
# Two processors stand in for 200 nodes here.
PATIENT = "Timeout=150"


def test_two_groups_of_eight_rails_convict_one_port(cluster):
    cluster.configure(PATIENT)
    cluster.set_port("n137", {"fault": "dead"}, "mlx5_5")
    job = cluster.submit("-N200", "touch /tmp/began")
    wait_for("the requeue", lambda: cluster.job(job)["Restarts"] == "1")
    cluster.settle()
    assert "n137 pair.unreachable mlx5_5:1" in cluster.job(job)["AdminComment"]
    assert not (cluster.lab.tmp / "began").exists(), "n137 is in the second group, and n1 must wait for it"
    assert list(cluster.drained()) == ["n137"]
    records = [cluster.records(node, "prolog")[0] for node in cluster.nodes]
    assert [record["node"] for record in records if record["verdict"] != "ok"] == ["n137"]
    assert min(record["exchanges"] for record in records) >= 14


def test_a_whole_group_of_faulty_nodes_makes_few_rpcs(cluster):
    cluster.configure(PATIENT, "Rate=400")
    rpcs = cluster.rpcs_of(lambda: cluster.sh("sbatch -W -N128 --no-requeue -o /dev/null --wrap true"))
    wait_for("the epilogs", lambda: all(cluster.records(node, "epilog") for node in cluster.nodes[:128]))
    ours = ("REQUEST_NODE_INFO", "REQUEST_NODE_INFO_SINGLE", "REQUEST_UPDATE_NODE", "REQUEST_UPDATE_JOB")
    assert [rpcs.get(kind, 0) for kind in ours] == [0, 0, 0, 0] and cluster.drained() == {}


def test_when_64_epilogs_find_a_fault_at_once_only_the_cap_stays_drained(cluster):
    cluster.configure(PATIENT, "Level=local MaxDrained=5")
    nodes = cluster.nodes[:192:3]  # side by side, they would share their fault
    job = cluster.start_job("-w " + ",".join(nodes))
    for node in nodes:
        cluster.set_counter(node, "link_downed", 2)
    cluster.end_job(job)
    wait_for("the epilogs", lambda: all(cluster.records(node, "epilog") for node in nodes))
    outcomes = {node: cluster.records(node, "epilog")[0]["actions"][0]["outcome"] for node in nodes}
    assert len(cluster.drained()) == 5 and set(cluster.drained()) == {n for n in nodes if outcomes[n] == "done"}
    assert all("link.flap" in cluster.lab.path(node, "var/lib/ibcheck/state.json").read_text() for node in nodes)
    assert any("ALERT" in cluster.log(node) and "MaxDrained reached" in cluster.log(node) for node in cluster.nodes)
    cluster.configure()
    assert "The cap is reached (MaxDrained is 5)" in cluster.sh("ibcheck report")
