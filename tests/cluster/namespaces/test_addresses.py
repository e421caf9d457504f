import pytest
from namespaces import Layout

LAYOUT = Layout(nodes=3, ipv6=True, other_host_names=True)


def test_ipv6_nodes_whose_names_do_not_resolve_find_each_other(cluster):
    assert "ibcheck: ok: 3 nodes, 3 ports, 3 RC exchanges" in cluster.sh("srun -N3 --ib-check=pairs true")
    assert "REQUEST_NODE_INFO_SINGLE" not in cluster.rpcs_of(lambda: cluster.sh("srun -N3 true"))


@pytest.mark.slow
def test_a_node_is_drained_and_resumed_by_its_name_in_slurm(cluster):
    cluster.set_port("n2", {"fault": "dead"})
    cluster.attempt("srun -N3 true")
    cluster.settle()
    assert list(cluster.drained()) == ["n2"]
    cluster.set_port("n2", {"fault": ""})
    assert "n2 is returned to service (mlx5_0:1 passed" in cluster.sh("ibcheck resume", on="n2")


def test_slurm_vouches_for_the_name_of_a_node_that_has_run_no_job(cluster):
    assert cluster.json("ibcheck health --node n2", on="n2")["node"] == "n2"
    assert "this host is n3" in cluster.attempt("ibcheck health --node n2", on="n3")[1]
