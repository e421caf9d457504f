"""The manual names all that the code has, and shows only what the code accepts."""
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from images import BUILD

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
MAN_PAGES = [path.stem for path in ROOT.glob("docs/man/*.in")]
INTERNAL = {"agent", "prolog", "epilog"}
CODE = r"(?:port|link|pair|path|stack|pcie|check|peer|adapter|loopback|fabric|counter|gpu|ipoib|roce)\.[a-z]+"


def found(pattern, file):
    return set(re.findall(pattern, (ROOT / file).read_text(), re.M))


def man(page):
    """A built man page, with bold text in backquotes and examples indented, as in Markdown."""
    text = (BUILD / "man" / page).read_text()
    text = re.sub(r"\\fB(.*?)\\fP", r"`\1`", text, flags=re.S)
    text = re.sub(r"\\f[IP]|\\[&%]", "", text).replace("\\-", "-").replace("\\(aq", "'")
    return re.sub(r"^\.EX\n(.*?)^\.EE\n", lambda block: re.sub(r"(?m)^(?=.)", "    ", block[1]), text,
                  flags=re.S | re.M)


def parts(text, macro):
    """What follows each .TP or .SS, by the first word of its title."""
    return dict(re.findall(rf"^\.{macro}\s`?([\w.]+)(.*?)(?=^\.(?:{macro}|SH)\s)", text, re.M | re.S))


def quoted():
    """Every indented line and all text in backquotes, of the whole manual but for the changelog."""
    texts = [page.read_text() for page in PAGES if page.name != "CHANGELOG.md"] + [man(page) for page in MAN_PAGES]
    return {" ".join((line or span).split()) for text in texts
            for line, span in re.findall(r"^ {4,}(\S.*)|`([^`]+)`", text, re.M)}


def codes():
    return found(r'"([a-z]+\.[a-z]+)"', "lib/model/codes.cpp")


def keys():
    return found(r'^ +\{"([A-Z]\w+)",', "lib/config/keys.cpp")


def commands(ibcheck):
    return set(re.findall(r"^  ([a-z][a-z-]+) ", ibcheck("--help").stdout, re.M))


def options_in(text):
    return set(re.findall(r"--[a-z-]+", text))


def test_each_finding_code_has_its_meaning_and_no_other_is_named():
    entries = parts(man("ibcheck-findings.7"), "TP")
    assert len(codes()) > 20
    assert [code for code in codes() if not re.search(r"\n[A-Za-z].{20,}\n\.IP\nRemedy: ", entries[code])] == []
    assert {text for text in quoted() if re.fullmatch(CODE, text)} == codes()


def test_the_table_of_remedies_has_each_finding_that_drains_and_agrees_on_its_return():
    entries = parts(man("ibcheck-findings.7"), "TP")
    wanted = {code: ("load" if "under load" in text else "traffic" if "with a witness" in text else "check",
                     "no" if "only by `ibcheck resume`" in text else "yes")
              for code, text in entries.items() if "It drains the node." in text}
    rows = found(r"^\| (`.*`) \|.*\| (check|traffic|load) \| (yes|no)\b.*\|$", "docs/operating.md")
    table = {code: (proof, returns) for names, proof, returns in rows for code in re.findall(CODE, names.split("|")[0])}
    assert len(wanted) > 10 and table == wanted


def test_each_configuration_key_has_its_help():
    entries = dict(re.findall(r"^\.BI (\w+)= .*\n(.*)", man("ibcheck.conf.5"), re.M))
    assert len(keys()) > 20 and set(entries) == keys() and all(len(text) > 20 for text in entries.values())


def test_each_metric_and_alert_is_documented():
    metrics = found(r'(?:family|gauge)\(\s*"(\w+)"', "lib/node/metrics.cpp")
    assert len(metrics) > 10 and set(re.findall(r"`ibcheck_(\w+)`", man("ibcheck-formats.5"))) == metrics
    assert found(r"`(Ibcheck\w+)`", "docs/operating.md") == found(r"alert: (\w+)", "etc/alerts.yml")


def test_each_command_and_option_is_in_the_man_page(ibcheck):
    page = man("ibcheck.1")
    common = options_in(page.partition(".SH COMMANDS")[0]) - {"--version"}
    entries = parts(page[page.index(".SH COMMANDS"):page.index(".SH EXIT")] + ".SH ", "SS")
    assert set(entries) == commands(ibcheck) | INTERNAL and not commands(ibcheck) & INTERNAL
    for command, entry in entries.items():
        options, _, examples = ibcheck(command, "--help").stdout.partition("Examples:\n")
        tags = " ".join(re.findall(r"^\.TP\n(.*)", entry, re.M))
        assert options_in(tags) | common == options_in(" ".join(re.findall(r"^  (-\S+)", options, re.M))), command
        assert (f"  ibcheck {command} " in examples) == (command not in INTERNAL), command


def test_the_completion(ibcheck):
    def complete(*words):
        script = (f'. {ROOT}/etc/bash-completion; COMP_WORDS=(ibcheck "$@"); COMP_CWORD=$#;'
                  f' _ibcheck {BUILD}/bin/ibcheck;' ' echo "${COMPREPLY[@]}"')
        return set(subprocess.check_output(["bash", "-c", script, "bash", *words], text=True).split())

    assert complete("") == commands(ibcheck) | {"--help", "--version"}
    assert complete("resume", "--fo") == {"--force", "--forget"}
    assert complete("check", "--li") == {"--link-quality"}


def is_refused(arguments, folder):
    """A configuration that does not exist stops a command once its command line has been read."""
    done = subprocess.run([BUILD / "bin/ibcheck", arguments[0], "--config", folder / "absent", *arguments[1:]],
                          cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60,
                          env={"SLURM_CONF": "/nonexistent/slurm.conf"})
    return "Run with --help" in done.stderr


def test_the_program_accepts_each_command_that_the_manual_shows(ibcheck, tmp_path):
    assert is_refused(["resume", "--froce"], tmp_path) and is_refused(["report", "--csv", "--json"], tmp_path)
    shown = {tuple(shlex.split(re.sub(r"\$\(.*\)", "n1", match[1]), comments=True)) for text in quoted()
             if (match := re.search(r"(?:^|\| |\* 0 )ibcheck ([a-z][^|>]*)", text))}
    assert len(shown) > 30 and {words[0] for words in shown} <= commands(ibcheck) | INTERNAL
    # A command's bare name is also how the manual refers to it.
    assert [words for words in shown if len(words) > 1 and is_refused(words, tmp_path)] == []


def test_the_program_accepts_each_setting_that_the_manual_shows(ibcheck, tmp_path):
    (tmp_path / "sys").mkdir()
    lines = [text for text in quoted() if re.fullmatch(r"(\w+=\S+ ?)+", text) and text.split("=")[0] in keys()
             and "=CODE" not in text]
    example = re.sub(r"^#(?=\w)", "", (ROOT / "etc/ibcheck.conf").read_text(), flags=re.M)
    assert len(lines) > 20
    for text in [*lines, example]:
        (tmp_path / "conf").write_text(text)
        assert json.loads(ibcheck("check", "--json", "--root", tmp_path, "--config", tmp_path / "conf").stdout)


@pytest.mark.skipif(not shutil.which("groff"), reason="groff is not installed")
@pytest.mark.parametrize("page", sorted(MAN_PAGES))
def test_groff_has_no_complaint(page):
    done = subprocess.run(["groff", "-t", "-man", "-Tutf8", "-ww", page], cwd=BUILD / "man", capture_output=True,
                          text=True)
    assert (done.returncode, done.stderr) == (0, "") and not re.search(r"@[A-Z_]+@|`", done.stdout)


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in found(r"^#+ (.*)", page)}


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in found(r"\]\(([^)#]*)#?([^)]*)\)", page):
            target = page.parent / file if file else page
            assert target.exists() and (not anchor or anchor in anchors_of(target)), (page.name, file, anchor)
    for page in [*PAGES, *ROOT.glob("docs/man/*.in")]:
        assert {f"{name}.{part}" for name, part in found(r"([\w.-]*ibcheck[\w.-]*)\((\d)\)", page)} <= set(MAN_PAGES)


def test_the_files_that_the_manual_and_the_code_name_exist():
    pattern = r"(?:lib|include|prolog|epilog|cli|spank|tests|scripts|packaging|docs)/[\w/.-]+"
    paths = {word for text in quoted() for word in text.split() if re.fullmatch(pattern, word)}
    for folder in ("cli", "epilog", "etc", "include", "lib", "packaging", "prolog", "scripts", "spank", "tests"):
        for file in filter(Path.is_file, (ROOT / folder).rglob("*")):
            paths |= set(re.findall(r"\bdocs/\w+\.md", file.read_text(errors="replace")))
    assert len(paths) > 30 and [path for path in paths if not (ROOT / path).exists()] == []


def test_the_version_is_one(ibcheck):
    version, = found(r"^Version: +(\S+)", "packaging/ibcheck.spec")
    assert found(r"ibcheck-(\d[\d.]*\d)", "packaging/ibcheck.spec") == {version}
    assert ibcheck("--version").stdout.startswith(f"ibcheck {version} (built for Slurm ")


def test_install_honours_prefix_and_destdir_and_has_the_whole_manual(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", "/opt/ib"], env={"DESTDIR": tmp_path, "PATH": "/usr/bin"},
                   check=True, capture_output=True)
    assert {path.relative_to(tmp_path).parts[:2] for path in tmp_path.rglob("*") if path.is_file()} == {("opt", "ib")}
    done = subprocess.run([tmp_path / "opt/ib/libexec/ibcheck/prolog"], capture_output=True, text=True, env={})
    assert done.returncode == 0 and "slurmd runs this command" in done.stdout
    share = tmp_path / "opt/ib/share"
    assert all((share / f"man/man{page[-1]}" / page).exists() for page in MAN_PAGES)
    assert all((share / "doc/ibcheck" / page.relative_to(ROOT)).exists() for page in PAGES)


def sources_of(folder):
    return [*(ROOT / folder).rglob("*pp"), *(ROOT / "include/ibcheck" / Path(folder).name).rglob("*pp")]


def folders():
    """Each library's folder, with the names of the folders that CMakeLists.txt lets it use."""
    usable = {}
    for name, folder, links in re.findall(r"^add_part\((\w+) (\S+)([^)]*)\)", (ROOT / "CMakeLists.txt").read_text(),
                                          re.M):
        usable[name] = {Path(folder).name}.union(*(usable[link] for link in re.findall(r"\bibcheck_(\w+)", links)))
        if not folder.startswith("cli"):
            yield folder, usable[name]


def test_each_folder_is_a_library_and_is_described():
    built = {folder for folder, _ in folders()}
    assert built >= {f"lib/{path.name}" for path in (ROOT / "lib").iterdir()}
    assert built <= found(r"`([a-z/]+)`", "CONTRIBUTING.md")


def test_each_folder_includes_only_what_it_links_to():
    for folder, usable in folders():
        included = {name for file in sources_of(folder) for name in found(r'#include "ibcheck/(\w+)/', file)}
        assert included <= usable, folder


def test_the_connections_know_neither_verbs_nor_jobs():
    assert not any(found(r"infiniband/|ibv_|observe/|slurm/job|Job", file) for file in sources_of("lib/rpc"))


def test_each_folder_has_its_own_namespace():
    for folder, _ in folders():
        for file in sources_of(folder):
            name = file.parent.name if folder == "lib/observe" else Path(folder).name
            assert found(rf"^(inline namespace {name} |namespace ibcheck::{name}\b)", file), file
