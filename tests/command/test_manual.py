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


def test_each_folder_includes_only_what_the_architecture_allows():
    rows = found(r"^\| `([a-z/]+)` \|.*\| (.*) \|$", "docs/architecture.md")
    assert {folder for folder, _ in rows} >= {f"lib/{path.name}" for path in (ROOT / "lib").iterdir()}
    for folder, uses in rows:
        name = Path(folder).name
        files = [*(ROOT / folder).iterdir(), *ROOT.glob(f"include/ibcheck/{name}/*")]
        included = set().union(*(found(r'#include "ibcheck/(\w+)/', file) for file in files))
        assert included <= {name, *uses.split(", ")}, folder


def test_no_two_headers_define_a_type_of_one_name():
    """The linker would silently mix the templates made for the two."""
    headers = [path for folder in ("include", "lib", "prolog", "cli") for path in (ROOT / folder).rglob("*.hpp")
               if "explain" not in path.parts]
    names = [name for header in headers for name in found(r"^(?:struct|class|enum class) (\w+) (?::.*)?\{", header)]
    assert len(names) > 100 and [name for name in names if names.count(name) > 1] == []
