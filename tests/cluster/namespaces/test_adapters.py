"""Firmware that hangs, and the vendor's tool."""
import json
import os

import pytest
from cluster import wait_for
from namespaces import Layout
from sysfs import DEAD, MENDED

LAYOUT = Layout(nodes=4, rails=2)
# It refuses any flag that could change something.
TOOL = """#!/bin/bash
echo "$HOSTNAME $*" >>/tmp/tool-calls
[[ $* =~ ^-d\\ 0000:4[01]:00.0\\ -m\\ -c\\ --json$ ]] && cat /tmp/reading
"""


def hang(cluster, node, device):
    state = cluster.lab.path(node, f"sys/class/infiniband/{device}/ports/1/state")
    state.unlink()
    os.mkfifo(state)


def test_hung_firmware_is_drained_and_hides_no_other_adapter(cluster):
    cluster.configure("Timeout=8 Ports=mlx5_[0-1]")
    hang(cluster, "n2", "mlx5_0")
    cluster.set_port("n2", {"rate": "50 Gb/sec (1X HDR)"}, "mlx5_1")
    status, output = cluster.attempt("srun -N3 true")
    assert status != 0 and "[adapter.failed]" in output
    assert cluster.drained()["n2"].startswith("ibcheck: adapter.failed mlx5_0:1: two reads of its state did not return")
    assert {"adapter.failed", "port.odd"} <= cluster.codes("n2")


def test_a_stall_beside_a_running_job_proves_nothing(cluster):
    cluster.configure("Timeout=6")
    job = cluster.start_job("-w n2")
    hang(cluster, "n2", "mlx5_0")
    assert [finding["code"] for finding in cluster.json("ibcheck health", on="n2")["findings"]] == ["check.timeout"]
    assert cluster.drained() == {}
    cluster.end_job(job)
    assert wait_for("the drain", cluster.drained)["n2"].endswith(f", job {job}")


@pytest.fixture
def reading(cluster):
    tool = cluster.lab.tmp / "mlxlink"
    tool.write_text(TOOL)
    tool.chmod(0o755)
    (cluster.lab.tmp / "tool-calls").write_text("")
    cluster.configure("LinkTool=/tmp/mlxlink MetricsFile=/var/log/ibcheck.prom")

    def give(serial, minutes=10, symbol=0):
        (cluster.lab.tmp / "reading").write_text(json.dumps({"result": {"output": {
            "Module Info": {"Vendor Serial Number": serial, "Vendor Part Number": "MFS1S00"},
            "Physical Counters and BER Info": {"Time Since Last Clear [Min]": str(minutes),
                                               "Symbol Errors": str(symbol)}}}}))
    return give


def test_bit_errors_warn_in_health_and_the_tool_is_never_on_a_jobs_path(cluster, reading):
    reading("A1")
    cluster.sh("srun -N4 --ib-check true; ibcheck check", on="n2")
    cluster.settle()
    assert (cluster.lab.tmp / "tool-calls").read_text() == ""
    cluster.sh("ibcheck health", on="n2")
    reading("A1", minutes=70, symbol=720)
    port = cluster.json("ibcheck check --link-quality", on="n2")["ports"][0]
    assert port["cable_serial"] == "A1" and port["link_quality"]["bit_errors"]["counts"] == {"symbol": 720}
    record = cluster.json("ibcheck health", on="n2")
    assert (record["verdict"], record["findings"][0]["observed"]) == ("warn", "symbol bit error rate 1.0e-12 over 1h")
    assert 'kind="symbol"} 1e-12\n' in cluster.sh("cat /var/log/ibcheck.prom", on="n2") and cluster.drained() == {}
    assert "link.quality x1" in cluster.attempt("ibcheck report --records /var/lib/ibcheck", on="n2")[1]
    captured = cluster.json("rm -rf /tmp/c; ibcheck capture /tmp/c >/dev/null; ibcheck check --root /tmp/c", on="n2")
    assert captured["ports"][0]["link_quality"] == port["link_quality"]


@pytest.mark.slow
def test_a_ticket_has_the_serial_and_resume_says_whether_the_cable_changed(cluster, reading):
    reading("OLD-1")
    cluster.sh("ibcheck health", on="n2")
    cluster.set_port("n2", DEAD)
    cluster.attempt("srun -N3 true")
    cluster.settle()
    assert "cable serial  OLD-1" in cluster.attempt("ibcheck report --ticket n2")[1]
    assert "its cable was not changed (serial OLD-1)" in cluster.json("ibcheck resume", on="n2")["actions"][0]["detail"]
    cluster.set_port("n2", MENDED)
    reading("NEW-2")
    record = cluster.json("ibcheck resume", on="n2")
    assert record["actions"][0]["detail"].startswith("its cable was changed (serial OLD-1 is now NEW-2)")
    assert [line["port"] for line in record["line_rates"]] == ["mlx5_0:1", "mlx5_1:1"] and cluster.drained() == {}


def test_a_tool_that_fails_or_hangs_costs_only_a_note(cluster, reading):
    cluster.configure("LinkTool=/tmp/mlxlink Timeout=4")
    for script, note in (("echo '-E- No such device' >&2; exit 1", "status 1: -E- No such device"),
                         ("until [[ -e /tmp/go ]]; do sleep 0.1; done", "did not end in time")):
        (cluster.lab.tmp / "mlxlink").write_text(f"#!/bin/bash\n{script}\n")
        result = cluster.json("ibcheck check --link-quality", on="n2")
        assert result["verdict"] == "ok" and any(note in finding["observed"] for finding in result["findings"])
    (cluster.lab.tmp / "go").touch()
