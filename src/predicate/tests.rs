//! Checks the table of predicates against the SQL declarations in `pg_proc`.

#[pgrx::pg_schema]
#[allow(clippy::module_inception)] // pgrx calls its tests in a schema of this name.
mod tests {
    use pgrx::prelude::*;

    use crate::predicate::form::{Form, Reach};
    use crate::predicate::{Kind, Syntax, TABLE};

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

    #[pg_test]
    fn every_predicate_matches_its_declarations() {
        let all = functions();
        for predicate in TABLE.iter().filter(|predicate| !predicate.is_postgis()) {
            let mut arguments = predicate.operands.map(Kind::sql_name).to_vec();
            arguments.extend((predicate.syntax == Syntax::Radius).then_some("float8"));
            arguments.extend((predicate.operands[0] == Kind::PlanePoint).then_some("box"));
            let result = if predicate.syntax == Syntax::Distance { "float8" } else { "bool" };
            let declared: Vec<_> = all.iter().filter(|f| f.symbol == predicate.symbol).collect();
            assert!(!declared.is_empty(), "{} is not declared", predicate.symbol);
            for function in declared {
                assert_eq!(function.arguments, arguments, "{}", function.symbol);
                assert_eq!(function.result, result, "{}", function.symbol);
                assert!(function.suits_an_index, "{}", function.symbol);
            }
        }
    }

    #[pg_test]
    fn every_form_has_its_function_for_pruning() {
        let all = functions();
        for (other, reach, arguments) in [
            (Kind::Key, Reach::Radius, "zkey float8"),
            (Kind::BBox, Reach::Inside, "zbox"),
            (Kind::Cell, Reach::Inside, "zcell"),
            (Kind::Circle, Reach::Inside, "zcircle"),
            (Kind::Shape, Reach::Inside, "zshape"),
            (Kind::Shape, Reach::Below, "zshape float8"),
            (Kind::PlanePoint, Reach::Radius, "point float8 box"),
        ] {
            let wanted = Form::own_bounds(other, reach).expect("it prunes");
            let is_it = |f: &Function| {
                (f.symbol == wanted.symbol && f.name.as_bytes() == wanted.name.to_bytes())
                    && (f.arguments.join(" ") == format!("int4 {arguments}") && f.result == "zkey")
            };
            assert!(all.iter().any(is_it), "{wanted:?} does not take {arguments}");
        }
    }

    #[pg_test]
    fn the_strategies_are_those_of_the_operator_classes() {
        let query = "SELECT array_agg(DISTINCT left(prosrc, -length('_wrapper')) || ' ' || amopstrategy)
                     FROM pg_amop JOIN pg_operator o ON o.oid = amopopr JOIN pg_proc p ON p.oid = oprcode
                     WHERE probin LIKE '%geoprefix'";
        let mut declared: Vec<String> = Spi::get_one(query).unwrap().unwrap();
        let indexed = TABLE.iter().filter(|predicate| predicate.strategy != 0);
        let mut listed: Vec<_> = indexed.map(|p| format!("{} {}", p.symbol, p.strategy)).collect();
        declared.sort();
        listed.sort();
        assert_eq!(declared, listed);
    }

    #[pg_test]
    fn every_supported_function_is_in_the_table() {
        let supported =
            |f: &Function| f.suits_an_index && ["bool", "float8"].contains(&f.result.as_str());
        for function in functions().into_iter().filter(supported) {
            assert!(
                TABLE.iter().any(|predicate| predicate.symbol == function.symbol),
                "{} is missing",
                function.symbol
            );
        }
    }
}
