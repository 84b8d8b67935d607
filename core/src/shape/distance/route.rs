//! Linear referencing: how far along a line a place lies, and what lies so far along it.

use geo::CoordsIter;
use geo_types::{Coord, Geometry, LineString, MultiLineString, Point};

use super::closest::{ClosestPoint, Nearest};
use super::flat::Flat;
use crate::curve::longitude::TURN;
use crate::plane::parts::{lines, members, polygons, rings, single_or};
use crate::region::geodesy::{DistanceBounds, Origin};
use crate::shape::edges::{Edge, EdgeBox, EdgeIndex, Visitor};
use crate::shape::integral::edge_length;
use crate::shape::stored::snap;
use crate::shape::value::Shape;
use crate::{Error, ErrorKind, Key, Result, interrupt};

/// Two passes of a route whose distances differ by fewer metres than this are equally near.
const TIE: f64 = 1e-7;

/// A line's edges in the order of travel. Unlike a prepared shape's, they are not cut at the
/// antimeridian.
///
/// ```
/// use geoprefix_core::{Key, shape::Route};
///
/// let route = Route::new(&"LINESTRING(179 0, 181 0)".parse()?)?;
/// assert_eq!(route.locate(Key::new(180.0, 0.5)?).unwrap().round(), 111_319.0);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub struct Route {
    index: EdgeIndex,
    /// The metres travelled before each edge, and then in all.
    travelled: Vec<f64>,
}

impl Route {
    /// Takes a line, or several, which are travelled in turn. The gaps between them count nothing.
    pub fn new(shape: &Shape) -> Result<Self> {
        let mut edges = edges_of_lines(shape.geometry())?;
        edges.shrink_to_fit();
        let ends = interrupt::checked(&edges).scan(0.0, |total, edge| {
            *total += edge_length(edge.a, edge.b);
            Some(*total)
        });
        let mut travelled = interrupt::vec_with_room(edges.len() + 1);
        travelled.extend(std::iter::once(0.0).chain(ends));
        Ok(Self { index: EdgeIndex::new(edges), travelled })
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.travelled[..]) + self.index.bytes()
    }

    /// Metres from the start. Where the route passes the same place twice, the first pass counts.
    /// `None` if it is empty.
    pub fn locate(&self, key: Key) -> Option<f64> {
        self.index.edges.first()?;
        let origin = Origin::new(key);
        let found = ClosestPoint::by_geodesic(&origin, &self.index);
        let best = found.polished(&origin, &self.index.edges[found.edge]);
        let mut first_pass = FirstPass { origin: &origin, limit: best.meters + TIE, best };
        self.index.walk(&mut first_pass);

        let Nearest { edge: number, mut position, .. } = first_pass.best;
        let (edge, start, end) =
            (self.index.edges[number], self.travelled[number], self.travelled[number + 1]);
        if edge.a.y == edge.b.y && (position.x - edge.a.x).abs() >= TURN {
            // An edge along a parallel may lap the globe.
            position.x = edge.a.x + (position.x - edge.a.x) % TURN;
        }
        Some((start + edge_length(edge.a, position)).min(end))
    }

    /// The place so many metres from the start, or the end that they are past. `None` if it is empty.
    pub fn interpolate(&self, meters: f64) -> Result<Option<Key>> {
        self.place_at(meters)?.map(|(_, position)| position.try_into()).transpose()
    }

    /// The stretch between two distances from the start, which is a point if it has no length.
    pub fn substring(&self, from: f64, to: f64) -> Result<Shape> {
        let ends = self.place_at(from)?.zip(self.place_at(to)?);
        if from > to {
            let message = format!("start {from} is past end {to}");
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                message,
                "Give the smaller distance first.",
            ));
        }
        let Some(((first, start), (last, end))) = ends else {
            return Shape::new(LineString(Vec::new()).into());
        };
        let mut lines: Vec<LineString> = Vec::new();
        for number in interrupt::checked(first..=last) {
            let Edge { a, b, .. } = self.index.edges[number];
            let (a, b) =
                (if number == first { start } else { a }, if number == last { end } else { b });
            match lines.last_mut() {
                _ if a == b => {}
                Some(line) if line.0.last() == Some(&a) => line.0.push(b),
                _ => lines.push(LineString(vec![a, b])),
            }
        }
        Shape::new(if lines.is_empty() {
            Point(start).into()
        } else {
            single_or(lines, MultiLineString)
        })
    }

    /// The number of the first edge that reaches so far, and the place on it.
    fn place_at(&self, meters: f64) -> Result<Option<(usize, Coord)>> {
        if meters.is_nan() {
            let hint = "Give the metres from the line's start.";
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                "distance NaN is out of range",
                hint,
            ));
        }
        let Some(last) = self.index.edges.len().checked_sub(1) else { return Ok(None) };
        let number = self.travelled[1..].partition_point(|&end| end < meters).min(last);
        let (edge, start, end) =
            (self.index.edges[number], self.travelled[number], self.travelled[number + 1]);
        Ok(Some((
            number,
            match meters {
                _ if meters <= start => edge.a,
                _ if meters >= end => edge.b,
                _ => along_edge(&edge, meters - start, end - start),
            },
        )))
    }
}

/// The place so many metres along an edge of this length. The speed along it changes with the latitude,
/// so the place is bracketed: by proportion, and every other time by halving, which can't stall.
fn along_edge(edge: &Edge, meters: f64, length: f64) -> Coord {
    const STEPS: usize = 100;
    const CLOSE_ENOUGH: f64 = 1e-6;
    let (mut before, mut after, mut place) = ((0.0, 0.0), (1.0, length), edge.a);
    for step in 0..STEPS {
        let share = if step % 2 == 0 { (meters - before.1) / (after.1 - before.1) } else { 0.5 };
        let fraction = before.0 + (after.0 - before.0) * share;
        place = edge.a + (edge.b - edge.a) * fraction;
        match edge_length(edge.a, place) {
            reached if (reached - meters).abs() <= CLOSE_ENOUGH => break,
            reached if reached < meters => before = (fraction, reached),
            reached => after = (fraction, reached),
        }
    }
    place
}

fn edges_of_lines(geometry: &Geometry) -> Result<Vec<Edge>> {
    let mut edges = Vec::new();
    for member in interrupt::checked(members(geometry)) {
        if polygons(member).iter().flat_map(rings).next().is_some() {
            return Err(not_a_line("polygon", "Use zshape_boundary to measure along its rings."));
        } else if lines(member).is_empty() && member.coords_count() > 0 {
            return Err(not_a_line("point", "Pass a LineString or a MultiLineString."));
        }
        for line in interrupt::checked(lines(member)) {
            // A line of one vertex is an edge of no length.
            let pairs = interrupt::checked(line.0.windows(line.0.len().clamp(1, 2)));
            let ends = pairs.map(|pair| (snap(pair[0]), snap(pair[pair.len() - 1])));
            edges.extend(ends.map(|(a, b)| Edge { a, b, polygon: None }));
        }
    }
    Ok(edges)
}

fn not_a_line(found: &str, hint: &str) -> Error {
    Error::new(ErrorKind::InvalidArgument, format!("cannot measure along a {found}"), hint)
}

/// Looks for an earlier edge that comes as near as the best.
struct FirstPass<'a> {
    origin: &'a Origin,
    limit: f64,
    best: Nearest,
}

impl Visitor for FirstPass<'_> {
    fn bound(&mut self, node: &EdgeBox) -> f64 {
        let DistanceBounds { least, greatest } =
            DistanceBounds::of_chord(node.least_chord(self.origin));
        if (least..=greatest).contains(&self.limit) {
            node.least_geodesic(self.origin) - TIE
        } else {
            least
        }
    }

    fn limit(&self) -> f64 {
        self.limit
    }

    fn visit(&mut self, start: usize, edges: &[Edge]) {
        let flat = Flat::new(self.origin);
        let beyond = flat.surely_beyond(self.limit);
        for (number, edge) in (start..self.best.edge).zip(edges) {
            if flat.squared(edge) <= beyond {
                let found =
                    ClosestPoint::along(self.origin, number, edge).polished(self.origin, edge);
                if found.meters <= self.limit {
                    self.best = found;
                    return;
                }
            }
        }
    }
}
