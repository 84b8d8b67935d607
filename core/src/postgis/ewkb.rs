//! Reads a PostGIS value exactly as it is.
//!
//! The reader in [`format`](mod@crate::format) closes rings, drops empty members, and refuses other
//! SRIDs and coordinates off the map. PostGIS's answers depend on all of those, and [`read_point`]
//! decides a stored form, so this one mends nothing. It gives `None` for anything irregular.

use geo::{BoundingRect, Contains};
use geo_types::{Coord, LineString, Polygon, Rect};

use crate::format::MAX_VERTICES;
use crate::interrupt::{self, Steps};

const POINT: u32 = 1;
const LINE: u32 = 2;
const POLYGON: u32 = 3;
const COLLECTION: u32 = 7;

const Z_FLAG: u32 = 0x8000_0000;
const M_FLAG: u32 = 0x4000_0000;
const SRID_FLAG: u32 = 0x2000_0000;

/// Single precision holds every coordinate below this, with room to round.
const LARGEST_COORDINATE: f64 = 1e30;

/// The other operand of a predicate.
pub(super) enum Operand {
    Empty,
    Point(Coord),
    Parts(Parts),
}

/// At least one part. None is empty, and each ring is closed and has four vertices or more.
#[derive(Default)]
pub(super) struct Parts {
    pub points: Vec<Coord>,
    pub lines: Vec<LineString>,
    pub polygons: Vec<Polygon>,
    /// Whether it is a `GEOMETRYCOLLECTION`.
    pub is_collection: bool,
    /// Whether it is that or a multi-geometry, even of one member.
    pub has_members: bool,
}

impl Operand {
    pub fn bounds(&self) -> Option<Rect> {
        match self {
            Self::Empty => None,
            Self::Point(point) => Some(Rect::new(*point, *point)),
            Self::Parts(parts) => parts.bounds(),
        }
    }
}

impl Parts {
    /// The lines and the rings.
    pub fn paths(&self) -> impl Iterator<Item = &LineString> {
        interrupt::checked(self.lines.iter().chain(self.polygons.iter().flat_map(rings)))
    }

    pub fn vertices(&self) -> impl Iterator<Item = Coord> {
        interrupt::checked(self.points.iter().chain(self.paths().flatten())).copied()
    }

    pub fn bounds(&self) -> Option<Rect> {
        let corners =
            self.vertices().map(|vertex| (vertex, vertex)).reduce(|(min, max), (v, _)| {
                ((min.x.min(v.x), min.y.min(v.y)).into(), (max.x.max(v.x), max.y.max(v.y)).into())
            });
        corners.map(|(min, max)| Rect::new(min, max))
    }
}

pub(super) fn rings(polygon: &Polygon) -> impl Iterator<Item = &LineString> {
    std::iter::once(polygon.exterior()).chain(polygon.interiors())
}

pub(super) fn is_on_the_map(point: Coord) -> bool {
    point.x.abs() <= 180.0 && point.y.abs() <= 90.0
}

fn is_ordinary(vertex: Coord) -> bool {
    vertex.x.abs() < LARGEST_COORDINATE && vertex.y.abs() < LARGEST_COORDINATE
}

/// The SRID and the coordinates, if the bytes are one point and nothing more.
pub(super) fn read_point(bytes: &[u8]) -> Option<(i32, Coord)> {
    let mut reader = Reader::new(bytes);
    let (_, srid) = reader.header().filter(|&(kind, _)| kind == POINT)?;
    let point = reader.vertex()?;
    reader.rest.is_empty().then_some((srid, point))
}

/// The SRID and the operand.
///
/// Empty members beside others are irregular: in PostGIS 3.3 they can end `lw_dist2d_recursive`
/// early, and they put `point_in_multipolygon_rtree` out of step with its rings.
pub(super) fn read(bytes: &[u8]) -> Option<(i32, Operand)> {
    if let Some((srid, point)) = read_point(bytes).filter(|&(_, point)| is_ordinary(point)) {
        return Some((srid, Operand::Point(point)));
    }
    let (outer_kind, srid) = Reader::new(bytes).header()?;
    let mut reader = Reader::new(bytes);
    let mut parts = Parts {
        is_collection: outer_kind == COLLECTION,
        has_members: outer_kind > POLYGON,
        ..Parts::default()
    };
    // Members follow their collection's header, so one count does for any nesting.
    let (mut unread, mut has_empty, mut is_first) = (1u64, false, true);
    while unread > 0 {
        reader.steps.count();
        unread -= 1;
        let (kind, _) = reader.header()?;
        // A multi-geometry's code is that of its members, plus three.
        if !std::mem::take(&mut is_first) && !parts.is_collection && kind + 3 != outer_kind {
            return None;
        }
        has_empty |= match kind {
            POINT => reader.add_point(&mut parts)?,
            LINE => reader.add_line(&mut parts)?,
            POLYGON => reader.add_polygon(&mut parts)?,
            _ => {
                let members = reader.integer()?;
                unread += u64::from(members);
                members == 0
            }
        };
    }
    let is_empty = parts.vertices().next().is_none();
    let operand = if is_empty { Operand::Empty } else { Operand::Parts(parts) };
    (reader.rest.is_empty() && is_empty == has_empty).then_some((srid, operand))
}

struct Reader<'a> {
    rest: &'a [u8],
    is_little_endian: bool,
    /// The bytes of Z and M in each vertex.
    extra_bytes: usize,
    vertices: usize,
    steps: Steps,
}

impl<'a> Reader<'a> {
    fn new(rest: &'a [u8]) -> Self {
        Self { rest, is_little_endian: true, extra_bytes: 0, vertices: 0, steps: Steps::default() }
    }

    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (first, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*first)
    }

    fn integer(&mut self) -> Option<u32> {
        let bytes = self.take()?;
        Some(if self.is_little_endian {
            u32::from_le_bytes(bytes)
        } else {
            u32::from_be_bytes(bytes)
        })
    }

    fn number(&mut self) -> Option<f64> {
        let bytes = self.take()?;
        Some(if self.is_little_endian {
            f64::from_le_bytes(bytes)
        } else {
            f64::from_be_bytes(bytes)
        })
    }

    /// The type without its dimensions, and the SRID.
    fn header(&mut self) -> Option<(u32, i32)> {
        self.is_little_endian = self.take().filter(|&[order]| order <= 1)? == [1];
        let code = self.integer()?;
        // ISO WKB adds 1000 for Z and 2000 for M, where EWKB sets flags.
        let iso = code & !(Z_FLAG | M_FLAG | SRID_FLAG);
        let has_z = code & Z_FLAG != 0 || matches!(iso / 1000, 1 | 3);
        let has_m = code & M_FLAG != 0 || matches!(iso / 1000, 2 | 3);
        self.extra_bytes = 8 * (usize::from(has_z) + usize::from(has_m));
        let srid = if code & SRID_FLAG == 0 { 0 } else { self.integer()?.cast_signed() };
        (iso < 4000 && (POINT..=COLLECTION).contains(&(iso % 1000))).then_some((iso % 1000, srid))
    }

    fn vertex(&mut self) -> Option<Coord> {
        let vertex = Coord { x: self.number()?, y: self.number()? };
        self.rest = self.rest.get(self.extra_bytes..)?;
        self.vertices += 1;
        (self.vertices <= MAX_VERTICES).then_some(vertex)
    }

    fn path(&mut self) -> Option<LineString> {
        let count = self.integer()? as usize;
        let mut path = interrupt::vec_with_room(count.min(self.rest.len() / 16).min(MAX_VERTICES));
        for _ in 0..count {
            self.steps.count();
            path.push(self.vertex().filter(|&vertex| is_ordinary(vertex))?);
        }
        Some(LineString(path))
    }

    /// Like the next two, this tells whether the member was empty.
    fn add_point(&mut self, parts: &mut Parts) -> Option<bool> {
        let point = self.vertex()?;
        if point.x.is_nan() && point.y.is_nan() {
            return Some(true);
        }
        parts.points.push(is_ordinary(point).then_some(point)?);
        Some(false)
    }

    fn add_line(&mut self, parts: &mut Parts) -> Option<bool> {
        let line = self.path().filter(|line| line.0.len() != 1)?;
        let is_empty = line.0.is_empty();
        parts.lines.extend((!is_empty).then_some(line));
        Some(is_empty)
    }

    fn add_polygon(&mut self, parts: &mut Parts) -> Option<bool> {
        let Some(holes) = self.integer()?.checked_sub(1) else { return Some(true) };
        let mut ring = || self.path().filter(|ring| ring.0.len() >= 4 && ring.is_closed());
        let shell = ring()?;
        let holes: Vec<_> = (0..holes).map(|_| ring()).collect::<Option<_>>()?;
        // PostGIS takes a polygon's box from its shell alone, so a hole beyond that is irregular.
        if !holes.is_empty() {
            let bounds = shell.bounding_rect()?;
            let fits =
                |hole: &LineString| hole.bounding_rect().is_some_and(|b| bounds.contains(&b));
            interrupt::checked(&holes).all(fits).then_some(())?;
        }
        parts.polygons.push(Polygon::new(shell, holes));
        Some(false)
    }
}
