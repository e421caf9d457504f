"""The commands that people run after a failure, on real faults."""
import json

import pytest


@pytest.mark.slow
def test_a_sweep_measures_every_pair(cluster):
    output = cluster.sh("ibcheck sweep --nodes n[1-4] --html /tmp/map.html")
    assert "round 3 of 3, 0 pairs failed" in output and "n[1-4]: 12 of 12 pairs passed on 2 rails; median" in output
    assert cluster.sh("cat /tmp/map.html", on="n1").count("<svg") == 4


@pytest.mark.slow
def test_a_sweep_of_a_drained_node_names_it_and_drains_nothing(cluster):
    cluster.sh("scontrol update nodename=n3 state=drain reason='new cable'")
    cluster.lose("n3")
    status, output = cluster.attempt("ibcheck sweep --nodes n[1-4] --json 2>/dev/null")
    faults = [finding for finding in json.loads(output)["findings"] if finding["severity"] == "fault"]
    assert [(fault["node"], fault["code"], fault["port"]) for fault in faults] == [("n3", "pair.unreachable", "rxe0:1")]
    assert status == 2
    assert cluster.drained() == {"n3": "new cable"}


@pytest.mark.slow
def test_job_and_report_read_what_the_nodes_recorded(cluster):
    cluster.sh("srun -N4 true")
    clean = cluster.last_job()
    cluster.allow_whole_proof()
    cluster.lose("n2")
    cluster.attempt("srun -N4 true")
    cluster.settle()
    stopped = cluster.last_job()
    cluster.sh("cat >records", stdin="".join(f"{node}: {json.dumps(record)}\n"
                                             for node in cluster.nodes for record in cluster.records(node)))
    assert cluster.json(f"ibcheck job {clean} --records records")["answer"] == "no"
    assert cluster.json(f"ibcheck job {stopped} --records records")["answer"] == "yes"
    assert "n2 pair.unreachable" in cluster.json(f"ibcheck job {stopped} --records /dev/null", user="alice")["reason"]
    report = cluster.json("ibcheck report --records records --since 1h")
    assert report["history"]["done"]["drains"]["count"] == report["history"]["done"]["stops"]["count"] == 1


def test_doctor_finds_a_firewall(cluster):
    cluster.drop("n2", "input", "tcp dport 960-991")
    status, output = cluster.attempt("ibcheck doctor")
    assert status == 1 and "open TCP ports 960-963" in output
