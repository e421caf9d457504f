"""Whatever hangs or exits, no finding is lost, and the job is not held past Timeout."""
import json
import os
import socket
from contextlib import suppress
from datetime import datetime, timedelta

import pytest
from cluster import wait_for
from sysfs import DEAD, FAST, SLOW

PORT = "sys/class/infiniband/mlx5_0/ports/1"


def hang(path):
    """Opening a pipe that nobody writes never returns."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    os.mkfifo(path)


def run_unharmed(cluster, options="-N2"):
    output = cluster.sh(f"srun {options} true", user="alice")
    cluster.settle()
    assert cluster.drained() == {} and not any("deadline" in cluster.log(node) for node in cluster.nodes)
    return output


@pytest.mark.slow
def test_a_conviction_is_stored_before_slurm_is_asked_and_outlives_the_agents(cluster):
    cluster.configure("Timeout=60")
    cluster.set_port("n3", DEAD)
    cluster.stall_rpc(1)
    cluster.submit("-N4", "touch /tmp/began; sleep infinity")
    cluster.await_stall()
    record, = cluster.records("n3")
    assert [finding["code"] for finding in record["findings"]] == ["pair.unreachable"] and "actions" not in record
    (cluster.lab.etc / "ibcheck/before").unlink()
    for node in ("n3", "n1"):
        cluster.signal_agent(node, "KILL")
    wait_for("the script", (cluster.lab.tmp / "began").exists)
    cluster.end_stall()
    assert cluster.drained() == {} and cluster.codes("n1") == {"check.error"} and cluster.codes("n2") == {"peer.absent"}
    cluster.attempt("ibcheck health", on="n3")
    assert cluster.drained()["n3"].startswith("ibcheck: pair.unreachable")


@pytest.mark.slow
def test_a_conviction_that_is_still_pending_is_dropped_when_the_port_passes(cluster):
    cluster.configure("MaxDrained=0")
    cluster.set_port("n3", DEAD)
    cluster.sh("srun -N4 true")
    cluster.settle()
    cluster.configure()
    cluster.set_port("n3", {"fault": ""})
    assert run_unharmed(cluster, "-N4") == ""


@pytest.mark.parametrize("event", [
    "SLURM_JOB_ID=4294901761 SLURMD_NODENAME=n2 ibcheck prolog",
    "echo garbage >/var/lib/ibcheck/state.json",
    "rm /var/lib/ibcheck/state.json; echo Bad=1 >>/etc/slurm/slurm.conf; ! ibcheck health;"
    " sed -i /^Bad=/d /etc/slurm/*",
], ids=["prolog-without-allocation", "damaged-state", "lost-state-and-no-answer"])
def test_a_drained_node_still_returns_after(cluster, event):
    cluster.configure("Rate=200 QuietTime=1")
    cluster.set_port("n2", SLOW)
    cluster.attempt("ibcheck health", on="n2")
    cluster.set_port("n2", FAST)
    cluster.sh(event, on="n2")
    wait_for("the return", lambda: cluster.json("ibcheck health", on="n2").get("actions"), 20)
    assert cluster.drained() == {}


def test_a_libslurm_that_exits(cluster):
    cluster.configure("Rate=200")
    cluster.set_port("n2", SLOW)
    cluster.mislead_agents(lambda conf: conf + "NoSuchKey=1\n")
    run_unharmed(cluster)
    record, = cluster.records("n2", "prolog")
    assert record["verdict"] == "fault" and "libslurm gave up" in record["actions"][0]["detail"]


def test_a_syslog_that_is_full(cluster, syslog):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as filler, suppress(BlockingIOError):
        while True:
            filler.sendto(b"x", str(cluster.lab.tmp / "syslog"))
    cluster.set_port("n2", {"rate": "50 Gb/sec (1X HDR)"})
    run_unharmed(cluster)
    assert cluster.codes("n2") == {"port.odd"} and "syslog: no answer" in cluster.log("n2")


@pytest.mark.parametrize("path, code", [
    (f"{PORT}/rate", "check.timeout"), (f"{PORT}/counters/symbol_error", "check.timeout"),
    (f"{PORT}/hw_counters/packet_seq_err", "check.timeout"), ("var/lib/ibcheck/state.json", "check.error")])
def test_a_file_that_never_answers(cluster, path, code):
    cluster.configure("Timeout=6")
    hang(cluster.lab.path("n2", path))
    run_unharmed(cluster)
    assert code in cluster.codes("n2") and code in cluster.codes("n2", "epilog")
    assert "peer.absent" not in cluster.codes("n1")


def test_a_state_folder_that_hangs_altogether_still_reaches_syslog(cluster, syslog):
    cluster.configure("Timeout=6")
    hang(cluster.lab.path("n2", "var/lib/ibcheck/state.json"))
    # Appending to a full pipe blocks.
    hang(cluster.lab.path("n2", "var/lib/ibcheck/records.jsonl"))
    with open(cluster.lab.path("n2", "var/lib/ibcheck/records.jsonl"), "r+b", buffering=0) as pipe:
        os.set_blocking(pipe.fileno(), False)
        while pipe.write(b"x" * 4096):
            pass
        run_unharmed(cluster)
    assert [json.loads(line[line.index("{"):])["verdict"] for line in syslog()] == ["unknown", "unknown"]


def test_a_name_service_that_never_answers(cluster):
    cluster.configure("Timeout=6")
    cluster.before("LD_PRELOAD+=:/usr/local/lib/stalls.so; export STALL_DNS=1")
    run_unharmed(cluster, "-N3")
    assert [cluster.records(node, "prolog")[0]["exchanges"] for node in ("n1", "n2", "n3")] == [2, 2, 2]


def test_a_hang_that_nothing_else_bounds_holds_no_job_beyond_timeout(cluster):
    cluster.configure("Timeout=3")
    job = cluster.submit("-H -w n2 --ib-check", "echo ran")
    pipe = cluster.lab.path("n2", f"run/ibcheck/{job}.message.new")
    hang(pipe)
    cluster.sh(f"scontrol release {job}")
    assert cluster.output(job).endswith("ran\n") and cluster.drained() == {}
    cluster.restart_agents()
    pipe.unlink()


def test_a_node_that_cannot_keep_state_says_so_everywhere(cluster, syslog):
    cluster.configure("MetricsFile=/var/log/ibcheck.prom")
    assert "ibcheck_blind 0\n" in cluster.sh("ibcheck health; cat /var/log/ibcheck.prom", on="n2")
    cluster.sh("chmod 775 /var/lib/ibcheck", on="n2")
    status, output = cluster.attempt("ibcheck health", on="n2")
    assert status == 3 and "counters are not followed" in " ".join(output.split())
    assert "ibcheck_blind 1\n" in cluster.sh("cat /var/log/ibcheck.prom", on="n2")
    assert "counters are not followed" in syslog()[-1]


@pytest.mark.parametrize("error, ago, returns", [(-5, 0, False), (5, 1, True)], ids=["behind", "ahead"])
def test_a_clock_that_was_wrong_at_the_drain(cluster, error, ago, returns):
    """The state is made to read as if the clock had been `error` hours off at a drain `ago` hours back."""
    def move(time, hours):
        return (datetime.strptime(time, "%Y-%m-%dT%H:%M:%SZ") + timedelta(hours=hours)).isoformat() + "Z"

    cluster.configure("Rate=200")
    cluster.set_port("n2", SLOW)
    cluster.attempt("ibcheck health", on="n2")
    cluster.set_port("n2", FAST)
    cluster.edit_state("n2", lambda state: state.update(booted=move(state["booted"], error),
                                                        last_trouble=move(state["last_trouble"], error - ago)))
    cluster.sh("ibcheck health", on="n2")
    assert (cluster.drained() == {}) == returns
