"""The switch of a RoCE port, whose port has a name and no number, in each form of report."""
import csv
import io
import json

from test_report import Page, drain

CABLE = {"switch": "leaf1", "switch_guid": "02:00:00:00:01:0c", "switch_port_name": "Ethernet1/1"}


def test_each_report_names_the_port(ibcheck):
    for form in ([], ["--html", "/dev/stdout"], ["--ticket", "n2"]):
        text = ibcheck("report", *form, "--records", "-", stdin=drain(cable=CABLE)).stdout
        assert "Ethernet1/1" in text or not form, text
        assert "leaf1:0" not in text and "switch GUID" not in text
    rows = csv.DictReader(io.StringIO(ibcheck("report", "--csv", "--records", "-", stdin=drain(cable=CABLE)).stdout))
    event = next(row for row in rows if row["kind"] == "event")
    assert (event["switch"], event["switch_port"], event["switch_port_name"]) == ("leaf1", "", "Ethernet1/1")


def test_a_ports_name_stays_text(ibcheck, tmp_path):
    record = drain(cable={**CABLE, "switch_port_name": "=<u>x</u>\x1b[2J" + "y" * 5000})
    ibcheck("report", "--html", tmp_path / "page.html", "--records", "-", stdin=record)
    page = Page(tmp_path / "page.html")
    assert "u" not in page.tags and "=<u>x</u>?[2J" in page.text
    assert ",'=<u>x</u>?[2J" in ibcheck("report", "--csv", "--records", "-", stdin=record).stdout
    history = json.loads(ibcheck("report", "--json", "--records", "-", stdin=record).stdout)
    assert "yyy" in str(history) and "y" * 400 not in str(history)
