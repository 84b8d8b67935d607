"""Lints and tests the Rust code."""

import shutil
from dataclasses import replace

from harness import TARGET, build, files, postgres, system
from harness.postgres import Installation
from harness.server import make_server_dir, server_account

VERSION = "0.18.1"
TOOLS = TARGET / "tools"


def stage() -> Installation:
    """Its own copy, since cargo-pgrx overwrites the library in place with a test build."""
    return postgres.stage(purpose="pgrx")


def clippy(installation: Installation) -> None:
    build.ensure_toolchain()
    scope = ("--workspace", "--all-targets", "--locked", *build.cargo_features(installation))
    system.run("cargo", "clippy", *scope, "--", "-D", "warnings", env=env(installation))


def test(installation: Installation) -> None:
    build.ensure_toolchain()
    command = [_cargo_pgrx(), "pgrx", "test", f"pg{installation.version}"]
    if account := server_account():
        system.ensure_packages("sudo")
        command += ["--runas", account.pw_name]
    data_dir = make_server_dir()
    try:
        with files.locked(TARGET / "pgrx.lock"):
            with_tool = env(installation) | {"CARGO_PGRX": command[0]}
            system.run(*command, "--pgdata", data_dir, env=with_tool)
    finally:
        shutil.rmtree(data_dir, ignore_errors=True)


def install(installation: Installation) -> None:
    """Install a debug build, the way that a user of cargo-pgrx would."""
    build.ensure_toolchain()
    target = ("--pg-config", str(installation.pg_config), *build.cargo_features(installation))
    with files.locked(TARGET / "pgrx.lock"):
        system.run(_cargo_pgrx(), "pgrx", "install", *target, env=env(installation))


def env(installation: Installation) -> dict[str, str]:
    """Shared by clippy and the tests: a change would make pgrx regenerate its bindings."""
    home = files.make_dirs(TARGET / "pgrx-home")
    if not (home / "config.toml").exists():
        (home / "config.toml").write_text("[configs]\n")
    # cargo-pgrx installs where PGRX_PG_CONFIG_PATH points, so that must be the copy.
    staged = replace(installation, origin=installation.pg_config)
    return build.cargo_env(staged) | {"PGRX_HOME": str(home)}


def _cargo_pgrx() -> str:
    """The pinned cargo-pgrx, built under target/ so as not to replace the user's."""
    private = str(TOOLS / "bin" / "cargo-pgrx")
    for program in (shutil.which("cargo-pgrx"), private):
        if program and system.output(program, "--version").endswith(f" {VERSION}"):
            return program
    system.ensure_packages("pkg-config", "libssl-dev")
    system.say(f"Installing cargo-pgrx {VERSION} in {TOOLS}; this takes some minutes")
    system.run("cargo", "install", f"cargo-pgrx@{VERSION}", "--locked", "--debug", "--root", TOOLS)
    return private
