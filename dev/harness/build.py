"""Builds the release library and installs the extension's files."""

import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from harness import DEV, ROOT, TARGET, HarnessError, assertions, files, system
from harness.postgres import Installation

# The variable that names one run of `make test`. Cargo links again whenever the version of
# PostgreSQL changes, which takes minutes, so a run asks it only once for each installation.
RUN_ID = "GEOPREFIX_RUN_ID"


def library_path(installation: Installation) -> Path:
    """Cargo writes every version's build to one file, so each is kept here."""
    return TARGET / "lib" / f"pg{installation.version}" / "geoprefix.so"


def ensure_toolchain() -> None:
    if not shutil.which("cargo"):
        raise HarnessError("cargo is not on PATH: install Rust with rustup")
    system.ensure_packages("gcc", "libc6-dev", "libclang-dev")


def cargo_features(installation: Installation) -> list[str]:
    return ["--no-default-features", "--features", f"pg{installation.version}"]


def cargo_env(installation: Installation) -> dict[str, str]:
    env = {"PGRX_PG_CONFIG_PATH": str(installation.origin)}
    config = (installation.directory("includedir-server") / "pg_config.h").read_text()
    if sys.platform == "linux" and "#define HAVE_XLOCALE_H" in config:
        paths = (str(DEV / "harness" / "include"), os.environ.get("CPATH"))
        env["CPATH"] = os.pathsep.join(filter(None, paths))
    return env


def private_paths() -> dict[Path, str]:
    """This machine's folders of source code, each with the name that the library has for it.

    rustc compiles a source file's path into every message that a panic could print.
    """
    cargo_home = os.environ.get("CARGO_HOME") or Path.home() / ".cargo"
    names = {ROOT: "geoprefix", TARGET: "target", ROOT / cargo_home: "cargo"}
    if sysroot := system.output("rustc", "--print", "sysroot"):
        names[Path(sysroot, "lib/rustlib")] = "rustlib"
    return names | {path.resolve(): name for path, name in names.items()}


def rustflags() -> tuple[list[str], dict[str, str]]:
    """Cargo's arguments and environment that hide `private_paths`, and keep the user's flags."""
    # The last prefix that matches wins, so a folder comes before those inside it.
    flags = [f"--remap-path-prefix={path}={name}" for path, name in sorted(private_paths().items())]
    # Cargo takes its flags from one place only: the first that is set of these two variables,
    # a configuration's `target.*.rustflags`, which can't be added to here, and `build.rustflags`.
    if "CARGO_ENCODED_RUSTFLAGS" in os.environ:
        own = list(filter(None, os.environ["CARGO_ENCODED_RUSTFLAGS"].split("\x1f")))
    elif "RUSTFLAGS" in os.environ:
        own = os.environ["RUSTFLAGS"].split()
    else:
        return ["--config", f"build.rustflags={json.dumps(flags, ensure_ascii=False)}"], {}
    return [], {"CARGO_ENCODED_RUSTFLAGS": "\x1f".join([*flags, *own])}


def cflags() -> dict[str, str]:
    """Hides the path of PostgreSQL's headers, whose inline functions report their file in errors.

    A prefix map would differ between versions, and then each one's build would undo the last.
    """
    flags = '-Wno-builtin-macro-redefined -D__FILE__="postgres"'
    return {"CFLAGS": f"{flags} {os.environ.get('CFLAGS', '')}"}


def build_library(installation: Installation) -> None:
    """Build the release library. GEOPREFIX_NO_BUILD=1 reuses the last build."""
    if os.environ.get("GEOPREFIX_NO_BUILD") != "1":
        with files.locked(TARGET / "geoprefix.lock"):
            _build(assertions.packaged(installation))


def install_extension(installation: Installation, destdir: Path = Path("/")) -> None:
    """Build for `installation` and install there."""
    build_library(installation)
    if not (library := library_path(installation)).exists():
        raise HarnessError(f"{library} has not been built")
    library_dir = destdir / installation.directory("pkglibdir").relative_to("/")
    _install(library_dir / "geoprefix.so", library.read_bytes(), 0o755)
    extension_dir = destdir / installation.extension_dir.relative_to("/")
    for name, content in extension_files().items():
        _install(extension_dir / name, content, 0o644)


def version() -> str:
    """The version that CREATE EXTENSION installs."""
    control = (ROOT / "geoprefix.control").read_text()
    match = re.search(r"^default_version\s*=\s*'(.+)'", control, re.MULTILINE)
    if not match:
        raise HarnessError("geoprefix.control has no default_version")
    return match[1]


def script_parts() -> list[Path]:
    """The files of the install script, from the list that `cargo pgrx install` uses too."""
    source = (ROOT / "src" / "lib.rs").read_text()
    names = re.findall(r'^extension_sql_file!\(\s*"\.\./(.+?)"', source, re.MULTILINE)
    return [ROOT / name for name in names]


def install_script() -> bytes:
    return b"\n".join(part.read_bytes() for part in script_parts())


def extension_files() -> dict[str, bytes]:
    control = (ROOT / "geoprefix.control").read_bytes()
    upgrades = {path.name: path.read_bytes() for path in ROOT.glob("sql/geoprefix--*--*.sql")}
    script = {f"geoprefix--{version()}.sql": install_script()}
    return {**script, **upgrades, "geoprefix.control": control}


def _build(installation: Installation) -> None:
    stamp = library_path(installation).with_name("built-in")
    this_run = f"{os.environ.get(RUN_ID)} {installation.origin}"
    if RUN_ID in os.environ and stamp.exists() and stamp.read_text() == this_run:
        return
    ensure_toolchain()
    system.say(f"Building geoprefix for PostgreSQL {installation.version}")
    arguments, env = rustflags()
    command = ("cargo", "build", "--release", "--locked", *cargo_features(installation))
    system.run(*command, *arguments, env=cargo_env(installation) | env | cflags())
    built = TARGET / "release" / "libgeoprefix.so"
    files.replace(library_path(installation), built.read_bytes(), 0o755)
    stamp.write_text(this_run)


def _install(path: Path, content: bytes, mode: int) -> None:
    try:
        files.replace(path, content, mode)
    except PermissionError:
        system.say(f"Installing {path} with sudo")
        with tempfile.NamedTemporaryFile() as source:
            source.write(content)
            source.flush()
            system.run_as_root("install", "-D", "-m", f"{mode:o}", source.name, f"{path}.new")
        system.run_as_root("mv", "-f", f"{path}.new", path)
