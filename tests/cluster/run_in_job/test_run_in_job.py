"""Under PrologFlags=RunInJob, which Slurm has had since 24.05, a plugin's prolog and epilog are never called."""
from contextlib import ExitStack

import pytest
from hosts_cluster import running
from namespaces import SUITE, Layout

LAYOUT = Layout(nodes=4, prolog_flags="Alloc,RunInJob",
                slurm_lines=["Prolog=/usr/libexec/ibcheck/prolog", "Epilog=/usr/libexec/ibcheck/epilog"])


@pytest.fixture
def cluster(needs):
    if SUITE != "trixie":
        pytest.skip("needs Slurm 24.11: set IBCHECK_LAB_SUITE=trixie")
    with ExitStack() as stack:
        yield needs(lambda: stack.enter_context(running(LAYOUT, declares=False)))


def test_the_entry_points_do_the_plugins_work(cluster):
    assert "ibcheck: ok: 4 nodes" in cluster.sh("srun -N4 --ib-check=pairs true")
    cluster.settle()
    assert [record["event"] for record in cluster.records("n2")] == ["prolog", "epilog"]
    cluster.set_port("n2", {"fault": "dead"})
    assert "ran on n[1,3-4]" in cluster.output(cluster.submit("-N3", "echo ran on $SLURM_NODELIST"))
    assert list(cluster.drained()) == ["n2"]
