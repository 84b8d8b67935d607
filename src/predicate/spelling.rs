//! Recognises the predicates in a query's expressions.

use geoprefix_core::Target;
use pgrx::pg_sys;

use super::Form;
use crate::pg::catalog::{self, Declared};
use crate::pg::expr::{Call, Expr};
use crate::pg::value::Value;

/// What a predicate's functions return, and so how it is written.
#[derive(Clone, Copy)]
pub(super) enum Syntax {
    /// A boolean: the call is the predicate.
    Boolean,
    /// A distance, in `distance <= limit` or `<`. The limit is the predicate's last argument.
    /// `ORDER BY` the same distance searches outwards from the `target` of the first argument,
    /// which is `None` if every distance from that is NULL.
    DistanceAtMost { target: fn(Value) -> Option<Box<dyn Target>> },
    /// A distance, in `distance >= limit` or `>`. The limit is the predicate's last argument.
    DistanceAtLeast,
}

/// One function that a predicate answers to. Positions count the function's arguments from 0.
pub(super) struct Spelling {
    /// The Rust function behind it.
    pub symbol: &'static str,
    pub key: KeyPlace,
    /// The positions of the predicate's arguments.
    pub arguments: &'static [usize],
}

pub(super) enum KeyPlace {
    At(usize),
    /// The key is this function of the arguments at these positions.
    Computed(Declared, &'static [usize]),
}

/// One way to read an expression: `key` lies in the region that `form` makes of `args`.
pub struct Reading<'q> {
    pub key: Expr<'q>,
    pub form: Form,
    pub args: Vec<Expr<'q>>,
    /// The expression is true for every key in the region, and not just for no others.
    pub is_exact: bool,
}

/// `lesser < greater` or `lesser <= greater` on floats, written either way round.
pub(super) struct Comparison<'q> {
    pub lesser: Expr<'q>,
    pub greater: Expr<'q>,
    pub allows_equal: bool,
}

impl<'q> Comparison<'q> {
    pub fn read(call: &Call<'q>) -> Option<Self> {
        let (lesser, greater, allows_equal) = match (call.function.to_u32(), &call.args[..]) {
            (pg_sys::F_FLOAT8LE, &[left, right]) => (left, right, true),
            (pg_sys::F_FLOAT8LT, &[left, right]) => (left, right, false),
            (pg_sys::F_FLOAT8GE, &[left, right]) => (right, left, true),
            (pg_sys::F_FLOAT8GT, &[left, right]) => (right, left, false),
            _ => return None,
        };
        Some(Self { lesser, greater, allows_equal })
    }
}

/// Whether a call is a predicate that is written as a comparison, such as `a <-> b <= 500`.
pub fn compares_distance(call: &Call<'_>) -> bool {
    Comparison::read(call).is_some() && !read_predicate(call).is_empty()
}

/// Every reading of a call as a predicate. There are two where the key and the centre can trade
/// places, and none for a call that is no predicate.
pub fn read_predicate<'q>(call: &Call<'q>) -> Vec<Reading<'q>> {
    let Some(Comparison { lesser, greater, allows_equal }) = Comparison::read(call) else {
        return read(call, |syntax| matches!(syntax, Syntax::Boolean));
    };
    let with_limit = |limit| {
        move |mut reading: Reading<'q>| {
            reading.args.push(limit);
            reading.is_exact &= allows_equal;
            reading
        }
    };
    let at_least = greater
        .as_call()
        .map(|call| read(&call, |syntax| matches!(syntax, Syntax::DistanceAtLeast)));
    let at_most = read_distance(lesser).into_iter().map(with_limit(greater));
    at_most.chain(at_least.into_iter().flatten().map(with_limit(lesser))).collect()
}

/// Every reading of an expression as the distance from a key to its one argument.
pub fn read_distance(expr: Expr<'_>) -> Vec<Reading<'_>> {
    let is_distance = |syntax| matches!(syntax, Syntax::DistanceAtMost { .. });
    expr.as_call().map_or(Vec::new(), |call| read(&call, is_distance))
}

/// Whether a clause is one call of a function of this extension, as opposed to an AND, an OR, a
/// comparison or an ANY.
pub fn is_call(clause: Expr) -> bool {
    clause.as_call().is_some_and(|call| catalog::symbol(call.function).is_some())
}

fn read<'q>(call: &Call<'q>, has_syntax: impl Fn(Syntax) -> bool) -> Vec<Reading<'q>> {
    let Some(symbol) = catalog::symbol(call.function) else { return Vec::new() };
    let pick = |positions: &[usize]| -> Option<Vec<Expr<'q>>> {
        positions.iter().map(|&position| call.args.get(position).copied()).collect()
    };
    let reading = |form: Form, spelling: &Spelling| {
        let key = match spelling.key {
            KeyPlace::At(position) => *call.args.get(position)?,
            KeyPlace::Computed(function, positions) => {
                let args = pick(positions)?;
                let types: Vec<_> = args.iter().map(|arg| arg.base_type()).collect();
                Expr::function_call(function.find(call.function, &types)?, &args)
            }
        };
        Some(Reading {
            key,
            form,
            args: pick(spelling.arguments)?,
            is_exact: form.entry().is_exact,
        })
    };
    let forms = Form::all().filter(|form| has_syntax(form.entry().syntax));
    forms
        .flat_map(|form| form.entry().spellings.iter().map(move |spelling| (form, spelling)))
        .filter(|(_, spelling)| spelling.symbol == symbol)
        .filter_map(|(form, spelling)| reading(form, spelling))
        .collect()
}
