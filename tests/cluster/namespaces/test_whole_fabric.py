"""`ibcheck fabric` on ibsim with opensm: three levels, 1,000 hosts, and a leaf of 129 ports. Four hosts run Slurm."""
import json
import re

import pytest
from cluster import wait_for
from fat_tree import fat_tree
from namespaces import Layout
from simulated_fabric import MANAGER_LID, SimulatedFabric

TOPOLOGY = "SwitchName=a Nodes=n[1,3]\nSwitchName=b Nodes=n[2,4]\nSwitchName=c Switches=a,b\n"
LAYOUT = Layout(nodes=4, one_network=True, slurm_lines=["TopologyPlugin=topology/tree"],
                slurm_files={"topology.conf": TOPOLOGY})
CUT = [("leaf7", 22), ("spine10", 21), ("leaf33", 24)]
NARROW = [("leaf12", 21), ("spine19", 22), ("big", 128)]
LOSSY = [("leaf44", 23), ("spine6", 22), ("big", 129)]


def whole_net():
    net = fat_tree(pods=5, leaves=10, spines=4, hosts=20, cores=2)
    net.switch("big", ports=129)
    for number in range(4):
        net.connect(("big", 126 + number), (f"spine{17 + number}", 11))
        net.connect((net.adapter(f"store{number} HCA-1"), 1), ("big", 1 + number))
    net.connect((net.adapter("ctl"), 1), ("core1", 40))
    net.devices["ctl"].id, net.devices["ctl"].lid = "ctl", MANAGER_LID
    # Only their agents know who these are.
    for number in range(1, 5):
        adapter = net.devices[f"n{number} mlx5_0"]
        adapter.id, adapter.lid, adapter.guid = f"n{number}", number, 0x0002c90300000000 + number
        adapter.description = "MT4123 ConnectX6   Mellanox Technologies"
    net.swap(("n3 mlx5_0", 1), ("n21 mlx5_0", 1))
    net.swap(("n4 mlx5_0", 1), ("n22 mlx5_0", 1))
    return net


@pytest.fixture(scope="module")
def simulator(lab):
    net = whole_net()
    for end in CUT:
        net.cut(end)
    for end in NARROW:
        net.set_rate(end, "1xHDR")
    return SimulatedFabric(lab.lab, lab, 4, {}, net=net.dump())


@pytest.fixture
def fabric(cluster, simulator):
    simulator.attach()
    cluster.configure("Ports=ibsim0 HealthInterval=0")
    return simulator


def cables(net, ends):
    return {frozenset((end, net.far[end])) for end in ends}


def named(findings, code):
    found = [frozenset((end["switch"], end["switch_port"]) for end in f["between"])
             for f in findings if f["code"] == code]
    assert len(found) == len(set(found))
    return set(found)


def by_iblinkinfo(fabric):
    """The width of each cable between switches."""
    link = re.compile(r'" *MF0;(\w+):[^"]*" +\d+ +(\d+)\[ *\] ==\( *(\d+)X.*LinkUp\)==> +'
                      r'0x\w+ +\d+ +(\d+)\[ *\] "MF0;(\w+):')
    return {frozenset(((near, int(port)), (far, int(far_port)))): int(width)
            for near, port, width, far_port, far in link.findall(fabric.tool("iblinkinfo --line"))}


def test_every_staged_cable_is_named_by_both_ends_and_no_other(cluster, fabric):
    net, widths = whole_net(), by_iblinkinfo(fabric)
    fabric.obey(*(f'Error "{net.id(switch)}"[{port}] 30' for switch, port in LOSSY))
    try:
        answer = json.loads(fabric.tool("ibcheck fabric --json", on="n1"))
    finally:
        fabric.obey(*(f'Error "{net.id(switch)}"[{port}] 0' for switch, port in LOSSY))
    findings = answer["findings"]
    assert (answer["switches"], answer["hosts"], answer["switch_cables"]) == (79, 1005, len(widths)), findings
    between_switches = {cable for cable in cables(net, net.far) if all(" " not in end[0] != "ctl" for end in cable)}
    assert named(findings, "fabric.uplinks") == cables(net, CUT) == between_switches - set(widths)
    assert cables(net, NARROW) == {cable for cable, width in widths.items() if width == 1}
    assert named(findings, "fabric.slow") == cables(net, NARROW + LOSSY)
    assert sorted((f["code"], f["node"]) for f in findings if "between" not in f) == [
        ("fabric.plan", "n2"), ("fabric.plan", "n3")]
    assert cluster.drained() == {}
    assert {method for _, method, _, _ in fabric.take_packets("n1")} == {1}, "only Get"


@pytest.mark.slow
def test_the_dump_of_ibnetdiscover_is_the_live_fabric(cluster, fabric):
    fabric.tool("ibnetdiscover -g >/tmp/dump")
    live = json.loads(fabric.tool("ibcheck fabric --json --topology --plan /tmp/dump", on="n1"))["findings"]
    dumped = json.loads(cluster.attempt("ibcheck fabric --json --from /tmp/dump")[1])["findings"]
    assert not [finding for finding in live if "of the plan" in finding["expected"] or "extra" in finding["observed"]]
    assert [named(dumped, code) for code in ("fabric.uplinks", "fabric.slow")] == [
        named(live, code) for code in ("fabric.uplinks", "fabric.slow")]


def test_slurm_accepts_the_topology(cluster, fabric):
    cluster.signal_agent("n4", "KILL")
    (cluster.lab.etc / "slurm/topology.conf").write_text(fabric.tool("ibcheck fabric --topology", on="n1"))
    cluster.sh("scontrol reconfigure")
    shown = wait_for("the new topology",
                     lambda: "group1" in (text := cluster.attempt("scontrol show topology")[1]) and text)
    assert dict(re.findall(r"SwitchName=(\S+) .*Nodes=(\S+)", shown)) == {
        "group1": "n[1-2]", "group2": "n3", "unplaced": "n4", "top": "n[1-4]"}
    cluster.await_state(cluster.submit("-N4", "true"), "COMPLETED")
