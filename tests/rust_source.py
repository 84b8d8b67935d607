"""Reads just enough of Rust source to list exported functions and the modules that a file uses."""

import re
from dataclasses import dataclass
from pathlib import Path

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | \bb?r(\#*)".*?"\1 | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])'""",
    re.DOTALL | re.VERBOSE,
)
# An arrow is one token, so that its `>` closes no bracket.
TOKEN = re.compile(r"\w+|->|::|\S")
OPENING, CLOSING = set("([{<"), set(")]}>")


@dataclass(frozen=True)
class Export:
    """A `#[pg_extern]` function."""

    name: str
    arguments: int
    """How many arguments SQL passes to it."""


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


def exports(source: str) -> list[Export]:
    tokens, found = tokenize(source), []
    for position, token in enumerate(tokens):
        if token == "pg_extern" and tokens[position + 1] in ("(", "]"):
            name = tokens.index("fn", position) + 1
            has_generics = tokens[name + 1] == "<"
            start = bracketed(tokens, name + 1).end if has_generics else name + 1
            # pgrx supplies a `FunctionCallInfo` parameter itself.
            passed = [p for p in bracketed(tokens, start).items if "FunctionCallInfo" not in p]
            found.append(Export(tokens[name], len(passed)))
    return found


def first_names(tokens: list[str], start: int) -> list[str]:
    """How the paths at `start` begin: `a::B` gives `a`, and `{a::B, c}` gives `a` and `c`."""
    if tokens[start] == "{":
        return [item[0] for item in bracketed(tokens, start).items]
    return [tokens[start]]


def names_from_root(source: str) -> set[str]:
    """The names that follow `crate::`, in a `use` or anywhere else."""
    tokens = tokenize(source)
    return {
        name
        for position in range(len(tokens))
        if tokens[position : position + 2] == ["crate", "::"]
        for name in first_names(tokens, position + 2)
    }


def module_imports(directory: Path) -> dict[str, set[str]]:
    """For each top-level module of the crate in `directory`, the others that it uses.

    A name that `lib.rs` re-exports counts as the module that it comes from.
    """
    root = " ".join(tokenize((directory / "lib.rs").read_text(encoding="utf-8")))
    homes = {module: module for module in re.findall(r"\bmod (\w+) ;", root)}
    imports: dict[str, set[str]] = {module: set() for module in homes}
    for module, names in re.findall(r"\buse (?:(?:crate|self) :: )?(\w+) :: ([^;]+)", root):
        if module in imports:
            homes |= dict.fromkeys(re.findall(r"(\w+) (?=[,}]|$)", names), module)
    for module, used in imports.items():
        for path in [*directory.glob(f"{module}.rs"), *directory.glob(f"{module}/**/*.rs")]:
            names = names_from_root(path.read_text(encoding="utf-8"))
            used |= {homes[name] for name in names if name in homes} - {module}
    return imports
