//! The values that predicates compare.

use geoprefix_core::region::geodesy::Origin;
use geoprefix_core::region::{BBox, Circle, StoredCircle};
use geoprefix_core::search::gist::Envelope;
use geoprefix_core::shape::Corridor;
use geoprefix_core::{Cell, Key, Region, Target};
use pgrx::pg_sys::Datum;
use serde::{Deserialize, Serialize};

use crate::pg::datum::Stored;
use crate::pg::value::Value;
use crate::types::{ShapeArg, ShapeIdentity};

/// The type of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Key,
    BBox,
    Cell,
    Circle,
    Shape,
    /// PostgreSQL's `point`, whose key is `zkey_planar(point, extent)`. It is no [`Operand`], since
    /// it means nothing without its extent.
    PlanePoint,
    /// PostGIS's two types, whose key is `zkey_postgis(value)`. They are no [`Operand`]s either.
    Geometry,
    Geography,
}

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Key(Key),
    /// A box, or a cell, which has the same keys as one.
    BBox(BBox),
    Circle(StoredCircle),
    Shape(ShapeArg<'a>),
}

/// Tells one operand from another of its kind, without decoding or fetching it.
#[derive(PartialEq)]
pub enum Identity {
    ByValue(Datum),
    Bytes([u8; 16]),
    Shape(ShapeIdentity),
}

impl Kind {
    const OPERANDS: [Self; 5] = [Self::Key, Self::BBox, Self::Cell, Self::Circle, Self::Shape];

    pub fn sql_name(self) -> &'static str {
        match self {
            Self::Key => Key::SQL_NAME,
            Self::BBox => BBox::SQL_NAME,
            Self::Cell => Cell::SQL_NAME,
            Self::Circle => StoredCircle::SQL_NAME,
            Self::Shape => ShapeArg::SQL_NAME,
            Self::PlanePoint => pgrx::pg_sys::Point::SQL_NAME,
            Self::Geometry => "geometry",
            Self::Geography => "geography",
        }
    }

    /// # Safety
    /// `datum` is of this kind.
    #[inline]
    pub unsafe fn identity(self, datum: Datum) -> Identity {
        // SAFETY: the caller's promise. The two that are read as bytes have 16 each.
        unsafe {
            match self {
                Self::Key | Self::Cell => Identity::ByValue(datum),
                Self::BBox | Self::Circle => Identity::Bytes(Stored::from_datum(datum)),
                Self::Shape => Identity::Shape(ShapeArg::from_datum(datum).identity()),
                _ => unreachable!("no operator class has such an operand"),
            }
        }
    }
}

impl<'a> Operand<'a> {
    /// `None` for a value of any other type.
    pub fn of(value: Value<'a>) -> Option<Self> {
        let kind =
            Kind::OPERANDS.into_iter().find(|kind| value.type_name() == Some(kind.sql_name()))?;
        // SAFETY: the value has that type, and lasts for `'a`.
        unsafe { Self::from_datum(kind, value.datum()) }
    }

    /// # Safety
    /// `datum` is of this kind, and lasts for `'a`.
    pub unsafe fn from_datum(kind: Kind, datum: Datum) -> Option<Self> {
        // SAFETY: the caller's promise.
        Some(unsafe {
            match kind {
                Kind::Key => Self::Key(Stored::from_datum(datum)),
                Kind::BBox => Self::BBox(Stored::from_datum(datum)),
                Kind::Cell => Self::BBox(Cell::from_datum(datum).rect().into()),
                Kind::Circle => Self::Circle(Stored::from_datum(datum)),
                Kind::Shape => Self::Shape(Stored::from_datum(datum)),
                Kind::PlanePoint | Kind::Geometry | Kind::Geography => return None,
            }
        })
    }

    /// Its bounding box.
    pub fn envelope(self) -> Envelope {
        match self {
            Self::Key(key) => key.into(),
            Self::BBox(bbox) => bbox.into(),
            Self::Circle(circle) => Envelope::of_circle(circle),
            Self::Shape(shape) => shape.envelope(),
        }
    }

    /// The keys in it. `None` if there are none.
    pub fn region(self) -> Option<Box<dyn Region>> {
        Some(match self {
            Self::Key(key) => Box::new(Circle::new(key, 0.0)?),
            Self::BBox(bbox) => Box::new(bbox),
            Self::Circle(circle) => Box::new(circle.region()?),
            Self::Shape(shape) => Box::new(shape.prepared()),
        })
    }

    /// The keys within a distance of a key or a shape. `None` if there are none.
    pub fn region_within(self, meters: f64) -> Option<Box<dyn Region>> {
        Some(match self {
            Self::Key(center) => Box::new(Circle::new(center, meters)?),
            Self::Shape(shape) => Box::new(Corridor::new(shape.prepared(), meters)?),
            _ => unreachable!("no predicate measures from a box or a circle"),
        })
    }

    /// What a nearest-first search measures from. `None` if every distance from it is NULL.
    pub fn target(self) -> Option<Box<dyn Target>> {
        Some(match self {
            Self::Key(center) => Box::new(Origin::new(center)),
            Self::Shape(shape) => Box::new(shape.prepared().into_target()?),
            _ => unreachable!("no predicate measures from a box or a circle"),
        })
    }
}
