"""Packs the extension's files as a tarball and a Debian package, and removes installed ones."""

import hashlib
import json
import platform
import shutil
import subprocess
import tarfile
import tempfile
import textwrap
from pathlib import Path

from harness import ROOT, HarnessError, build, files, system
from harness.postgres import DEBIAN_ROOT, Installation

META = json.loads((ROOT / "META.json").read_text())
# The tarball keeps the licence beside the control file, so that it stays inside the installation.
LICENSE_NAME = "geoprefix.LICENSE"


def pack(installation: Installation, out: Path = ROOT / "dist") -> list[Path]:
    """Write a tarball, and a .deb where there is dpkg. Both unpack at the file system's root."""
    if not shutil.which("strip"):
        system.ensure_packages("binutils")
    files.make_dirs(out)
    with tempfile.TemporaryDirectory() as scratch:
        tree = files.make_dirs(Path(scratch) / "tree")
        build.install_extension(installation, tree)
        [library] = tree.rglob("geoprefix.so")
        system.run("strip", "--strip-unneeded", "--remove-section=.comment", library)
        library.chmod(0o644)
        packages = [_tarball(installation, tree, out)]
        if system.has_apt():
            packages.append(_deb(installation, tree, library, out))
        return packages


def uninstall(installation: Installation, destdir: Path = Path("/")) -> list[Path]:
    """Remove every version's files, unless dpkg keeps track of them, and return their paths."""
    library = installation.directory("pkglibdir") / "geoprefix.so"
    database = f"--admindir={destdir / 'var/lib/dpkg'}"
    if owner := system.output("dpkg-query", database, "--search", library).partition(":")[0]:
        raise HarnessError(f"a package owns these files; run: sudo apt-get remove {owner}")
    extension_dir = destdir / installation.extension_dir.relative_to("/")
    # The control file goes first, so that nothing offers an extension that is half gone.
    candidates = (
        extension_dir / "geoprefix.control",
        extension_dir / LICENSE_NAME,
        *sorted(extension_dir.glob("geoprefix--*.sql")),
        destdir / library.relative_to("/"),
    )
    present = [path for path in candidates if path.exists()]
    for path in present:
        try:
            path.unlink()
        except PermissionError:
            system.say(f"Removing {path} with sudo")
            system.run_as_root("rm", "-f", path)
    return present


def _name(installation: Installation) -> str:
    """Debian's name for an add-on is kept for builds that fit Debian's server."""
    version = installation.version
    return (
        f"postgresql-{version}-geoprefix" if _is_debian(installation) else f"geoprefix-pg{version}"
    )


def _is_debian(installation: Installation) -> bool:
    return installation.bindir.is_relative_to(DEBIAN_ROOT)


def _files(tree: Path) -> list[Path]:
    return sorted(path.relative_to(tree) for path in tree.rglob("*") if path.is_file())


def _tarball(installation: Installation, tree: Path, out: Path) -> Path:
    def as_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.uname = member.gname = "root"
        member.mode = 0o644
        return member

    target = out / f"{_name(installation)}-{META['version']}-{platform.machine()}.tar.gz"
    with tarfile.open(target, "w:gz") as archive:
        # Files only: an entry for a directory would reset the owner and mode of the real one.
        for path in _files(tree):
            archive.add(tree / path, path, filter=as_root)
        license_path = installation.extension_dir.relative_to("/") / LICENSE_NAME
        archive.add(ROOT / "LICENSE", license_path, filter=as_root)
    return target


def _deb(installation: Installation, tree: Path, library: Path, out: Path) -> Path:
    system.ensure_packages("dpkg-dev")
    name, architecture = _name(installation), system.output("dpkg", "--print-architecture")
    version = f"{META['version'].replace('-', '~')}-1"
    copyright_path = tree / "usr/share/doc" / name / "copyright"
    files.replace(copyright_path, (ROOT / "LICENSE").read_bytes(), 0o644)

    contents = {path: (tree / path).read_bytes() for path in _files(tree)}
    server = [f"postgresql-{installation.version}"] if _is_debian(installation) else []
    fields = {
        "Package": name,
        "Version": version,
        "Architecture": architecture,
        "Maintainer": META["maintainer"],
        "Installed-Size": sum(-(-len(content) // 1024) for content in contents.values()),
        "Depends": ", ".join([*server, _library_depends(library)]),
        "Section": "database",
        "Priority": "optional",
        "Description": "\n ".join([META["abstract"], *textwrap.wrap(META["description"], 78)]),
    }
    control = "".join(f"{field}: {text}\n" for field, text in fields.items())
    md5sums = "".join(
        f"{hashlib.md5(content, usedforsecurity=False).hexdigest()}  {path}\n"
        for path, content in contents.items()
    )
    files.replace(tree / "DEBIAN/control", control.encode(), 0o644)
    files.replace(tree / "DEBIAN/md5sums", md5sums.encode(), 0o644)
    target = out / f"{name}_{version}_{architecture}.deb"
    system.run("dpkg-deb", "--root-owner-group", "-Zxz", "--build", tree, target)
    return target


def _library_depends(library: Path) -> str:
    with tempfile.TemporaryDirectory() as source:
        # dpkg-shlibdeps runs only in something that looks like a source package.
        files.replace(Path(source) / "debian/control", b"", 0o644)
        command = ("dpkg-shlibdeps", "-O", library)
        result = subprocess.run(command, cwd=source, capture_output=True, text=True, check=False)
    if result.returncode:
        raise HarnessError(f"dpkg-shlibdeps failed:\n{result.stderr}")
    return result.stdout.strip().removeprefix("shlibs:Depends=")
