//! The Web Mercator projection, and a tile's zoom, column and row in it.

use std::f64::consts::PI;
use std::fmt;

use geo_types::Rect;

use crate::curve::axis::LAT;
use crate::region::BBox;
use crate::{Error, ErrorKind, Key, Result, in_range};

/// Beyond this zoom, a tile near a pole is under one step high.
const MAX_ZOOM: u32 = 29;

/// How far down the map a latitude is, from 0 at its northern edge to 1 at its southern.
fn map_y(lat: f64) -> f64 {
    (1.0 - lat.to_radians().tan().asinh() / PI) / 2.0
}

/// The inverse of [`map_y`].
fn latitude(y: f64) -> f64 {
    (PI * (1.0 - 2.0 * y)).sinh().atan().to_degrees()
}

/// `0.5 - map_y(lat)`, in a quicker form for drawing. It rounds differently, so it must not decide
/// which tile has a key.
#[inline]
pub(super) fn northing(lat: f64) -> f64 {
    let sine = lat.to_radians().sin();
    ((1.0 + sine) / (1.0 - sine)).ln() / (4.0 * PI)
}

/// A tile of the XYZ scheme, whose columns count from the west and rows from the north.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    zoom: u32,
    x: u32,
    y: u32,
}

impl Tile {
    pub fn new(zoom: i32, x: i32, y: i32) -> Result<Self> {
        let zoom = in_range("zoom", zoom, 0..=MAX_ZOOM)?;
        let last = (1 << zoom) - 1;
        Ok(Self { zoom, x: in_range("tile x", x, 0..=last)?, y: in_range("tile y", y, 0..=last)? })
    }

    /// The tile whose [box](Self::bbox) contains the key. `None` beyond Mercator's latitudes.
    pub fn of_key(key: Key, zoom: i32) -> Result<Option<Self>> {
        Ok(Self::containing(key, in_range("zoom", zoom, 0..=MAX_ZOOM)?))
    }

    pub(super) fn containing(key: Key, zoom: u32) -> Option<Self> {
        let rows = f64::from(1u32 << zoom);
        let row = map_y(key.position().y) * rows;
        let x = key.steps().0.unbounded_shr(32 - zoom);
        (0.0..rows).contains(&row).then_some(Self { zoom, x, y: row as u32 })
    }

    pub(super) fn zoom(self) -> u32 {
        self.zoom
    }

    pub fn x(self) -> i32 {
        self.x as i32
    }

    pub fn y(self) -> i32 {
        self.y as i32
    }

    /// The number of columns, and of rows, at this zoom.
    pub(super) fn per_side(self) -> f64 {
        f64::from(1u32 << self.zoom)
    }

    /// The keys whose positions the usual `floor` formula puts in the tile. So it contains its west
    /// and north edges, and the last column contains longitude 180 too.
    ///
    /// `None` if it is too thin to contain a key, as a few are at zoom 29 beyond latitude 84.8.
    pub fn keys(self) -> Option<BBox> {
        let (south, north) = (self.top_step(self.y + 1) + 1, self.top_step(self.y));
        // Columns begin where steps do, and a key's position lies within its step.
        let west = self.x.unbounded_shl(32 - self.zoom);
        let rect = crate::Rect { west, south, east: west | u32::MAX >> self.zoom, north };
        // Positions are up to 6e-8 degrees apart, which is more than the thinnest tiles' height.
        (south <= north).then(|| rect.into())
    }

    /// The northernmost latitude step whose position is in this row of tiles, or south of it.
    fn top_step(self, row: u32) -> u32 {
        let y = f64::from(row) / self.per_side();
        let edge = LAT.step(latitude(y));
        // The edge runs through a step, whose position may be on either side of it.
        (edge - 1..=edge + 1).rev().find(|&step| map_y(LAT.position(step)) >= y).unwrap_or(edge - 2)
    }

    /// The tile's keys, and those within `margin` tile widths of each side. The box wraps round the
    /// antimeridian, and stops at Mercator's last latitudes. A negative margin shrinks it.
    pub fn bbox(self, margin: f64) -> Result<Option<BBox>> {
        if !(-0.5..f64::INFINITY).contains(&margin) {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("tile margin {margin:?} is out of range"),
                "Use a finite fraction of the tile's width, such as 0.0625. The least is -0.5.",
            ));
        }
        let exact = self.keys();
        if margin == 0.0 {
            return Ok(exact);
        }
        let bounds = self.bounds(margin.min(self.per_side()));
        let (mut low, mut high) = (bounds.min(), bounds.max());
        if let Some(exact) = exact.filter(|_| margin > 0.0) {
            // However thin the margin, rounding must not cost the tile any of its own keys.
            low.y = low.y.min(exact.southwest().position().y);
            high.y = high.y.max(exact.northeast().position().y);
        }
        let world = Self { zoom: 0, x: 0, y: 0 }.keys().expect("the world has keys");
        let on_map =
            |lat: f64| lat.clamp(world.southwest().position().y, world.northeast().position().y);
        BBox::new(low.x, on_map(low.y), high.x, on_map(high.y)).map(Some)
    }

    /// In degrees, with a margin in tile widths. Longitudes may run past ±180.
    pub(super) fn bounds(self, margin: f64) -> Rect {
        let (x, y, side) = (f64::from(self.x), f64::from(self.y), self.per_side());
        let lon = |column: f64| column / side * 360.0 - 180.0;
        let lat = |row: f64| latitude(row.clamp(0.0, side) / side);
        Rect::new(
            (lon(x - margin), lat(y + 1.0 + margin)),
            (lon(x + 1.0 + margin), lat(y - margin)),
        )
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.zoom, self.x, self.y)
    }
}
