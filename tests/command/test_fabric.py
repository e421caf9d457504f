"""The rules of `ibcheck fabric` that need no plan, on made-up dumps."""
import json
import random
import re

import pytest
from fat_tree import EDR_SWITCH, Net, fat_tree


@pytest.fixture
def found(ibcheck):
    def run(net, status=1):
        done = ibcheck("fabric", "--from", "-", "--json", stdin=net.dump(), status=status)
        return json.loads(done.stdout)["findings"]
    return run


def ends(finding):
    return [(end["switch"], end["switch_port"]) for end in finding["between"]]


def hosts_on(net, leaf, prefix, count, first_port=1):
    for number in range(count):
        net.connect((net.adapter(f"{prefix}{leaf[4:]}x{number} mlx5_0"), 1), (leaf, first_port + number))


def add_leaf(net, number, spines, hosts, prefix="n", rate="4xHDR", **switch):
    leaf = net.switch(f"leaf{number}", **switch)
    hosts_on(net, leaf, prefix, hosts)
    for spine in range(1, spines + 1):
        net.connect((leaf, 41 - spine), (f"spine{spine}", number), rate)


def managers_on_spines_and_a_core():
    net = fat_tree(pods=3, cores=2)
    for host, end in (("ufm1", ("spine1", 40)), ("ufm2", ("spine2", 40)), ("ufm3", ("core3", 40))):
        net.connect((net.adapter(f"{host} HCA-1"), 1), end)
    return net


def servers_on_spines(**shape):
    net = fat_tree(leaves=8, hosts=16, **shape)
    for spine in ("spine1", "spine2"):
        hosts_on(net, spine, "oss", 7, first_port=30)
    return net


def a_leaf_on_the_cores(cores):
    net = fat_tree(pods=3, cores=2)
    hosts_on(net, net.switch("leaf99"), "oss", 12)
    for core in range(1, cores + 1):
        net.connect(("leaf99", 20 + core), (f"core{core}", 30))
    return net


def a_switch_below_two_leaves():
    net = fat_tree(leaves=3, hosts=16)
    hosts_on(net, net.switch("leaf99"), "n", 12)
    for leaf in (1, 2):
        net.connect(("leaf99", 20 + leaf), (f"leaf{leaf}", 40))
    return net


def ports_filled_in_order():
    net = fat_tree(leaves=7, hosts=0)
    for place in range(17 * 4):
        net.connect((net.adapter(f"n{place // 4} mlx5_{place % 4}"), 1), (f"leaf{place // 11 + 1}", place % 11 + 1))
    return net


def a_lost_card_that_shifts_the_names():
    net = fat_tree(leaves=8, rails=8)
    net.remove("n1 mlx5_2")
    for rail in range(3, 8):
        net.devices[f"n1 mlx5_{rail}"].description = f"n1 mlx5_{rail - 1}"
    return net


def leaves_whose_hosts_are_off():
    net = fat_tree(pods=3, cores=2)
    for host in [*range(1, 9), *range(33, 40), *range(65, 97)]:
        net.remove(f"n{host} mlx5_0")
    return net


def with_leaves(*leaves, **options):
    net = fat_tree(leaves=6, spines=8, hosts=16)
    for number, (spines, hosts) in enumerate(leaves, 7):
        add_leaf(net, number, spines, hosts, **options)
    return net


def a_chain():
    net = Net()
    for number in range(1, 5):
        hosts_on(net, net.switch(f"leaf{number}"), "n", 6)
    for number in range(1, 4):
        net.connect((f"leaf{number}", 39), (f"leaf{number + 1}", 40))
    return net


def older_cores():
    net = fat_tree(pods=3, cores=2)
    for near, far in net.cables():
        if near[0].startswith("core"):
            net.set_rate(near, "4xEDR")
    return net


def two_ports_at_random(seed):
    net, pick = fat_tree(leaves=8, hosts=16, rails=2), random.Random(seed)
    for host in range(1, 65):
        if pick.random() < 0.5:
            net.swap((f"n{host} mlx5_0", 1), (f"n{host} mlx5_1", 1))
    return net


def all_ports_on_one_leaf():
    net = fat_tree(hosts=0)
    for host in range(16):
        for port in range(4):
            net.connect((net.adapter(f"n{host} mlx5_{port}"), 1), (f"leaf{host // 4 + 1}", host % 4 * 4 + port + 1))
    return net


def hosts_that_number_their_adapters_otherwise():
    net = fat_tree(rails=2)
    for host in (1, 2):
        for old, new in ((1, 2), (0, 1)):
            net.devices[f"n{host} mlx5_{old}"].description = f"n{host} mlx5_{new}"
    return net


SOUND = {
    "three levels in rails": lambda: fat_tree(pods=3, cores=2, rails=4),
    "one switch": lambda: fat_tree(leaves=1, spines=0),
    "a chain": a_chain,
    "managers on spines and a core": managers_on_spines_and_a_core,
    "servers on spines": lambda: servers_on_spines(pods=3, cores=2),
    "a leaf on one core": lambda: a_leaf_on_the_cores(1),
    "a leaf on most cores": lambda: a_leaf_on_the_cores(6),
    "a switch below two leaves": a_switch_below_two_leaves,
    "ports filled in order": ports_filled_in_order,
    "a lost card that shifts the names": a_lost_card_that_shifts_the_names,
    "leaves whose hosts are off": leaves_whose_hosts_are_off,
    "a leaf of file servers": lambda: with_leaves((4, 16), prefix="oss"),
    "a half-filled leaf": lambda: with_leaves((4, 8)),
    "two leaves of another build": lambda: with_leaves((6, 16), (6, 16)),
    "a leaf that needs its ports for hosts": lambda: with_leaves((7, 33)),
    "a smaller switch": lambda: with_leaves((7, 16), ports=41),
    "an older leaf": lambda: with_leaves((8, 16), rate="4xEDR", model=EDR_SWITCH),
    "a leaf on older cables": lambda: with_leaves((8, 16), rate="4xEDR"),
    "older cores": older_cores,
    "all ports on one leaf": all_ports_on_one_leaf,
    "hosts that number their adapters otherwise": hosts_that_number_their_adapters_otherwise,
    **{f"two ports at random, {seed}": lambda seed=seed: two_ports_at_random(seed) for seed in range(3)},
}


@pytest.mark.parametrize("site", SOUND)
def test_a_sound_fabric_has_no_finding(found, site):
    assert found(SOUND[site](), status=0) == []


@pytest.mark.parametrize("site", ["three levels in rails", "managers on spines and a core",
                                  "leaves whose hosts are off", "servers on spines", "a leaf on most cores"])
@pytest.mark.parametrize("end", [("leaf3", 22), ("spine2", 22)])
def test_a_missing_cable_is_named_by_both_ends(found, site, end):
    net = SOUND[site]()
    far = net.cut(end)
    finding, = found(net)
    assert (finding["code"], finding["severity"], ends(finding)) == ("fabric.uplinks", "warn", [end, far])


def test_a_missing_cable_to_a_spine_with_servers_is_named_in_two_levels(found):
    net = servers_on_spines()
    far = net.cut(("leaf3", 22))
    assert [ends(finding) for finding in found(net)] == [[("leaf3", 22), far]]


@pytest.mark.parametrize("leaves", [4, 8])
def test_two_leaves_that_each_lack_one_of_their_cables_to_a_spine_are_both_named(found, leaves):
    net = fat_tree(leaves=leaves, spines=2)
    for leaf in range(1, leaves + 1):
        for place in range(6):
            net.connect((f"leaf{leaf}", 23 + place), (f"spine{place % 2 + 1}", 8 * (place // 2 + 1) + leaf))
    net.cut(("leaf1", 21))
    net.cut(("leaf3", 23))
    assert [ends(finding)[0] for finding in found(net)] == [("leaf1", 21), ("leaf3", 23)]


def test_a_leaf_whose_uplinks_have_all_fallen_to_sdr_is_named(found):
    findings = found(with_leaves((8, 16), rate="4xSDR"))
    assert [(finding["code"], min(ends(finding))[0]) for finding in findings] == [("fabric.slow", "leaf7")] * 8


def test_a_leaf_is_compared_with_its_own_build(found):
    net = with_leaves(*[(4, 16)] * 8)
    net.cut(("leaf2", 21))
    net.cut(("leaf9", 40))
    assert {(f["between"][0]["switch"], f["expected"][0]) for f in found(net)} == {("leaf2", "8"), ("leaf9", "4")}


def test_a_leaf_that_has_lost_most_of_its_uplinks_is_named(found):
    net = fat_tree()
    for port in (21, 22, 24):
        net.cut(("leaf2", port))
    finding, = found(net)
    assert finding["observed"].startswith("leaf2 has 1 link upward") and len(finding["between"]) == 6


def test_a_dead_spine_shows_in_the_leaves_of_its_pod(found):
    net = fat_tree(pods=3, cores=2)
    net.remove("spine5")
    assert [ends(finding) for finding in found(net)] == [[(f"leaf{number}", 0)] for number in range(5, 9)]


@pytest.mark.parametrize("rate, text", [("2xHDR", "100 Gb/s (2X HDR)"), ("4xSDR", "10 Gb/s (4X SDR)")])
@pytest.mark.parametrize("end", [("leaf3", 22), ("spine7", 21)])
def test_a_slow_cable_is_named_once(found, end, rate, text):
    net = fat_tree(pods=3, cores=2)
    net.set_rate(end, rate)
    finding, = found(net)
    assert (finding["code"], sorted(ends(finding))) == ("fabric.slow", sorted([end, net.far[end]]))
    assert finding["observed"].endswith(text) and finding["expected"] == "200 Gb/s (4X HDR)"


def test_a_slow_cable_is_found_among_older_ones_and_as_an_only_uplink(found):
    net = older_cores()
    net.set_rate(("spine1", 21), "1xEDR")
    assert [finding["expected"] for finding in found(net)] == ["100 Gb/s (4X EDR)"]
    net = fat_tree(spines=1)
    net.set_rate(("leaf2", 21), "2xHDR")
    assert [("leaf2", 21) in ends(finding) for finding in found(net)] == [True]


@pytest.mark.parametrize("shape", [{"rails": 4}, {"rails": 2, "leaves": 2, "hosts": 3}])
def test_swapped_rails_are_named_with_their_right_places(found, shape):
    net = fat_tree(**shape)
    net.swap(("n2 mlx5_0", 1), ("n2 mlx5_1", 1))
    assert sorted((f["code"], f["node"], f["port"], f["cable"]["switch"], f["expected"][:7]) for f in found(net)) == [
        ("fabric.rail", "n2", "mlx5_0:1", "leaf2", "leaf1:2"), ("fabric.rail", "n2", "mlx5_1:1", "leaf1", "leaf2:2")]


def test_swapped_rails_are_named_on_a_host_that_also_has_a_dead_port(found):
    net = fat_tree(rails=4)
    net.swap(("n2 mlx5_0", 1), ("n2 mlx5_1", 1))
    net.remove("n2 mlx5_3")
    assert sorted(finding["port"] for finding in found(net)) == ["mlx5_0:1", "mlx5_1:1"]


def test_one_port_on_another_rails_leaf_is_named(found):
    net = fat_tree(rails=4)
    net.cut(("n5 mlx5_3", 1))
    net.connect(("n5 mlx5_3", 1), ("leaf1", 15))
    assert [(finding["node"], finding["port"]) for finding in found(net)] == [("n5", "mlx5_3:1")]


def test_switches_with_one_description_are_told_apart_or_named_by_the_map(found, ibcheck, tmp_path):
    net = fat_tree()
    for name, device in net.devices.items():
        device.description = "Quantum Mellanox Technologies" if device.kind == "Switch" else name
    net.set_rate(("leaf1", 21), "1xHDR")
    leaf, spine = (f"{net.devices[name].guid:#018x}" for name in ("leaf1", "spine1"))
    assert {name for name, _ in ends(found(net)[0])} == {f"Quantum Mellanox Technologies ({g})" for g in (leaf, spine)}
    (tmp_path / "map").write_text(f'{leaf} "rack 1"\n')
    (tmp_path / "conf").write_text(f"NodeNameMap={tmp_path}/map\n")
    assert "rack 1:21" in ibcheck("fabric", "--from", "-", "--config", tmp_path / "conf", stdin=net.dump(),
                                  status=1).stdout


def test_the_page_draws_the_odd_cables_and_keeps_text_as_text(ibcheck, tmp_path):
    net = fat_tree(pods=3, cores=2)
    net.devices["leaf1"].description = "<script>\a&"
    net.set_rate(("leaf1", 21), "1xHDR")
    net.cut(("spine12", 21))
    ibcheck("fabric", "--from", "-", "--html", tmp_path / "page.html", stdin=net.dump(), status=1)
    page = (tmp_path / "page.html").read_text()
    shown, folded = page.split("<details")
    assert re.findall(r'<path class="([^"]+)"', shown) == ["odd", "odd missing"]
    assert (shown.count("<svg"), folded.count("<svg")) == (2, 5)
    assert "<script" not in page and "&lt;script&gt;" in shown


def test_the_page_does_not_overwrite_the_dump(ibcheck, tmp_path):
    dump = tmp_path / "dump"
    dump.write_text(fat_tree().dump())
    assert "will not overwrite" in ibcheck("fabric", "--from", dump, "--html", dump, status=3).stderr
    assert dump.read_text() == fat_tree().dump()


def test_with_no_adapter_and_no_slurm_it_says_why_it_sees_nothing(ibcheck, tmp_path):
    (tmp_path / "conf").write_text("ManagementPackets=no\n")
    assert "--from" in ibcheck("fabric", "--config", tmp_path / "conf", status=3).stderr
