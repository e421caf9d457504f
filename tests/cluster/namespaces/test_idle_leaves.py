"""Idle nodes find their partners by what management packets have told them, on ibsim with two leaves."""
import json

import pytest
import sysfs
from cluster import wait_for
from namespaces import Layout
from simulated_fabric import SimulatedFabric

LAYOUT = Layout(nodes=6, one_network=True)


@pytest.mark.slow
def test_a_port_is_measured_only_if_its_own_leaf_has_two_more_and_slurm_is_not_asked(cluster):
    def rates_of(node):
        return json.loads(cluster.lab.path(node, "var/lib/ibcheck/state.json").read_text()).get("line_rates")

    def measure():
        cluster.configure("Ports=ibsim0 HealthInterval=0\nNodeName=n[1,5] LineRateInterval=20")
        cluster.restart_agents()
        wait_for("their turns", lambda: rates_of("n1") and rates_of("n5"))

    SimulatedFabric(cluster.lab, cluster, 6, {}, per_leaf=4).attach()
    cluster.configure("Ports=ibsim0 HealthInterval=0")
    for node in cluster.nodes:
        sysfs.set_port(cluster.lab.path(node, "sys"), "ibsim0", {"counters/port_xmit_data": 0})
        cluster.sh("ibcheck health", on=node)
    assert cluster.rpcs_of(measure) == {}
    assert len(rates_of("n1")["ports"]) == 1
    assert "ports" not in rates_of("n5")
