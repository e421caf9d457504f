"""An ordinary user of the test cluster can neither drain a node, nor delay or skip the check."""
import json
import struct

from cluster import wait_for

# Bash has TCP of its own.
CALL = "exec 3<>/dev/tcp/n1/960"
# The last member waits at a gate, so that the leader is still listening when the user calls.
GATE = "[[ $HOSTNAME == n3 && $1 == prolog ]] && until [[ -e /tmp/gate ]]; do sleep 0.05; done\n"
SEND_PROOF = r"""
IFS= read -r -d '}' -u3 greeting
nonce=${greeting#*nonce\":\"}; nonce=${nonce%%\"*}
credential=$(MAKE)
proof="{\"node\":\"n3\",\"nonce\":\"1\",\"credential\":\"$credential\"}"
printf "\\x00\\x00\\x$(printf %02x $((${#proof} / 256)))\\x$(printf %02x $((${#proof} % 256)))%s" "$proof" >&3
cat <&3
"""


def gated_job(cluster):
    cluster.configure("PortRange=960 Timeout=300")
    (cluster.lab.tmp / "gate").unlink(missing_ok=True)
    (cluster.lab.etc / "ibcheck/before").write_text(GATE)
    job = cluster.submit("-N3", "true", user="alice")
    wait_for("the leader", lambda: cluster.sh("ss -Hltn sport = 960", on="n1"))
    return job


def assert_checked_at_once(cluster, job):
    (cluster.lab.tmp / "gate").touch()
    cluster.await_state(job, "COMPLETED")
    for node in ("n1", "n2", "n3"):
        record = cluster.records(node, "prolog")[-1]
        # A leader that waited for its window to close would have taken 60 s.
        assert (record["verdict"], record["exchanges"]) == ("ok", 2) and record["seconds"] < 60
    assert cluster.drained() == {}


def test_a_forged_option(cluster):
    for value, runs in (("off", True), ("local", True), ("'$(touch /tmp/forged)'", False)):
        forged = f"SLURM_SPANK__SLURM_SPANK_OPTION_ibcheck_ib_check={value} SLURM_SPANK_IBCHECK_CLIENT=salloc"
        status, _ = cluster.attempt(f"{forged} srun -w n[1-2] true", user="alice")
        assert (status == 0, cluster.records("n2", "prolog")[-1]["level"]) == (runs, "pairs")
    assert len(cluster.records("n2", "prolog")) >= 2 and not (cluster.lab.tmp / "forged").exists()


def test_a_credential_that_is_not_roots(cluster):
    job = gated_job(cluster)
    claim = f"ibcheck 4 job {job} attempt 0: member n3 to n1 nonce $nonce"
    own = f'munge -S /run/munge.sock -s "{claim}"'
    assert cluster.sh(CALL + SEND_PROOF.replace("MAKE", own), on="n3", user="alice") == ""
    assert_checked_at_once(cluster, job)
    assert "the credential is not root's" in cluster.log("n1")


def test_a_credential_of_roots_that_is_replayed(cluster):
    job = gated_job(cluster)
    cluster.sh(f"munge -S /run/munge.sock -s 'ibcheck 4 job {job} attempt 0: member n3 to n1 nonce 7' >old", on="n3")
    assert cluster.sh(CALL + SEND_PROOF.replace("MAKE", "cat /tmp/old"), on="n3", user="alice") == ""
    assert_checked_at_once(cluster, job)
    assert "made for something else" in cluster.log("n1")


def test_idle_connections_and_oversized_or_forged_messages(cluster):
    job = gated_job(cluster)
    fault = {"code": "port.down", "severity": "fault", "node": "n2"}
    verdict = json.dumps({"node": "n3", "findings": [fault]}).encode()
    for message in (struct.pack(">I", 2**31) + b"x" * 100, struct.pack(">I", len(verdict)) + verdict):
        (cluster.lab.tmp / "message").write_bytes(message)
        cluster.attempt(f"{CALL}; cat message >&3; cat <&3", on="n4", user="alice")
    cluster.sh("for i in {1..900}; do exec {idle}<>/dev/tcp/n1/960; done;"
               " (until [[ -e /tmp/done ]]; do sleep 0.1; done) >/dev/null 2>&1 &", on="n4", user="alice")
    try:
        assert_checked_at_once(cluster, job)
    finally:
        (cluster.lab.tmp / "done").touch()
