"""Builds the libraries of earlier releases from git's history."""

import tempfile
from pathlib import Path

from harness import ROOT, TARGET, HarnessError, build, files, pgrx, system
from harness.postgres import Installation

COMMITS = {"0.1.0": "1abb2d4", "0.2.0": "66a24e2"}


def is_in_history(version: str) -> bool:
    """It isn't in a shallow clone, or in an archive of the source."""
    commit = f"{COMMITS[version]}^{{commit}}"
    return bool(system.output("git", "-C", ROOT, "rev-parse", "--quiet", "--verify", commit))


def library(version: str, installation: Installation) -> Path:
    """A debug build, which shares the dependencies that `cargo pgrx test` has compiled."""
    kept = TARGET / "releases" / version / f"pg{installation.version}" / "geoprefix.so"
    with files.locked(TARGET / "pgrx.lock"):
        if kept.exists():
            return kept
        build.ensure_toolchain()
        system.say(f"Building geoprefix {version} for PostgreSQL {installation.version}")
        with tempfile.TemporaryDirectory() as folder:
            archive, manifest = Path(folder, "source.tar"), Path(folder, "Cargo.toml")
            system.run("git", "archive", "--output", archive, COMMITS[version])
            system.run("tar", "-xf", archive, "-C", folder)
            # Under its own name, it would overwrite today's library.
            name, text = f"geoprefix_{version.replace('.', '_')}", manifest.read_text()
            if "[lib]\n" not in text:
                raise HarnessError(f"the Cargo.toml of {version} has no [lib] section")
            manifest.write_text(text.replace("[lib]\n", f'[lib]\nname = "{name}"\n'))
            places = ("--manifest-path", manifest, "--target-dir", TARGET)
            options = ("--lib", "--locked", *build.cargo_features(installation))
            system.run("cargo", "build", *places, *options, env=pgrx.env(installation))
        files.replace(kept, (TARGET / "debug" / f"lib{name}.so").read_bytes(), 0o755)
    return kept
