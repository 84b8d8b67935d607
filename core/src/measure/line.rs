//! Joins keys into a line.

use geo_types::{Coord, LineString, MultiLineString};

use super::parts::single_or;
use crate::geometry::{MAX_LONGITUDE, MAX_VERTICES, too_many_vertices};
use crate::shape::Shape;
use crate::{Key, Result, axis, interrupt, memory};

/// A line whose every edge goes the short way round, so its longitudes may run past ±180.
///
/// ```
/// use geoprefix_core::{Key, measure::LineBuilder};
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
        memory::push(&mut self.0, key);
        Ok(())
    }

    /// A lone key is written twice, as GeoJSON asks. A trip that goes round the globe so often that
    /// it would pass the limit on longitudes continues in a further line.
    pub fn finish(&self) -> Result<Shape> {
        let (mut lines, mut line) = (Vec::new(), Vec::<Coord>::new());
        for key in interrupt::checked(&self.0) {
            let mut vertex = key.position();
            if let Some(&last) = line.last() {
                if beside(vertex, last).x.abs() > MAX_LONGITUDE {
                    let restart = vec![Coord { x: axis::wrap(last.x), ..last }];
                    memory::push(&mut lines, LineString(std::mem::replace(&mut line, restart)));
                }
                vertex = beside(vertex, line[line.len() - 1]);
            }
            memory::push(&mut line, vertex);
        }
        if let [only] = line[..] {
            line.push(only);
        }
        memory::push(&mut lines, LineString(line));
        Shape::new(single_or(lines, MultiLineString))
    }
}

/// The same place, written within half a turn of `other`.
fn beside(vertex: Coord, other: Coord) -> Coord {
    let turns = ((other.x - vertex.x) / 360.0).round_ties_even();
    Coord { x: axis::turn(vertex.x, 360.0 * turns), ..vertex }
}
