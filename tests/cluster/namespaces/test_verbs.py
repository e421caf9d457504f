"""InfiniBand addressing and failures, against the strict libibverbs double."""
import pytest


def verdicts(cluster):
    return [(record["verdict"], record.get("exchanges", 0) > 0)
            for node in cluster.nodes for record in cluster.records(node, "prolog")]


def test_the_pkey_is_chosen_by_value_and_membership(cluster):
    for index, node in enumerate(cluster.nodes):
        cluster.set_port(node, {"pkeys/0": "0x7fff", f"pkeys/{1 + index % 3}": "0x8012"})
    cluster.sh("srun -N6 true")
    assert verdicts(cluster) == [("ok", True)] * 6


def test_a_limited_member_is_left_out_and_not_blamed(cluster):
    cluster.set_port("n3", {"pkeys/0": "0x7fff"})
    cluster.sh("srun -N4 true")
    assert verdicts(cluster) == [("ok", True), ("ok", True), ("warn", False), ("ok", True)]
    assert cluster.codes("n3") == {"pair.untested"}


def test_a_grh_is_sent_when_either_end_requires_one(cluster):
    cluster.set_port("n2", {"grh_required": "yes"})
    cluster.sh("srun -N3 true")
    assert verdicts(cluster) == [("ok", True)] * 3


def test_the_node_that_differs_is_named_and_the_job_runs(cluster):
    cluster.set_port("n2", {"mtu": 2048})
    cluster.lab.path("n4", "sys/class/infiniband/mlx5_0/fw_ver").write_text("20.31.1014\n")
    output = cluster.sh("srun -N4 --ib-check=pairs true")
    assert "n2 mlx5_0:1: MTU 2048 (expected 4096" in output and "n4 firmware 20.31.1014" in output
    assert (cluster.codes("n2"), cluster.codes("n4")) == ({"port.odd"}, {"stack.odd"})


def test_a_port_that_corrupts_data_is_drained(cluster):
    cluster.set_port("n3", {"fault": "corrupt"})
    assert cluster.attempt("srun -N4 true")[0] != 0
    assert [(node, reason.split()[1]) for node, reason in cluster.drained().items()] == [("n3", "pair.corrupt")]


@pytest.mark.parametrize("fault, code, text", [
    ("rnr", "pair.software", "status 13"),
    ("local_qp", "pair.software", "status 2"),
    ("enomem", "check.error", "Cannot allocate memory"),
])
def test_a_fault_of_software_is_never_blamed_on_a_cable(cluster, fault, code, text):
    cluster.configure("Timeout=8")
    cluster.set_port("n3", {"fault": fault})
    assert text in cluster.sh("srun -N4 --ib-check true")
    assert set().union(*map(cluster.codes, cluster.nodes[:4])) == {code}
    assert cluster.drained() == {}


def test_a_call_that_never_returns_only_costs_time(cluster):
    cluster.set_port("n3", {"fault": "hang"})
    cluster.sh("srun -N3 true")
    assert cluster.codes("n3") == {"check.timeout"}
    assert cluster.drained() == {} and "killed" not in cluster.log("n3")


def test_a_driver_that_never_completes_is_convicted_by_the_peers_that_it_does_not_answer(cluster):
    cluster.configure("Timeout=20")
    cluster.set_port("n4", {"fault": "mute"})
    assert cluster.attempt("srun -N4 true")[0] != 0
    assert [(node, reason.split()[1]) for node, reason in cluster.drained().items()] == [("n4", "pair.unreachable")]


def test_with_no_word_on_the_fabric_a_failed_pair_only_warns(cluster):
    (cluster.lab.etc / "ibcheck/ibcheck.conf").write_text("Ports=mlx5_0 Launcher=none\n")
    cluster.set_port("n2", {"fault": "dead"})
    assert "warning: n2 mlx5_0:1: cannot reach n1" in cluster.sh("srun -N2 true")
    assert cluster.drained() == {}
