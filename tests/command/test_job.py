import json
import os

import pytest

BROKEN = {"code": "path.broken", "severity": "fault", "blame": "fabric", "node": "n1", "port": "mlx5_0:1",
          "observed": "cannot reach n2 mlx5_0:1 (retry exceeded)", "peer": "n2", "peer_port": "mlx5_0:1"}
REQUEUE = {"action": "requeue", "target": "42", "outcome": "done"}
QUIET = [{"port": "mlx5_0:1", "end": "host"}]


def record(node, event, **more):
    return json.dumps({"format": 1, "time": "2026-03-02T10:00:00Z", "node": node, "event": event, "job": 42,
                       "level": "pairs", "verdict": "ok", "ports": 1, **more}) + "\n"


@pytest.fixture
def job(ibcheck, tmp_path):
    """Asks about job 42 on a node whose StateDir is tmp_path."""
    config = tmp_path / "ibcheck.conf"
    config.write_text(f"StateDir={tmp_path}\n")
    return lambda *arguments, **options: ibcheck("job", 42, "--config", config, *arguments, **options).stdout


def answer_of(text):
    return " ".join(text.split("\n\n")[-1].split())


def test_this_nodes_two_files_are_read_by_default(job, tmp_path):
    (tmp_path / "records.jsonl.1").write_text(record("n1", "prolog"))
    (tmp_path / "records.jsonl").write_text(record("n1", "epilog", changes=QUIET, job_size=1))
    text = job()
    assert answer_of(text).startswith("Was it the network? No, as far as these records show. On n1")
    for gap in ("cannot ask Slurm", "switch ends of the cables of n1", "do not clear the spines"):
        assert gap in text


def test_with_no_evidence_it_cannot_tell_and_says_how_to_get_some(job):
    text = job("--records", "-", stdin=record("n1", "epilog", job=420, changes=QUIET), status=3)
    assert answer_of(text).startswith("Was it the network? Cannot tell.")
    way = "run" if os.geteuid() == 0 else "ask an administrator for"
    assert f"records read, {way}:\n  ibcheck job 42 --collect\n" in text
    assert json.loads(job("--json", status=3))["answer"] == "unknown"


def test_a_job_with_no_epilog_is_not_cleared(job):
    assert "Cannot tell. The prolog found no fault, but there is no epilog from n1" in answer_of(
        job("--records", "-", stdin=record("n1", "prolog")))


def test_each_attempt_is_judged_and_each_thing_told_once(job):
    lines = [record(node, "prolog", verdict="fault", findings=[BROKEN], actions=[REQUEUE]) for node in ("n1", "n2")]
    lines += [record("n3", "prolog", attempt=1), record("n3", "epilog", attempt=1, changes=QUIET, job_size=1)]
    found = json.loads(job("--json", "--records", "-", stdin="".join(lines * 2)))
    assert (found["format"], found["answer"]) == (1, "yes")
    assert [attempt["answer"] for attempt in found["attempts"]] == ["yes", "no"]
    prolog = found["attempts"][0]["prolog"]
    assert (prolog["nodes"], len(prolog["findings"]), prolog["actions"]) == (["n1", "n2"], 1, [REQUEUE])


def test_counter_changes_are_shown_by_end_and_as_text(job):
    changes = QUIET + [{"port": "mlx5_0:1\x1b[2J", "end": "far", "counts": {"symbol_error": 3}}]
    text = job("--records", "-", stdin=record("n1", "epilog", changes=changes))
    assert "n1 mlx5_0:1?[2J, switch end: symbol_error +3" in text


def test_a_damaged_record_of_the_job_is_mentioned(job):
    assert "Skipped 1 damaged line" in job("--records", "-", stdin=record("n1", "epilog")[:-9], status=3)


def test_a_missing_file_is_an_error(ibcheck):
    assert "/nonexistent/x: No such file" in ibcheck("job", 42, "--records", "/nonexistent/x", status=3).stderr


@pytest.mark.parametrize("size, reason", [(0, "whether the job had other nodes"), (3, "the job had 3 nodes")])
def test_one_nodes_records_do_not_clear_a_job_that_may_have_had_more(job, size, reason):
    text = job("--records", "-", stdin=record("n1", "epilog", changes=QUIET, job_size=size))
    assert "Cannot tell." in answer_of(text) and reason in answer_of(text) and "--collect" in text


def test_a_test_after_the_job_is_shown_and_told_in_plain_words(job):
    fault = {"code": "pair.unreachable", "severity": "fault", "node": "n2", "port": "mlx5_0:1", "observed": "silent"}
    line = record("n2", "after-job", findings=[fault], actions=[{"action": "drain", "target": "n2", "outcome": "done"}])
    text = job("--records", "-", stdin=line)
    assert "after-job fault on n2" in text
    assert ("Yes. n2 could not reach other nodes (mlx5_0:1), seen at 2026-03-02 10:00 UTC, and n2 was drained."
            in answer_of(text))
    assert json.loads(job("--json", "--records", "-", stdin=line))["attempts"][0]["after_job"]["nodes"] == ["n2"]


@pytest.mark.parametrize("typed", ["42.0", "42.batch", "42.extern"])
def test_a_step_stands_for_its_job(ibcheck, typed):
    found = json.loads(ibcheck("job", typed, "--json", "--records", "-", stdin=record("n1", "prolog")).stdout)
    assert (found["job"], len(found["attempts"])) == (42, 1)


@pytest.mark.parametrize("typed, why", [
    *((typed, "is not a job's id") for typed in ("abc", "4211_[1-4]", "-3", "0", "4294967338", "9" * 30, "4\n\x1b[2J")),
    ("42_7", "cannot find job 42_7: cannot ask Slurm"), ("42+1.0", "cannot find job 42+1: cannot ask Slurm")])
def test_an_id_that_leads_nowhere_gets_one_line(ibcheck, typed, why):
    done = ibcheck("job", typed, status=3)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and why in done.stderr and "\x1b" not in done.stderr
