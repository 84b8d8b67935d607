//! A polygon of one short ring, as a region that needs no tree of its edges.
//!
//! A join keeps many shapes, and asks each about a few keys. Its time then goes on fetching memory,
//! and this takes a fifth of what a [`Prepared`](super::Prepared) grows to. The polygon is cut into
//! horizontal stripes, each with a bit for every edge that enters it. A key's ray meets no other edge.

use geo_types::Coord;

use super::edges::{Edge, path_ends_inside};
use super::stored::{self, Part, snap};
use crate::curve::rect::bounds;
use crate::{Key, Rect, Region, Relation};

type EdgeSet = u128;
const STRIPES: usize = 16;

/// It gives the same answers as the prepared shape.
///
/// ```
/// use geoprefix_core::shape::{Shape, SmallPolygon};
/// use geoprefix_core::{Key, Region};
///
/// let triangle: Shape = "POLYGON((0 0, 4 0, 0 4, 0 0))".parse()?;
/// let region = SmallPolygon::from_stored(&triangle.to_stored()).unwrap();
/// assert!(region.contains(Key::new(2.0, 2.0)?) && !region.contains(Key::new(3.0, 2.0)?));
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub struct SmallPolygon {
    /// The last vertex repeats the first.
    ring: Box<[Coord]>,
    bounds: geo_types::Rect,
    stripes_per_degree: f64,
    stripes: [EdgeSet; STRIPES],
}

impl SmallPolygon {
    /// `None` for any other shape, and for one that runs past ±180.
    pub fn from_stored(stored: &[u8]) -> Option<Self> {
        (stored.len() <= EdgeSet::BITS as usize * size_of::<Coord>()).then_some(())?;
        let (mut found, mut parts) = (None, 0);
        let visit = |part: Part| {
            parts += 1;
            if let Part::Polygon(mut rings) = part
                && let (Some(ring), None) = (rings.next(), rings.next())
                && ring.is_on_map()
            {
                let mut vertices = Vec::with_capacity(stored.len() / size_of::<Coord>());
                vertices.extend(ring.vertices().map(snap));
                found = Some(vertices);
            }
        };
        stored::for_each(stored, visit).ok()?;
        let ring =
            found.filter(|ring| parts == 1 && ring.len() > 3 && ring.first() == ring.last())?;
        let bounds = bounds(ring.iter().copied())?;
        let stripes_per_degree = STRIPES as f64 / bounds.height().max(1e-9);
        let mut new = Self { ring: ring.into(), bounds, stripes_per_degree, stripes: [0; STRIPES] };
        for (number, ends) in new.ring.windows(2).enumerate() {
            let [a, b] = [ends[0].y, ends[1].y].map(|lat| new.stripe(lat));
            new.stripes[a.min(b)..=a.max(b)].iter_mut().for_each(|edges| *edges |= 1 << number);
        }
        Some(new)
    }

    /// It never falls as the latitude rises, so rounding can't hide an edge from a stripe.
    #[inline]
    fn stripe(&self, lat: f64) -> usize {
        (((lat - self.bounds.min().y) * self.stripes_per_degree) as u32 as usize).min(STRIPES - 1)
    }

    #[inline]
    fn edges(&self, mut set: EdgeSet) -> impl Iterator<Item = Edge> {
        std::iter::from_fn(move || {
            let number = set.checked_ilog2()? as usize;
            set ^= 1 << number;
            Some(Edge { a: self.ring[number], b: self.ring[number + 1], polygon: Some(0) })
        })
    }

    #[inline]
    fn contains_position(&self, point: Coord) -> bool {
        let outside = Coord { x: self.bounds.min().x - 1.0, ..point };
        path_ends_inside(&[], outside, point, self.edges(self.stripes[self.stripe(point.y)]))
    }
}

impl Region for SmallPolygon {
    fn contains(&self, key: Key) -> bool {
        self.contains_position(key.position())
    }

    fn relate(&self, rect: Rect) -> Relation {
        let rect = rect.positions();
        let stripes = &self.stripes[self.stripe(rect.min().y)..=self.stripe(rect.max().y)];
        let near = stripes.iter().fold(0, |all, edges| all | edges);
        if self.edges(near).any(|edge| edge.intersects_rect(rect)) {
            Relation::Border
        } else if self.contains_position(rect.min()) {
            Relation::Inside
        } else {
            Relation::Outside
        }
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        rect.intersection(Rect::of_degrees(self.bounds))
    }
}

#[cfg(test)]
mod tests {
    use geo_types::{LineString, Polygon};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::shape::{Prepared, Shape};

    /// Whole degrees, so that keys fall on vertices and edges, beside the map's own edges too.
    fn position() -> impl Strategy<Value = (f64, f64)> {
        let degrees = |limit: i32| prop_oneof![4 => -3..=3, 1 => Just(limit), 1 => Just(-limit)];
        (degrees(180).prop_map(f64::from), degrees(90).prop_map(f64::from))
    }

    #[test]
    fn other_shapes_are_left_to_the_edge_index() {
        for text in [
            "LINESTRING(0 0,4 0,0 4,0 0)",
            "POLYGON((0 0,9 0,0 9,0 0),(1 1,2 1,1 2,1 1))",
            "POLYGON((179 0,181 0,180 1,179 0))",
            "GEOMETRYCOLLECTION(POLYGON((0 0,4 0,0 4,0 0)),POINT(9 9))",
            "POLYGON EMPTY",
        ] {
            let stored = text.parse::<Shape>().unwrap().to_stored();
            assert!(SmallPolygon::from_stored(&stored).is_none(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn it_answers_as_the_prepared_shape_does(
            ring in prop::collection::vec(position(), 3..30),
            corners in prop::collection::vec((position(), position()), 40),
        ) {
            let closed: LineString = ring.iter().chain(&ring[..1]).copied().collect();
            let shape = Shape::new(Polygon::new(closed, Vec::new()).into()).unwrap();
            let small = SmallPolygon::from_stored(&shape.to_stored()).unwrap();
            let prepared = Prepared::new(&shape);
            for (a, b) in corners {
                let [a, b] = [a, b].map(|(lon, lat)| Key::new(lon, lat).unwrap());
                let [a_rect, b_rect] = [a, b].map(|key| crate::Cell::at(key, 14).rect());
                prop_assert_eq!(small.contains(a), prepared.contains(a));
                for rect in [a_rect, a_rect.hull(b_rect)] {
                    prop_assert_eq!(small.relate(rect), prepared.relate(rect));
                    prop_assert_eq!(small.trim(rect), prepared.trim(rect));
                }
            }
        }
    }
}
