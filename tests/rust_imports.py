"""Finds which files of a Rust crate use which. A re-exported name counts where it is defined."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tests.rust_source import bracketed, tokenize

RustPath = tuple[str, ...]


@dataclass
class Module:
    """One file."""

    file: str
    bindings: dict[str, RustPath] = field(default_factory=dict)
    """The path that each name from a `use` stands for."""
    used: set[RustPath] = field(default_factory=set)
    """The paths that it writes. A re-export that it makes no use of is not among them."""


def use_tree(tokens: list[str], prefix: RustPath = ()) -> Iterator[tuple[str, RustPath]]:
    """The names that a `use` binds, each with its path: `a::{B, C as D}` binds `B` and `D`."""
    match tokens:
        case ["{", *_]:
            for item in bracketed(tokens, 0).items:
                yield from use_tree(item, prefix)
        case [first, "::", *rest]:
            yield from use_tree(rest, (*prefix, first))
        case [name, *alias]:
            path = prefix if name == "self" else (*prefix, name)
            yield alias[-1] if alias else path[-1], path


def read_module(file: str, source: str) -> Module:
    # Unit tests come last in a file, and may use anything.
    tokens, module = tokenize(source.partition("#[cfg(test)]\nmod tests {")[0]), Module(file)
    position = 0
    while position < len(tokens):
        end, before = position + 1, tokens[position - 1] if position else ""
        if tokens[position] == "use" and tokens[end] != "<":
            end = tokens.index(";", position)
            for name, path in use_tree(tokens[position + 1 : end]):
                module.bindings[name] = path
                if before not in ("pub", ")"):
                    module.used.add(path)
        elif before not in (".", "::"):
            while tokens[end : end + 1] == ["::"] and tokens[end + 1].isidentifier():
                end += 2
            module.used.add(tuple(tokens[position:end:2]))
        position = end
    return module


def file_imports(directory: Path) -> dict[str, set[str]]:
    """For each file of the crate in `directory`, the other files whose items it uses."""
    modules: dict[RustPath, Module] = {}
    for path in directory.rglob("*.rs"):
        file = path.relative_to(directory)
        parts = file.parent.parts if file.stem in ("lib", "mod") else file.with_suffix("").parts
        modules[parts] = read_module(file.as_posix(), path.read_text(encoding="utf-8"))

    def home(scope: RustPath, path: RustPath) -> str | None:
        """The file that defines what `path` names in `scope`. None if it names a module."""
        if not path:
            return None
        first, rest = path[0], path[1:]
        places = {"crate": (), "self": scope, "super": scope[:-1]}
        if first in places:
            return home(places[first], rest)
        if rest and (*scope, first) in modules:
            return home((*scope, first), rest)
        bound = modules[scope].bindings.get(first, (first,))
        if bound[0] in places or (len(bound) > 1 and (*scope, bound[0]) in modules):
            return home(scope, bound + rest)
        return None if (*scope, first) in modules else modules[scope].file

    return {
        module.file: {
            used for path in module.used if (used := home(scope, path)) and used != module.file
        }
        for scope, module in modules.items()
    }
