"""A throwaway PostgreSQL cluster."""

from __future__ import annotations

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from harness import HarnessError, files, system
from harness.postgres import Installation


def server_account() -> pwd.struct_passwd | None:
    """The account to run servers as, if not our own: PostgreSQL refuses root."""
    if os.geteuid() != 0:
        return None
    if not any(account.pw_name == "postgres" for account in pwd.getpwall()):
        system.ensure_packages("postgresql-common")
    return pwd.getpwnam("postgres")


def make_server_dir() -> Path:
    """A new directory that only the server's account can enter."""
    path = Path(tempfile.mkdtemp(prefix="server-", dir=files.scratch_dir()))
    if account := server_account():
        os.chown(path, account.pw_uid, account.pw_gid)
    return path


def client_env() -> dict[str, str]:
    """The environment without the PG* variables that describe the user's own servers."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    return {**env, "PGCLIENTENCODING": "UTF8"}


class Server:
    """Runs inside a `with` block and leaves nothing behind.

    It trusts every connection, so it listens only on a private socket unless `loopback` is set.
    A `launcher` is a program to start in place of `postgres`, with the same arguments.
    """

    socket_dir: Path
    data_dir: Path
    log_path: Path

    def __init__(
        self,
        installation: Installation,
        settings: dict[str, str] | None = None,
        *,
        loopback: bool = False,
        launcher: Path | None = None,
    ) -> None:
        self.installation = installation
        self.settings = dict(settings or {})
        self.loopback = loopback
        self.launcher = launcher
        self.port = _free_port()
        self._primary: Server | None = None

    @classmethod
    def standby_of(cls, primary: Server) -> Server:
        """A streaming replica of a running server, to be entered with `with`."""
        standby = cls(primary.installation, primary.settings, loopback=primary.loopback)
        standby._primary = primary
        return standby

    def __enter__(self) -> Server:
        _unwind_on_termination()
        self.socket_dir = make_server_dir()
        self.data_dir = self.socket_dir / "data"
        self.log_path = self.socket_dir / "server.log"
        try:
            self._create()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if (self.data_dir / "postmaster.pid").exists():
                self.stop("immediate")
        finally:
            shutil.rmtree(self.socket_dir, ignore_errors=True)

    def dsn(self, dbname: str = "postgres") -> str:
        return f"host={self.socket_dir} port={self.port} user=postgres dbname={dbname}"

    def start(self) -> None:
        program = ("-p", self.launcher) if self.launcher else ()
        try:
            self.run("pg_ctl", "start", "--wait", "--log", self.log_path, *program)
        except HarnessError as error:
            raise HarnessError(f"{error}\n{self.log_path.read_text(errors='replace')}") from None

    def stop(self, mode: str = "fast") -> None:
        self.run("pg_ctl", "stop", "--wait", "--mode", mode)

    def psql(self, *args: str | Path, dbname: str = "postgres", stdin: str | None = None) -> str:
        """Run psql as the caller and return its bare rows. A lone argument is SQL."""
        args = ("-c", *args) if len(args) == 1 else args
        options = ("-XqAt", "-v", "ON_ERROR_STOP=1", "-d", dbname)
        return self._capture("psql", (*options, *args), stdin, account=None).rstrip("\n")

    def run(self, program: str, *args: str | Path, stdin: str | None = None) -> str:
        """Run one of PostgreSQL's programs on this cluster, as the server's user."""
        return self._capture(program, args, stdin, server_account())

    def _capture(
        self,
        program: str,
        args: tuple[str | Path, ...],
        stdin: str | None,
        account: pwd.struct_passwd | None,
    ) -> str:
        env = client_env() | {
            "PGHOST": str(self.socket_dir),
            "PGPORT": str(self.port),
            "PGUSER": "postgres",
            "PGDATA": str(self.data_dir),
            "HOME": str(self.socket_dir),
            "LC_ALL": "C",
        }
        result = subprocess.run(
            [self.installation.bindir / program, *args],
            input=stdin or "",
            capture_output=True,
            encoding="utf-8",
            env=env,
            cwd=self.socket_dir,
            user=account.pw_uid if account else None,
            group=account.pw_gid if account else None,
            extra_groups=[] if account else None,
            check=False,
        )
        if result.returncode:
            raise HarnessError(f"{program} failed:\n{result.stdout}{result.stderr}")
        return result.stdout

    def _create(self) -> None:
        common = ("--pgdata", self.data_dir, "--no-sync")
        if self._primary:
            source = ("--dbname", self._primary.dsn(), "--checkpoint=fast")
            self.run("pg_basebackup", *common, *source, "--write-recovery-conf")
        else:
            self.run("initdb", *common, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C")
        settings = {
            "listen_addresses": "127.0.0.1" if self.loopback else "",
            "port": str(self.port),
            "unix_socket_directories": str(self.socket_dir),
            **self.settings,
        }
        with (self.data_dir / "postgresql.conf").open("a") as conf:
            for name, value in settings.items():
                conf.write("{} = '{}'\n".format(name, value.replace("'", "''")))


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _unwind_on_termination() -> None:
    """By default these signals skip `__exit__`, which would leave the server running."""
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, _interrupt)


def _interrupt(*_: object) -> None:
    raise KeyboardInterrupt
