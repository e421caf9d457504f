"""Real Slurm and MUNGE in namespaces. A module that wants another cluster sets LAYOUT."""
import socket
from contextlib import ExitStack

import pytest
from hosts_cluster import running
from namespaces import Layout


@pytest.fixture(scope="module")
def lab(request, needs):
    with ExitStack() as stack:
        layout = getattr(request.module, "LAYOUT", Layout(nodes=6))
        yield needs(lambda: stack.enter_context(running(layout, declares=False)))


@pytest.fixture
def cluster(lab):
    lab.reset()
    yield lab
    assert not any("strict verbs" in lab.log(node) for node in lab.nodes)


@pytest.fixture
def syslog(cluster):
    """Gives the lines that have reached the cluster's /dev/log. The socket holds only ten."""
    path = cluster.lab.tmp / "syslog"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as listener:
        listener.bind(str(path))
        lines = []

        def read():
            try:
                while True:
                    lines.append(listener.recv(65536).decode())
            except BlockingIOError:
                return [line for line in lines if " ibcheck: " in line]
        yield read
    path.unlink()
