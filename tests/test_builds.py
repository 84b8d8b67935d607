"""`make install` keeps the user's compiler flags, and gives what `cargo pgrx install` gives."""

import os
import re
import subprocess

import pytest

from harness import ROOT, build, pgrx
from harness.server import Server
from tests.test_updates import NOISE

# `cargo pgrx test` adds a schema for its own functions.
TEST_OBJECT = re.compile(r"SCHEMA tests\b|FUNCTION tests\.")


def test_every_numbered_file_is_in_the_script():
    assert build.script_parts() == sorted(ROOT.glob("sql/[0-9]*.sql")) != []


@pytest.fixture(scope="module")
def by_pgrx():
    """The copy that `cargo pgrx test` has just installed into, or else a new install."""
    copy = pgrx.stage()
    script = copy.extension_dir / f"geoprefix--{build.version()}.sql"
    sources = [*ROOT.glob("sql/*.sql"), ROOT / "src/lib.rs", ROOT / "geoprefix.control"]
    if not script.exists() or any(s.stat().st_mtime > script.stat().st_mtime for s in sources):
        if os.environ.get("GEOPREFIX_NO_BUILD") == "1":
            pytest.skip("cargo pgrx has not installed this SQL yet")
        pgrx.install(copy)
    return copy


def definitions(server, dbname):
    # Only this mode spells out the members of an extension.
    dump = server.run("pg_dump", "--binary-upgrade", "--schema-only", dbname)
    parts = {part.strip() for part in NOISE.sub("", dump).split(";\n")}
    return {part for part in parts if not TEST_OBJECT.search(part)}


def test_cargo_pgrx_installs_the_same_objects(server, db, by_pgrx):
    expected = definitions(server, db.info.dbname)
    assert any(part.startswith("CREATE TYPE public.zcircle") for part in expected)
    with Server(by_pgrx, server.settings) as other:
        other.psql("CREATE DATABASE fresh")
        other.psql("CREATE EXTENSION geoprefix", dbname="fresh")
        assert definitions(other, "fresh") == expected


def test_cargo_pgrx_installs_the_same_control_file_and_update_scripts(by_pgrx):
    ours = build.extension_files()
    theirs = {path.name: path.read_bytes() for path in by_pgrx.extension_dir.glob("geoprefix*")}
    del ours[f"geoprefix--{build.version()}.sql"]
    assert "geoprefix--0.1.0--0.2.0.sql" in ours
    assert {name: theirs.get(name) for name in ours} == ours


@pytest.mark.parametrize("source", ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "config.toml"])
def test_the_users_flags_count_and_paths_are_still_hidden(source, tmp_path, monkeypatch):
    for name in ("RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_TARGET_DIR"):
        monkeypatch.delenv(name, raising=False)
    if source == "config.toml":
        (tmp_path / ".cargo").mkdir()
        (tmp_path / ".cargo/config.toml").write_text('build.rustflags = ["--cfg", "mine"]')
    else:
        monkeypatch.setenv(source, "--cfg mine" if source == "RUSTFLAGS" else "--cfg\x1fmine")
    target = tmp_path / "with space"
    monkeypatch.setattr(build, "TARGET", target)
    for path, text in {
        tmp_path / "Cargo.toml": '[workspace]\n[package]\nname = "probe"\nedition = "2024"',
        tmp_path / "src/main.rs": f'include!("{target}/generated.rs");',
        target / "generated.rs": 'fn main() { print!("{} {}", cfg!(mine), file!()) }',
    }.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)

    arguments, env = build.rustflags()
    command = ["cargo", "run", "--quiet", "--offline", *arguments]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | env, text=True)
    assert printed == "true target/generated.rs"
