//! A shape as a value: its geometry, and the forms in which it comes and goes.

use std::fmt;
use std::str::FromStr;

use geo_types::{Geometry, MultiLineString};

use super::stored;
use crate::plane::parts::{collection, flat_map, polygons, rings};
use crate::region::{BBox, StoredCircle};
use crate::{Error, ErrorKind, Key, Result, format, format::text};

/// A geometry within the limits of size and nesting, with its vertices as they were given.
///
/// ```
/// use geoprefix_core::shape::Shape;
///
/// let line: Shape = "LINESTRING(7 46, 8 47)".parse()?;
/// let bbox = geoprefix_core::search::summary::shape_box(&line.to_stored())?;
/// assert_eq!(bbox.unwrap().to_string(), "(7,46,8,47)");
/// assert_eq!(Shape::from_stored(&line.to_stored())?, line);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Shape(pub(super) Geometry);

impl Shape {
    /// Refuses a geometry that is past the limits or has a coordinate out of range.
    pub fn new(geometry: Geometry) -> Result<Self> {
        // Going through the binary form checks the limits and settles one form for each shape.
        Self::from_wire(&stored::to_wire(&geometry))
    }

    pub fn to_wire(&self) -> Vec<u8> {
        stored::to_wire(&self.0)
    }

    pub fn from_wire(bytes: &[u8]) -> Result<Self> {
        stored::decode(stored::after_version(bytes)?).map(Self)
    }

    pub fn to_stored(&self) -> Vec<u8> {
        stored::to_stored(&self.0)
    }

    pub fn from_stored(bytes: &[u8]) -> Result<Self> {
        stored::decode(stored::after_header(bytes)?).map(Self)
    }

    /// Reads WKB, ISO or extended, in either byte order.
    pub fn from_wkb(bytes: &[u8]) -> Result<Self> {
        format::from_wkb(bytes).map(Self)
    }

    /// Reads an encoded polyline whose coordinates have `precision` decimal places.
    pub fn from_polyline(text: &str, precision: i32) -> Result<Self> {
        format::from_polyline(text, precision).map(Self)
    }

    /// Refuses any shape but a single point.
    pub fn to_key(&self) -> Result<Key> {
        match self.0 {
            Geometry::Point(point) => point.0.try_into(),
            _ => Err(Error::new(
                ErrorKind::InvalidArgument,
                "geometry is not a single point",
                "Use zshape for lines, polygons and several points, and NULL for an empty point.",
            )),
        }
    }

    pub fn geometry(&self) -> &Geometry {
        &self.0
    }

    /// Turns each polygon into its rings. Points and lines have no inside, and stay as they are.
    ///
    /// ```
    /// use geoprefix_core::shape::Shape;
    ///
    /// let triangle: Shape = "POLYGON((0 0, 4 0, 0 4, 0 0))".parse()?;
    /// assert_eq!(triangle.into_boundary(), "LINESTRING(0 0, 4 0, 0 4, 0 0)".parse()?);
    /// # Ok::<(), geoprefix_core::Error>(())
    /// ```
    pub fn into_boundary(self) -> Self {
        Self(boundary(&self.0))
    }
}

impl From<Key> for Shape {
    fn from(key: Key) -> Self {
        Self(key.into())
    }
}

impl From<BBox> for Shape {
    fn from(bbox: BBox) -> Self {
        Self(bbox.to_geometry())
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format::to_geojson(&self.0))
    }
}

impl FromStr for Shape {
    type Err = Error;

    /// Also takes a key's or a box's text, since an untyped parameter beside `<@` is read as a
    /// shape.
    fn from_str(input: &str) -> Result<Self> {
        let list = text::in_parentheses(text::trim(input));
        if list.and_then(text::numbers::<2>).is_some() {
            input.parse::<Key>().map(Self::from)
        } else if list.and_then(text::numbers::<4>).is_some() {
            input.parse::<BBox>().map(Self::from)
        } else {
            let hint = "Write GeoJSON or WKT. A cell needs a cast, as in 'u33d'::zcell.";
            format::parse(input, "zshape", hint).map(Self).map_err(
                |error| match hint_for_other_form(text::trim(input)) {
                    Some(hint) if error.kind == ErrorKind::Syntax => {
                        Error::syntax("zshape", input, hint)
                    }
                    _ => error,
                },
            )
        }
    }
}

/// What to do with text that is no shape, but looks like something else that we can read.
fn hint_for_other_form(text: &str) -> Option<&'static str> {
    let list = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    if text::numbers::<4>(list).is_some() {
        Some("For the bounds west,south,east,north, add ::zbox.")
    } else if text.starts_with(['<', '(']) && text.parse::<StoredCircle>().is_ok() {
        Some("For a circle, add ::zcircle.")
    } else if format::resembles_polyline(text) {
        Some("For an encoded polyline, use zshape_from_polyline.")
    } else {
        None
    }
}

fn boundary(geometry: &Geometry) -> Geometry {
    match geometry {
        Geometry::Polygon(polygon) if polygon.interiors().is_empty() => {
            polygon.exterior().clone().into()
        }
        Geometry::Polygon(_) | Geometry::MultiPolygon(_) => {
            MultiLineString(flat_map(polygons(geometry), |polygon| rings(polygon).cloned())).into()
        }
        Geometry::GeometryCollection(all) => collection(flat_map(&all.0, |part| [boundary(part)])),
        other => other.clone(),
    }
}
