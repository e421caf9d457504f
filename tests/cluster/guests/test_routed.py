"""A routed RoCE fabric with no ibcheck.conf. n1 and n2 are on leaf1, n3 and n4 on leaf2, and n4 has no lldpd."""
import json
import re

import guests
import pytest
from cluster import wait_for
from routed_fabric import RoutedFabric

ROUTED_RAIL = (2,)
UNCONFIGURE = """[[ -e /tmp/undo ]] && bash /tmp/undo
rm -rf /tmp/undo /etc/ibcheck/ibcheck.conf /var/lib/ibcheck; : >/var/log/slurmd.log"""
# Half the flows between the leaves cross each spine, so this many checks all but never miss one.
ENOUGH_JOBS = 10


@pytest.fixture
def fabric(lab):
    fabric = RoutedFabric(guests.run)
    yield fabric
    fabric.mend()


@pytest.fixture
def cluster(lab):
    lab.clear_queue()
    lab.everywhere(UNCONFIGURE)
    return lab


@pytest.fixture
def proven(cluster):
    """The first test that needs the proof earns it, and the others get a copy while the adapters are the same."""
    if cluster.rails == ROUTED_RAIL and cluster.attempt("test -d /tmp/proof")[0] == 0:
        cluster.everywhere("cp -aT /tmp/proof /var/lib/ibcheck")
        return
    cluster.fit_adapters(ROUTED_RAIL)
    for command in ("true", "rdma-job"):
        assert cluster.sh(f"srun -N4 {command}") == ""
        cluster.settle()
    cluster.everywhere("rm -rf /tmp/proof /var/lib/ibcheck/records.jsonl; cp -a /var/lib/ibcheck /tmp/proof")


def findings(cluster):
    return [finding for node in cluster.nodes for record in cluster.records(node) for finding in record["findings"]]


def assert_path_broken(cluster, field, *patterns):
    """Runs jobs until a path.broken has all the patterns in that field. No node may be blamed meanwhile."""
    for _ in range(ENOUGH_JOBS):
        cluster.attempt("srun -N4 true")
        cluster.settle()
        found = findings(cluster)
        assert cluster.drained() == {}
        assert [finding for finding in found if finding["code"] == "pair.flaky"
                or (finding["severity"], finding["blame"]) == ("fault", "node")] == []
        for finding in found:
            if finding["code"] == "path.broken" and all(re.search(pattern, finding[field]) for pattern in patterns):
                return
    pytest.fail(f"no path.broken has {patterns} in its {field}: {found}")


def await_drain(cluster, node):
    """Gives the reason. A proof that outlasts the prolog is finished by the follow-up."""
    wait_for("the drain", cluster.drained)
    cluster.settle()
    drained = cluster.drained()
    assert list(drained) == [node] and drained[node].startswith("ibcheck: pair.unreachable rxe2:1")
    return drained[node]


def assert_runs_elsewhere(cluster, fabric, nodes, dead):
    fabric.cut_cable(dead)
    job = cluster.submit(f"-N{nodes}", "echo ran on $(scontrol show hostnames)", user="alice")
    ran, = re.findall(r"^ran on (.*)", cluster.output(job), re.M)
    assert len(ran.split()) == nodes and dead not in ran.split() and cluster.job(job)["Restarts"] != "0"
    reason = await_drain(cluster, dead)
    assert all(name in reason for name in fabric.far_end(dead))


@pytest.mark.slow
def test_a_network_that_never_carried_roce_stops_nothing_and_is_soon_left_alone(cluster, fabric):
    cluster.sh("rm -rf /tmp/proof")
    cluster.fit_adapters(ROUTED_RAIL)
    fabric.block_roce()
    for _ in range(6):
        assert cluster.sh("srun -N4 true") == ""
        cluster.await_idle_nodes()
    cluster.settle()
    assert cluster.drained() == {}
    for node in cluster.nodes:
        fifth, sixth = cluster.records(node, "prolog")[4:]
        assert "path.broken" not in {finding["code"] for finding in fifth["findings"] + sixth["findings"]}


def test_a_dead_cable_in_a_two_node_job_drains_that_node_until_it_is_mended(cluster, proven, fabric):
    assert_runs_elsewhere(cluster, fabric, nodes=2, dead="n2")
    fabric.mend()
    assert "n2 is returned to service (rxe2:1 passed" in cluster.sh("ibcheck resume n2")
    assert cluster.drained() == {}


@pytest.mark.slow
def test_a_dead_cable_of_a_jobs_only_node_on_its_leaf_is_not_taken_for_the_fabrics(cluster, proven, fabric):
    assert_runs_elsewhere(cluster, fabric, nodes=3, dead="n3")


@pytest.mark.slow
def test_a_dead_cable_is_convicted_without_lldpd_and_health_returns_the_node(cluster, proven, fabric):
    fabric.cut_cable("n4")
    cluster.attempt("srun -N4 true")
    assert "swp" not in await_drain(cluster, "n4")
    # The one setting in this file, since the node would else have to be quiet for ten minutes.
    cluster.sh("mkdir -p /etc/ibcheck; echo QuietTime=1 >/etc/ibcheck/ibcheck.conf", on="n4")
    wait_for("a test", lambda: "stays drained: pair.unreachable" in cluster.attempt("ibcheck health", on="n4")[1])
    fabric.mend()
    wait_for("the return", lambda: cluster.attempt("ibcheck health", on="n4") and not cluster.drained())


def test_a_dead_spine_is_the_fabrics_fault_with_the_share_of_flows(cluster, proven, fabric):
    fabric.kill_spine()
    assert_path_broken(cluster, "observed", r"\d+ of \d+ flows")


@pytest.mark.slow
def test_a_small_mtu_on_a_spine_is_told_with_both_sizes(cluster, proven, fabric):
    fabric.shrink_mtu()
    assert_path_broken(cluster, "observed", "4096 bytes", "1024 bytes")


@pytest.mark.slow
def test_a_missing_route_is_not_taken_for_a_dead_link(cluster, proven, fabric):
    fabric.remove_route("n2")
    assert_path_broken(cluster, "observed", "no route")


@pytest.mark.slow
def test_roce_blocked_everywhere_names_the_udp_port(cluster, proven, fabric):
    fabric.block_roce()
    assert_path_broken(cluster, "action", "4791")


def test_fabric_shows_the_cables_that_lldp_knows(cluster, proven, fabric):
    cluster.everywhere("ibcheck health")
    cluster.sh("printf 'n%s,rxe2,leaf%s,swp%s\\n' 1 1 1  2 2 2  3 2 3  4 2 4 >/tmp/plan")
    answer = json.loads(cluster.attempt("ibcheck fabric --json --topology --plan /tmp/plan")[1])
    assert (answer["switches"], answer["hosts"], answer["switch_cables"]) == (2, 3, 0)
    assert [finding["observed"] for finding in answer["findings"] if finding["severity"] != "info"] == [
        "moved: n2 rxe2:1 <-> leaf1:swp2"]
    assert re.findall(r"Nodes=(.*)", answer["topology"]) == ["n[1-2]", "n3", "n4"]


@pytest.mark.slow
def test_selftest_does_not_pass_for_a_jobs_traffic(cluster):
    cluster.fit_adapters(ROUTED_RAIL)
    for command in ("srun -N4 true", "ibcheck selftest --output /tmp/selftest.tgz", "srun -N4 true"):
        cluster.sh(command)
        cluster.settle()
    assert [port["use"] for port in cluster.json("ibcheck check")["ports"]] == ["unknown"]
