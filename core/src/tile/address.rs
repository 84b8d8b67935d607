//! A tile's zoom, column and row, and where it is on the globe.

use std::f64::consts::PI;
use std::fmt;

use geo_types::Rect;

use crate::region::BBox;
use crate::{Error, ErrorKind, Key, Result, in_range};

/// The same limit as [`BBox::tile`] has.
const MAX_ZOOM: u32 = 29;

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

    /// The tile whose [`BBox::tile`] contains the key. `None` beyond Mercator's latitudes.
    pub fn of_key(key: Key, zoom: i32) -> Result<Option<Self>> {
        let zoom = in_range("zoom", zoom, 0..=MAX_ZOOM)?;
        let rows = f64::from(1u32 << zoom);
        // `BBox::tile` finds its edges with this very expression, so both round alike.
        let row = (1.0 - key.position().y.to_radians().tan().asinh() / PI) / 2.0 * rows;
        let x = key.steps().0.unbounded_shr(32 - zoom);
        Ok((0.0..rows).contains(&row).then_some(Self { zoom, x, y: row as u32 }))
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
        let exact = BBox::tile(self.zoom as i32, self.x(), self.y())?;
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
        let world = BBox::tile(0, 0, 0)?.expect("the world has keys");
        let on_map =
            |lat: f64| lat.clamp(world.southwest().position().y, world.northeast().position().y);
        BBox::new(low.x, on_map(low.y), high.x, on_map(high.y)).map(Some)
    }

    /// In degrees, with a margin in tile widths. Longitudes may run past ±180.
    pub(super) fn bounds(self, margin: f64) -> Rect {
        let (x, y, side) = (f64::from(self.x), f64::from(self.y), self.per_side());
        let lon = |column: f64| column / side * 360.0 - 180.0;
        let lat =
            |row: f64| (PI * (1.0 - 2.0 * row.clamp(0.0, side) / side)).sinh().atan().to_degrees();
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
