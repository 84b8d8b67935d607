"""Reads just enough of Rust source to list its exported functions, with their SQL types."""

import re
from dataclasses import dataclass

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | \bb?r(\#*)".*?"\1 | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])'""",
    re.DOTALL | re.VERBOSE,
)
# An arrow is one token, so that its `>` closes no bracket.
TOKEN = re.compile(r"\w+|->|::|\S")
OPENING, CLOSING = set("([{<"), set(")]}>")

# What pgrx converts by itself. The crate's own types name their SQL types in the source.
PGRX_TYPES = {
    "bool": "bool",
    "i8": '"char"',
    "i16": "int2",
    "str": "text",
    "CStr": "cstring",
    "CString": "cstring",
    "Oid": "oid",
    "AnyElement": "anyelement",
}
NAMED_TYPE = re.compile(
    r"""\b(?:Stored|SqlTranslatable)\ for\ (?:\w+::)*(\$?\w+)[^{]*\{[^}]*?
        (?:const\ SQL_NAME:[^=]*=\ |sql_type!\()"(\w+)"\)?;""",
    re.VERBOSE,
)
BUILT_IN = re.compile(r'\b(?:built_in|stored_as)!\((?:\w+::)*(\w+), "(\w+)"[,)]')
# The pairs of tokens that come before an exported function.
EXPORTING = {("pg_extern", "("), ("pg_extern", "]"), ("unguarded_extern", "!")}
# A bare datum, whose type the function works out as it runs.
ANY_TYPE = "*"


@dataclass(frozen=True)
class Export:
    """A `#[pg_extern]` or `unguarded_extern!` function."""

    name: str
    arguments: list[str]
    """The SQL types of the arguments that SQL passes to it."""
    result: str
    """Its result, in the words of `pg_get_function_result`, such as `SETOF zkey`."""


@dataclass(frozen=True)
class Bracketed:
    """What stands between a pair of brackets."""

    items: list[list[str]]
    """The tokens of each item, split at the commas outside any inner brackets."""
    end: int
    """The position after the closing bracket."""


def tokenize(source: str) -> list[str]:
    """The words and punctuation of the source, without comments, strings or characters."""
    return TOKEN.findall(COMMENT_OR_LITERAL.sub(" ", source))


def bracketed(tokens: list[str], start: int) -> Bracketed:
    """Read the list whose opening bracket is at `start`. It may have a trailing comma."""
    items: list[list[str]] = [[]]
    depth = 0
    for position in range(start + 1, len(tokens)):
        token = tokens[position]
        depth += (token in OPENING) - (token in CLOSING)
        if depth < 0:
            return Bracketed([item for item in items if item], position + 1)
        if depth == 0 and token == ",":
            items.append([])
        else:
            items[-1].append(token)
    raise ValueError(f"unclosed bracket: {' '.join(tokens[start : start + 10])}")


def sql_names(source: str) -> dict[str, str]:
    """Each Rust type's SQL type, as its `Stored` or `SqlTranslatable` implementation names it."""
    names = PGRX_TYPES | dict(BUILT_IN.findall(source))
    for match in NAMED_TYPE.finditer(source):
        rust_types = [match[1]]
        if match[1].startswith("$"):
            macro = re.findall(r"macro_rules! (\w+)", source[: match.start()])[-1]
            rust_types = re.findall(rf"\b{macro}!\((\w+)", source)
        for rust_type in rust_types:
            if names.setdefault(rust_type, match[2]) != match[2]:
                raise ValueError(f"two types named {rust_type} have different SQL types")
    return names | {"Datum": ANY_TYPE}


def sql_type(tokens: list[str], names: dict[str, str]) -> str:
    """The SQL type of a Rust type: `Option<Sql<Key>>` gives `zkey`."""

    def inner() -> str:
        return sql_type(bracketed(tokens, 1).items[-1], names)

    match tokens:
        case []:
            return "void"
        case ["&", *rest] | ["'", _, *rest] | [_, "::", *rest]:
            return sql_type(rest, names)
        case ["[", "u8", "]"] | ["Vec", "<", "u8", ">"]:
            return "bytea"
        case ["Option" | "Sql" | "Remembered", *_]:
            return inner()
        case ["ArrayOf", *_]:
            return f"{inner()}[]"
        case ["SetOfIterator", *_]:
            return f"SETOF {inner()}"
        case ["TableIterator", *_]:
            # Each column is written `name!(column, Type)`.
            row = bracketed(bracketed(tokens, 1).items[-1], 0)
            columns = [bracketed(column, 2).items for column in row.items]
            listed = (f"{name} {sql_type(rust_type, names)}" for [name], rust_type in columns)
            return f"TABLE({', '.join(listed)})"
        case _:
            return names[tokens[0]]


def exports(source: str, names: dict[str, str]) -> list[Export]:
    tokens, found = tokenize(source), []
    for position, token in enumerate(tokens):
        if (token, *tokens[position + 1 : position + 2]) in EXPORTING:
            name = tokens.index("fn", position) + 1
            has_generics = tokens[name + 1] == "<"
            start = bracketed(tokens, name + 1).end if has_generics else name + 1
            parameters = bracketed(tokens, start)
            # The wrapper supplies a `FunctionCallInfo` parameter itself.
            passed = [p for p in parameters.items if "FunctionCallInfo" not in p]
            arguments = [sql_type(p[p.index(":") + 1 :], names) for p in passed]
            result = tokens[parameters.end + 1 : tokens.index("{", parameters.end)]
            found.append(Export(tokens[name], arguments, sql_type(result, names)))
    return found
