import re
from pathlib import Path

import pytest
from cluster import wait_for
from namespaces import SUITE, Layout

pytestmark = pytest.mark.slow
LAYOUT = Layout(nodes=7, slurm_lines=["ScronParameters=enable"])


@pytest.mark.skipif(SUITE == "bookworm", reason="Debian 12 has no scrontab; set IBCHECK_LAB_SUITE=trixie")
def test_the_scrontab_recipe_in_the_manual(cluster):
    manual = (Path(__file__).parents[3] / "docs/operating.md").read_text()
    recipe = re.sub(r"(?m)^    ", "", re.search(r"(?m)^    #SCRON.*\n(    .*\n)+", manual)[0])
    cluster.sh("cat >/tmp/crontab; scrontab /tmp/crontab", stdin=re.sub(r"(?m)^0 3 \* \* 0", "* * * * *", recipe))
    try:
        log = wait_for("the sweep", lambda: re.search(r".*pairs passed.*", cluster.attempt(
            "cat /var/log/ibcheck-sweep.log", on="n1")[1]))
        assert log[0].startswith("n[2-7]: 15 of 15 pairs passed")
    finally:
        cluster.sh("scrontab -r")
