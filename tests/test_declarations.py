"""The Rust source agrees with the hand-written SQL, and its imports point one way."""

import re
from graphlib import CycleError, TopologicalSorter

import pytest

from harness import ROOT, client
from tests.rust_imports import file_imports
from tests.rust_source import ANY_TYPE, Export, exports, sql_names
from tests.support import rows

SOURCE = "\n".join(path.read_text(encoding="utf-8") for path in sorted(ROOT.glob("src/**/*.rs")))
SQL_NAMES = sql_names(SOURCE)
EXPORTS = exports(SOURCE, SQL_NAMES)
# From the lowest to the highest. A layer uses only those before it.
LAYERS = ["pg", "types", "predicate", "index", "scan", "join", "planner"]
# How the catalog prints the types that have two names.
LONG_NAMES = {
    "bool": "boolean",
    "int2": "smallint",
    "int4": "integer",
    "int8": "bigint",
    "float8": "double precision",
}
# Where SQL rightly names another type than Rust does: Rust's type, and then SQL's.
OTHER_TYPES = {
    # These pairs have the same form.
    "zshape_from_text": ("text", "json"),
    "zshape_features_text": ("text", "json"),
    "zkey_recv": ("bigint", "zkey"),
    # GiST wants the column's type declared, and passes the operator's right operand.
    "zshape_gist_distance": ("zkey", "zshape"),
}


@pytest.fixture(scope="module")
def declared(server):
    """For each symbol of the library that SQL names, the signatures that it is declared with."""
    sql = """
        SELECT prosrc,
               array_agg(format('(%s) -> %s', oidvectortypes(proargtypes),
                                pg_get_function_result(oid)))
        FROM pg_proc WHERE probin LIKE '%geoprefix%' GROUP BY prosrc
    """
    with client.connect(server, "template1") as conn:
        return dict(rows(conn, sql))


def symbol(export):
    return f"{export.name}_wrapper"


def agrees(export, signature):
    in_rust = f"({', '.join(export.arguments)}) -> {export.result}"
    in_rust = re.sub(r"\w+", lambda word: LONG_NAMES.get(word[0], word[0]), in_rust)
    accepted = [in_rust]
    if export.name in OTHER_TYPES:
        accepted.append(in_rust.replace(*OTHER_TYPES[export.name], 1))
    patterns = (re.escape(text).replace(re.escape(ANY_TYPE), r"\w+") for text in accepted)
    return any(re.fullmatch(pattern, signature) for pattern in patterns)


def test_sql_declares_exactly_the_exported_functions(declared):
    assert "zkey_in_wrapper" in declared
    assert sorted(map(symbol, EXPORTS)) == sorted(declared)


@pytest.mark.parametrize("export", EXPORTS, ids=lambda export: export.name)
def test_a_function_has_the_types_that_sql_declares(declared, export):
    for signature in declared[symbol(export)]:
        assert agrees(export, signature), f"{export} is declared as {signature}"


def test_a_wrong_type_is_noticed():
    export = Export("made_up", ["zkey", "float8", ANY_TYPE], "SETOF zcell")
    assert agrees(export, "(zkey, double precision, oid) -> SETOF zcell")
    for wrong in (
        "(zcell, double precision, oid) -> SETOF zcell",
        "(zkey, double precision) -> SETOF zcell",
        "(zkey, double precision, oid, oid) -> SETOF zcell",
        "(zkey, double precision, oid) -> zcell",
    ):
        assert not agrees(export, wrong)


def test_a_layer_uses_only_lower_layers():
    def height(file):
        return LAYERS.index(re.split("[/.]", file)[0])

    imports = file_imports(ROOT / "src")
    del imports["lib.rs"], imports["tests.rs"]
    steps = {(file, used) for file in imports for used in imports[file]}
    assert any(height(file) > height(used) for file, used in steps)
    assert {(file, used) for file, used in steps if height(file) < height(used)} == set()


def test_the_cores_files_form_no_cycle():
    imports = file_imports(ROOT / "core" / "src")
    assert "curve/key.rs" in imports["curve/cell.rs"]
    # This raises a CycleError that lists the files of a cycle.
    TopologicalSorter(imports).prepare()


def test_types_are_read_through_generics_macros_and_brackets():
    source = """
        unsafe impl<'a> Stored for Spot<'a> { const SQL_NAME: &'static str = "zkey"; }
        macro_rules! wrap {
            ($t:ident) => { impl Stored for $t { const SQL_NAME: &str = "internal"; } };
        }
        wrap!(Out);
        /// Not #[pg_extern] fn commented(a: i32).
        #[pg_extern(sql = false)]
        #[allow(clippy::type_complexity)] // fn neither(a, b)
        pub fn nested<'a, F: Fn(i32, i32) -> bool>(
            mut spot: Option<Sql<Spot<'a>>>, // one, two
            out: Sql<Out<'a, (i32, [u8; 2])>>,
            bytes: &'a [u8],
            call: pg_sys::FunctionCallInfo,
        ) -> TableIterator<'a, (name!(at, Sql<Spot<'a>>), name!(n, pg_sys::Oid),)> {}
        #[pgrx::pg_extern]
        fn bare() {}
        fn private(a: i32) {}
        macro_rules! unguarded_extern { (fn $name:ident()) => {}; }
        unguarded_extern! { fn quick(call: FunctionCallInfo, spot: Sql<Spot<'_>>,) -> bool {} }
    """
    assert exports(source, sql_names(source)) == [
        Export("nested", ["zkey", "internal", "bytea"], "TABLE(at zkey, n oid)"),
        Export("bare", [], "void"),
        Export("quick", ["zkey"], "bool"),
    ]


def test_imports_are_followed_through_groups_and_reexports(tmp_path):
    (tmp_path / "b").mkdir()
    for name, source in {
        "lib.rs": "mod a; pub mod b; mod c; pub use a::{One, Two}; pub use c::Old as New;",
        "a.rs": "//! See [crate::c].\nuse crate::{b::{self}}; fn f() { b::deep() }",
        "b/mod.rs": "mod inner; pub(crate) use inner::deep; pub use inner::Used; struct Own(Used);",
        "b/inner.rs": "use super::super::Two; use std::fmt; fn deep() -> crate::New {}",
        "c.rs": "",
    }.items():
        (tmp_path / name).write_text(source)
    imports = file_imports(tmp_path)
    assert imports == {
        "lib.rs": set(),
        "a.rs": {"b/inner.rs"},
        "b/mod.rs": {"b/inner.rs"},
        "b/inner.rs": {"a.rs", "c.rs"},
        "c.rs": set(),
    }
    with pytest.raises(CycleError):
        TopologicalSorter(imports).prepare()
