"""The agent's process: whatever becomes of it, jobs run, and there is one of it."""
import re

import pytest
from cluster import RESTART_SLURMD, wait_for
from namespaces import Layout
from sysfs import SLOW

LAYOUT = Layout(nodes=4)


def verdicts(cluster):
    cluster.settle()
    return [cluster.records(node, "prolog")[-1]["verdict"] for node in cluster.nodes]


def await_one_agent(cluster, node, other_than=()):
    return wait_for("one agent", lambda: (pids := cluster.agents(node)) != other_than and len(pids) == 1 and pids, 30)


def test_it_starts_anew_with_slurmd_and_ends_with_it(cluster):
    first = cluster.agents("n2")
    cluster.sh(RESTART_SLURMD, on="n2")
    await_one_agent(cluster, "n2", first)
    cluster.sh("scontrol reconfigure; srun -N4 true")
    assert verdicts(cluster) == ["ok"] * 4
    for node in cluster.nodes:
        await_one_agent(cluster, node)
    cluster.sh("kill -KILL $(cat /run/slurmd.pid)", on="n2")
    try:
        wait_for("the agent to end", lambda: not cluster.agents("n2"), 30)
    finally:
        cluster.sh("slurmd", on="n2")


def test_it_finishes_the_check_in_hand_before_its_successor_serves(cluster):
    cluster.configure("Rate=200 Timeout=60")
    cluster.set_port("n1", SLOW)
    cluster.stall_rpc(1)
    first = cluster.agents("n1")
    cluster.sh("ibcheck health >/tmp/health 2>&1 &", on="n1")
    cluster.await_stall()
    cluster.sh(RESTART_SLURMD, on="n1")
    wait_for("the successor", lambda: len(cluster.agents("n1")) >= 2)
    cluster.end_stall()
    await_one_agent(cluster, "n1", first)
    assert list(cluster.drained()) == ["n1"]


@pytest.mark.parametrize("client", ["srun -N4 true", "sbatch -W -N4 -o /dev/null --wrap true"])
def test_the_next_hook_starts_one_that_has_died(cluster, client):
    for node in ("n1", "n3"):
        cluster.signal_agent(node, "KILL")
    cluster.sh(client, user="alice")
    assert verdicts(cluster) == ["ok"] * 4 and [len(cluster.agents(node)) for node in cluster.nodes] == [1] * 4


@pytest.mark.parametrize("node", ["n1", "n3"], ids=["the-driver", "a-member"])
def test_with_one_stopped_the_job_runs_within_timeout(cluster, node):
    cluster.configure("Timeout=8")
    cluster.signal_agent(node, "STOP")
    assert cluster.output(cluster.submit("-N4", "srun true; echo ran", user="alice")) == "ran\n"
    cluster.settle()
    cluster.signal_agent(node, "CONT")
    cluster.sh("ibcheck status")
    record, = cluster.records(node, "prolog")
    assert record["verdict"] == "unknown" and "does not answer" in record["findings"][0]["observed"]
    assert all(cluster.records(one, "prolog")[0]["seconds"] < 8 for one in cluster.nodes)
    assert cluster.records("n4", "prolog")[0]["exchanges"] == 2 and cluster.drained() == {}


def test_one_that_is_stopped_makes_only_the_first_hook_wait(cluster):
    cluster.configure("Timeout=8")
    cluster.signal_agent("n1", "STOP")
    cluster.sh("srun -w n1 true; srun -w n1 true")
    cluster.settle()
    first, *later = (record["seconds"] for record in cluster.records("n1"))
    assert len(later) == 3 and max(later) < first / 3
    cluster.signal_agent("n1", "CONT")
    cluster.sh("ibcheck status; srun -N4 true")
    assert verdicts(cluster) == ["ok"] * 4 and not cluster.lab.path("n1", "run/ibcheck/silent").exists()


@pytest.mark.slow
def test_one_that_is_stopped_after_the_prolog_holds_the_tasks_only_once(cluster):
    cluster.configure("Timeout=8")
    cluster.before("[[ $HOSTNAME == n2 ]] && LD_PRELOAD+=:/usr/local/lib/stalls.so; export SIGNAL=19 SIGNAL_AT=results")
    assert cluster.sh("srun -N4 -n16 echo ran", user="alice") == "ran\n" * 16
    assert cluster.log("n2").count("begins with no verdict") == 1


def test_one_that_cannot_be_started_leaves_the_record_to_the_hook(cluster):
    cluster.configure("Timeout=5")
    cluster.before("[[ $HOSTNAME == n2 && $1 == agent ]] && exit 1")
    cluster.sh("srun -N4 true", user="alice")
    assert verdicts(cluster) == ["unknown", "unknown", "ok", "ok"]
    assert cluster.codes("n2") == cluster.codes("n2", "epilog") == {"check.error"}


def test_one_of_another_release_gives_unknown(cluster):
    """Its program is this one, with the protocol number in what it reads changed on the way in."""
    cluster.configure("Timeout=5")
    cluster.before("[[ $HOSTNAME == n3 && $1 == agent ]] && LD_PRELOAD+=:/usr/local/lib/other_protocol.so")
    assert cluster.sh("srun -N4 true") == ""
    assert verdicts(cluster) == ["unknown", "ok", "unknown", "ok"] and "another release" in cluster.log("n3")
    assert cluster.records("n2", "prolog")[0]["exchanges"] == 2 and cluster.drained() == {}


@pytest.mark.parametrize("path", ["/usr/bin/ibcheck", "/etc/libibverbs.d"])
def test_it_starts_again_when_its_software_has_changed(cluster, path):
    cluster.sh("srun -N4 true; echo 'echo $1 >>/var/log/started' >/etc/ibcheck/before")
    cluster.settle()
    cluster.sh(f"touch {path}; srun -N4 true")
    assert verdicts(cluster) == ["ok"] * 4
    assert "agent" in cluster.sh("cat /var/log/started; : >/var/log/started", on="n2")
    await_one_agent(cluster, "n2")


def test_it_takes_another_port_if_the_first_is_taken_and_follows_portrange(cluster):
    cluster.configure("PortRange=987-989")
    cluster.sh("srun -N4 true")
    assert verdicts(cluster) == ["ok"] * 4 and "*:987" in cluster.sh("ss -Hltn 'sport < 1024'", on="n2")
    cluster.stop_agents()
    cluster.sh("ibv_rc_pingpong() { LD_PRELOAD=/usr/local/lib/strict_verbs.so exec ibv_rc_pingpong -p 987; };"
               " while [[ ! -e /tmp/gate ]]; do (ibv_rc_pingpong); done &>/dev/null </dev/null &", on="n2")
    try:
        wait_for("the other program", lambda: cluster.sh("ss -Hltn 'sport = 987'", on="n2"))
        cluster.start_agents()
        cluster.sh("srun -N4 true")
        assert verdicts(cluster) == ["ok"] * 4 and "*:989" in cluster.sh("ss -Hltn 'sport < 1024'", on="n2")
    finally:
        cluster.attempt("touch /tmp/gate; pkill -x ibv_rc_pingpong")


def test_without_munge_each_node_is_checked_alone(cluster):
    cluster.mislead_agents(lambda conf: conf.replace("/run/munge.sock", "/run/none"))
    cluster.sh("srun -N2 true")
    assert "checking this node alone: MUNGE" in cluster.log("n2") and cluster.codes("n2") == {"pair.untested"}


def test_it_runs_the_health_check_by_itself(cluster):
    cluster.configure("HealthInterval=1 QuietTime=1 Rate=200")
    cluster.restart_agents()
    cluster.set_port("n3", SLOW)
    assert wait_for("the drain", cluster.drained)["n3"].startswith("ibcheck: port.slow")
    cluster.set_port("n3", {"rate": "200 Gb/sec (4X HDR)"})
    wait_for("the return", lambda: not cluster.drained())


def test_it_only_observes_once_the_plugins_line_has_gone(cluster):
    cluster.configure("Rate=200")
    cluster.set_port("n2", SLOW)
    (cluster.lab.etc / "slurm/plugstack.conf").write_text("")
    assert cluster.json("ibcheck health", on="n2")["mode"] == "observe" and cluster.drained() == {}


def test_idle_it_is_small_and_has_closed_its_devices(cluster):
    commands = cluster.lab.path("n2", "var/log/firmware")
    commands.write_text("")
    cluster.before("export FIRMWARE_LOG=/var/log/firmware")
    cluster.sh("srun -N4 --ib-check true; ibcheck status")
    cluster.settle()
    wait_for("the devices to close", lambda: (log := commands.read_text()).count(" open ") == log.count(" close "))
    pid, = cluster.agents("n2")
    assert int(re.search(r"VmRSS:\s+(\d+)", cluster.sh(f"cat /proc/{pid}/status"))[1]) < 16 * 1024
