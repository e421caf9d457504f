"""Builds the two parts that depend on Slurm's release against that of another Debian suite."""
from __future__ import annotations

import shutil
from pathlib import Path

from debian import cached, call
from images import BUILD, HERE, node_root

PARTS = {"spank_ibcheck": "spank_ibcheck.so", "ibcheck_slurm": "ibcheck_slurm"}  # by target, its file


def slurm_prefix(suite: str) -> Path:
    """That suite's Slurm alone, so that the host's compiler sees none of its other headers."""
    root = node_root(suite)

    def make(folder: Path) -> None:
        shutil.copytree(root / "usr/include/slurm", folder / "include/slurm")
        (folder / "lib").mkdir()
        shutil.copy(next(root.glob("usr/lib/*/libslurm.so")), folder / "lib")

    return cached(f"slurm-{suite}", root, make)


def install_for_release(layer: Path, suite: str) -> None:
    build = BUILD / f"slurm-{suite}"
    # That libslurm needs a newer glibc than the host's linker has.
    call("cmake", "-S", HERE.parents[1], "-B", build, f"-DSLURM_ROOT={slurm_prefix(suite)}", "-DBUILD_TESTING=OFF",
         "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined")
    call("cmake", "--build", build, "--target", *PARTS)
    for name in PARTS.values():
        shutil.copy(build / "lib" / name, next(layer.rglob(name)))
    # A plugin of the tests' own must be of that release too.
    call("cc", "-shared", "-fPIC", f"-I{slurm_prefix(suite)}/include", HERE.parent / "bench/idle_plugin.c", "-o",
         layer / "usr/local/lib/idle_plugin.so")
    # The command was built on the host, against its versions of these.
    for pattern in ("libfmt.so.*", "libjsoncpp.so.*", "libre2.so.*"):
        for library in node_root().glob(f"usr/lib/*/{pattern}"):
            target = layer / library.relative_to(node_root())
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, target)
