"""slurmd from Slurm's own unit, under cgroup v2, with Contain, task/cgroup, CoreSpecCount and MemSpecLimit."""
import guests
import pytest
from cluster import Cluster, wait_for
from namespaces import SUITE


@pytest.fixture(scope="module")
def cluster(needs):
    needs(lambda: guests.up(nodes=2, systemd=SUITE, config="Ports=rxe0"))
    yield Cluster(guests.run, ["n1", "n2"], "n1")
    guests.down()


def checked_by_one_agent(cluster, client="srun -N2 true"):
    """Gives the process id of n2's."""
    cluster.sh(client, user="alice")
    cluster.settle()
    record = cluster.records("n2", "prolog")[-1]
    assert (record["job"], record["verdict"]) == (int(cluster.last_job()), "ok") and record["exchanges"] >= 1
    agent, = cluster.sh("pgrep -f 'ibcheck agen[t]'", on="n2").split()
    slurmds, own = cluster.sh(f"cat /proc/{{$(systemctl show -P MainPID slurmd),{agent}}}/cgroup", on="n2").split()
    assert own == slurmds
    return agent


def test_the_agent_shares_slurmds_limits_and_a_sweep_keeps_within_them(cluster):
    agent = checked_by_one_agent(cluster)
    cgroup = f"/sys/fs/cgroup$(cut -d: -f3 /proc/{agent}/cgroup)"
    assert cluster.sh(f"cat {cgroup}/{{memory.max,cpuset.cpus}}", on="n2").split() == [str(100 << 20), "1"]
    assert checked_by_one_agent(cluster, "sbatch -W -N2 -o /dev/null --ib-check=full --wrap 'srun true'") == agent
    assert len(cluster.json("ibcheck sweep --nodes n[1-2]")["line_rates"]) == 2
    assert "oom_kill 0" in cluster.sh(f"cat {cgroup}/memory.events", on="n2")


@pytest.mark.parametrize("change", ["systemctl restart slurmd", "scontrol reconfigure",
                                    "pkill -KILL -x ibcheck", "cp /usr/bin/ibcheck{,.new}; mv /usr/bin/ibcheck{.new,}"])
def test_a_running_job_and_the_next_ones_check_outlast(cluster, change):
    # Just after a reconfigure, slurmctld calls the nodes busy, and a plain srun then sleeps for two minutes.
    step = "until srun --immediate true 2>/tmp/refusal; do grep -v 'nodes are busy' /tmp/refusal; sleep 0.2; done"
    job = cluster.submit("-N2", f"echo begun; until [[ -e /tmp/end.$SLURM_JOB_ID ]]; do sleep 0.2; done; {step}")
    wait_for("the script", lambda: "begun" in cluster.attempt(f"cat /tmp/{job}.out")[1])
    cluster.sh(change, on="n2")
    cluster.sh(f"touch /tmp/end.{job}")
    assert cluster.output(job) == "begun\n"
    cluster.settle()
    assert cluster.records("n2", "epilog")[-1]["job"] == int(job)
    checked_by_one_agent(cluster)
    assert cluster.drained() == {}


def test_nothing_is_left_once_slurmd_has_stopped(cluster):
    cluster.sh("systemctl stop slurmd", on="n2")
    wait_for("the agent to end", lambda: cluster.attempt("pgrep -x ibcheck", on="n2")[0] != 0)
    cluster.sh("systemctl start slurmd", on="n2")
    checked_by_one_agent(cluster)


def test_a_port_that_is_down_stops_a_job_before_its_tasks(cluster):
    cluster.sh("ip link set eth1 down", on="n2")
    status, output = cluster.attempt("srun -N2 echo began", user="alice")
    assert status != 0 and "began" not in output and list(cluster.drained()) == ["n2"]
