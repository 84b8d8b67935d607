"""psycopg connections to a throwaway server."""

from typing import Any

import psycopg

from harness.server import Server

Connection = psycopg.Connection[tuple[Any, ...]]


def connect(server: Server, dbname: str = "postgres") -> Connection:
    """An autocommit connection that prepares a statement only when told to."""
    return psycopg.connect(server.dsn(dbname), autocommit=True, prepare_threshold=None)
