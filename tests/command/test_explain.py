import gzip
import json
import tarfile

import pytest


def retry(host, peer):
    return (f"[[9,1],2][btl_openib_component.c:3100:handle_wc] from {host} to: {peer} error polling LP CQ with status "
            "RETRY EXCEEDED ERROR status number 12 for wr_id 7 opcode 0 vendor error 129 qp_idx 0\n")


LOG = "starting\n\n" + retry("ash1", "ash9") * 2 + retry("ash2", "ash9.example.org")


def test_json_gives_events_suspects_and_summary(ibcheck):
    result = json.loads(ibcheck("explain", "--json", stdin=LOG).stdout)
    assert result["format"] == 1
    assert dict(line=3, count=2, source="openib", kind="retry_exceeded", host="ash1", peer="ash9", status=12,
                vendor_error=129).items() <= result["events"][0].items()
    assert "device" not in result["events"][0]
    assert [suspect["host"] for suspect in result["suspects"]] == ["ash9"]
    assert "ash9: 2 different hosts" in result["summary"]


def test_text_says_meaning_suspect_and_next_step_within_the_screen(ibcheck):
    log = LOG.replace("btl_openib", "a/long/path/" * 9)
    text = ibcheck("explain", stdin=log, env={"COLUMNS": "50"}).stdout
    assert max(map(len, text.splitlines())) <= 50
    words = " ".join(text.split())
    assert "Meaning: The sender got no acknowledgement" in words
    assert "Suspect: ash9" in words
    assert "Next: Run `ibcheck check` and `dmesg` on ash9" in words


def test_files_and_standard_input_are_weighed_together(ibcheck, tmp_path):
    path = tmp_path / "one.out"
    path.write_text(retry("ash1", "ash9"))
    result = json.loads(ibcheck("explain", "--json", path, "-", stdin=retry("ash2", "ash9")).stdout)
    assert [(event["file"], event["line"]) for event in result["events"]] == [(str(path), 1), ("-", 1)]
    assert result["suspects"][0]["host"] == "ash9"


def test_lines_are_counted_through_a_long_log(ibcheck):
    result = json.loads(ibcheck("explain", "--json", stdin="step\r50%\r\n\n" * 100_000 + LOG).stdout)
    assert [event["line"] for event in result["events"]] == [200_003, 200_005]


def test_a_clean_log_says_so(ibcheck):
    text = ibcheck("explain", stdin="").stdout
    assert text.startswith("No RDMA errors found.\n") and "NCCL_DEBUG=WARN" in text
    result = json.loads(ibcheck("explain", "--json", stdin="loss 0.5\n").stdout)
    assert result["events"] == result["suspects"] == result["related"] == []


def test_lines_that_look_related_are_shown_as_not_understood(ibcheck):
    log = "loss 0.5\nash1: app: RDMA \x1b]0;link lost\n"
    text = ibcheck("explain", stdin=log).stdout
    assert text.startswith("Cannot tell") and "Not understood:\n- line 2, ash1: app: RDMA" in text
    assert "\x1b" not in text
    assert [line["line"] for line in json.loads(ibcheck("explain", "--json", stdin=log).stdout)["related"]] == [2]


def test_a_job_s_records_name_the_host_of_an_address(ibcheck, tmp_path):
    record = dict(format=1, time="2026-01-05T08:00:00Z", node="ash9", event="prolog", job=4211, mode="enforce",
                  level="pairs", verdict="ok", findings=[], ports=1, addresses=["::ffff:203.0.113.7"], seconds=0.1)
    (tmp_path / "records").write_text(json.dumps(record) + "\n")
    (tmp_path / "out").write_text(retry("ash1", "203.0.113.7") + retry("ash2", "203.0.113.7"))
    arguments = ("explain", "--json", "--records", tmp_path / "records", "--job", "4211")
    result = json.loads(ibcheck(*arguments, tmp_path / "out").stdout)
    assert [suspect["host"] for suspect in result["suspects"]] == ["ash9"] and result["job"]["job"] == 4211
    done = ibcheck(*arguments, status=3)
    assert "name its output with: ibcheck explain --job 4211 FILE" in done.stderr
    assert json.loads(done.stdout)["summary"].startswith("Cannot tell")


def test_a_log_cannot_drive_the_terminal(ibcheck, tmp_path):
    path = tmp_path / "job.out"
    path.write_bytes(b"\0\xff\x9b2J\x1b]0;title\x07\xe2\x80\xae " + retry("ash1", "ash9").encode())
    text = ibcheck("explain", path).stdout
    quoted = json.loads(ibcheck("explain", "--json", path).stdout)["events"][0]["text"]
    for shown in (text.replace("\n", " "), quoted):
        assert "ash9" in shown and shown.isascii() and shown.isprintable()


def test_what_cannot_be_read_is_an_error_with_its_cause(ibcheck, tmp_path):
    assert "absent: No such file" in ibcheck("explain", tmp_path / "absent", status=3).stderr
    assert "Is a directory" in ibcheck("explain", tmp_path, status=3).stderr
    packed = tmp_path / "job.out"
    packed.write_bytes(gzip.compress(LOG.encode())[:-20])
    done = ibcheck("explain", packed, status=3)
    assert "job.out is damaged or cut short" in done.stderr and done.stdout == ""
    packed.write_bytes(bytes(range(256)))
    assert "is not plain text" in ibcheck("explain", packed, status=3).stderr


@pytest.mark.parametrize("content", [gzip.compress(LOG.encode()), LOG.encode("utf-16")], ids=["gzip", "UTF-16"])
def test_a_log_reads_the_same_however_it_was_saved(ibcheck, tmp_path, content):
    (tmp_path / "job.out").write_bytes(content)
    assert ibcheck("explain", tmp_path / "job.out").stdout == ibcheck("explain", stdin=LOG).stdout


def test_each_log_in_an_archive_has_its_own_name_and_lines(ibcheck, tmp_path):
    with tarfile.open(tmp_path / "logs.tgz", "w:gz") as logs:
        for host in ("ash1", "ash2"):
            (tmp_path / host).write_text(retry(host, "ash9"))
            logs.add(tmp_path / host, host)
    events = json.loads(ibcheck("explain", "--json", tmp_path / "logs.tgz").stdout)["events"]
    assert [(event["file"], event["line"]) for event in events] == [
        (f"{host} in {tmp_path}/logs.tgz", 1) for host in ("ash1", "ash2")]
