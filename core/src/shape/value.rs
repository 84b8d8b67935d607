//! A shape as a value: its geometry, its bounding box and its text forms.

use std::fmt;
use std::str::FromStr;

use geo::CoordsIter;
use geo_types::Geometry;

use super::{edge, flatten};
use crate::region::{BBox, StoredCircle};
use crate::{Error, ErrorKind, Key, Result, format, format::text, interrupt};

/// A geometry within the limits of size and nesting, with its vertices as they were given.
///
/// ```
/// use geoprefix_core::shape::Shape;
///
/// let line: Shape = "LINESTRING(7 46, 8 47)".parse()?;
/// assert_eq!(line.bbox().unwrap().to_string(), "(7,46,8,47)");
/// assert_eq!(Shape::from_stored(&line.to_stored())?, line);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Shape(pub(super) Geometry);

impl Shape {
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

    /// `None` for an empty shape.
    pub fn bbox(&self) -> Option<BBox> {
        let points = self.0.coords_iter().inspect(|_| interrupt::check()).map(flatten::snap);
        let bounds = edge::bounds(points)?;
        BBox::new(bounds.min().x, bounds.min().y, bounds.max().x, bounds.max().y).ok()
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
