//! Joins places the short way round the globe, by letting longitudes run past ±180.

use geo_types::{Coord, LineString};

use crate::{curve::longitude, interrupt};

/// A vertex may be one turn past the antimeridian.
pub(crate) const MAX_LONGITUDE: f64 = 540.0;
/// Degrees by which the difference of two longitudes may be off, from rounding alone.
pub(crate) const ROUNDING: f64 = 1e-10;

/// The degrees east from one longitude to another, the short way. Half a turn keeps its sign.
pub(crate) fn short_step(from: f64, to: f64) -> f64 {
    to - from + correction(to - from)
}

/// The whole turns, in degrees, that bring a step within half a turn.
fn correction(step: f64) -> f64 {
    if step.abs() <= 180.0 + ROUNDING { 0.0 } else { -longitude::whole_turns(step) }
}

/// Moves each vertex of a path by whole turns, to within half a turn of the one before.
#[derive(Default)]
pub(crate) struct Unwrapper {
    last_given: Option<f64>,
    offset: f64,
}

impl Unwrapper {
    pub fn place(&mut self, vertex: Coord) -> Coord {
        if let Some(last) = self.last_given.replace(vertex.x) {
            self.offset += correction(vertex.x - last);
        }
        Coord { x: longitude::turn(vertex.x, self.offset), ..vertex }
    }
}

/// A line through the places. If it goes round the globe so often that it would pass the limit on
/// longitudes, it continues in a further line.
pub(crate) fn short_way_lines(places: impl IntoIterator<Item = Coord>) -> Vec<LineString> {
    let (mut lines, mut line) = (Vec::new(), Vec::new());
    let (mut unwrapper, mut previous) = (Unwrapper::default(), Coord::zero());
    for place in interrupt::checked(places) {
        let mut vertex = unwrapper.place(place);
        if vertex.x.abs() > MAX_LONGITUDE && !line.is_empty() {
            unwrapper.offset = longitude::whole_turns(longitude::wrap(previous.x) - previous.x);
            unwrapper.last_given = None;
            let restart = vec![unwrapper.place(previous)];
            lines.push(LineString(std::mem::replace(&mut line, restart)));
            vertex = unwrapper.place(place);
        }
        line.push(vertex);
        previous = place;
    }
    lines.push(LineString(line));
    lines
}
