import json

import pytest
from namespaces import Layout

# The section that counts is the last of many.
SECTIONS = "".join(f" NodeName=other{i} Level=local" for i in range(40)) + " NodeName=n3 StateDir=/var/lib/own"
LAYOUT = Layout(nodes=3, configless=True, plugin_arguments=f"MaxDrained=2 {SECTIONS}")


def test_nodes_without_slurms_files_are_checked_drained_and_resumed(cluster):
    assert cluster.sh("ls /etc/slurm", on="n2") == ""
    cluster.set_port("n2", {"fault": "dead"})
    assert "n2 is drained" in cluster.attempt("srun -N3 true")[1]
    cluster.settle()
    assert "n2" in cluster.sh("ibcheck report", on="n3")
    assert [cluster.lab.path(node, "var/lib/own/records.jsonl").exists() for node in ("n1", "n3")] == [False, True]
    cluster.set_port("n2", {"fault": ""})
    cluster.sh("ibcheck resume", on="n2")
    assert cluster.drained() == {}


@pytest.mark.slow
def test_a_login_node_without_slurms_files_reports_on_the_cluster(cluster):
    def answer(command):
        return json.loads(cluster.on_login_node(f"{command} --json 2>/dev/null")[1])

    cluster.set_port("n2", {"fault": "dead"})
    cluster.attempt("srun -N3 true")
    cluster.settle()
    report = answer("ibcheck report --collect")
    assert [drain["node"] for drain in report["drains"]] == ["n2"]
    assert report["cap"] == 2, "from the plugin's line"
    as_user = "setpriv --reuid alice --regid alice --clear-groups"
    assert answer(f"{as_user} ibcheck job {cluster.last_job()}")["answer"] == "yes"
    assert answer("ibcheck status")["counts"] == {"checking": 2, "drained": 1}
    cluster.set_port("n2", {"fault": ""})
    assert cluster.on_login_node("ibcheck resume n2")[0] == 0 and cluster.drained() == {}


def test_a_login_node_that_can_fetch_nothing_says_so_and_still_reads_records(cluster):
    status, output = cluster.on_login_node("ibcheck report --records /dev/null --json 2>/dev/null", server="ctl:1")
    assert status == 0 and "no slurm.conf, and none could be fetched" in json.loads(output)["drains_not_shown"]
