"""The Rust source agrees with the hand-written SQL, and its imports point one way."""

from graphlib import TopologicalSorter

import pytest

from harness import ROOT, client
from tests.rust_source import Export, exports, module_imports
from tests.support import rows

EXPORTS = [
    export
    for path in sorted(ROOT.glob("src/**/*.rs"))
    for export in exports(path.read_text(encoding="utf-8"))
]
# From the lowest to the highest. A layer uses only those before it.
LAYERS = ["pg", "types", "predicate", "index", "scan", "planner"]


@pytest.fixture(scope="module")
def declared(server):
    """For each symbol of the library that SQL names, the numbers of arguments that it is given."""
    sql = """
        SELECT prosrc, array_agg(DISTINCT pronargs) FROM pg_proc
        WHERE probin LIKE '%geoprefix%' GROUP BY prosrc
    """
    with client.connect(server, "template1") as conn:
        return dict(rows(conn, sql))


def symbol(export):
    return f"{export.name}_wrapper"


def test_sql_declares_exactly_the_exported_functions(declared):
    assert "zkey_in_wrapper" in declared
    assert sorted(map(symbol, EXPORTS)) == sorted(declared)


@pytest.mark.parametrize(
    "export",
    EXPORTS,
    ids=lambda export: export.name,
)
def test_a_function_takes_the_arguments_that_sql_declares(declared, export):
    assert declared[symbol(export)] == [export.arguments]


def test_a_layer_uses_only_lower_layers():
    imports = module_imports(ROOT / "src")
    assert set(imports) - {"tests"} == set(LAYERS)
    upward = [
        f"{layer} uses {used}"
        for height, layer in enumerate(LAYERS)
        for used in sorted(imports[layer] - set(LAYERS[:height]))
    ]
    assert upward == []


def test_the_cores_modules_form_no_cycle():
    imports = module_imports(ROOT / "core" / "src")
    assert "key" in imports["cell"]
    # This raises a CycleError that lists the modules of a cycle.
    TopologicalSorter(imports).prepare()


def test_arguments_are_counted_through_generics_and_brackets():
    source = """
        /// Not #[pg_extern] fn commented(a: i32).
        #[pg_extern(sql = false)]
        #[allow(clippy::type_complexity)] // fn neither(a, b)
        pub fn nested<'a, F: Fn(i32, i32) -> bool>(
            pairs: Map<&'a str, (i32, [u8; 2])>, // one, two
            comma: default!(char, "',)'"),
            call: pg_sys::FunctionCallInfo,
        ) -> Table<'a, (i32, i32)> {}
        #[pgrx::pg_extern]
        fn bare() {}
        fn private(a: i32) {}
    """
    assert exports(source) == [Export("nested", 2), Export("bare", 0)]


def test_imports_are_followed_through_groups_and_reexports(tmp_path):
    (tmp_path / "b").mkdir()
    for name, source in {
        "lib.rs": "mod a; pub mod b; mod c; pub use a::{One, Two}; pub use c::Old as New;",
        "a.rs": "//! See [crate::c].\nuse crate::{One, b::{c, d}};",
        "b/inner.rs": "use crate::Two; fn f() -> crate::New {}",
        "c.rs": "",
    }.items():
        (tmp_path / name).write_text(source)
    assert module_imports(tmp_path) == {"a": {"b"}, "b": {"a", "c"}, "c": set()}
