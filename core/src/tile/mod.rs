//! Web Mercator tiles, and layers of Mapbox Vector Tiles (MVT) 2.1.
//!
//! A shape is read from its stored bytes and clipped in degrees, so that only the vertices
//! that show are projected and simplified (`canvas`). Its polygons are then made valid on the
//! tile's grid (`repair`), and a [`Layer`] encodes it with its properties.
//!
//! ```
//! use geoprefix_core::Key;
//! use geoprefix_core::tile::{About, Layer, Tile};
//!
//! let berlin = Key::new(13.405, 52.52)?;
//! let tile = Tile::of_key(berlin, 10)?.unwrap();
//! assert_eq!(tile.to_string(), "10/550/335");
//!
//! let mut layer = Layer::new("cities", tile)?;
//! layer.add_key(berlin, About { properties: Some(r#"{"name": "Berlin"}"#), id: Some(7) })?;
//! assert!(!layer.to_bytes().is_empty());
//! # Ok::<(), geoprefix_core::Error>(())
//! ```

mod address;
mod canvas;
mod commands;
mod layer;
mod properties;
mod repair;

pub use address::Tile;
pub use layer::{About, Layer};

/// The width of a tile, in the units of its grid.
const EXTENT: i32 = 4096;
/// How far a drawing runs past each side, so that strokes and symbols are not cut at the seams.
const MARGIN: i32 = 256;

/// A point of the grid, counted east and south from the tile's north-west corner.
type GridPoint = i_overlay::i_float::int::point::IntPoint<i32>;
/// A line, or a ring whose first point is not repeated.
type GridPath = Vec<GridPoint>;
