//! Turns a bound on a timestamp into a bound on its bin.
//!
//! An index on `(date_bin('1 hour', seen, …), at)` keeps each hour's rows together. Binning keeps the
//! order of times, so `seen >= x` implies `bin >= bin(x)`, and the query needn't name the bin. The
//! bound only narrows the search, since the query's own condition is still tested. So wherever the
//! order is in doubt, the bound is widened. Computing it never raises an error.

use std::ffi::CString;

use pgrx::pg_sys::{self, Datum, Oid};
use serde::{Deserialize, Serialize};

use super::expr::Expr;
use super::value::Value;

/// PostgreSQL counts microseconds from the year 2000.
pub const DAY: i64 = 86_400_000_000;
/// From the year 1 to the year 9999, no step can overflow. A bound outside them is widened.
const FIRST: i64 = -730_119 * DAY;
const LAST: i64 = 2_921_939 * DAY;
const LONGEST_STRIDE: i64 = 36_600 * DAY;
const MOST_STEPS: usize = 3;
/// Local time can go backwards, and a zone's rules may have changed since a row was indexed. No two
/// offsets of any zone differ by this much, so times that are so far apart are always in order.
const ZONE_SLACK: i64 = DAY * 3 / 2;
/// Each may be written in the plural too.
const UNITS: [&str; 9] =
    ["microsecond", "millisecond", "second", "minute", "hour", "day", "week", "month", "year"];

/// Which bound a comparison puts on a time.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    AtLeast,
    AtMost,
    Below,
}

/// A function of a time that keeps its order. `Arg` stands for a constant: an expression while
/// planning, and the position of an argument in the plan.
#[derive(Clone, Serialize, Deserialize)]
struct Step<Arg> {
    function: Oid,
    /// `None` is the time.
    args: Vec<Option<Arg>>,
}

/// How to get one end of a range of bins from that of a range of times.
#[derive(Clone, Serialize, Deserialize)]
pub struct BinBound<Arg> {
    /// The outermost comes first.
    steps: Vec<Step<Arg>>,
    slack: i64,
    /// The time that is binned is a `timestamptz`.
    has_zone: bool,
    pub end: End,
}

impl<'q> BinBound<Expr<'q>> {
    /// For a `timestamp` that is its own bin.
    pub const NO_STEPS: Self =
        Self { steps: Vec::new(), slack: 0, has_zone: false, end: End::AtLeast };

    /// Each time that `bin` is a bin of, with the way to bound it from below. There are two for
    /// `(seen AT TIME ZONE 'UTC')::date`, and none for an expression that is no bin.
    pub fn all_in(bin: Expr<'q>) -> Vec<(Expr<'q>, Self)> {
        let mut bound = Self::NO_STEPS;
        let (mut found, mut time) = (Vec::new(), bin);
        while let Some(call) = time.as_call().filter(|_| found.len() < MOST_STEPS) {
            let (position, slack) = match (call.function.to_u32(), &call.args[..]) {
                (pg_sys::F_DATE_TIMESTAMP, _) => (0, Some(0)),
                (
                    pg_sys::F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP
                    | pg_sys::F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ,
                    &[stride, _, origin],
                ) if is_safe_grid(stride, origin) => (1, Some(0)),
                (pg_sys::F_DATE_TRUNC_TEXT_TIMESTAMP, &[unit, _]) if is_unit(unit) => (1, Some(0)),
                (pg_sys::F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, &[unit, _, zone]) if is_unit(unit) => {
                    (1, slack_of(zone))
                }
                (pg_sys::F_TIMEZONE_TEXT_TIMESTAMPTZ, &[zone, _]) => (1, slack_of(zone)),
                _ => break,
            };
            // A slack serves only if no step has rounded the time before it meets the zone.
            let Some(slack) = slack.filter(|_| bound.slack == 0) else { break };
            time = call.args[position];
            let args = (0..).zip(call.args).map(|(i, arg)| (i != position).then_some(arg));
            bound.steps.push(Step { function: call.function, args: args.collect() });
            (bound.slack, bound.has_zone) = (slack, time.base_type() == pg_sys::TIMESTAMPTZOID);
            found.push((time, bound.clone()));
        }
        found
    }
}

/// The length of a constant interval, where a month has 30 days, and whether it has any months.
pub fn interval_length(interval: Expr) -> Option<(f64, bool)> {
    let value = interval.value().filter(|value| value.of_type.oid == pg_sys::INTERVALOID)?;
    // SAFETY: the type has just been checked.
    let pg_sys::Interval { time, day, month } = unsafe { *value.datum.cast_mut_ptr() };
    Some((time as f64 + (f64::from(day) + 30.0 * f64::from(month)) * DAY as f64, month != 0))
}

fn is_safe_grid(stride: Expr, origin: Expr) -> bool {
    // Parts of opposite signs could overflow before they are added.
    let is_sound = |value: Value| {
        // SAFETY: this is the argument of `date_bin` that is an interval.
        let pg_sys::Interval { time, day, .. } = unsafe { *value.datum.cast_mut_ptr() };
        time >= 0 && day >= 0
    };
    let is_short = |(length, has_months): (f64, bool)| {
        !has_months && (1.0..=LONGEST_STRIDE as f64).contains(&length)
    };
    interval_length(stride).is_some_and(is_short)
        && stride.value().is_some_and(is_sound)
        && origin.value().is_some_and(|time| (FIRST..=LAST).contains(&(time.datum.value() as i64)))
}

fn text_of(constant: Expr) -> Option<String> {
    let value = constant.value().filter(|value| value.of_type.oid == pg_sys::TEXTOID)?;
    value.with_binary_form(|bytes| str::from_utf8(bytes).ok().map(str::to_ascii_lowercase))
}

fn is_unit(unit: Expr) -> bool {
    text_of(unit).is_some_and(|unit| {
        unit == "quarter" || UNITS.contains(&unit.strip_suffix('s').unwrap_or(&unit))
    })
}

/// `None` for an unknown zone, for a mere abbreviation, and for one that spells out its own summer time.
fn slack_of(zone: Expr) -> Option<i64> {
    let name = text_of(zone)?;
    let offsets = name.split(char::is_alphabetic).filter(|part| part.contains(char::is_numeric));
    (offsets.count() <= 1 && !name.contains(',')).then_some(())?;
    let is_utc = ["utc", "gmt", "etc/utc"].contains(&&*name);
    let name = CString::new(name).ok()?;
    // SAFETY: this looks a C string up.
    (!unsafe { pg_sys::pg_tzset(name.as_ptr()) }.is_null()).then_some(if is_utc {
        0
    } else {
        ZONE_SLACK
    })
}

impl<Arg> BinBound<Arg> {
    pub fn map<New>(&self, mut change: impl FnMut(&Arg) -> New) -> BinBound<New> {
        let step = |step: &Step<Arg>| Step {
            function: step.function,
            args: step.args.iter().map(|arg| arg.as_ref().map(&mut change)).collect(),
        };
        let Self { slack, has_zone, end, .. } = *self;
        BinBound { steps: self.steps.iter().map(step).collect(), slack, has_zone, end }
    }

    /// The first or the last bin that a time can be in, if it is on this side of `limit`.
    ///
    /// # Panics
    /// If `limit` is no date or timestamp.
    pub(super) fn bin_of<'a>(&self, limit: Value, constant: impl Fn(&Arg) -> Value<'a>) -> Datum {
        let time = match limit.of_type.oid {
            pg_sys::DATEOID => i64::from(limit.datum.value() as i32).saturating_mul(DAY),
            pg_sys::TIMESTAMPOID | pg_sys::TIMESTAMPTZOID => limit.datum.value() as i64,
            _ => panic!("a time is compared with another type"),
        };
        let time = match self.end {
            End::AtLeast if time < FIRST => i64::MIN,
            End::AtMost | End::Below if time > LAST => i64::MAX,
            end => {
                let has_zone = limit.of_type.oid == pg_sys::TIMESTAMPTZOID;
                let time = self.as_binned_type(time.clamp(FIRST, LAST), has_zone);
                let outwards = if end == End::AtLeast { -self.slack } else { self.slack };
                time + outwards - i64::from(end == End::Below)
            }
        };
        self.steps.iter().rev().fold(time.into(), |time, Step { function, args }| {
            let arg = |arg: &Option<Arg>| arg.as_ref().map_or(time, |arg| constant(arg).datum);
            // SAFETY: the constants are those of a call of this function, and each step's result has
            // the type of the next one's time.
            unsafe { call(*function, &args.iter().map(arg).collect::<Vec<_>>()) }
        })
    }

    /// A comparison of a time that has a zone with one that has none reads the second in the session's
    /// zone. Beside a change of offset, either offset may be used. PostgreSQL itself assumes that such
    /// changes are two days apart.
    fn as_binned_type(&self, time: i64, has_zone: bool) -> i64 {
        // SAFETY: each function that is used takes one timestamp, and returns one.
        let convert = |function: u32, time: i64| unsafe {
            call(function.into(), &[time.into()]).value() as i64
        };
        match (has_zone, self.has_zone) {
            (false, true) => convert(pg_sys::F_TIMESTAMPTZ_TIMESTAMP, time),
            (true, false) => {
                let local = |shift| convert(pg_sys::F_TIMESTAMP_TIMESTAMPTZ, time + shift) - shift;
                let [a, b, c] = [-2 * DAY, 0, 2 * DAY].map(local);
                if self.end == End::AtLeast { a.min(b).min(c) } else { a.max(b).max(c) }
            }
            _ => time,
        }
    }
}

/// # Safety
/// The function takes these one to three arguments, and no collation.
unsafe fn call(function: Oid, args: &[Datum]) -> Datum {
    // SAFETY: the caller's promise.
    unsafe {
        match *args {
            [a] => pg_sys::OidFunctionCall1Coll(function, Oid::INVALID, a),
            [a, b] => pg_sys::OidFunctionCall2Coll(function, Oid::INVALID, a, b),
            [a, b, c] => pg_sys::OidFunctionCall3Coll(function, Oid::INVALID, a, b, c),
            _ => unreachable!("no step has so many arguments"),
        }
    }
}
