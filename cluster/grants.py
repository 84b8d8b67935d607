"""Gives a new table the privileges that were granted on the table that it replaces."""

from dataclasses import dataclass

from cluster.job import Connection, RebalanceError, address, identifier, scalar

# An owner's privileges come with the table, so they are left out.
GRANTS = """
    SELECT rolname, privilege_type, attname, is_grantable
    FROM (SELECT NULL::name, relacl
          FROM pg_class WHERE oid = %(table)s::regclass
          UNION ALL
          SELECT attname, attacl FROM pg_attribute
          WHERE attrelid = %(table)s::regclass AND NOT attisdropped) lists (attname, list),
         aclexplode(list) LEFT JOIN pg_roles ON pg_roles.oid = grantee
    WHERE grantee <> (SELECT relowner FROM pg_class WHERE oid = %(table)s::regclass)"""


@dataclass(frozen=True)
class Grant:
    role: str | None
    """None means PUBLIC."""
    privilege: str
    column: str | None
    """None means the whole table."""
    is_grantable: bool


def grants_on(conn: Connection, table: str) -> list[Grant]:
    return [Grant(*row) for row in conn.execute(GRANTS, {"table": table})]


def require_roles(conn: Connection, table: str, grants: list[Grant]) -> None:
    """Raises unless `conn`'s server has every role that holds one of `table`'s grants."""
    for role in sorted({grant.role for grant in grants if grant.role}):
        if not scalar(conn, "SELECT true FROM pg_roles WHERE rolname = %s", role):
            raise RebalanceError(
                f"{address(conn)} has no role {identifier(role)}, which has privileges on {table}:"
                " create the role there, or revoke them"
            )


def give(conn: Connection, table: str, grants: list[Grant]) -> None:
    statements = []
    for grant in grants:
        column = f"({identifier(grant.column)})" if grant.column else ""
        role = identifier(grant.role) if grant.role else "PUBLIC"
        option = "WITH GRANT OPTION" if grant.is_grantable else ""
        statements.append(f"GRANT {grant.privilege} {column} ON {table} TO {role} {option}")
    conn.execute("; ".join(statements))
