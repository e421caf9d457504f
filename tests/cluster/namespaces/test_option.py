import pytest


def level_of(cluster, node="n1"):
    return [record["level"] for record in cluster.records(node, "prolog")]


@pytest.mark.parametrize("client", ["srun", "sbatch", "salloc"])
def test_it_is_in_the_help_and_a_bad_value_is_refused(cluster, client):
    assert "--ib-check" in cluster.sh(f"{client} --help")
    status, output = cluster.attempt(f"{client} --ib-check=quick", stdin="#!/bin/sh\n")
    assert status != 0 and "takes off, local, pairs or full" in output


def test_an_sbatch_line_shows_the_result_once(cluster):
    job = cluster.submit("-N2", "#SBATCH --ib-check\nsrun true; srun true", user="alice")
    assert cluster.output(job).count("ibcheck: ok: 2 nodes, 2 ports") == 1
    assert level_of(cluster) == ["full"]


def test_salloc_is_checked_and_told_without_any_step(cluster):
    assert "ibcheck: ok: 2 nodes" in cluster.sh("salloc -N2 --ib-check=pairs true", user="alice")


def test_a_user_lowers_the_level_only_where_the_site_allows_it(cluster):
    assert "does not allow --ib-check=off" in cluster.sh("srun -w n[1-2] --ib-check=off true", user="alice")
    cluster.configure("AllowOff=yes")
    assert cluster.sh("srun -w n[1-2] --ib-check=off true", user="alice") == ""
    assert "each node was checked alone" in cluster.sh("srun -w n[1-2] --ib-check=local true", user="alice")
    assert level_of(cluster) == ["pairs", "local"]


def test_arguments_in_plugstack_conf_also_bind_the_health_check(cluster):
    plugstack = cluster.lab.etc / "slurm/plugstack.conf"
    plugstack.write_text(plugstack.read_text().strip() + " mode=observe NodeName=n3 Rate=400\n")
    cluster.sh("srun -w n[2-3] true")
    assert cluster.codes("n3") == {"port.slow"}
    assert cluster.json("ibcheck health", on="n3")["actions"][0]["outcome"] == "observed"
    assert cluster.drained() == {}
