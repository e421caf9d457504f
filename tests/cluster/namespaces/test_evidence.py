"""A drain needs proof, and what was not tested is never ok. No management packets are answered here."""
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster import wait_for
from sysfs import DEAD


def write_config(cluster, *lines):
    (cluster.lab.etc / "ibcheck/ibcheck.conf").write_text("\n".join(lines) + "\n")


def add_to_slurm_conf(cluster, line):
    """Only ibcheck reads it, since the daemons are not told."""
    conf = cluster.lab.etc / "slurm/slurm.conf"
    (cluster.lab.tmp / "slurm.conf").write_text(conf.read_text() + line + "\n")
    cluster.before("export SLURM_CONF=/tmp/slurm.conf")


@pytest.mark.parametrize("dead", [False, True])
def test_the_stand_in_under_ibv_rc_pingpong(cluster, dead):
    cluster.set_port("n3", DEAD if dead else {})
    command = "LD_PRELOAD=/usr/local/lib/strict_verbs.so timeout 8 ibv_rc_pingpong -c -n 200"
    with ThreadPoolExecutor() as pool:
        server = pool.submit(cluster.attempt, command, on="n2")
        wait_for("the server", lambda: cluster.sh("ss -Hltn 'sport = 18515'", on="n2"), 8)
        status, output = cluster.attempt(f"time {command} n2", on="n3")
        cluster.attempt("pkill -x ibv_rc_pingpong" if dead else "true")
    if dead:
        assert status == 1 and "transport retry counter exceeded (12)" in output
        assert float(output.partition("real\t0m")[2].partition("s")[0]) >= 4.2
    else:
        assert (status, server.result()[0]) == (0, 0) and "200 iters" in output


def test_a_fabrics_name_is_no_switch_and_slurms_topology_is(cluster):
    write_config(cluster, "Ports=mlx5_0 Fabric=lab Launcher=none")
    cluster.set_port("n2", DEAD)
    assert "[path.broken]" in cluster.sh("srun -N4 true") and cluster.drained() == {}
    cluster.await_follow_ups()
    (cluster.lab.tmp / "topology.conf").write_text("SwitchName=a Nodes=n[1-3]\nSwitchName=b Nodes=n[4-6]\n")
    add_to_slurm_conf(cluster, "TopologyPlugin=topology/tree")
    cluster.attempt("srun -N4 true")
    assert list(cluster.drained()) == ["n2"]


@pytest.mark.parametrize("change", [{"lid": "0x63"}, {"pkeys/0": "0x0", "pkeys/2": "0xffff"}], ids=["LID", "P_Key"])
def test_an_address_that_changes_during_the_check(cluster, change):
    cluster.before("[[ $HOSTNAME == n4 && $1 == prolog ]] && until [[ -e /tmp/gate ]]; do sleep 0.02; done")
    cluster.configure("Timeout=60")
    job = cluster.submit("-N4", "true")
    wait_for("n2 to check itself", cluster.lab.path("n2", "var/lib/ibcheck/state.json").exists)
    cluster.set_port("n2", change)
    (cluster.lab.tmp / "gate").touch()
    assert cluster.await_state(job, "COMPLETED")["Restarts"] == "0"
    cluster.settle()
    assert cluster.drained() == {} and cluster.codes("n2") == set()
    assert cluster.records("n2", "prolog")[0]["exchanges"] >= 6


def test_a_follow_up_convicts_with_borrowed_witnesses_and_leaves_their_job_alone(cluster):
    running = cluster.start_job("--exclusive -w n[3-6]")
    before = [cluster.records(node) for node in cluster.nodes[2:]]
    cluster.set_port("n1", DEAD)
    assert "[path.broken]" in cluster.sh("srun -w n[1-2] true")
    cluster.await_follow_ups()
    assert list(cluster.drained()) == ["n1"] and "pair.unreachable" in cluster.reason("n1")
    assert cluster.records("n2", "follow-up")[0]["exchanges"] > 0 and cluster.codes("n2", "follow-up") == set()
    assert (cluster.job(running)["JobState"], cluster.job(running)["Restarts"]) == ("RUNNING", "0")
    assert [cluster.records(node) for node in cluster.nodes[2:]] == before


def test_the_ssh_launcher_under_observe(cluster):
    """The lab has no sshd. As ssh does, this one joins its words for a shell on the other node."""
    (cluster.lab.tmp / "bin").mkdir(exist_ok=True)
    (cluster.lab.tmp / "bin/ssh").write_text(
        '#!/bin/bash\nwhile [[ $1 != -- ]]; do shift; done\n'
        'exec /usr/bin/srun --no-allocate -w "$2" /usr/bin/env -i PATH=/usr/bin /bin/sh -c "${*:3}"\n')
    (cluster.lab.tmp / "bin/ssh").chmod(0o755)
    cluster.before("export PATH=/tmp/bin:/usr/bin")
    cluster.configure("Launcher=ssh Mode=observe")
    cluster.set_port("n2", DEAD)
    cluster.sh("srun -w n[1-2] true")
    cluster.await_follow_ups()
    assert cluster.codes("n2", "follow-up") == {"pair.unreachable"} and cluster.drained() == {}


def test_with_a_prolog_of_the_sites_nothing_is_launched_and_doctor_gives_the_guard(cluster):
    add_to_slurm_conf(cluster, "Prolog=/bin/true")
    failure = '{"port": "mlx5_0:1", "peer": "n2", "isolated": true}'
    assert "exchanges" not in cluster.json(f"ibcheck follow-up --failure '{failure}'", on="n1")
    assert "(( SLURM_JOB_ID >= 0xffff0000 )) && exit 0" in cluster.attempt("ibcheck doctor", on="n1")[1]


def test_a_port_with_no_partner_is_untested_and_its_key_is_named(cluster):
    cluster.set_port("n3", {"pkeys/0": "0x8012"})
    output = cluster.sh("srun -N4 --ib-check=pairs true")
    assert "is a full member of its partition 0x8012" in output and "its first full P_Key is 0x8012" in output
    assert cluster.codes("n3") == {"pair.untested", "port.odd"}


def test_a_heterogeneous_job_is_tested_as_one(cluster):
    cluster.sh("srun -w n1 true : -w n[2-3] true")
    cluster.settle()
    for node in ("n1", "n2", "n3"):
        assert [(record["verdict"], record["exchanges"]) for record in cluster.records(node, "prolog")] == [("ok", 2)]
    cluster.set_port("n2", DEAD)
    assert cluster.attempt("srun -w n1 true : -w n2 true : -w n3 true")[0] != 0
    assert list(cluster.drained()) == ["n2"]


def test_forty_jobs_on_one_leader_and_two_tcp_ports(cluster):
    """n2 comes only when all forty leaders are listening. Lustre's port lies between the two."""
    cluster.configure("PortRange=987-989 Timeout=120")
    cluster.before("[[ $HOSTNAME == n2 && $1 == prolog ]] && until [[ -e /tmp/gate ]]; do sleep 0.2; done")
    cluster.sh(f"scontrol release {cluster.submit('-H -w n[1-2] --array=1-40', 'true')}")

    def listening():
        return [line.split()[3] for line in cluster.sh("ss -Hltn 'sport < 1024'", on="n1").splitlines()]

    wait_for("forty leaders", lambda: len(listening()) == 40, 20)
    assert set(listening()) == {"*:987", "*:989"}
    (cluster.lab.tmp / "gate").touch()
    wait_for("the queue to empty", lambda: not cluster.sh("squeue -h").strip())
    assert [(record["verdict"], record["exchanges"]) for record in cluster.records("n1", "prolog")] == [("ok", 1)] * 40
