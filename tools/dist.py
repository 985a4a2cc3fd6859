#!/usr/bin/env python3
"""Build profconv and pack target/dist/profconv-VERSION-TARGET.tar.gz.

The binary is static if Rust's musl target is installed, and otherwise built for this machine.
"""

import argparse
import gzip
import json
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
LICENCE_FILE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
COMPLETIONS = {"bash": "profconv.bash", "zsh": "_profconv", "fish": "profconv.fish"}

Package = dict[str, Any]


def output(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def linked_packages(metadata: dict[str, Any], name: str) -> list[Package]:
    """Return one of our packages, then its dependencies without those of tests, build scripts and macros."""
    packages = {package["id"]: package for package in metadata["packages"]}
    dependencies = {node["id"]: node["deps"] for node in metadata["resolve"]["nodes"]}
    found = [each for each in metadata["workspace_members"] if packages[each]["name"] == name]
    for parent in found:
        for dependency in dependencies[parent]:
            child = dependency["pkg"]
            is_normal = any(use["kind"] is None for use in dependency["dep_kinds"])
            is_macro = any("proc-macro" in target["kind"] for target in packages[child]["targets"])
            if is_normal and not is_macro and child not in found:
                found.append(child)
    return [packages[each] for each in found]


def standard_text(package: Package) -> str:
    """Return the licence of a crate that was published without its text."""
    if package["license"] in ("Apache-2.0", "MIT OR Apache-2.0"):
        return (ROOT / "LICENSE-APACHE").read_text()
    if package["license"] == "MIT":
        holders = f"Copyright (c) {', '.join(package['authors'])}"
        return re.sub(r"Copyright \(c\) .*", lambda _: holders, (ROOT / "LICENSE-MIT").read_text())
    sys.exit(f"dist: {package['name']} comes without the text of {package['license']}")


def write_licences(packages: list[Package], directory: Path) -> None:
    """Copy each crate's licence files, those of the code that it bundles too, and write an index."""
    index = [
        "# Third-party code in profconv\n",
        "Each crate is used unmodified, and its licence texts are in the folder of its name. The source of",
        "inferno is available under the CDDL 1.0 from its repository, and as the published crate of the",
        "version below. `rust-std.html` covers Rust's standard library.\n",
        "| Crate | Version | Licence | Source |",
        "|---|---|---|---|",
    ]
    for package in sorted(packages, key=lambda each: (each["name"], each["version"])):
        source = Path(package["manifest_path"]).parent
        folder = directory / f"{package['name']}-{package['version']}"
        folder.mkdir(parents=True)
        files = [path for path in source.rglob("*") if path.is_file() and LICENCE_FILE.match(path.name)]
        for path in files:
            shutil.copyfile(path, folder / "-".join(path.relative_to(source).parts))
        if not any(path.parent == source for path in files):
            (folder / "LICENSE").write_text(standard_text(package))
        cells = package["name"], package["version"], package["license"], package["repository"] or ""
        index.append(f"| {' | '.join(cells)} |")
    (directory / "README.md").write_text("\n".join(index) + "\n")
    sysroot = Path(output("rustc", "--print", "sysroot").strip())
    shutil.copyfile(sysroot / "share/doc/rust/COPYRIGHT-library.html", directory / "rust-std.html")


def choose_target() -> str:
    host = output("rustc", "--print", "host-tuple").strip()
    musl = host.replace("-linux-gnu", "-linux-musl")
    return (
        musl if Path(output("rustc", "--print", "target-libdir", "--target", musl).strip()).is_dir() else host
    )


def build(target: str, target_directory: Path) -> Path:
    command = ["cargo", "build", "--release", "--locked"]
    if not target.endswith("-musl"):
        output(*command)
        return target_directory / "release" / ("profconv.exe" if "-windows-" in target else "profconv")
    output(ROOT / ".ci/install-tools", "musl-gcc")
    output(*command, "--target", target)
    return target_directory / target / "release/profconv"


def pack(directory: Path) -> Path:
    """Replace a directory by an archive whose bytes do not depend on who packs it, or when."""
    committed = int(output("git", "log", "-1", "--format=%ct"))

    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        member.mtime = committed
        member.mode = 0o755 if member.mode & 0o100 else 0o644
        return member

    archive = directory.with_name(f"{directory.name}.tar.gz")
    with gzip.GzipFile(archive, "wb", mtime=0) as stream, tarfile.open(fileobj=stream, mode="w") as tar:
        tar.add(directory, directory.name, filter=anonymous)
    shutil.rmtree(directory)
    return archive


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="pack this binary instead of building one")
    parser.add_argument("--wheel-licences", action="store_true", help="only write the licences for the wheel")
    arguments = parser.parse_args()
    given = arguments.binary

    target = choose_target()
    metadata = json.loads(
        output("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", target)
    )
    if arguments.wheel_licences:
        directory = ROOT / "python/profconv/third-party"
        shutil.rmtree(directory, ignore_errors=True)
        linked = linked_packages(metadata, "profconv-python")
        write_licences([package for package in linked if package["source"]], directory)
        return
    own, *dependencies = linked_packages(metadata, "profconv")
    binary = given.resolve() if given else build(target, Path(metadata["target_directory"]))

    stage = ROOT / "target/dist" / f"profconv-{own['version']}-{target}"
    shutil.rmtree(stage, ignore_errors=True)
    (stage / "completions").mkdir(parents=True)
    for path in binary, ROOT / "README.md", ROOT / "LICENSE-MIT", ROOT / "LICENSE-APACHE":
        shutil.copy(path, stage)
    shutil.copytree(ROOT / "docs", stage / "docs")
    for shell, name in COMPLETIONS.items():
        (stage / "completions" / name).write_text(output(binary, "completions", shell))
    (stage / "profconv.1").write_text(output(binary, "man"))
    write_licences(dependencies, stage / "third-party")

    linking = "static" if target.endswith("-musl") else "linked dynamically: no musl target is installed"
    print(f"{pack(stage).relative_to(ROOT)} ({linking})")


if __name__ == "__main__":
    main()
