//! PostGIS's predicates, as an index on `zkey_postgis(column)` sees them.
//!
//! Nothing here links to PostGIS. Its functions and types are recognised by their C symbols, and its
//! values are read as the WKB that they are sent as. [`geoprefix_core::postgis`] makes the regions,
//! and says why their margins are safe.

use std::cell::RefCell;
use std::rc::Rc;

use geoprefix_core::postgis::{self, Ordering, Question, Space, Spheroid};
use geoprefix_core::statistics::boxes::Contact;
use geoprefix_core::{Key, Region};
use pgrx::pg_sys::Datum;
use pgrx::prelude::*;
use serde::{Deserialize, Serialize};

use super::form::Reach;
use super::operand::Kind;
use super::{Detail, Predicate, Syntax};
use crate::pg::datum::{Owned, Sql, Stored};
use crate::pg::expr::{Call, Expr};
use crate::pg::planner::Query;
use crate::pg::value::Value;
use crate::pg::{catalog, memory};

const WGS84: i32 = 4326;

#[pg_extern(sql = false)]
fn zkey_postgis(value: &[u8], srid: i32) -> Sql<Key> {
    Sql(postgis::key_of(value, srid))
}

/// A predicate of PostGIS's as the indexed point sees it.
///
/// Its arguments are the other operand, then the one that chooses the surface if there is one, and
/// last the radius or the limit if there is one.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PostgisForm {
    pub(super) question: Question,
    pub(super) surface: Surface,
    /// That of the points that have keys of their own.
    pub(super) srid: i32,
}

/// What distances are measured on.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Surface {
    Plane,
    Geography,
    GeographyOnSphere,
    /// An argument says whether to use the spheroid.
    GeographyAsChosen,
    GeometryOnWgs84,
    /// An argument is the spheroid.
    GeometryOnGiven,
}

impl Surface {
    fn has_argument(self) -> bool {
        matches!(self, Self::GeographyAsChosen | Self::GeometryOnGiven)
    }
}

/// `None` unless an index has keys for the operand on this side. The last of `call`'s arguments is
/// the limit, if `reach` compares with one.
pub(super) fn read<'q>(
    query: Query<'q>,
    predicate: &Predicate,
    call: &Call<'q>,
    reach: Option<Reach>,
    side: usize,
) -> Option<(Expr<'q>, PostgisForm, Vec<Expr<'q>>)> {
    let mut args = call.args.clone();
    let subject = args.remove(side);
    let distance = match reach {
        Some(Reach::Radius) => Some(*args.get(1)?).inspect(|_| _ = args.remove(1)),
        Some(Reach::Inside) | None => None,
        Some(_) => args.pop(),
    };
    // A function with the same symbol may be declared with other arguments, as `_ST_Distance` is.
    let type_of = |expr: Expr| catalog::type_name(expr.base_type());
    let kind = predicate.operands[side];
    let surface = match (kind, predicate.detail, args.get(1..)?) {
        (Kind::Geometry, Detail::OnSpheroid, []) => Surface::GeometryOnWgs84,
        (Kind::Geometry, Detail::OnSpheroid, &[given]) if type_of(given) == Some("spheroid") => {
            Surface::GeometryOnGiven
        }
        (Kind::Geometry, _, []) => Surface::Plane,
        (Kind::Geography, Detail::OnSphere, []) => Surface::GeographyOnSphere,
        (Kind::Geography, _, []) => Surface::Geography,
        (Kind::Geography, _, &[chosen]) if type_of(chosen) == Some("bool") => {
            Surface::GeographyAsChosen
        }
        _ => return None,
    };
    let is_typed =
        [subject, args[0]].iter().all(|&operand| type_of(operand) == Some(kind.sql_name()))
            && distance.is_none_or(|distance| type_of(distance) == Some("float8"));
    let (key, srid) = is_typed.then(|| indexed_key(query, subject))??;
    args.extend(distance);
    let question = question(predicate, reach.unwrap_or(Reach::AtMost), side);
    (kind == Kind::Geometry || srid == WGS84).then_some((
        key,
        PostgisForm { question, surface, srid },
        args,
    ))
}

fn question(predicate: &Predicate, reach: Reach, side: usize) -> Question {
    let contact = if side == 0 { predicate.contact } else { predicate.contact.commuted() };
    match (predicate.syntax, predicate.detail, contact) {
        (Syntax::Radius, ..) => Question::DWithin,
        (Syntax::Distance, ..) if matches!(reach, Reach::AtLeast | Reach::Above) => {
            Question::DistanceAtLeast
        }
        (Syntax::Distance, ..) => Question::DistanceAtMost,
        (_, Detail::Boxes, Contact::Intersects) => Question::BoxOverlaps,
        (_, Detail::Boxes, Contact::Within) => Question::BoxInside,
        (_, Detail::Boxes, Contact::Covers) => Question::BoxContains,
        (_, _, Contact::Intersects) => Question::Intersects,
        (_, Detail::Interiors, Contact::Within) => Question::Within,
        (_, Detail::Interiors, Contact::Covers) => Question::Contains,
        (_, _, Contact::Within) => Question::CoveredBy,
        (_, _, Contact::Covers) => Question::Covers,
    }
}

/// An index's `zkey_postgis(…)` that has the points of `subject`, and their SRID in `subject`.
fn indexed_key<'q>(query: Query<'q>, subject: Expr<'q>) -> Option<(Expr<'q>, i32)> {
    query.index_expressions(subject).into_iter().find_map(|key| {
        let call =
            key.as_call().filter(|call| catalog::symbol(call.function) == Some("zkey_postgis"))?;
        let (bytes, srid) = (call.args[0].as_call()?, call.args[1].value()?.get());
        let is_cast = catalog::postgis_symbol(bytes.function) == Some("LWGEOM_to_bytea");
        Some((key, is_cast.then(|| srid_after_casts(subject, bytes.args[0], srid))??))
    })
}

/// The SRID that a point of `indexed` has in `subject`, if that is the same but for casts that
/// neither move nor refuse a point that has a key.
fn srid_after_casts<'q>(subject: Expr<'q>, indexed: Expr<'q>, srid: i32) -> Option<i32> {
    if subject.same_as(indexed) {
        return Some(srid);
    }
    let cast = subject.as_call()?;
    let inner = || srid_after_casts(*cast.args.first()?, indexed, srid);
    match catalog::postgis_symbol(cast.function)? {
        "geography_from_geometry" => matches!(inner()?, 0 | WGS84).then_some(WGS84),
        "geometry_from_geography" => inner(),
        // As in `::geography(Point, 4326)`. From the top, a modifier has the SRID, six bits for the
        // kind (0 is any and 1 a point), and a bit each for Z and M, which must be the column's.
        "geography_enforce_typmod" | "geometry_enforce_typmod" => {
            let (wanted, own): (i32, _) =
                (cast.args.get(1)?.value()?.get(), indexed.type_modifier());
            let has_same_axes = own >= 0 && own & 3 == wanted & 3;
            inner().filter(|&srid| {
                has_same_axes && wanted >> 2 & 63 <= 1 && [0, srid].contains(&(wanted >> 8))
            })
        }
        _ => None,
    }
}

// SAFETY: it is never returned, and it refers to nothing.
unsafe impl Stored for Spheroid {
    const SQL_NAME: &'static str = "spheroid";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: a `spheroid` has a fixed length, and starts with its two radii.
        let [a, b] = unsafe { datum.cast_mut_ptr::<[f64; 2]>().read_unaligned() };
        Self { a, b }
    }
}

impl PostgisForm {
    fn space(self, args: &[Value]) -> Space {
        match self.surface {
            Surface::Plane => Space::Plane,
            Surface::Geography => Space::Geography(Spheroid::WGS84),
            Surface::GeographyAsChosen if args[1].get() => Space::Geography(Spheroid::WGS84),
            Surface::GeographyAsChosen | Surface::GeographyOnSphere => {
                Space::Geography(Spheroid::SPHERE)
            }
            Surface::GeometryOnWgs84 => Space::GeometryOnSpheroid(Spheroid::WGS84),
            Surface::GeometryOnGiven => Space::GeometryOnSpheroid(args[1].get()),
        }
    }

    /// The position of the radius or the limit among the arguments, if there is one.
    pub(super) fn distance_at(self) -> Option<usize> {
        let has_one = matches!(
            self.question,
            Question::DWithin | Question::DistanceAtMost | Question::DistanceAtLeast
        );
        has_one.then_some(1 + usize::from(self.surface.has_argument()))
    }

    pub(super) fn region(self, args: &[Value]) -> Box<dyn Region> {
        let distance = self.distance_at().map_or(0.0, |position| args[position].get());
        let asked =
            Asked { question: self.question, space: self.space(args), srid: self.srid, distance };
        args[0].with_binary_form(|other| asked.region(other))
    }

    /// `None` if the keys say nothing of the order, so that PostGIS must measure every row.
    pub(super) fn ordering(self, args: &[Value]) -> Option<Ordering> {
        args[0].with_binary_form(|other| postgis::ordering(self.space(args), other, self.srid))
    }
}

/// All that a region depends on, apart from the other operand.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Asked {
    pub question: Question,
    pub space: Space,
    pub srid: i32,
    pub distance: f64,
}

/// A region of a few vertices is made again quicker than it is looked up.
const SMALL_BYTES: usize = 256;
const KEPT_REGIONS: usize = 4;

struct Kept {
    asked: Asked,
    other: Vec<u8>,
    region: Rc<dyn Region>,
}

thread_local! {
    /// The planner and each start of a scan ask for the same polygon, which is prepared only once.
    static KEPT: RefCell<Vec<Kept>> = const { RefCell::new(Vec::new()) };
}

impl Asked {
    pub fn region(self, other: &[u8]) -> Box<dyn Region> {
        let make = || postgis::region(self.question, self.space, other, self.srid, self.distance);
        if other.len() <= SMALL_BYTES {
            return make();
        }
        let mut kept = KEPT.take();
        if kept.is_empty() {
            memory::after_statement(|| drop(KEPT.take()));
        }
        let found = kept.iter().position(|known| known.asked == self && known.other == other);
        let used = match found {
            Some(position) => kept.remove(position),
            None => Kept { asked: self, other: other.to_vec(), region: make().into() },
        };
        let region = Rc::clone(&used.region);
        kept.truncate(KEPT_REGIONS - 1);
        kept.insert(0, used);
        KEPT.set(kept);
        Box::new(region)
    }
}
