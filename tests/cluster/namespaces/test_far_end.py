"""Real management packets, against ibsim and opensm on a fabric of 1,000 hosts. infiniband-diags is the oracle."""
import re

import pytest
from cluster import wait_for
from namespaces import Layout
from simulated_fabric import MANAGER_LID, SimulatedFabric

# ibsim serves ten programs at most.
LAYOUT = Layout(nodes=6, one_network=True)
RATES = {3: "4xEDR", 4: "4xFDR10", 5: "2xHDR", 6: "1xQDR"}
GET = 1
PERFORMANCE = 4


@pytest.fixture(scope="module")
def simulator(lab):
    return SimulatedFabric(lab.lab, lab, 1000, RATES)


@pytest.fixture
def fabric(cluster, simulator):
    simulator.attach()
    cluster.configure("Ports=ibsim0")
    for node in cluster.nodes:
        simulator.take_packets(node)
    return simulator


def hook(cluster, name, node):
    return cluster.json(f"SLURM_JOB_ID=99999 SLURMD_NODENAME={node} ibcheck {name}", on=node)


def test_the_neighbour_and_the_rate_are_those_of_iblinkinfo(cluster, fabric):
    links = fabric.tool("iblinkinfo -l -D 0,1", on="n1")
    lanes = {"HDR": "53.125", "EDR": "25.78125", "FDR10": "10.0 Gbps (FDR10)", "QDR": "10.0"}
    for node in cluster.nodes:
        port, = cluster.json("ibcheck check", on=node)["ports"]
        far, running = port["neighbour"], port["neighbour"]["running"]
        line, = [line for line in links.splitlines()
                 if re.match(rf'{far["guid"]} +" *leaf1" +3001 +{far["port"]}\[', line)]
        assert f'"{node}"' in line and f'{running["lanes"]}X' in line and lanes[running["speed"]] in line
        assert f'{running["lanes"]}x{running["speed"]}' == RATES.get(int(node[1:]), "4xHDR")
        assert far["best"] == running and far["name"] == f'leaf1 ({far["guid"]})'
        assert port["subnet_manager"][2:].lstrip("0") in fabric.tool("sminfo")


def test_the_far_counters_are_those_of_perfquery(cluster, fabric):
    wanted = {"symbol_error": ("SymbolErrorCounter", 11), "link_error_recovery": ("LinkErrorRecoveryCounter", 12),
              "link_downed": ("LinkDownedCounter", 13), "port_rcv_errors": ("PortRcvErrors", 14),
              "port_rcv_remote_physical_errors": ("PortRcvRemotePhysicalErrors", 16),
              "port_xmit_discards": ("PortXmitDiscards", 17),
              "local_link_integrity_errors": ("LocalLinkIntegrityErrors", 15),
              "excessive_buffer_overrun_errors": ("ExcessiveBufferOverrunErrors", 9)}
    for counter, value in wanted.values():
        fabric.set_far_counter("n5", counter, value)
    result = cluster.json("ibcheck check", on="n5")
    assert {name: value for name, (_, value) in wanted.items()}.items() <= result["ports"][0]["far_counters"].items()
    assert [finding["observed"] for finding in result["findings"]] == [
        "local_link_integrity_errors is stuck at 15 at the far end"]


def test_errors_seen_only_at_the_switch_drain_the_node_and_name_the_port(cluster, fabric):
    guid = cluster.json("ibcheck check", on="n2")["ports"][0]["neighbour"]["guid"]
    (cluster.lab.tmp / "names").write_text(f'# racks\n{guid} "rack1-leaf"\n')
    cluster.configure("Ports=ibsim0 NodeNameMap=/tmp/names")
    job = cluster.start_job("-w n[1-2]")
    fabric.set_far_counter("n2", "SymbolErrorCounter", 4000)
    cluster.end_job(job)
    cluster.settle()
    (node, reason), = cluster.drained().items()
    assert node == "n2" and reason.startswith("ibcheck: link.errors ibsim0:1 <-> rack1-leaf:2: symbol_error +4000")
    assert "Switch rack1-leaf: n2" in cluster.sh("ibcheck report") and guid in cluster.sh("ibcheck report")


@pytest.mark.slow
def test_the_switch_and_the_subnet_manager_let_the_prolog_convict(cluster, fabric):
    """A dead cable carries no management packets, so n3 must remember its switch."""
    cluster.sh("ibcheck health", on="n3")
    cluster.set_port("n3", {"fault": "dead"}, "ibsim0")
    cluster.attempt("sbatch -W --no-requeue -w n[1-4] -o /dev/null --wrap true")
    cluster.settle()
    assert re.match(r"ibcheck: pair.unreachable ibsim0:1 <-> leaf1 \(0x\w+\):3: cannot reach", cluster.drained()["n3"])


def test_an_epilog_sends_few_packets_and_none_to_the_subnet_manager(cluster, fabric):
    counts = {}
    for node in ("n1", "n4"):
        for state in ("cold", "warming", "warm"):
            hook(cluster, "epilog", node)
            packets = fabric.take_packets(node)
            counts[node, state] = len(packets)
            assert 0 < len(packets) <= 10 and all(method == GET for _, method, _, _ in packets)
        assert all(lid != MANAGER_LID for _, _, _, lid in packets)
    fabric.tool("ibqueryerrors", on="n1")
    scan = len(fabric.take_packets("n1"))
    print(f"packets: {counts}; ibqueryerrors: {scan}")
    assert scan > 1000


@pytest.mark.parametrize("line", ['Error "leaf1" 100 18', 'Error "leaf1" 100'], ids=["counters", "everything"])
def test_unanswered_packets_are_backed_off_and_never_a_fault(cluster, fabric, line):
    fabric.console(line)
    try:
        wait_for("the loss", lambda: not fabric.far_counters("n1"))
        hook(cluster, "epilog", "n1")
        lost = fabric.take_packets("n1")[-1]
        hook(cluster, "epilog", "n1")
        assert cluster.log("n1").count("backing off") == 1 and lost not in fabric.take_packets("n1")
        assert {record["verdict"] for record in cluster.records("n1")} == {"ok"}
    finally:
        fabric.console('Error "leaf1" 0')
        wait_for("answers", lambda: fabric.far_counters("n1"))


def test_selftest_agrees_with_the_standard_tools(cluster, fabric):
    steps = {step["step"]: step for step in cluster.json("ibcheck selftest --output /tmp/s.tgz", on="n2")["steps"]}
    compared = ("far end", "link rate", "subnet manager", "switch ping", "route back", "P_Keys")
    assert {name: steps[name].get("agrees") for name in compared} == dict.fromkeys(compared, True), steps
    assert all(step["worked"] for step in steps.values()) and "SymbolErrorCounter" in steps["far counters"]["answer"]
    assert "SymbolErrorCounter" in fabric.tool(steps["far counters"]["compare"], on="n2")


def test_performance_packets_use_the_default_pkey_wherever_it_stands(cluster, fabric):
    cluster.set_port("n2", {"pkeys/0": "0x8012", "pkeys/1": "0x0000", "pkeys/2": "0x7fff"}, "ibsim0")
    cluster.sh("ibcheck check", on="n2")
    assert {packet[4] for packet in fabric.take_packets_with_pkey_index("n2") if packet[0] == PERFORMANCE} == {2}
