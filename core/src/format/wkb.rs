//! Reads well-known binary (WKB), ISO or extended, in either byte order, and a GeoPackage's blobs.
//!
//! `geozero` reads each point, line and polygon. Collections are walked here, because `geozero`
//! neither limits their depth nor checks the types and SRIDs of their members.

use geo_types::{Coord, Geometry, GeometryCollection, LineString, Point};
use geo_types::{MultiLineString, MultiPoint, MultiPolygon};
use geozero::GeomProcessor;
use geozero::error::GeozeroError;
use geozero::wkb::{WkbDialect, process_wkb_type_geom};

use super::crs::check_crs;
use super::fault::{Fault, Parsed};
use super::limits::{MAX_NESTING, too_deep};
use super::tally::Tally;
use crate::interrupt::{self, Steps};
use crate::{Error, ErrorKind, Result};

const POINT: u32 = 1;
const LINE: u32 = 2;
const POLYGON: u32 = 3;
const MULTI_POINT: u32 = 4;
const MULTI_LINE: u32 = 5;
const MULTI_POLYGON: u32 = 6;
const COLLECTION: u32 = 7;

/// The bits of a type code with which extended WKB announces Z, M and an SRID.
const EXTENDED_FLAGS: u32 = 0xE000_0000;
const SRID_FLAG: u32 = 0x2000_0000;

/// A geometry within the limits, with valid coordinates and closed rings. Z and M are dropped.
pub(crate) fn from_wkb(bytes: &[u8]) -> Result<Geometry> {
    parse(bytes).map_err(|fault| match fault {
        Fault::Refused(error) => error,
        Fault::Syntax(cause) => {
            let start: String = bytes.iter().take(24).map(|byte| format!("{byte:02x}")).collect();
            let message = format!("invalid WKB of {} bytes, starting \\x{start}", bytes.len());
            let hint = "Give a whole WKB or EWKB value, such as the result of ST_AsBinary.";
            Error::new(ErrorKind::DamagedBinary, message, hint).because(cause)
        }
    })
}

pub(super) fn parse(bytes: &[u8]) -> Parsed<Geometry> {
    let mut reader = Reader { rest: bytes, tally: Tally::default() };
    if bytes.starts_with(b"GP") {
        reader.geopackage_header()?;
    }
    let geometry = reader.geometry(0)?;
    match reader.rest.len() {
        0 => Ok(geometry),
        extra => Err(Fault::Syntax(format!("{extra} bytes follow the geometry"))),
    }
}

fn cut_short() -> Fault {
    Fault::Syntax("the WKB is cut short, or has a count larger than its bytes".into())
}

struct Header {
    is_little_endian: bool,
    dialect: WkbDialect,
    /// The type code, without dimensions.
    kind: u32,
}

struct Reader<'a> {
    rest: &'a [u8],
    tally: Tally,
}

impl Reader<'_> {
    fn take<const N: usize>(&mut self) -> Parsed<[u8; N]> {
        let (first, rest) = self.rest.split_first_chunk().ok_or_else(cut_short)?;
        self.rest = rest;
        Ok(*first)
    }

    fn integer(&mut self, is_little_endian: bool) -> Parsed<u32> {
        self.take().map(if is_little_endian { u32::from_le_bytes } else { u32::from_be_bytes })
    }

    fn header(&mut self) -> Parsed<Header> {
        let is_little_endian = match self.take()? {
            [order @ (0 | 1)] => order == 1,
            [other] => return Err(Fault::Syntax(format!("{other} is not a WKB byte order"))),
        };
        let code = self.integer(is_little_endian)?;
        // ISO WKB adds 1000 for Z and 2000 for M.
        let (dialect, kind) = match code {
            ..4000 => (WkbDialect::Wkb, code % 1000),
            _ => (WkbDialect::Ewkb, code & !EXTENDED_FLAGS),
        };
        match kind {
            POINT..=COLLECTION => {}
            8..=17 => {
                return Err(Fault::Syntax(format!(
                    "curves and surfaces are not supported; use lines or polygons for WKB type {kind}"
                )));
            }
            _ => return Err(Fault::Syntax(format!("{code} is not a WKB type"))),
        }
        if code & SRID_FLAG != 0 {
            self.srid(is_little_endian)?;
        }
        Ok(Header { is_little_endian, dialect, kind })
    }

    fn srid(&mut self, is_little_endian: bool) -> Parsed<()> {
        match self.integer(is_little_endian)?.cast_signed() {
            // Both mean "not set", in PostGIS and in a GeoPackage.
            -1 | 0 => Ok(()),
            srid => Ok(check_crs(&format!("SRID={srid}"))?),
        }
    }

    /// Reads what a GeoPackage puts before the WKB: section 2.1.3 of its specification.
    fn geopackage_header(&mut self) -> Parsed<()> {
        let [_, _, version, flags] = self.take()?;
        // Above the byte order's bit, three bits tell the envelope's size. Bit 5 marks an extension.
        let envelope = [0, 32, 48, 48, 64].get(usize::from(flags >> 1 & 7));
        let Some(&envelope) = envelope.filter(|_| version == 0 && flags & 1 << 5 == 0) else {
            return Err(Fault::Syntax(format!(
                "a GeoPackage header with version {version} and flags {flags:#04x} is not standard"
            )));
        };
        self.srid(flags & 1 == 1)?;
        self.rest = self.rest.get(envelope..).ok_or_else(cut_short)?;
        Ok(())
    }

    fn geometry(&mut self, depth: usize) -> Parsed<Geometry> {
        if depth > MAX_NESTING {
            return Err(too_deep().into());
        }
        let start = self.rest;
        let header = self.header()?;
        if header.kind <= POLYGON {
            self.rest = start;
        }
        Ok(match header.kind {
            POINT => match self.point()? {
                Some(point) => point.into(),
                None => MultiPoint(Vec::new()).into(),
            },
            LINE => self.line()?.into(),
            POLYGON => self.polygon()?.into(),
            MULTI_POINT => MultiPoint(self.members(&header, Self::point)?).into(),
            MULTI_LINE => MultiLineString(self.members(&header, |r| r.line().map(Some))?).into(),
            MULTI_POLYGON => MultiPolygon(self.members(&header, |r| r.polygon().map(Some))?).into(),
            _ => {
                let parts = self.members(&header, |r| r.geometry(depth + 1).map(Some))?;
                Geometry::GeometryCollection(GeometryCollection(parts))
            }
        })
    }

    /// The count is not trusted: the list grows only as members are really read.
    fn members<T>(
        &mut self,
        header: &Header,
        read: impl Fn(&mut Self) -> Parsed<Option<T>>,
    ) -> Parsed<Vec<T>> {
        let mut members = Vec::new();
        for _ in 0..self.integer(header.is_little_endian)? {
            interrupt::check();
            members.extend(read(self)?);
        }
        Ok(self.tally.list(members)?)
    }

    /// `None` for an empty point, which WKB writes as two NaNs.
    fn point(&mut self) -> Parsed<Option<Point>> {
        Ok(self.paths(POINT)?.first().and_then(|path| path.points().next()))
    }

    fn line(&mut self) -> Parsed<LineString> {
        Ok(self.paths(LINE)?.pop().unwrap_or_else(LineString::empty))
    }

    fn polygon(&mut self) -> Parsed<geo_types::Polygon> {
        let rings = self.paths(POLYGON)?;
        let rings = self.tally.list(rings)?;
        Ok(self.tally.polygon(rings)?)
    }

    /// The vertices of a point, line or polygon, which must be of the `expected` type.
    fn paths(&mut self, expected: u32) -> Parsed<Vec<LineString>> {
        let start = self.rest;
        let Header { dialect, kind, .. } = self.header()?;
        if kind != expected {
            let cause = format!("expected a member of WKB type {expected} but found type {kind}");
            return Err(Fault::Syntax(cause));
        }
        self.rest = start;
        let mut paths = Paths {
            tally: &mut self.tally,
            is_point: kind == POINT,
            steps: Steps::default(),
            current: Vec::new(),
            finished: Vec::new(),
            refusal: None,
        };
        match process_wkb_type_geom(&mut self.rest, &mut paths, dialect) {
            Ok(()) => Ok(paths.finished),
            Err(_) => Err(paths.refusal.map_or_else(cut_short, Fault::Refused)),
        }
    }
}

/// Gathers the vertices that `geozero` reads, within the limits.
struct Paths<'a> {
    tally: &'a mut Tally,
    is_point: bool,
    steps: Steps,
    current: Vec<Coord>,
    finished: Vec<LineString>,
    /// Why reading was stopped. `geozero`'s errors cannot carry it.
    refusal: Option<Error>,
}

impl Paths<'_> {
    fn refuse(&mut self, error: Error) -> GeozeroError {
        self.refusal = Some(error);
        GeozeroError::GeometryFormat
    }

    fn finish_path(&mut self) -> geozero::error::Result<()> {
        self.steps.count();
        let path = std::mem::take(&mut self.current);
        let path = self.tally.list(path).map_err(|error| self.refuse(error))?;
        self.finished.push(LineString(path));
        Ok(())
    }
}

impl GeomProcessor for Paths<'_> {
    fn xy(&mut self, x: f64, y: f64, _: usize) -> geozero::error::Result<()> {
        self.steps.count();
        if !(self.is_point && x.is_nan() && y.is_nan()) {
            let vertex = self.tally.vertex(Coord { x, y }).map_err(|error| self.refuse(error))?;
            self.current.push(vertex);
        }
        Ok(())
    }

    fn empty_point(&mut self, _: usize) -> geozero::error::Result<()> {
        self.finish_path()
    }

    fn point_end(&mut self, _: usize) -> geozero::error::Result<()> {
        self.finish_path()
    }

    fn linestring_end(&mut self, _: bool, _: usize) -> geozero::error::Result<()> {
        self.finish_path()
    }
}
