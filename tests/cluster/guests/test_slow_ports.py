"""Idle nodes measure their line rates, on a rail that is shaped to a rate which starved guests can still fill."""
import json
import time

import pytest
from cluster import wait_for

pytestmark = pytest.mark.slow

MEGABITS = 12
SENT = "/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts"
# No check but a stream sends this many packets.
AWAIT_STREAM = f"read start <{SENT}; until read now <{SENT}; ((now > start + 200)); do sleep 0.05; done"


def shaping(megabits):
    return f"tc qdisc replace dev eth1 root tbf rate {megabits}mbit burst 48kb limit 2mb"


def configure(cluster, lines):
    cluster.everywhere(f"printf 'Ports=rxe0\\nPorts=rxe0 Switch=leaf1\\n{lines}\\n' >>/etc/ibcheck/ibcheck.conf")
    cluster.restart_agents()


@pytest.fixture
def shaped(cluster):
    for node in cluster.nodes:
        cluster.damage(node, shaping(MEGABITS), "tc qdisc del dev eth1 root")
    yield cluster
    configure(cluster, "LineRateInterval=0")


def past_of(cluster, node):
    """Of its one port, with the time of its last turn."""
    state = json.loads(cluster.sh("cat /var/lib/ibcheck/state.json 2>/dev/null || echo {}", on=node))
    rates = state.get("line_rates", {})
    return next(({**port, "turn": rates["last_turn"]} for port in rates.get("ports", {}).values()), {})


def await_slowly(what, probe):
    """Each look takes the processor from the streams."""
    return wait_for(what, lambda: probe() or time.sleep(1), timeout=480)


def warnings_of(cluster):
    return [finding for node in cluster.nodes for record in cluster.records(node) for finding in record["findings"]]


def test_no_port_is_named_in_twenty_healthy_runs(shaped):
    configure(shaped, "LineRateInterval=1")
    runs = {}

    def runs_with_a_past():
        runs.update({(node, past["turn"]): past for node in shaped.nodes if (past := past_of(shaped, node))})
        return len(runs) - len({node for node, _ in runs})

    await_slowly("20 runs", lambda: runs_with_a_past() >= 20)
    for (node, _), past in sorted(runs.items()):
        print(node, past)
    assert warnings_of(shaped) == []


def test_a_port_at_three_quarters_is_named_once_and_clears_when_it_is_mended(shaped):
    configure(shaped, "LineRateInterval=86400\\nNodeName=n3 LineRateInterval=1")
    await_slowly("a past", lambda: past_of(shaped, "n3").get("best_gbps", 0) > 0.9e-3 * MEGABITS)
    shaped.sh(shaping(0.75 * MEGABITS), on="n3")
    await_slowly("the finding", lambda: shaped.records("n3"))
    named = past_of(shaped, "n3")
    await_slowly("another run", lambda: past_of(shaped, "n3")["turn"] != named["turn"])
    finding, = warnings_of(shaped)
    print(finding, named)
    assert [finding[key] for key in ("code", "severity", "node", "port")] == ["pair.slow", "warn", "n3", "rxe0:1"]
    report = shaped.attempt("ibcheck report --since 1d")[1]
    print(report)
    assert "n3 rxe0:1" in report and "pair.slow" in report

    shaped.sh(shaping(MEGABITS), on="n3")
    await_slowly("the port to clear", lambda: "slow_runs" not in past_of(shaped, "n3"))
    assert shaped.sh("srun -N4 true") == "" and shaped.drained() == {}


def test_a_node_whose_job_its_agent_has_never_heard_of_is_no_partner(shaped):
    job = shaped.start_job("-w n2")
    configure(shaped, "LineRateInterval=86400\\nNodeName=n1 LineRateInterval=1")
    sent = shaped.sh(f"cat {SENT}", on="n2")
    turns = set()
    await_slowly("three runs", lambda: turns.add(past_of(shaped, "n1").get("turn")) or len(turns - {None}) >= 3)
    assert shaped.sh(f"cat {SENT}", on="n2") == sent
    shaped.end_job(job)


@pytest.mark.parametrize("node", ["n1", "n2"], ids=["on the node that measures", "on its partner"])
def test_a_job_in_mid_stream_has_a_clean_check_and_the_measurement_counts_for_nothing(shaped, node):
    def run_job(first=":"):
        job = shaped.sh(f"{first}; sbatch --parsable -o /dev/null -w {node},n4 --wrap 'sleep infinity'").split()[-1]
        wait_for("its check", lambda: int(job) in [one["job"] for one in shaped.records(node, "prolog")])
        shaped.await_follow_ups()
        record = shaped.records(node, "prolog")[-1]
        past = past_of(shaped, "n1")
        shaped.end_job(job)
        assert (record["verdict"], record["findings"]) == ("ok", [])
        return record["seconds"], past

    configure(shaped, "LineRateInterval=86400\\nNodeName=n4 LineRateInterval=0")
    undisturbed = [run_job()[0] for _ in range(4)]
    configure(shaped, "NodeName=n1 LineRateInterval=1")
    await_slowly("a past", lambda: past_of(shaped, "n1"))
    # Its retests make the measurement last longer than Slurm takes to start a job.
    shaped.sh(shaping(MEGABITS / 2), on="n1")
    in_mid_stream = []
    for _ in range(3):
        before = past_of(shaped, "n1")
        seconds, after = run_job(AWAIT_STREAM)
        assert after == before
        in_mid_stream.append(seconds)
    print(f"the job's check took {undisturbed} s, and {in_mid_stream} s in mid-stream")
