"""The watch over uplinks: ibsim with opensm, on two leaves of 129 ports."""
import json

import pytest
from cluster import wait_for
from namespaces import Layout
from simulated_fabric import SimulatedFabric

LAYOUT = Layout(nodes=4, one_network=True)
UPLINKS, SPINES = 127, 8
SETTINGS = "Ports=ibsim0 MetricsFile=/run/ibcheck.prom NotifyProgram=/tmp/notify "


@pytest.fixture(scope="module")
def simulator(lab):
    spines = tuple(1 + index % SPINES for index in range(UPLINKS))
    return SimulatedFabric(lab.lab, lab, 4, {}, per_leaf=2, uplinks=spines)


@pytest.fixture
def fabric(cluster, simulator):
    cluster.sh("rm -f notices; touch notices; printf '#!/bin/sh\\ncat >>/tmp/notices\\n' >notify; chmod 755 notify")
    cluster.configure(SETTINGS + "HealthInterval=0 QuietTime=1")
    simulator.attach()
    check_all(cluster)
    return simulator


def check_all(cluster):
    for node in cluster.nodes:
        cluster.sh("ibcheck health", on=node)


def ends(finding):
    return tuple(part for end in finding["between"] for part in (end["switch"].split(" ")[0], end["switch_port"]))


def named(cluster):
    return sorted((node, finding["code"], ends(finding)) for node in cluster.nodes
                  for record in cluster.records(node, "uplinks") for finding in record["findings"])


def notices(cluster):
    return sorted(ends(json.loads(line)["finding"]) for line in (cluster.lab.tmp / "notices").read_text().splitlines())


def bad_in_metrics(cluster, node):
    return cluster.sh("cat /run/ibcheck.prom", on=node).count("\nibcheck_uplink_bad{")


def test_a_cut_and_a_lossy_uplink_are_each_named_once_by_both_ends(cluster, fabric):
    cut, lossy = fabric.cables[1], fabric.cables[-1]
    fabric.obey(f'Unlink "{cut[0]}"[{cut[1]}]',
                f'PerformanceSet "{lossy[2]}"[{lossy[3]}] PortCounters.SymbolErrorCounter=900')
    wait_for("two names", lambda: check_all(cluster) or len(named(cluster)) >= 2)
    check_all(cluster)
    assert named(cluster) == [("n1", "fabric.uplinks", cut), ("n3", "fabric.slow", lossy)]
    assert wait_for("the notices", lambda: notices(cluster) == [cut, lossy])
    assert [bad_in_metrics(cluster, node) for node in cluster.nodes] == [1, 0, 1, 0]
    report = cluster.json("ibcheck report --collect")["history"]
    assert sorted(map(ends, report["switch_cables"])) == [cut, lossy] and not report["switches"]

    fabric.obey(f'ReLink "{cut[0]}"[{cut[1]}]')
    wait_for("the metric to clear", lambda: cluster.sh("ibcheck health", on="n1") and not bad_in_metrics(cluster, "n1"))
    assert cluster.drained() == {}


@pytest.mark.slow
def test_a_reading_costs_the_stated_packets_and_only_on_the_watcher(cluster, fabric):
    sent = {}
    for node in ("n1", "n2"):
        cluster.sh("ibcheck health", on=node)
        fabric.take_packets(node)
        cluster.sh("ibcheck health", on=node)
        sent[node] = fabric.take_packets(node)
    print({node: len(packets) for node, packets in sent.items()})
    assert len(sent["n1"]) - len(sent["n2"]) == 2 + 4 * UPLINKS + SPINES
    assert {method for _, method, _, _ in sent["n1"]} == {1}


@pytest.mark.slow
def test_the_timers_alone_find_a_narrow_uplink_after_the_watcher_has_gone_and_a_job_is_told(cluster, fabric):
    cable = fabric.cables[0]
    cluster.configure(SETTINGS + "HealthInterval=1 QuietTime=5", "NodeName=n1 Level=off")
    cluster.restart_agents()
    wait_for("n2 to watch", lambda: "ibcheck_leaf_bad_uplinks{" in cluster.sh("cat /run/ibcheck.prom", on="n2"))
    job = cluster.start_job("-w n2,n3")

    def narrow():
        fabric.tool(f"ibportstate -D 0,1 {cable[1]} width 1", on="n2")
        fabric.obey(f'Unlink "{cable[0]}"[{cable[1]}]', f'ReLink "{cable[0]}"[{cable[1]}]')
        wait_for("a name", lambda: named(cluster), 60)
    assert cluster.rpcs_of(narrow) == {}
    assert named(cluster) == [("n2", "fabric.slow", cable)]
    cluster.end_job(job)
    assert "short of uplinks" in " ".join(cluster.attempt(f"ibcheck job {job}")[1].split())
