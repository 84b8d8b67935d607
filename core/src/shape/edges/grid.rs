//! A uniform grid over a large shape, which answers for most points with one look-up.
//!
//! All of a cell that no edge comes near is inside the shape, or all of it is outside. So the first
//! answer in such a cell serves for the rest. Rounding can't spoil that: a point's column and row
//! never fall as its coordinates rise, so each cell is a rectangle, and an edge keeps to the cells
//! between those of its ends. The outermost cells go on for ever.

use std::cell::Cell;
use std::ops::RangeInclusive;

use geo_types::{Coord, Rect};

use super::edge::Edge;
use crate::interrupt;

/// A cell takes one byte, and an edge forty.
const CELLS_PER_EDGE: usize = 8;
/// A larger grid would not stay in the processor's cache.
const MAX_SIDE: usize = 512;

#[derive(Clone, Copy)]
enum State {
    NearAnEdge,
    NotYetAsked,
    /// Whether it is inside.
    Known(bool),
}

pub struct Grid {
    origin: Coord,
    /// Cells per degree.
    scale: Coord,
    side: usize,
    cells: Box<[Cell<State>]>,
}

impl Grid {
    /// Takes time in proportion to the number of edges. Long diagonal ones would take more, and
    /// leave few cells clear, so they get a grid of one cell.
    pub fn new(edges: &[Edge], bounds: Rect) -> Self {
        let mut grid =
            Self::clear(bounds, (CELLS_PER_EDGE * edges.len()).isqrt().clamp(1, MAX_SIDE));
        let spans = interrupt::checked(edges).map(|edge| grid.span(edge));
        let marks: usize = spans.map(|[columns, rows]| columns.count() * rows.count()).sum();
        if marks > 2 * CELLS_PER_EDGE * edges.len() {
            grid = Self::clear(bounds, 1);
        }
        for edge in interrupt::checked(edges) {
            let [columns, rows] = grid.span(edge);
            for row in rows {
                grid.cells[row * grid.side..][columns.clone()].fill(Cell::new(State::NearAnEdge));
            }
        }
        grid
    }

    fn clear(bounds: Rect, side: usize) -> Self {
        // A shape with no width still needs a finite scale.
        let scale = |degrees: f64| side as f64 / degrees.max(1e-9);
        Self {
            origin: bounds.min(),
            scale: Coord { x: scale(bounds.width()), y: scale(bounds.height()) },
            side,
            cells: vec![Cell::new(State::NotYetAsked); side * side].into(),
        }
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.cells)
    }

    /// Whether the shape contains `point`. `test` tells, where the grid can't.
    #[inline]
    pub fn contains(&self, point: Coord, test: impl FnOnce() -> bool) -> bool {
        let [column, row] = self.place(point);
        let cell = &self.cells[row * self.side + column];
        let state = cell.get();
        if let State::Known(is_inside) = state {
            return is_inside;
        }
        let is_inside = test();
        if matches!(state, State::NotYetAsked) {
            cell.set(State::Known(is_inside));
        }
        is_inside
    }

    /// The column and the row.
    #[inline]
    fn place(&self, point: Coord) -> [usize; 2] {
        let Coord { x, y } = point - self.origin;
        [x * self.scale.x, y * self.scale.y].map(|cells| (cells as u32 as usize).min(self.side - 1))
    }

    /// The columns and the rows of an edge's bounds.
    fn span(&self, edge: &Edge) -> [RangeInclusive<usize>; 2] {
        let (a, b) = (self.place(edge.a), self.place(edge.b));
        [0, 1].map(|axis| a[axis].min(b[axis])..=a[axis].max(b[axis]))
    }
}

#[cfg(test)]
mod tests {
    use geo::Intersects;
    use geo_types::{Coord, LineString, MultiPolygon, Polygon, Rect};

    use crate::shape::{Prepared, Shape};

    /// A ragged ring whose vertices are multiples of an eighth.
    fn ring(center: f64, radius: f64, vertices: u32) -> LineString {
        let vertex = |i: u32| {
            let angle = f64::from(i) / f64::from(vertices) * std::f64::consts::TAU;
            let reach = 8.0 * radius + f64::from(i % 3);
            (center + (reach * angle.cos()).round() / 8.0, (reach * angle.sin()).round() / 8.0)
        };
        (0..vertices).map(vertex).collect()
    }

    /// The frame makes the grid 64 cells wide and each cell half a degree, so that many vertices
    /// and points lie on the cells' borders.
    #[test]
    fn a_shape_answers_the_same_before_and_after_it_has_a_grid() {
        let speck = |at: f64| Rect::new((at, at), (at * 0.99, at * 0.99)).to_polygon();
        let polygons = MultiPolygon(vec![
            Polygon::new(ring(-2.0, 12.0, 300), vec![ring(-4.0, 5.0, 100)]),
            Polygon::new(ring(7.0, 7.0, 110), Vec::new()),
            speck(-16.0),
            speck(16.0),
        ]);
        let shape = Prepared::new(&Shape::new(polygons.clone().into()).unwrap());
        let eighths = || (-132..=132).map(|i| f64::from(i) / 8.0);
        for point in eighths().flat_map(|x| eighths().map(move |y| Coord { x, y })) {
            assert_eq!(shape.index.contains(point), polygons.intersects(&point), "{point:?}");
        }
        let grid = shape.index.grid.get().unwrap();
        let known = grid.cells.iter().filter(|cell| matches!(cell.get(), super::State::Known(_)));
        assert_eq!(grid.side, 64);
        assert!(known.count() > 3000);
    }
}
