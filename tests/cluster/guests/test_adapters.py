"""The kernel's real log, and RoCE as sites set it up."""
import json
import re

import pytest
from cluster import wait_for

CARD = "$(basename $(dirname $(realpath /sys/class/net/eth1/device)))"
STOPPED = f"""echo "<3>mlx5_core {CARD}: poll_health:801:(pid 0): device's health compromised" >/dev/kmsg
echo "<3>mlx5_core {CARD}: poll_health:792:(pid 0): Fatal error 1 detected" >/dev/kmsg"""


def test_a_failure_in_the_kernels_log_is_tied_to_its_job_and_drains_once(cluster):
    cluster.sh(STOPPED, on="n4")
    job = cluster.start_job("-w n[3-4]")
    cluster.sh(STOPPED, on="n3")
    cluster.end_job(job)
    wait_for("both epilogs", lambda: cluster.records("n3", "epilog") and cluster.records("n4", "epilog"))
    cluster.settle()
    assert cluster.drained() == {
        "n3": f"""ibcheck: adapter.failed rxe0:1: the kernel logged "device's health compromised", job {job}"""}
    assert cluster.json(f"ibcheck job {job} --records /var/lib/ibcheck", on="n3")["answer"] == "yes"
    assert "waits for a person" in cluster.sh("ibcheck health", on="n3")
    cluster.sh("scontrol update nodename=n3 state=resume; srun -w n3 true")
    cluster.settle()
    assert cluster.drained() == {} and cluster.records("n3", "epilog")[-1]["verdict"] == "ok"


def test_the_traffic_class_and_the_subnet_are_the_sites(cluster):
    for node in ("n1", "n2"):
        address = f"203.0.113.{node[1]}/24 dev eth1"
        cluster.damage(node, f"ip address add {address}", f"ip address del {address}")
    cluster.everywhere("echo Ports=rxe0 TrafficClass=106 Subnet=203.0.113.0/24 >>/etc/ibcheck/ibcheck.conf")
    cluster.drop("n1", "input", "iifname eth1 udp dport 4791 ip dscp . ip saddr != { 26 . 203.0.113.2 }")
    cluster.sh("srun -N3 true")
    assert cluster.codes("n1") == cluster.codes("n2") == set()
    assert cluster.records("n1", "prolog")[0]["exchanges"] == 3
    assert "no address in 203.0.113.0/24" in cluster.records("n3", "prolog")[0]["findings"][0]["observed"]


def test_one_lost_arp_packet_fails_nothing(cluster):
    for node in ("n1", "n2"):
        cluster.damage(node, "ip neigh flush dev eth1; nft 'add table arp t; add chain arp t c { type filter hook input"
                             " priority 0; }; add rule arp t c iifname eth1 limit rate 1/hour burst 1 packets counter"
                             " drop'", "nft flush ruleset")
    cluster.sh("srun -N2 true")
    assert cluster.codes("n1") == set() and "packets 1 " in cluster.sh("nft list ruleset", on="n2")


def test_a_port_inside_a_vrf_is_left_to_the_pairs(cluster):
    cluster.damage("n2", "ip link add blue up type vrf table 7; ip link set eth1 master blue", "ip link del blue")
    result = cluster.json("ibcheck check", on="n2")
    assert result["verdict"] == "ok" and "only pairs can test it" in result["findings"][0]["observed"]


def test_a_sweep_gives_each_ports_line_rate_and_names_a_throttled_one(cluster):
    cluster.everywhere("echo Ports=rxe0 >>/etc/ibcheck/ibcheck.conf")
    cluster.damage("n3", "tc qdisc add dev eth1 root tbf rate 4mbit burst 128kb limit 1mb",
                   "tc qdisc del dev eth1 root")
    sweep = json.loads(cluster.attempt("ibcheck sweep --nodes n[1-4] --json 2>/dev/null")[1])
    finding, = sweep["findings"]
    assert (finding["code"], finding["node"]) == ("pair.slow", "n3")
    assert re.fullmatch(r"it sends at best 0\.00\d+ Gb/s, 0% of its rate", finding["observed"])
    assert [line["share"] > 0 for line in sweep["line_rates"]] == [True] * 4


def test_selftest_writes_one_file_with_the_tools_answers_and_a_capture(cluster):
    output = cluster.sh("cd $(mktemp -d); ibcheck selftest; tar xf *.tar.gz; cat selftest/selftest.txt >/tmp/text;"
                        " ibcheck check --root selftest/capture")
    assert output.count("SEND, WRITE and READ passed") == output.count("cannot be registered") == 2
    assert output.endswith("n1: ok\n") and "| hca_id: rxe1" in cluster.sh("cat /tmp/text")


GIDS = "cat /sys/class/infiniband/rxe0/ports/1/gids/[0-7]"
# The lab's switch drops 802.1Q tags that it has not been told of, and passes those of 802.1ad.
INTERFACES = {
    "vlan": ("ip link add link eth1 name upper type vlan protocol 802.1ad id 100", "eth1"),
    "bond": ("ip link add upper type bond mode active-backup miimon 100; ip link set eth1 down;"
             " ip link set eth1 master upper", "upper"),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", INTERFACES)
def test_a_rail_whose_address_is_on_an_upper_interface(cluster, kind):
    make, below_adapter = INTERFACES[kind]
    cluster.rails = None
    for number, node in enumerate(("n1", "n2"), 1):
        cluster.sh(f"rdma link del rxe0; ip address flush dev eth1; {make}; ip link set upper up;"
                   f" ip address add 198.18.7.{number}/24 dev upper;"
                   f" rdma link add rxe0 type rxe netdev {below_adapter}", on=node)
    try:
        for node in ("n1", "n2"):
            wait_for("the GID", lambda: "ffff:c612:07" in cluster.attempt(GIDS, on=node)[1])
        assert cluster.sh("srun -w n[1-2] --ib-check=pairs true").startswith("ibcheck: ok: 2 nodes, 4 ports")
        cluster.settle()
        assert "::ffff:198.18.7.1" in cluster.records("n1", "prolog")[-1]["addresses"]
    finally:
        for number, node in enumerate(("n1", "n2"), 1):
            cluster.sh(f"rdma link del rxe0; ip link del upper; ip address add 198.18.0.{number}/24 dev eth1;"
                       " ip link set eth1 up", on=node)
