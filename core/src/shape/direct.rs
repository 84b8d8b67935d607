//! Reads a small stored shape straight into edges, with no geometry in between.
//!
//! It takes only the ordinary case: no collection, no empty part, closed rings, and every vertex on
//! the globe. It gives `None` for anything else, damaged bytes included, and the general reader in
//! [`codec`](super::codec) then gives the shape or the error.

use geo_types::Coord;

use super::codec;
use super::edge::{Edge, PolygonId};
use super::flatten::{add_path, snap};
use crate::interrupt;

/// So few that reading them needs no check for a cancellation or for the limit on vertices.
const MAX_BYTES: usize = 4096;
const POSITION_BYTES: usize = 16;

/// The same edges as [`flatten::edges`](super::flatten::edges) gives, in the same order.
#[inline]
pub(super) fn edges(stored: &[u8]) -> Option<Vec<Edge>> {
    let (&kind, bytes) = codec::stored_geometry(stored)?.split_first()?;
    if bytes.len() > MAX_BYTES {
        return None;
    }
    let mut reader =
        Reader { bytes, edges: interrupt::vec_with_room(bytes.len() / POSITION_BYTES) };
    // Types 4 to 6 are lists of types 1 to 3.
    let parts = if kind > 3 { reader.count()? } else { 1 };
    for part in 0..parts {
        match kind {
            1 | 4 => reader.path(1, None)?,
            2 | 5 => reader.counted_path(None)?,
            3 | 6 => (0..reader.count()?).try_for_each(|_| reader.counted_path(Some(part)))?,
            _ => return None,
        }
    }
    reader.bytes.is_empty().then_some(reader.edges)
}

struct Reader<'a> {
    bytes: &'a [u8],
    edges: Vec<Edge>,
}

impl Reader<'_> {
    /// The length of a list that is not empty.
    #[inline]
    fn count(&mut self) -> Option<u32> {
        let (count, rest) = self.bytes.split_first_chunk()?;
        self.bytes = rest;
        Some(u32::from_be_bytes(*count)).filter(|&count| count > 0)
    }

    #[inline]
    fn counted_path(&mut self, polygon: Option<PolygonId>) -> Option<()> {
        let count = self.count()?;
        self.path(count as usize, polygon)
    }

    #[inline]
    fn path(&mut self, count: usize, polygon: Option<PolygonId>) -> Option<()> {
        let positions = self.bytes.as_chunks::<POSITION_BYTES>().0.get(..count)?;
        self.bytes = &self.bytes[size_of_val(positions)..];
        let vertices = positions.iter().map(|&bytes| {
            let bits = u128::from_be_bytes(bytes);
            Coord { x: f64::from_bits((bits >> 64) as u64), y: f64::from_bits(bits as u64) }
        });
        let is_on_globe = vertices.clone().all(|v| v.x.abs() <= 180.0 && v.y.abs() <= 90.0);
        let is_open_ring =
            polygon.is_some() && vertices.clone().next() != vertices.clone().next_back();
        (is_on_globe && !is_open_ring)
            .then(|| add_path(&mut self.edges, vertices.map(snap), polygon))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::{HEADER_BYTES, Prepared, Shape, flatten};

    fn list(items: impl Strategy<Value = Vec<u8>>, most: usize) -> impl Strategy<Value = Vec<u8>> {
        let length = prop_oneof![1 => Just(0), 20 => 1..=most];
        (prop::collection::vec(items, most), length).prop_map(|(items, length)| {
            [&(length as u32).to_be_bytes()[..], &items[..length].concat()].concat()
        })
    }

    fn position() -> impl Strategy<Value = Vec<u8>> {
        let degrees = |limit: f64| {
            let odd = vec![-0.0, 1e-200, limit, -limit, limit + 5e-8, limit + 1.0, 600.0, f64::NAN];
            prop_oneof![20 => (0..3).prop_map(f64::from), 20 => -limit..limit, 1 => prop::sample::select(odd)]
        };
        (degrees(180.0), degrees(90.0))
            .prop_map(|(x, y)| [x.to_be_bytes(), y.to_be_bytes()].concat())
    }

    /// Most rings are closed, by repeating their first vertex.
    fn polygon() -> impl Strategy<Value = Vec<u8>> {
        let ring =
            (list(position(), 4), prop::bool::weighted(0.9)).prop_map(|(mut ring, close)| {
                if close && ring.len() > 4 {
                    ring[3] += 1;
                    ring.extend_from_within(4..20);
                }
                ring
            });
        list(ring, 2)
    }

    fn stored() -> impl Strategy<Value = Vec<u8>> {
        let geometry = prop_oneof![
            (Just(1), position()),
            (Just(2), list(position(), 8)),
            (Just(3), polygon()),
            (Just(4), list(position(), 3)),
            (Just(5), list(list(position(), 4), 3)),
            (Just(6), list(polygon(), 3)),
            (Just(7), list(position().prop_map(|point| [vec![1], point].concat()), 2)),
        ];
        geometry.prop_map(|(kind, body)| [vec![1; HEADER_BYTES], vec![kind], body].concat())
    }

    #[test]
    fn ordinary_shapes_are_read_directly() {
        for text in [
            "POINT(180 90)",
            "LINESTRING(0 0,1 1,2 0)",
            "POLYGON((0 0,4 0,0 4,0 0),(1 1,2 1,1 2,1 1))",
            "MULTIPOINT(1 2,3 4)",
            "MULTILINESTRING((0 0,1 1))",
            "MULTIPOLYGON(((0 0,1 0,0 1,0 0)),((5 5,6 5,5 6,5 5)))",
        ] {
            assert!(super::edges(&text.parse::<Shape>().unwrap().to_stored()).is_some(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn both_readers_agree_even_on_damaged_bytes(
            whole in stored(),
            place in any::<prop::sample::Index>(),
            byte in prop_oneof![0..9u8, any::<u8>()],
        ) {
            let changed = |place: usize| [&whole[..place], &[byte], &whole[place + 1..]].concat();
            let place = place.index(whole.len());
            let (cut, longer) = (whole[..place].to_vec(), [&whole[..], &[byte]].concat());
            for bytes in [changed(0), changed(HEADER_BYTES), changed(place), cut, longer, whole] {
                let general = Shape::from_stored(&bytes).map(|shape| flatten::edges(shape.geometry()));
                if let Some(edges) = super::edges(&bytes) {
                    // The debugging form tells -0 from 0.
                    prop_assert_eq!(format!("{:?}", Some(edges)), format!("{:?}", general.as_ref().ok()));
                }
                let prepared = Prepared::from_stored(&bytes).map(|shape| shape.edge_count());
                prop_assert_eq!(prepared, general.map(|edges| edges.len()));
            }
        }
    }
}
