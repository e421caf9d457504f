"""A site with a job_submit plugin, and with DeferBatch, which ibcheck does not ask for and must still work under."""
import os
import time
from pathlib import Path

import pytest
from cluster import wait_for
from namespaces import Layout
from sysfs import SLOW

RULE = (Path(__file__).parents[3] / "etc/job_submit.lua").read_text()
NO_UPDATES = RULE.replace("modify_uid)\n    return slurm.SUCCESS", "modify_uid)\n    return slurm.ERROR")
LAYOUT = Layout(nodes=2, prolog_flags="Alloc,DeferBatch", slurm_lines=["JobSubmitPlugins=lua"],
                slurm_files={"job_submit.lua": NO_UPDATES})


@pytest.mark.slow
def test_requeues_end_where_the_admin_comment_is_refused(cluster):
    cluster.configure("MaxDrained=0 Rate=200 MaxRequeues=1")
    cluster.set_port("n2", SLOW)
    job = cluster.await_state(cluster.submit("-N2", "true", user="alice"), "COMPLETED")
    assert (job["Restarts"], job["AdminComment"]) == ("1", "")


def test_the_rule_refuses_the_spank_variable_with_which_slurm_would_drain_a_node(cluster):
    assert cluster.attempt("submit_spank_variable 140000", user="alice")[0] == 1
    cluster.sh("submit_spank_variable 1000", user="alice")
    cluster.await_state(cluster.last_job(), "COMPLETED")
    assert cluster.drained() == {}

    # slurmctld reads the script again only if its time, in whole seconds, is later than before.
    script = cluster.lab.etc / "slurm/job_submit.lua"
    script.write_text(RULE.replace("65536", "1e9"))
    os.utime(script, (time.time() + 2,) * 2)
    cluster.sh("submit_spank_variable 140000", user="alice")
    assert list(wait_for("the drain", cluster.drained).values()) == ["Prolog error"]
