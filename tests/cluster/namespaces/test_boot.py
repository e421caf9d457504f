from namespaces import Layout
from sysfs import DOWN

LAYOUT = Layout(nodes=2, uptime=1)


def test_a_port_that_is_not_up_yet_drains_no_node_that_has_just_booted(cluster):
    cluster.configure("Timeout=6")
    cluster.set_port("n2", DOWN)
    assert "only just booted" in cluster.attempt("ibcheck health", on="n2")[1]
    assert "[port.down]" in cluster.sh("srun -N2 true")
    cluster.settle()
    assert cluster.drained() == {}


def test_a_diskless_node_that_has_forgotten_its_drain_still_learns_of_it(cluster):
    cluster.sh("scontrol update nodename=n2 state=drain reason='ibcheck: port.down mlx5_0:1: DOWN'")
    assert "stays drained: it has not been quiet" in cluster.sh("ibcheck health", on="n2")
