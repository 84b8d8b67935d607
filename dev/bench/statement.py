"""One query, sent straight through libpq so that the clock sees almost no Python."""

import itertools
from string import Formatter
from time import perf_counter_ns

import psycopg
from psycopg.pq import DiagnosticField, ExecStatus
from psycopg.pq.abc import PGresult

from bench.database import Connection
from bench.systems import System
from bench.workloads import Arguments, Workload

FLOAT8 = psycopg.postgres.types["float8"].oid

_numbers = itertools.count()


class Statement:
    """A template whose fields are parameters if prepared, and literals if not."""

    def __init__(self, conn: Connection, template: str, mode: str) -> None:
        self._pg = conn.pgconn
        self._template = template
        self._fields = sorted({field for _, field, _, _ in Formatter().parse(template) if field})
        self._name = b"bench_%d" % next(_numbers) if mode == "prepared" else None
        if self._name:
            text = template.format_map({f: f"${n}" for n, f in enumerate(self._fields, 1)})
            _checked(self._pg.prepare(self._name, text.encode(), [FLOAT8] * len(self._fields)))

    def run(self, arguments: Arguments) -> tuple[int, PGresult]:
        """The round trip in nanoseconds, and its result."""
        if name := self._name:
            values, send_prepared = self._values(arguments), self._pg.exec_prepared
            start = perf_counter_ns()
            result = send_prepared(name, values)
            end = perf_counter_ns()
        else:
            text, send = self._literal(arguments), self._pg.exec_
            start = perf_counter_ns()
            result = send(text)
            end = perf_counter_ns()
        return end - start, _checked(result)

    def rows(self, arguments: Arguments) -> list[str]:
        return text_rows(self.run(arguments)[1])

    def plan(self, arguments: Arguments, options: bytes = b"") -> str:
        if self._name:
            text = b"EXECUTE %s(%s)" % (self._name, b", ".join(self._values(arguments)))
        else:
            text = self._literal(arguments)
        return "\n".join(text_rows(_checked(self._pg.exec_(b"EXPLAIN " + options + text))))

    def _values(self, arguments: Arguments) -> list[bytes]:
        return [str(arguments[field]).encode() for field in self._fields]

    def _literal(self, arguments: Arguments) -> bytes:
        return self._template.format_map(arguments).encode()


def template(system: System, workload: Workload, select: str | None = None) -> str:
    text = system.queries[workload.query].replace("{table}", system.table)
    if workload.layer:
        text = text.replace("{shapes}", system.shape_table(workload.layer))
    return text.replace("{select}", select or workload.select)


def for_workload(
    conn: Connection, system: System, workload: Workload, mode: str, select: str | None = None
) -> Statement:
    return Statement(conn, template(system, workload, select), mode)


def _checked(result: PGresult) -> PGresult:
    if result.status not in (ExecStatus.TUPLES_OK, ExecStatus.COMMAND_OK):
        sqlstate = result.error_field(DiagnosticField.SQLSTATE)
        error = psycopg.errors.lookup(sqlstate.decode()) if sqlstate else psycopg.DatabaseError
        raise error(result.error_message.decode(errors="replace").strip())
    return result


def text_rows(result: PGresult) -> list[str]:
    columns = range(result.nfields)
    return [
        b",".join(result.get_value(row, column) or b"" for column in columns).decode()
        for row in range(result.ntuples)
    ]
