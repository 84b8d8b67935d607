"""The functions and operators that the installed script declares, read from the catalog."""

from dataclasses import dataclass

from harness.client import Connection
from tests.support import rows

MEMBERS = """SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
             WHERE refclassid = 'pg_extension'::regclass AND extname = 'geoprefix'
               AND deptype = 'e' AND classid = %s::regclass"""


@dataclass(frozen=True)
class Function:
    signature: str
    """Such as `zkey_geohash(zkey,integer)`."""
    name: str
    types: list[str]
    """The types of its input arguments."""
    names: list[str]
    """The names of its input arguments; empty if they are unnamed."""
    defaults: int
    """How many of the last arguments may be left out."""

    @property
    def is_callback(self) -> bool:
        """Whether only PostgreSQL itself can call it, as SQL has no values of type `internal`."""
        return "internal" in self.types

    @property
    def arities(self) -> range:
        """Each number of arguments that a call may have."""
        return range(len(self.types) - self.defaults, len(self.types) + 1)


@dataclass(frozen=True)
class Operator:
    symbol: str
    types: list[str]
    """The types of its operands. A prefix operator has one."""


def functions(conn: Connection) -> list[Function]:
    sql = f"""
        SELECT oid::regprocedure::text, proname,
               ARRAY(SELECT format_type(t, NULL) FROM unnest(proargtypes) t),
               ARRAY(SELECT coalesce(name, '') FROM unnest(proargnames, proargmodes) a (name, mode)
                     WHERE coalesce(mode, 'i') IN ('i', 'b', 'v')),
               pronargdefaults
        FROM pg_proc WHERE oid IN ({MEMBERS}) ORDER BY 1"""
    return [Function(*row) for row in rows(conn, sql, ["pg_proc"])]


def operators(conn: Connection) -> list[Operator]:
    sql = f"""
        SELECT oprname, array_remove(ARRAY[oprleft, oprright], 0::oid)::regtype[]::text[]
        FROM pg_operator WHERE oid IN ({MEMBERS}) ORDER BY 1, 2"""
    return [Operator(*row) for row in rows(conn, sql, ["pg_operator"])]
