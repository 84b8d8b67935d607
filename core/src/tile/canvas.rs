//! Draws points, lines and polygons on a tile's grid: clips, projects, simplifies and rounds them.

use std::f64::consts::PI;

use geo_types::{Coord, Rect};

use super::address::{Tile, northing};
use super::{EXTENT, GridPath, GridPoint, MARGIN};
use crate::plane::clip::{HalfPlane, Window};
use crate::plane::simplify::{Vertex, simplify};
use crate::shape::stored::{Part, Path};
use crate::{Key, interrupt};

/// How far, in grid units, simplifying may move a path.
const TOLERANCE: f64 = 0.5;
/// How far, in grid units, a chord may be from the curve that an edge projects to.
const MAX_SAG: f64 = 0.25;
/// Simplifying can take quadratic time, so it takes at most this many edges at once.
const EDGES_PER_RUN: usize = 128;
/// A shape's longitudes reach ±540, and a tile's margin passes ±180.
const TURNS: [f64; 5] = [0.0, -360.0, 360.0, -720.0, 720.0];

/// What shows of one shape.
#[derive(Default)]
pub struct Drawing {
    pub points: Vec<GridPoint>,
    pub lines: Vec<GridPath>,
    /// The rings of each polygon, which may cross each other and wind either way.
    pub polygons: Vec<Vec<GridPath>>,
}

/// A tile with its margin.
pub struct Canvas {
    tile: Tile,
    window: Window,
    /// The width of the whole map, in grid units.
    world: f64,
    /// Where longitude 0 meets the equator, on the tile's grid.
    origin: Coord,
}

impl Canvas {
    pub fn new(tile: Tile) -> Self {
        let extent = f64::from(EXTENT);
        let world = tile.per_side() * extent;
        let offset = |index: i32| world / 2.0 - f64::from(index) * extent;
        let bounds = tile.bounds(f64::from(MARGIN) / extent);
        Self {
            tile,
            window: Window { min: bounds.min(), max: bounds.max() },
            world,
            origin: Coord { x: offset(tile.x()), y: offset(tile.y()) },
        }
    }

    /// Draws a part wherever it shows, which may be a whole turn of the globe from where it is.
    pub fn draw(&self, part: Part, drawing: &mut Drawing) {
        match part {
            Part::Point(point) => {
                let turns = self.turns(Rect::new(point, point));
                drawing.points.extend(turns.map(|turn| self.place(point, turn)));
            }
            Part::Line(line) => {
                for turn in bounds(&[line]).into_iter().flat_map(|bounds| self.turns(bounds)) {
                    let vertices = line.vertices().map(|v| v + turn);
                    self.window.clip_line(vertices, HalfPlane::crossing, |stretch| {
                        let line = self.trace(stretch);
                        if line.len() >= 2 {
                            drawing.lines.push(line);
                        }
                    });
                }
            }
            Part::Polygon(rings) => {
                let rings: &[Path] = &interrupt::checked(rings).collect::<Vec<_>>();
                for turn in bounds(rings).into_iter().flat_map(|bounds| self.turns(bounds)) {
                    let visible = interrupt::checked(rings).filter_map(|&r| self.ring(r, turn));
                    let polygon: Vec<_> = visible.collect();
                    if !polygon.is_empty() {
                        drawing.polygons.push(polygon);
                    }
                }
            }
        }
    }

    /// The moves by whole turns that bring some of `bounds` into the window.
    fn turns(&self, bounds: Rect) -> impl Iterator<Item = Coord> {
        TURNS.into_iter().map(|x| Coord { x, y: 0.0 }).filter(move |&turn| {
            self.window.outcode(bounds.min() + turn) & self.window.outcode(bounds.max() + turn) == 0
        })
    }

    /// Rounds a point to the grid, but never across an edge of the tile. A viewer draws a point only
    /// where it is from 0 to 4095, and that must be true in the one tile that has its key.
    fn place(&self, point: Coord, turn: Coord) -> GridPoint {
        let rounded = round(self.project(point + turn));
        if rounded.x % EXTENT != 0 && rounded.y % EXTENT != 0 {
            return rounded;
        }
        let Ok(key) = Key::new(point.x, point.y) else { return rounded };
        let Some(home) = Tile::containing(key, self.tile.zoom()) else { return rounded };
        let laps = ((point.x + turn.x - key.position().x) / 360.0).round();
        let column = f64::from(home.x()) + laps * self.tile.per_side();
        let keep_side = |value: i32, is_home: bool| match value {
            EXTENT if is_home => EXTENT - 1,
            0 if !is_home => -1,
            _ => value,
        };
        GridPoint::new(
            keep_side(rounded.x, column == f64::from(self.tile.x())),
            keep_side(rounded.y, home.y() == self.tile.y()),
        )
    }

    fn ring(&self, ring: Path, turn: Coord) -> Option<GridPath> {
        let mut ring = self.trace(&self.window.clip_ring(ring.vertices().map(|v| v + turn)));
        ring.pop();
        (ring.len() >= 3).then_some(ring)
    }

    #[inline]
    fn project(&self, degrees: Coord) -> Coord {
        self.origin + Coord { x: degrees.x / 360.0, y: -northing(degrees.y) } * self.world
    }

    /// Brings a clipped path onto the grid, with no point twice in a row.
    fn trace(&self, path: &[Coord]) -> GridPath {
        let Some(&first) = path.first() else { return Vec::new() };
        let mut projected = Vec::with_capacity(path.len());
        projected.push(self.project(first));
        for edge in interrupt::checked(path.windows(2)) {
            self.follow(edge[0], edge[1], self.project(edge[1]), &mut projected);
        }
        let mut traced = vec![round(projected[0])];
        for start in (0..projected.len() - 1).step_by(EDGES_PER_RUN) {
            interrupt::check();
            let end = projected.len().min(start + EDGES_PER_RUN + 1);
            simplify(&projected[start..end], TOLERANCE * TOLERANCE, &mut |&p| {
                traced.push(round(p))
            });
        }
        traced.dedup();
        traced
    }

    /// Extends `projected` along the edge from `a`, where it ends now, to `b`, which projects to
    /// `end`. An edge that is straight in degrees is a curve on the map, so a long one is halved.
    fn follow(&self, a: Coord, b: Coord, end: Coord, projected: &mut Vec<Coord>) {
        let chord = end - projected[projected.len() - 1];
        // On a map of radius r, y'' = y'² sin(latitude) / r. So the sag is about dy² / 8r at most.
        if chord.x.abs() > MAX_SAG && chord.y * chord.y * PI > 4.0 * MAX_SAG * self.world {
            let middle = (a + b) / 2.0;
            self.follow(a, middle, self.project(middle), projected);
            self.follow(middle, b, end, projected);
        } else {
            projected.push(end);
        }
    }
}

/// `None` if the paths have no vertex.
fn bounds(paths: &[Path]) -> Option<Rect> {
    let mut min = Coord { x: f64::INFINITY, y: f64::INFINITY };
    let mut max = -min;
    // Unlike `f64::min`, these need not allow for NaN, and take one instruction.
    let least = |a: f64, b: f64| if a < b { a } else { b };
    let greatest = |a: f64, b: f64| if a > b { a } else { b };
    for path in interrupt::checked(paths) {
        for vertex in path.vertices() {
            min = Coord { x: least(min.x, vertex.x), y: least(min.y, vertex.y) };
            max = Coord { x: greatest(max.x, vertex.x), y: greatest(max.y, vertex.y) };
        }
    }
    (min.x <= max.x).then(|| Rect::new(min, max))
}

#[inline]
fn round(point: Coord) -> GridPoint {
    // Every point is right of and below this corner, so truncating rounds down.
    let nearest = |value: f64| (value + f64::from(EXTENT) + 0.5) as i32 - EXTENT;
    GridPoint::new(nearest(point.x), nearest(point.y))
}

/// A projected point. Its distances are squared, which saves taking roots.
impl Vertex for Coord {
    const FREE_DEPTH: u32 = EDGES_PER_RUN as u32;

    #[inline]
    fn distance_from(&start: &Self, &end: &Self) -> impl Fn(&Self) -> f64 {
        let dot = |a: Coord, b: Coord| a.x * b.x + a.y * b.y;
        let chord = end - start;
        let scale = 1.0 / dot(chord, chord).max(f64::MIN_POSITIVE);
        move |&point| {
            let offset = point - start;
            let away = offset - chord * (dot(offset, chord) * scale).clamp(0.0, 1.0);
            dot(away, away)
        }
    }
}
