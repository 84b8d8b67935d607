//! Offers the [join node](crate::join) for each condition that it can serve, and prices it.

use serde::{Deserialize, Serialize};

use crate::join::plan::JoinPlan;
use crate::pg::executor;
use crate::pg::expr::Expr;
use crate::pg::planner::{
    Clause, InputPath, Join, JoinCost, JoinKind, JoinPath, PlannedScan, Query, RelationSet,
    Settings,
};
use crate::predicate::{Form, JoinMethod, JoinReading, Kind, read_join};

/// In units of `cpu_operator_cost`, from the benchmark. Building counts the refining of the table too.
const STARTING: f64 = 400.0;
const BUILDING_A_REGION: f64 = 150.0;
const BUILDING_FOR_POSTGIS: f64 = 600.0;
const BUILDING_A_BOX: f64 = 40.0;
const PREPARING_A_BYTE: f64 = 0.3;
const LOOKING_UP_A_KEY: f64 = 12.0;
const LOOKING_UP_FOR_POSTGIS: f64 = 30.0;
const LOOKING_UP_A_BOX: f64 = 40.0;
const PAIRING: f64 = 4.0;
const RECHECKING_A_PAIR: f64 = 100.0;
const SPILLING_A_ROW: f64 = 12.0;

/// A row in the table takes so many bytes, and some more for each of its own if it has a shape. The
/// table keeps as much again free.
const BYTES_PER_ROW: f64 = 400.0;
const BYTES_PER_SHAPE_BYTE: f64 = 4.0;
const PAGE_BYTES: f64 = 8192.0;

#[derive(Serialize, Deserialize)]
struct SpatialJoin {
    kind: JoinKind,
    builds_outer: bool,
    /// The position of the condition that is served.
    condition: usize,
}

/// A way to join by `condition`, where these relations probe and those are built.
fn reading<'q>(
    query: Query<'q>,
    condition: Clause<'q>,
    [probe, build]: [RelationSet<'q>; 2],
) -> Option<JoinReading<'q>> {
    let expr = condition.expr();
    let uses = |expr, side| query.relations_in(expr).overlaps(side);
    read_join(query, &expr.as_call()?).into_iter().find(|reading| {
        uses(reading.probe, probe)
            && !uses(reading.probe, build)
            && uses(reading.build[0], build)
            && !reading.build.iter().any(|&argument| uses(argument, probe))
            // The arguments are computed once for each row, and again if a pair is rechecked.
            && expr.is_repeatable()
    })
}

pub fn offer(join: Join<'_>) {
    let calls = join.clauses().into_iter().filter_map(|clause| clause.expr().as_call());
    if calls.flat_map(|call| read_join(join.query, &call)).next().is_none() {
        return;
    }
    // The planner offers an inner join in both orders.
    let probe_sides = if join.kind == JoinKind::Inner { 0..1 } else { 0..2 };
    for (position, condition) in join.conditions().into_iter().enumerate() {
        for probe in probe_sides.clone() {
            let sides = [probe, 1 - probe].map(|side| join.sides()[side]);
            let Some(JoinReading { method, .. }) = reading(join.query, condition, sides) else {
                continue;
            };
            if !join.has_plain_columns() {
                return;
            }
            let path =
                SpatialJoin { kind: join.kind, builds_outer: probe == 1, condition: position };
            let whole = join.whole(probe).zip(join.whole(1 - probe)).map(Into::into);
            // No one process would know that a built row had no match in any other.
            let shared = join.shared(probe).filter(|_| !path.builds_outer);
            for inputs in whole.into_iter().chain(shared) {
                join.add_path(&path, inputs, costs(join, &path, condition, method, inputs));
            }
        }
    }
}

/// The share of the expected pairs that a join by one of PostGIS's predicates pays for. `in_join` is
/// the predicate's selectivity.
///
/// PostGIS estimates a join from both sides' statistics, but gives a fixed small figure for one search
/// of a nested loop, which is then charged for those few rows only. A pair costs less here than it does
/// there, so paying for more of them would favour the nested loop just where it is slowest.
fn charged_share<'q>(join: Join<'q>, condition: Clause<'q>, in_join: f64) -> f64 {
    match join.selectivity_in_nested_loop(condition) {
        Some(in_loop) if in_loop < in_join => in_loop / in_join,
        _ => 1.0,
    }
}

fn costs<'q>(
    join: Join<'q>,
    path: &SpatialJoin,
    condition: Clause<'q>,
    method: JoinMethod,
    [probe, build]: [InputPath<'q>; 2],
) -> JoinCost {
    let settings = Settings::current();
    let preparing = build.width * PREPARING_A_BYTE;
    let (building, looking_up, pairing, bytes_per_byte) = match method {
        JoinMethod::Regions(Form::Own { other: Kind::Shape, .. }) => {
            (BUILDING_A_REGION + preparing, LOOKING_UP_A_KEY, PAIRING, BYTES_PER_SHAPE_BYTE)
        }
        JoinMethod::Regions(Form::Own { .. }) => {
            (BUILDING_A_REGION, LOOKING_UP_A_KEY, PAIRING, 1.0)
        }
        JoinMethod::Regions(Form::Postgis(_)) => {
            let building = BUILDING_FOR_POSTGIS + 4.0 * preparing;
            (building, LOOKING_UP_FOR_POSTGIS, PAIRING, BYTES_PER_SHAPE_BYTE)
        }
        JoinMethod::Boxes(_) => (BUILDING_A_BOX, LOOKING_UP_A_BOX, RECHECKING_A_PAIR, 1.0),
    };
    let selectivity = join.selectivity(condition);
    let share = match method {
        JoinMethod::Regions(Form::Postgis(_)) => charged_share(join, condition, selectivity),
        _ => 1.0,
    };
    let per_result_row = share * settings.cpu_tuple_cost;
    let mut pairs = probe.rows * build.rows * selectivity * share;
    if matches!(path.kind, JoinKind::Semi | JoinKind::Anti) {
        // An outer row's first match settles it, and its other candidates are only listed.
        let outer_rows = if path.builds_outer { build.rows } else { probe.rows };
        pairs = pairs.min(outer_rows) + pairs / 100.0;
    }
    let (operator, filters) = (settings.cpu_operator_cost, join.cost_without(condition));
    let built = build.total_cost + (STARTING + build.rows * building) * operator + filters.startup;
    let paired = pairs * (pairing * operator + filters.per_row);
    let probed = probe.total_cost + probe.rows * looking_up * operator;

    let bytes = 2.0 * build.rows * (BYTES_PER_ROW + build.width * bytes_per_byte);
    if bytes <= executor::hash_memory() as f64 {
        let (startup, total) = (built + probe.startup_cost, built + probed + paired);
        return JoinCost { startup, total, per_result_row };
    }
    // Each side is written and read again, the build side twice, and each region is made twice.
    let spilling = |side: InputPath| {
        let pages = 2.0 * side.width / PAGE_BYTES;
        side.rows * (pages * settings.seq_page_cost + SPILLING_A_ROW * operator)
    };
    let divided = built + probed + spilling(probe) + 2.0 * spilling(build);
    let total = divided + build.rows * building * operator + paired;
    JoinCost { startup: divided, total, per_result_row }
}

impl JoinPath for SpatialJoin {
    type Scan = JoinPlan;

    fn plan<'q>(
        self,
        query: Query<'q>,
        inputs: [RelationSet<'q>; 2],
        conditions: &[Clause<'q>],
    ) -> PlannedScan<'q, JoinPlan> {
        let JoinReading { method, probe, build } =
            reading(query, conditions[self.condition], inputs).expect("the path has a condition");
        let first_condition = 1 + build.len();
        let mut conditions: Vec<_> = conditions.iter().map(|condition| condition.expr()).collect();
        // The side that a condition is a guard of, or else 2.
        let guarded = |condition: &Expr<'q>| {
            let uses = |side| query.relations_in(*condition).overlaps(side);
            let is_repeatable = condition.is_repeatable();
            (0..2).find(|side| is_repeatable && !uses(inputs[1 - side])).unwrap_or(2)
        };
        let earlier = &mut conditions[..self.condition];
        earlier.sort_by_cached_key(guarded);
        let guards = [0, 1].map(|side| earlier.iter().filter(|c| guarded(c) == side).count());
        let expressions: Vec<Expr> = [probe].into_iter().chain(build).chain(conditions).collect();
        let scan = JoinPlan {
            kind: self.kind,
            builds_outer: self.builds_outer,
            method,
            first_condition,
            guards,
            spatial_condition: first_condition + self.condition,
        };
        PlannedScan { scan, expressions, filters: Vec::new() }
    }
}
