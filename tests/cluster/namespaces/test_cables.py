"""One cut cable, as both verbs and management packets see it: ibsim with opensm, on three leaves and three spines."""
import itertools
import json
import re

import pytest
from cluster import wait_for
from namespaces import Layout
from simulated_fabric import SimulatedFabric
from sysfs import DEAD

LAYOUT = Layout(nodes=6, one_network=True)


@pytest.fixture(scope="module")
def simulator(lab):
    # Two of each leaf's cables go to the same spine.
    return SimulatedFabric(lab.lab, lab, 6, {}, per_leaf=2, uplinks=(1, 2, 2, 3))


@pytest.fixture
def fabric(cluster, simulator):
    simulator.attach()
    cluster.configure("Ports=ibsim0 HealthInterval=0")
    for node in cluster.nodes:
        cluster.sh("ibcheck health; ibcheck health", on=node)
        simulator.take_packets(node)
    simulator.spoilt = []
    yield simulator
    mend(simulator)


def spoil(fabric, *lines):
    fabric.spoilt += lines
    fabric.obey(*lines)


def mend(fabric):
    fabric.obey(*(re.sub(r'(["\]]) \d+', r"\1 0", line) for line in fabric.spoilt))
    fabric.spoilt.clear()


def silence(fabric, cable, ends="both"):
    leaf, near, spine, far = cable
    lines = {"leaf": f'Error "{leaf}"[{near}] 100', "spine": f'Error "{spine}"[{far}] 100'}
    spoil(fabric, *(line for end, line in lines.items() if ends in (end, "both")))


def failing_pairs(cluster, fabric):
    """By infiniband-diags' own pings."""
    answered = {a: fabric.tool('for lid in {1..6}; do perfquery $lid 1 &>/dev/null && echo n$lid; done', on=a).split()
                for a in cluster.nodes[:-1]}
    return [(a, b) for a, b in itertools.combinations(cluster.nodes, 2) if b not in answered[a]]


def follow_up(cluster, fabric, node, peer):
    """What the node's own follow-up would name, each as its two ends."""
    cache, = json.loads(cluster.lab.path(peer, "var/lib/ibcheck/state.json").read_text())["fabric"].values()
    fabric.take_packets(node)
    cables = fabric.tool(f"trace_cables {cache['lid']} {cache['neighbour_guid']} {cache['neighbour_lid']}", on=node)
    assert 0 < len(fabric.take_packets(node)) <= 250
    return [frozenset((end["switch"].split(" ")[0], end["switch_port"]) for end in json.loads(line) if end["switch"])
            for line in cables.splitlines()]


def ends_of(cable):
    return frozenset([cable[:2], cable[2:]])


@pytest.mark.slow
def test_each_dead_cable_that_fails_a_pair_is_named_at_both_ends_and_no_other(cluster, fabric):
    tried = named = 0
    for cable, ends in zip(fabric.cables * 3, ["both"] * 12 + ["leaf"] * 12 + ["spine"] * 12):
        silence(fabric, cable, ends)
        for a, b in failing_pairs(cluster, fabric):
            found = follow_up(cluster, fabric, a, b) + follow_up(cluster, fabric, b, a)
            assert all(one <= ends_of(cable) for one in found), (cable, ends, a, b)
            tried, named = tried + 1, named + (ends_of(cable) in found)
        mend(fabric)
    print(f"named at both ends for {named} of {tried} failing pairs")
    assert tried > 50 and named >= 0.95 * tried


def test_a_lossy_cable_is_named_by_errors_that_rise_and_not_by_old_ones(cluster, fabric):
    leaf, near, _, _ = cable = fabric.cables[3]
    fabric.obey('PerformanceSet "leaf1"[3] PortCounters.SymbolErrorCounter=900')
    assert follow_up(cluster, fabric, "n1", "n3") == []
    spoil(fabric, f'Error "{leaf}"[{near}] 30')
    fabric.tool(f"for i in {{1..20}}; do smpquery -D nodeinfo 0,1,{near}; done", on="n1")
    assert wait_for("a name", lambda: follow_up(cluster, fabric, "n1", "n3"), 20) == [ends_of(cable)]


def test_neither_a_deaf_spine_nor_a_dead_host_gets_a_cable_named(cluster, fabric):
    spoil(fabric, *(f'Error "spine{spine}" 100 17' for spine in (1, 2, 3)))
    assert not failing_pairs(cluster, fabric)
    assert follow_up(cluster, fabric, "n1", "n3") == []
    mend(fabric)
    spoil(fabric, 'Error "leaf1"[2] 100', 'Error "leaf2"[1] 100')
    assert follow_up(cluster, fabric, "n1", "n3") == follow_up(cluster, fabric, "n1", "n2") == []


def run_pair(cluster, a, b):
    job = cluster.submit(f"--no-requeue -w {a},{b}", "true")
    cluster.await_state(job, "COMPLETED", "FAILED")
    cluster.settle()


@pytest.mark.slow
def test_a_job_that_meets_the_cable_has_it_named_and_drains_nobody(cluster, fabric):
    cable = fabric.cables[0]
    guid = cluster.json("ibcheck check", on="n1")["ports"][0]["neighbour"]["guid"]
    (cluster.lab.tmp / "names").write_text(f'{guid} "rack1-leaf"\n')
    cluster.configure("Ports=ibsim0 NodeNameMap=/tmp/names")
    silence(fabric, cable)
    a, b = failing_pairs(cluster, fabric)[0]
    run_pair(cluster, a, b)
    assert cluster.codes(a) == {"path.broken"} and cluster.codes(a, "follow-up") == {"path.cable"}
    assert cluster.drained() == {}

    records = "".join(json.dumps(record) + "\n" for node in (a, b) for record in cluster.records(node))
    (cluster.lab.tmp / "records").write_text(records)
    print(cluster.sh("ibcheck report --records /tmp/records"))
    named, = cluster.json("ibcheck report --records /tmp/records")["history"]["switch_cables"]
    assert {(end["switch"].split(" ")[0], end["switch_port"]) for end in named["between"]} == {
        ("rack1-leaf", 3), ("spine1", 1)}
    assert named["pairs"] == [f"{a} - {b}"]

    run_pair(cluster, a, b)
    assert len(cluster.records(a, "follow-up")) == 1


@pytest.mark.parametrize("partner, by_ibsim", [("n2", False), ("n5", True)])
def test_two_nodes_with_one_rail_convict_by_the_leaf(cluster, fabric, partner, by_ibsim):
    cluster.configure("Ports=ibsim0 Level=off", f"NodeName=n1,{partner} Level=pairs")
    spoil(fabric, 'Error "leaf1"[1] 100') if by_ibsim else cluster.set_port("n1", DEAD, "ibsim0")
    run_pair(cluster, "n1", partner)
    assert list(cluster.drained()) == ["n1"] and "or its own switch, which answers" in cluster.reason("n1")


def test_a_healthy_job_sends_no_packet_beyond_its_own_switch(cluster, fabric):
    run_pair(cluster, "n1", "n3")
    packets = fabric.take_packets("n1")
    assert cluster.records("n1", "prolog")[0]["exchanges"] == 1 and 0 < len(packets) <= 12
    assert {lid for _, _, _, lid in packets} <= {0xffff, 1, 3001}
