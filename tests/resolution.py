"""Asks PostgreSQL's parser which overload it picks for a call with untyped arguments.

A new overload can capture a call that used to work, or make it ambiguous. For example,
`zkey_distance(at, $1)` would change its meaning if a `zkey_distance(zkey, zshape)` were added,
because `zshape` is the preferred type.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from functools import cache

import psycopg
from psycopg.pq import ExecStatus

from harness.client import Connection
from tests import declared
from tests.support import value

PARAMETER = "$"
# The fields of a parse tree that say what was chosen, and the types that print their OIDs.
FIELDS = {
    "funcid": "regprocedure",
    "aggfnoid": "regprocedure",
    "opno": "regoperator",
    "consttype": "regtype",
    "paramtype": "regtype",
}
FIELD = re.compile(rf":({'|'.join(FIELDS)})\s+(\d+)")


def argument_lists(types: list[str]) -> Iterator[list[str]]:
    """Every mixture of typed values, untyped literals and untyped parameters."""

    def spellings(type_name: str) -> list[str]:
        # A bare NULL resolves as a quoted literal does, and is valid input for every type.
        untyped = ["NULL", PARAMETER]
        # A bare number is an integer or a numeric, which a closer overload could also capture.
        numbers = ["1", "1.5"] if type_name == "double precision" else []
        return [f"NULL::{type_name}", *untyped, *numbers]

    for mixture in itertools.product(*map(spellings, types)):
        numbers = itertools.count(1)
        yield [f"${next(numbers)}" if each == PARAMETER else each for each in mixture]


def expressions(conn: Connection) -> set[str]:
    """Every way to write each declared function and operator, by position and by name."""
    found = set()
    for function in declared.functions(conn):
        if function.is_callback:
            continue
        for arity in function.arities:
            for arguments in argument_lists(function.types[:arity]):
                found.add(f"{function.name}({', '.join(arguments)})")
                if function.names and all(function.names):
                    named = map('"{}" => {}'.format, function.names, arguments)
                    found.add(f"{function.name}({', '.join(named)})")
    for operator in declared.operators(conn):
        for *left, right in argument_lists(operator.types):
            found.add(" ".join([*left, operator.symbol, right]))
    return found


def resolve(conn: Connection, candidates: Iterable[str]) -> dict[str, list[str]]:
    """The functions, operators and argument types chosen for each expression that parses."""
    trees: list[str] = []

    def keep_tree(notice: psycopg.errors.Diagnostic) -> None:
        if notice.message_primary == "parse tree:":
            trees.append(notice.message_detail or "")

    @cache
    def name_of(field: str, oid: str) -> str:
        return str(value(conn, f"SELECT {oid}::oid::{FIELDS[field]}::text"))

    # The trees come to this connection, and stay out of the server's log.
    conn.execute(
        """SET log_min_messages = fatal; SET client_min_messages = log;
           SET debug_pretty_print = off; SET debug_print_parse = on"""
    )
    conn.add_notice_handler(keep_tree)
    chosen = {}
    for expression in candidates:
        trees.clear()
        # The protocol's Parse message, with no parameter types, is what drivers send.
        if (
            conn.pgconn.prepare(b"", f"SELECT {expression}".encode()).status
            == ExecStatus.COMMAND_OK
        ):
            [tree] = trees
            chosen[expression] = [name_of(*match) for match in FIELD.findall(tree)]
    conn.remove_notice_handler(keep_tree)
    conn.execute("RESET ALL")
    return chosen
