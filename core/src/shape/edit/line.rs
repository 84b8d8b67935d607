//! Joins keys into a line.

use geo_types::MultiLineString;

use crate::format::{MAX_VERTICES, too_many_vertices};
use crate::plane::{parts::single_or, short_way::short_way_lines};
use crate::shape::Shape;
use crate::{Key, Result};

/// A line whose every edge goes the short way round, so its longitudes may run past ±180.
///
/// ```
/// use geoprefix_core::{Key, shape::edit::LineBuilder};
///
/// let mut trip = LineBuilder::default();
/// trip.add(Key::new(179.0, 0.0)?)?;
/// trip.add(Key::new(-179.0, 1.0)?)?;
/// assert_eq!(trip.finish()?, "LINESTRING(179 0, 181 1)".parse()?);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(Default)]
pub struct LineBuilder(Vec<Key>);

impl LineBuilder {
    pub fn add(&mut self, key: Key) -> Result<()> {
        if self.0.len() == MAX_VERTICES {
            return Err(too_many_vertices());
        }
        self.0.push(key);
        Ok(())
    }

    /// A lone key is written twice, as GeoJSON asks. A trip that goes round the globe so often that
    /// it would pass the limit on longitudes continues in a further line.
    pub fn finish(&self) -> Result<Shape> {
        let again = self.0.first().filter(|_| self.0.len() == 1);
        let lines = short_way_lines(self.0.iter().chain(again).map(|key| key.position()));
        Shape::new(single_or(lines, MultiLineString))
    }
}
