"""Dumps and plans as people save them, and what differs from a plan or from Slurm's topology."""
import csv
import gzip
import io
import json
import re
import textwrap
import zipfile

import pytest
from fat_tree import Net, fat_tree


@pytest.fixture
def fabric(ibcheck, tmp_path):
    def run(dump, *more, plan=None, status=1, env=None):
        for name, content in (("dump", dump), ("plan", plan or "")):
            content = content.dump() if isinstance(content, Net) else content
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return ibcheck("fabric", "--from", tmp_path / "dump", *more,
                       *([] if plan is None else ["--plan", tmp_path / "plan"]), status=status, env=env)
    return run


def of_plan(done):
    return sorted(f["observed"] for f in json.loads(done.stdout)["findings"] if f["code"] == "fabric.plan")


def spoilt():
    net = fat_tree(rails=2)
    net.cut(("leaf3", 22))
    net.set_rate(("leaf1", 24), "1xHDR")
    net.swap(("n2 mlx5_0", 1), ("n2 mlx5_1", 1))
    return net


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


SAVED_DUMPS = {
    "a terminal's log": lambda text: "=~=~ log =~=~\r\n\x1b]0;root@n1\a\x1b[01;32mroot@n1\x1b[0m:~# ibnetdiscover\r\n"
                                     + text.replace("\t", "").replace("\n", "\r\n") + "\rroot@n1:~# ",
    "with times": each_line(lambda line: f"[2026-03-02 10:00:01] {line}"),
    "by clush": each_line(lambda line: f"n1: {line}"),
    "wrapped": each_line(
        lambda line: "\n".join(textwrap.wrap(line, 80, drop_whitespace=False, break_on_hyphens=False))),
    "through a pager": lambda text: text.replace("\n[22]", "\n\x1b[7m--More--\x1b[27m\r\x1b[K[22]"),
    "with warnings": lambda text: text.replace("\n[22]", "\nibwarn: [4711] mad_rpc: _do_madrpc failed\n[22]"),
    "by PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "by Notepad": lambda text: text.encode("utf-8-sig"),
    "compressed": lambda text: gzip.compress(text.encode()),
    "after a run that was interrupted":
        lambda text: fat_tree(rails=2).dump()[:3000].rpartition("\n")[0] + "\n^C\n" + text,
    "with -g and -f": lambda text: re.sub(r"(xHDR)\n", r"\1 s=1 w=2 v=4\n", text).replace("[21]\t", "[21][ext 3]\t"),
    "cut among the hosts": lambda text: text[:text.rindex("\nvendid", 0, -1000)],
}


@pytest.mark.parametrize("form", SAVED_DUMPS)
def test_a_saved_dump_reads_as_a_clean_one(fabric, form):
    clean = fabric(spoilt(), "--json").stdout
    assert len(json.loads(clean)["findings"]) == 4
    assert fabric(SAVED_DUMPS[form](spoilt().dump()), "--json").stdout == clean


@pytest.mark.parametrize("change, cause", [
    (lambda text: "", "has no output of ibnetdiscover"),
    (lambda text: "CA     1  1 0x0002c90300100401 4x HDR - SW  3  1 0x0002c90300100400\n", "without -p"),
    (lambda text: text[:text.rindex("\nvendid", 0, 3000)],
     r"line \d+: .* is described nowhere, so the dump is cut short"),
    (lambda text: text[text.index("[2]"):], "line 1: .* the start of the dump is missing"),
    (lambda text: text.replace("[2]\t", "[2\t", 1), "line 11: this is neither a whole device nor a whole port"),
    (lambda text: text.replace('"[21]', '"[22]', 1), r"line \d+: line \d+ has another cable"),
])
def test_a_dump_that_cannot_be_read_gets_its_line_and_cause(fabric, change, cause):
    assert re.search(f"dump: .*{cause}", fabric(change(fat_tree().dump()), status=3).stderr)


def rows_of(net):
    def cells(end):
        host, _, adapter = end[0].partition(" ")
        return [host, adapter or str(end[1])]
    return [cells(near) + cells(far) for near, far in net.cables()]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def as_ndt(rows):
    def cells(device, port):
        return [device.upper(), f"Port {port}" if port.isdigit() else f"{device} {port}"]
    return as_csv([["", "rack #", "#Fields:StartDevice", "StartPort", "Note", "EndDevice", "EndPort", "LinkType"]]
                  + [["", "R1", *cells(*row[:2]), 'a "long",\ncable', *cells(*row[2:]), " Data"] for row in rows])


SAVED_PLANS = {
    "bare": as_csv,
    "by Excel": lambda rows: as_csv([["Cables", "", "", ""], ["From", "Port", "To", "Port"], *rows, [""] * 4])
    .encode("utf-8-sig"),
    "by a German Excel": lambda rows: ("sep=;\r\nGerät;Anschluß;Gerät;Anschluß\r\n" + as_csv(rows, delimiter=";"))
    .encode("cp1252"),
    "as Unicode text": lambda rows: as_csv(rows, delimiter="\t").encode("utf-16"),
    "on an old Mac, all quoted": lambda rows: as_csv(rows, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "typed": lambda rows: "# rack 1\n" + "\n".join(" , ".join(row).replace("mlx5_0", "mlx5_0/P1") for row in rows),
    "from both ends": lambda rows: as_csv(rows + [row[2:] + row[:2] for row in rows]),
    "with its headings on each page": lambda rows: as_csv(
        [row for page in (rows[:9], rows[9:]) for row in (["Switch 1", "Port 1", "Switch 2", "Port 2"], *page)]),
    "as NDT": as_ndt,
}


@pytest.mark.parametrize("form", [*SAVED_PLANS, "a dump"])
def test_each_cable_that_differs_from_the_plan_is_named_once(fabric, form):
    net = fat_tree(rails=2)
    plan = net.dump() if form == "a dump" else SAVED_PLANS[form](rows_of(net))
    assert of_plan(fabric(net, "--json", plan=plan, status=0)) == []
    net.cut(("leaf3", 22))
    net.swap(("n3 mlx5_0", 1), ("n4 mlx5_0", 1))
    net.connect(("leaf1", 30), net.cut(("leaf1", 21)))
    net.connect((net.adapter("n99 mlx5_0"), 1), ("leaf2", 19))
    differences = of_plan(fabric(net, "--json", plan=plan))
    assert [re.sub(r"(leaf3:22|spine2:3) <-> .*", "...", one.lower()) for one in differences] == [
        "extra: n99 mlx5_0:1 <-> leaf2:19", "missing: ...", "moved: n3 mlx5_0:1 <-> leaf1:4",
        "moved: n4 mlx5_0:1 <-> leaf1:3", "moved: spine1:1 <-> leaf1:30"]


def test_a_replaced_part_and_a_host_that_is_booting_are_as_planned(fabric):
    net = fat_tree(rails=2)
    plan = net.dump()
    for name in ("leaf1", "n1 mlx5_0"):
        net.devices[name].guid += 1 << 32
    net.devices["n2 mlx5_1"].description = "MT4123 ConnectX6   Mellanox Technologies"
    assert of_plan(fabric(net, "--json", plan=plan, status=0)) == []


def test_a_plan_of_the_hosts_alone_says_what_it_leaves_out(fabric):
    rows = [[cell.replace("mlx5_0", "IB Port 1") for cell in row] for row in rows_of(fat_tree()) if "mlx5_0" in row]
    assert "not compared: 16 cables" in fabric(fat_tree(), plan=as_csv(rows), status=0).stdout


def test_a_directors_blades_are_found(fabric):
    net = fat_tree(leaves=1, spines=1)
    net.devices["spine1"].description = "MF0;big:MCS8500/L07/U2"
    fabric(net, plan="#StartDevice,StartPort,EndDevice,EndPort,LinkType\nLEAF1,Port 21,BIG,Blade 7_Port 2/1,Data",
           status=0)


def workbook():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
    return packed.getvalue()


@pytest.mark.parametrize("plan, cause", [
    ("\n", "it lists no cable"),
    (workbook(), "save the sheet as CSV"),
    ("n1,mlx5_0,leaf1,1\n\nn2,mlx5_0\n", "line 3: a cable needs four cells"),
    ('n1,mlx5_0,leaf1,1\n"n2,mlx5_0,leaf1,2\n', "line 2: a quotation mark has no partner"),
    ("n1,mlx5_0,leaf1,1\nn2,mlx5_0,leaf1,1\n", "line 2: line 1 has another cable at leaf1:1"),
    ("n1,mlx5_0,leaf1,1\nn2,mlx5_0,leaf1,02-Jan\n", "line 2: leaf1 has no port 02-Jan"),
    ("n1,mlx5_0,leaf1,1\nn2,mlx5_0,leaf1\n", "line 2: the port of the switch leaf1 is not given"),
    ("Switch,Port,Adapter\nleaf1,1,mlx5_0\n", "line 1: a cable needs four cells"),
    ("#StartDevice,EndDevice,EndPort,LinkType\nn1,leaf1,1,Data\n", "line 1: the headings must have"),
    ("a1,1,b1,1\n", "line 1: this fabric has neither end"),
])
def test_a_plan_that_cannot_be_read_gets_its_line_and_cause(fabric, plan, cause):
    assert cause in fabric(fat_tree(), plan=plan, status=3).stderr


def switch_lines(done):
    return [line for line in done.stdout.splitlines() if not line.startswith("#")]


def test_the_topology_groups_nodes_by_their_compute_leaves(fabric):
    net, storage = fat_tree(rails=4, leaves=8), Net(first_guid=1 << 60)
    net.remove("n3 mlx5_2")
    for host in range(1, 17):
        storage.connect((storage.adapter(f"n{host} mlx5_9"), 1), (storage.switch("store"), host))
    assert switch_lines(fabric(net.dump() + storage.dump(), "--topology", status=0)) == [
        "SwitchName=group1 Nodes=n[1-8]", "SwitchName=group2 Nodes=n[9-16]", "SwitchName=top Switches=group[1-2]"]


def slurm_files(folder, nodes, topology=""):
    (folder / "slurm.conf").write_text(f"TopologyPlugin=topology/tree\n{nodes}\n")
    (folder / "topology.conf").write_text(topology)
    return {"SLURM_CONF": str(folder / "slurm.conf")}


@pytest.mark.parametrize("lines", [
    "NodeHostname=n[1-12]\nNodeName=far", "NodeAddr=n[1-12]\nNodeName=far",
    "NodeHostname=n[1-12]\nNodeName=far State=CLOUD", "NodeHostname=n[1-12]\nNodeName=far\nMaxNodeCount=99"])
def test_the_topology_has_all_of_slurms_nodes_under_slurms_names(fabric, tmp_path, lines):
    env = slurm_files(tmp_path, "NodeName=gpu[01-12] " + lines)
    assert switch_lines(fabric(fat_tree(), "--topology", status=0, env=env)) == [
        "SwitchName=group1 Nodes=gpu[01-08]", "SwitchName=group2 Nodes=gpu[09-12]", "SwitchName=unplaced Nodes=far",
        "SwitchName=top Switches=unplaced,group[1-2]"]


def test_the_topology_says_when_slurm_has_none_of_the_hosts(fabric, tmp_path):
    done = fabric(fat_tree(), "--topology", status=0, env=slurm_files(tmp_path, "NodeName=gpu[1-4]"))
    assert "Nodes=n[1-8]" in done.stdout and "none of Slurm's nodes" in done.stderr


@pytest.mark.parametrize("topology, wrong", [
    ("a n[1-8]|b n[9-16]", []),
    ("all n[1-96]", []),
    ("pod n[1-72]|rest n[73-80]", []),
    ("a n[1-7,9]|b n[8,10-16]", ["n8 is on leaf1, with the nodes of a", "n9 is on leaf2, with the nodes of b"]),
    ("a n[1-12]|b n[17-24]", ["n[9-12] are on leaf2"]),
    ("leaf2 n[1-8]|leaf1 n[9-16]", ["n[1-8] are on leaf1", "n[9-16] are on leaf2"]),
])
def test_a_topology_that_differs_is_reported(fabric, tmp_path, topology, wrong):
    lines = "".join("SwitchName={} Nodes={}\n".format(*line.split()) for line in topology.split("|"))
    env = slurm_files(tmp_path, "NodeName=n[1-96]", lines)
    assert of_plan(fabric(fat_tree(leaves=12), "--json", status=int(bool(wrong)), env=env)) == wrong


def test_a_declared_switch_that_differs_is_reported(fabric, tmp_path):
    (tmp_path / "conf").write_text("NodeName=n[1-9] Ports=mlx5_0 Switch=left\n"
                                   "NodeName=n[10-16] Ports=mlx5_0 Switch=right\n")
    assert of_plan(fabric(fat_tree(), "--json", "--config", tmp_path / "conf")) == [
        "n9 is on leaf2, with the nodes of right"]
