"""The manual names exactly what the code has."""
import re
import subprocess
from pathlib import Path

from images import BUILD

ROOT = Path(__file__).parents[2]


def found(pattern, file):
    return set(re.findall(pattern, (ROOT / file).read_text(), re.M))


def test_finding_codes():
    codes = found(r'"([a-z]+\.[a-z]+)"', "lib/model/codes.cpp")
    assert len(codes) > 20 and found(r"^\| `([a-z]+\.[a-z]+)` \|", "docs/findings.md") == codes


def test_configuration_keys():
    keys = found(r'^ +\{"(\w+)",\s+(?:nullptr|"\w+"),', "lib/config/keys.cpp")
    assert len(keys) > 20 and found(r"^\| `([A-Z]\w+)` \|", "docs/configuration.md") == keys
    assert found(r"^\.BI (\w+)=", "docs/man/ibcheck.conf.5") == keys


def test_subcommands_in_the_man_page_and_the_completion(ibcheck):
    commands = set(re.findall(r"^  ([a-z]+) ", ibcheck("--help").stdout, re.M))
    assert found(r"^\.TP\n\\fB([a-z]+)\\fR", "docs/man/ibcheck.1") == commands

    def complete(*words):
        script = (f'. {ROOT}/etc/bash-completion; COMP_WORDS=(ibcheck "$@"); COMP_CWORD=$#;'
                  f' _ibcheck {BUILD}/bin/ibcheck;' ' echo "${COMPREPLY[@]}"')
        return set(subprocess.check_output(["bash", "-c", script, "bash", *words], text=True).split())

    assert complete("") == commands | {"--help", "--version"}
    assert complete("resume", "--fo") == {"--force", "--forget"}
    assert complete("check", "--li") == {"--link-quality"}


def test_each_subcommand_has_an_example_with_its_own_options(ibcheck):
    without = set()
    for command in re.findall(r"^  ([a-z][a-z-]+) ", ibcheck("--help").stdout, re.M):
        options, _, examples = ibcheck(command, "--help").stdout.partition("Examples:\n")
        if f"  ibcheck {command} " not in examples:
            without.add(command)
        assert set(re.findall(r"--[a-z-]+", examples)) <= set(re.findall(r"--[a-z-]+", options)), command
    assert without == {"prolog", "epilog", "agent"}


def test_the_example_configuration_is_valid_with_every_line_turned_on(ibcheck, tmp_path):
    (tmp_path / "sys").mkdir()
    (tmp_path / "conf").write_text(re.sub(r"^#(?=\w)", "", (ROOT / "etc/ibcheck.conf").read_text(), flags=re.M))
    assert ibcheck("check", "--root", tmp_path, "--config", tmp_path / "conf").stdout.endswith(": ok\n")


def test_the_version_is_one_and_links_lead_somewhere(ibcheck):
    version, = found(r"^Version: +(\S+)", "packaging/ibcheck.spec")
    assert ibcheck("--version").stdout.startswith(f"ibcheck {version} (built for Slurm ")
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        assert all((page.parent / link).exists() for link in found(r"\]\(([^)#]+)", page)), page


def test_install_honours_prefix_and_destdir(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", "/opt/ib"], env={"DESTDIR": tmp_path, "PATH": "/usr/bin"},
                   check=True, capture_output=True)
    assert {path.relative_to(tmp_path).parts[:2] for path in tmp_path.rglob("*") if path.is_file()} == {("opt", "ib")}
    done = subprocess.run([tmp_path / "opt/ib/libexec/ibcheck/prolog"], capture_output=True, text=True, env={})
    assert done.returncode == 0 and "slurmd runs this command" in done.stdout


def sources_of(folder):
    return [*(ROOT / folder).rglob("*pp"), *(ROOT / "include/ibcheck" / Path(folder).name).rglob("*pp")]


def folders():
    rows = re.findall(r"^\| `([a-z/]+)` \|.*\| (.*) \|$", (ROOT / "docs/architecture.md").read_text(), re.M)
    assert {folder for folder, _ in rows} >= {f"lib/{path.name}" for path in (ROOT / "lib").iterdir()}
    return rows


def test_each_folder_includes_only_what_the_architecture_allows():
    above = set()
    for folder, uses in folders():
        above.add(Path(folder).name)
        allowed = above if folder == "cli" else {Path(folder).name, "base", "model", *uses.split(", ")} & above
        included = {name for file in sources_of(folder) for name in found(r'#include "ibcheck/(\w+)/', file)}
        assert included <= allowed, folder


def test_the_connections_know_neither_verbs_nor_jobs():
    assert not any(found(r"infiniband/|ibv_|observe/|slurm/job|Job", file) for file in sources_of("lib/rpc"))


def test_each_folder_has_its_own_namespace():
    for folder, _ in folders():
        for file in sources_of(folder):
            name = file.parent.name if folder == "lib/observe" else Path(folder).name
            assert found(rf"^(inline namespace {name} |namespace ibcheck::{name}\b)", file), file


def test_the_files_that_the_manual_names_exist():
    pattern = r"`((?:lib|include|prolog|epilog|cli|spank|tests|scripts)/[\w/.-]+)`"
    paths = {path for page in ROOT.glob("docs/*.md") for path in found(pattern, page)}
    assert len(paths) > 30 and [path for path in paths if not (ROOT / path).exists()] == []
