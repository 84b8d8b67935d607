//! Checks the table of predicates against the SQL declarations in `pg_proc`.

#[pgrx::pg_schema]
#[allow(clippy::module_inception)] // pgrx calls its tests in a schema of this name.
mod tests {
    use pgrx::prelude::*;

    use crate::pg::catalog::Declared;
    use crate::predicate::TABLE;
    use crate::predicate::spelling::{KeyPlace, Syntax};

    struct Function {
        symbol: String,
        name: String,
        arguments: Vec<String>,
        result: String,
        /// It is strict and immutable, and its support function loads the library.
        suits_an_index: bool,
    }

    fn functions() -> Vec<Function> {
        let query = "SELECT left(prosrc, -length('_wrapper')), proname::text,
                            ARRAY(SELECT typname::text FROM unnest(proargtypes) WITH ORDINALITY a (t, n)
                                  JOIN pg_type ON oid = t ORDER BY n),
                            (SELECT typname::text FROM pg_type WHERE oid = prorettype),
                            proisstrict AND provolatile = 'i' AND prosupport = 'geoprefix_support'::regproc
                     FROM pg_proc WHERE probin LIKE '%geoprefix'";
        Spi::connect(|client| {
            let read = |row: pgrx::spi::SpiHeapTupleData| Function {
                symbol: row.get(1).unwrap().unwrap(),
                name: row.get(2).unwrap().unwrap(),
                arguments: row.get(3).unwrap().unwrap_or_default(),
                result: row.get(4).unwrap().unwrap(),
                suits_an_index: row.get(5).unwrap().unwrap(),
            };
            client.select(query, None, &[]).expect("the query runs").map(read).collect()
        })
    }

    fn assert_makes_a_key(all: &[Function], wanted: Declared, arguments: &[&str]) {
        let is_it = |f: &Function| {
            f.symbol == wanted.symbol
                && f.name.as_bytes() == wanted.name.to_bytes()
                && f.arguments == arguments
                && f.result == "zkey"
        };
        assert!(all.iter().any(is_it), "{wanted:?} does not take {arguments:?}");
    }

    #[pg_test]
    fn every_predicate_matches_its_declarations() {
        let all = functions();
        for entry in TABLE {
            let is_boolean = matches!(entry.syntax, Syntax::Boolean);
            for spelling in entry.spellings {
                let declared: Vec<_> = all.iter().filter(|f| f.symbol == spelling.symbol).collect();
                assert!(!declared.is_empty(), "{} is not declared", spelling.symbol);
                for function in declared {
                    let types = |positions: &[usize]| -> Vec<&str> {
                        positions.iter().map(|&i| function.arguments[i].as_str()).collect()
                    };
                    let mut arguments = types(spelling.arguments);
                    arguments.extend((!is_boolean).then_some("float8"));
                    assert_eq!(arguments, entry.argument_types, "{}", function.symbol);
                    assert_eq!(function.result, if is_boolean { "bool" } else { "float8" });
                    assert!(function.suits_an_index, "{}", function.symbol);
                    assert_eq!(function.arguments.len(), spelling.arguments.len() + 1);
                    match spelling.key {
                        KeyPlace::At(position) => assert_eq!(types(&[position]), ["zkey"]),
                        KeyPlace::Computed(key, from) => {
                            assert_makes_a_key(&all, key, &types(from))
                        }
                    }
                }
            }
            if let Some(bounds) = entry.bounds {
                assert_makes_a_key(&all, bounds, &[&["int4"], entry.argument_types].concat());
            }
        }
    }

    #[pg_test]
    fn every_supported_function_of_a_key_is_in_the_table() {
        let supported = |f: &Function| {
            f.suits_an_index
                && f.arguments.iter().any(|t| t == "zkey")
                && ["bool", "float8"].contains(&f.result.as_str())
        };
        for function in functions().into_iter().filter(supported) {
            let mut spellings = TABLE.iter().flat_map(|entry| entry.spellings);
            assert!(
                spellings.any(|s| s.symbol == function.symbol),
                "{} is missing",
                function.symbol
            );
        }
    }
}
