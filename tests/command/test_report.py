import bz2
import csv
import gzip
import io
import json
import lzma
from datetime import datetime, timedelta, timezone
from html.parser import HTMLParser

import pytest

CABLE = {"guid": "0x946dae0300a10020", "pci": "0000:18:00.0", "model": "MT4129", "firmware": "28.39.1002",
         "switch": "leaf1", "switch_guid": "0xfc6a1c0300b20040", "switch_port": 3}


def drain(node="n2", time="2026-03-02T10:00:00Z", outcome="done", **finding):
    return json.dumps({
        "format": 1, "time": time, "node": node, "event": "epilog", "job": 42, "verdict": "fault",
        "findings": [{"code": "link.flap", "severity": "fault", "blame": "node", "node": node, "port": "mlx5_0:1",
                      "observed": "link_downed +2 in 3h", "expected": "limit 2", "action": "reseat the cable",
                      "cable": CABLE, **finding}],
        "actions": [{"action": "drain", "target": node, "outcome": outcome}]}, sort_keys=True, separators=(",", ":"))


@pytest.fixture
def history(ibcheck):
    def run(*arguments, stdin=None):
        return json.loads(ibcheck("report", "--json", "--records", *arguments, stdin=stdin).stdout)["history"]
    return run


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


FORMS = {
    "plain": drain(),
    "windows": "\ufeff" + drain() + "\r\n",
    "clush": "n2: " + drain(),
    "syslog": "Mar  2 10:00:00 n2 ibcheck: " + drain(),
    "journal": "2026-03-02T10:00:00+0000 n2 ibcheck[812]: " + drain(),
    "journal-json": json.dumps({"__CURSOR": "s=1", "SYSLOG_IDENTIFIER": "ibcheck", "MESSAGE": drain()}),
    "clush-journal-json": "n2: " + json.dumps({"SYSLOG_IDENTIFIER": "ibcheck", "MESSAGE": drain()}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_record_is_read(history, form):
    found = history("-", stdin=FORMS[form])
    assert [(event["action"], event["target"]) for event in found["events"]] == [("drain", "n2")]
    assert found["notes"] == []


def test_a_record_from_many_sources_counts_once(history):
    found = history("-", stdin="\n".join(FORMS.values()))
    assert (found["checks"]["count"], found["done"]["drains"]["count"]) == (1, 1)
    assert found["duplicates"] == len(FORMS) - 1


def test_folders_are_searched_and_a_loop_ends(history, tmp_path):
    node = tmp_path / "rack1/n2"
    node.mkdir(parents=True)
    (node / "records.jsonl").write_text(drain() + "\n")
    (node / "records.jsonl.1").write_text(drain(time="2026-02-01T10:00:00Z") + "\n")
    (node / "state.json").write_text('{\n"format": 1\n}\n')
    (node / "up").symlink_to(tmp_path)
    found = history(tmp_path)
    assert [(one["node"], one["count"]) for one in found["offenders"]] == [("n2", 2)]
    assert (found["input"]["files"], found["notes"]) == (2, [])


def test_damage_is_counted_and_other_lines_are_not_damage(history):
    lines = ["Mar  2 10:00:00 n2 sshd[1]: Accepted publickey", "Mar  2 10:00:00 n2 ibcheck: cannot save the state",
             drain()[:80], '{"format":2}', drain(observed="x" * 2_000_000), drain("n3")]
    found = history("-", stdin="\n".join(lines))
    assert [found["input"][key] for key in ("records", "unrelated", "damaged", "later_format")] == [1, 2, 2, 1]
    assert "line 3 of standard input" in found["notes"][0]


def test_any_other_line_in_a_nodes_own_file_is_damage(history, tmp_path):
    (tmp_path / "records.jsonl").write_text("garbage\n\n" + drain())
    assert history(tmp_path)["input"]["damaged"] == 1


def test_since_takes_a_date_or_an_age(history):
    now = datetime.now(timezone.utc)
    lines = "\n".join(drain(time=(now - timedelta(days=days)).isoformat()) for days in (1, 10, 100))
    assert history("-", "--since", "7d", stdin=lines)["checks"]["count"] == 1
    assert history("-", "--since", (now - timedelta(days=50)).date(), stdin=lines)["checks"]["count"] == 2


def test_without_slurm_the_history_is_shown_and_the_drains_are_not(ibcheck):
    text = ibcheck("report", "--records", "-", stdin=drain()).stdout
    assert "The current drains are not shown" in text and "n2 drained: link.flap mlx5_0:1 <-> leaf1:3" in text
    report = json.loads(ibcheck("report", "--json", "--records", "-", stdin=drain()).stdout)
    assert report["format"] == 1 and "drains" not in report and "slurm.conf" in report["drains_not_shown"]


def test_observe_mode_and_the_cap_are_told(ibcheck):
    lines = drain("n1", outcome="observed") + "\n" + drain("n2", outcome="capped")
    text = ibcheck("report", "--records", "-", stdin=lines, env={"COLUMNS": "200"}).stdout
    assert "would have drained 1 node (n1)" in text and "MaxDrained was reached" in text


@pytest.mark.parametrize("form", [[], ["--csv"], ["--html", "/dev/stdout"]])
def test_no_records_is_said(ibcheck, form):
    assert "No records in 1 file" in ibcheck("report", *form, "--records", "-", stdin="hello\n").stdout


@pytest.mark.parametrize("width", [40, 80, 132])
def test_text_fits_the_terminal(ibcheck, width):
    lines = "\n".join(drain(f"gpu{n * 2:03}", f"2026-03-0{day}T10:00:00Z") for n in range(40) for day in (1, 2))
    text = ibcheck("report", "--records", "-", stdin=lines, env={"COLUMNS": str(width)}).stdout
    assert max(map(len, text.splitlines())) <= width
    assert "and 60 more" in text


def test_the_page_stands_alone_and_has_what_a_ticket_needs(ibcheck, tmp_path):
    ibcheck("report", "--html", tmp_path / "page.html", "--records", "-", stdin=drain("n1") + "\n" + drain("n2"))
    page = Page(tmp_path / "page.html")
    assert not page.tags & {"script", "link", "img", "iframe"}
    assert all(value.startswith("#") for name, value in page.attributes if name in ("href", "src"))
    assert all(str(value) in page.text for value in CABLE.values())
    assert page.text.count("Look at the switch before the cables") == 1


def test_names_stay_text_everywhere(ibcheck, tmp_path):
    odd = '=1+1,"<u>x</u>\x1b[2J\n'
    record = drain(odd, observed=" @" + odd, port="-" + odd, cable={**CABLE, "switch": odd, "model": "+" + odd})
    assert "\x1b" not in ibcheck("report", "--records", "-", stdin=record).stdout

    ibcheck("report", "--html", tmp_path / "page.html", "--records", "-", stdin=record)
    page = Page(tmp_path / "page.html")
    assert "u" not in page.tags and "<u>x</u>" in page.text

    rows = list(csv.reader(io.StringIO(ibcheck("report", "--csv", "--records", "-", stdin=record).stdout)))
    assert {len(row) for row in rows} == {len(rows[0])}
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
    event = next(dict(zip(rows[0], row)) for row in rows if row[0] == "event")
    assert event["node"] == "'=1+1,\"<u>x</u>?[2J?"


@pytest.mark.parametrize("arguments, cause", [
    ([], "cannot ask Slurm"),
    (["--records", "/nonexistent/records"], "/nonexistent/records: No such file"),
    (["--records", "-", "--since", "last week"], "'last week' is neither a time"),
    (["--records", "-", "--html", "/nonexistent/page.html"], "cannot write /nonexistent/page.html"),
])
def test_bad_input_names_its_cause(ibcheck, arguments, cause):
    assert cause in ibcheck("report", *arguments, stdin="", status=3).stderr


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_a_compressed_file_is_not_taken_for_an_empty_one(ibcheck, history, tmp_path, compress):
    (tmp_path / "syslog.2.gz").write_bytes(compress(drain().encode()))
    assert "zcat" in ibcheck("report", "--records", tmp_path / "syslog.2.gz", status=3).stderr
    assert "zcat" in history(tmp_path)["notes"][0]
