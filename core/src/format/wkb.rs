//! Reads well-known binary (WKB), ISO or extended, in either byte order, and a GeoPackage's blobs.
//! It may be written as text, as PostGIS and `bytea` print it.
//!
//! `geozero`'s reader neither limits the depth of collections nor checks the types and SRIDs of
//! their members. Once the headers are read here, all that is left is lists of numbers.

use geo_types::{Coord, Geometry, LineString, Point, Polygon};
use geo_types::{MultiLineString, MultiPoint, MultiPolygon};

use super::fault::{Fault, Parsed};
use super::rules::{MAX_NESTING, Tally, check_crs, too_deep};
use crate::plane::parts::collection;
use crate::{Error, ErrorKind, Result, interrupt};

pub(super) const POINT: u32 = 1;
pub(super) const LINE: u32 = 2;
pub(super) const POLYGON: u32 = 3;
pub(super) const MULTI_POINT: u32 = 4;
pub(super) const MULTI_LINE: u32 = 5;
pub(super) const MULTI_POLYGON: u32 = 6;
pub(super) const COLLECTION: u32 = 7;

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

#[derive(Clone, Copy)]
struct Header {
    is_little_endian: bool,
    /// How many of an altitude and a measure follow each latitude.
    extra_numbers: u32,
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
        let (extra, kind) = match code {
            ..4000 => (code / 1000, code % 1000),
            _ => (code >> 30, code & !EXTENDED_FLAGS),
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
        Ok(Header { is_little_endian, extra_numbers: extra.count_ones(), kind })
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
        let header = self.header()?;
        Ok(match header.kind {
            POINT => self.point(header)?.map_or(MultiPoint(Vec::new()).into(), Geometry::from),
            LINE => self.line(header)?.into(),
            POLYGON => self.polygon(header)?.into(),
            MULTI_POINT => {
                let points = self.members(header, POINT, Self::point)?;
                MultiPoint(points.into_iter().flatten().collect()).into()
            }
            MULTI_LINE => MultiLineString(self.members(header, LINE, Self::line)?).into(),
            MULTI_POLYGON => MultiPolygon(self.members(header, POLYGON, Self::polygon)?).into(),
            _ => collection(self.list(header, |reader| reader.geometry(depth + 1))?),
        })
    }

    /// The count is not trusted: the list grows only as items are really read.
    fn list<T>(&mut self, header: Header, read: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let count = self.integer(header.is_little_endian)?;
        let items = interrupt::checked(0..count).map(|_| read(self)).collect::<Parsed<_>>()?;
        Ok(self.tally.list(items)?)
    }

    /// The parts of a multi-part, each of which has a header of the `expected` type.
    fn members<T>(
        &mut self,
        header: Header,
        expected: u32,
        read: fn(&mut Self, Header) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.list(header, |reader| match reader.header()? {
            header if header.kind == expected => read(reader, header),
            Header { kind, .. } => Err(Fault::Syntax(format!(
                "expected a member of WKB type {expected} but found type {kind}"
            ))),
        })
    }

    #[inline]
    fn position(&mut self, header: Header) -> Parsed<Coord> {
        let number =
            |b| if header.is_little_endian { f64::from_le_bytes(b) } else { f64::from_be_bytes(b) };
        let position = Coord { x: number(self.take()?), y: number(self.take()?) };
        self.rest = self.rest.get(8 * header.extra_numbers as usize..).ok_or_else(cut_short)?;
        Ok(position)
    }

    /// `None` for an empty point, which WKB writes as two NaNs.
    fn point(&mut self, header: Header) -> Parsed<Option<Point>> {
        let position = self.position(header)?;
        if position.x.is_nan() && position.y.is_nan() {
            return Ok(self.tally.list(Vec::new())?.pop());
        }
        Ok(Some(Point(self.tally.vertex(position)?)))
    }

    fn line(&mut self, header: Header) -> Parsed<LineString> {
        let vertices = self.list(header, |reader| {
            let position = reader.position(header)?;
            Ok(reader.tally.vertex(position)?)
        });
        vertices.map(LineString)
    }

    fn polygon(&mut self, header: Header) -> Parsed<Polygon> {
        let rings = self.list(header, |reader| reader.line(header))?;
        Ok(self.tally.polygon(rings)?)
    }
}

/// The digits of a byte order and a type code.
const HEADER_DIGITS: usize = 10;
/// The letters `GP` and a version, with which a GeoPackage's blob starts.
const GEOPACKAGE_DIGITS: &[u8] = b"475000";

/// The bytes that the text spells, or `None` if it doesn't start as WKB does. `body` is `input`
/// without the space around it.
pub(super) fn decode_text(input: &str, body: &str) -> Option<Parsed<Vec<u8>>> {
    if let Some(digits) = ["\\x", "\\X", "0x", "0X"].iter().find_map(|p| body.strip_prefix(p)) {
        return Some(from_hex(digits));
    }
    if input.starts_with("\\00") || input.starts_with("GP\\000") {
        return Some(from_escapes(input.as_bytes()));
    }
    let header = body.as_bytes().get(..HEADER_DIGITS)?;
    let is_wkb = (matches!(header, [b'0', b'0' | b'1', ..])
        || header.starts_with(GEOPACKAGE_DIGITS))
        && header.iter().all(u8::is_ascii_hexdigit);
    is_wkb.then(|| from_hex(body))
}

fn from_hex(digits: &str) -> Parsed<Vec<u8>> {
    let mut bytes = Vec::new();
    for pair in interrupt::checked(digits.as_bytes().chunks(2)) {
        let byte = byte_of(pair, 16).filter(|_| pair.len() == 2);
        let here = &digits[2 * bytes.len()..];
        let byte = byte.ok_or_else(|| Fault::unexpected("two hexadecimal digits", here))?;
        bytes.push(byte);
    }
    Ok(bytes)
}

/// What `bytea` prints under `bytea_output = escape`. Its cast to `zshape` goes through text.
fn from_escapes(mut rest: &[u8]) -> Parsed<Vec<u8>> {
    let mut bytes = Vec::new();
    while !rest.is_empty() {
        interrupt::check();
        let (byte, length) = match rest {
            [b'\\', b'\\', ..] => (Some(b'\\'), 2),
            [b'\\', ..] => (rest.get(1..4).and_then(|digits| byte_of(digits, 8)), 4),
            _ => (Some(rest[0]), 1),
        };
        let byte = byte.ok_or_else(|| Fault::Syntax("an octal escape is malformed".into()))?;
        bytes.push(byte);
        rest = &rest[length..];
    }
    Ok(bytes)
}

fn byte_of(digits: &[u8], radix: u32) -> Option<u8> {
    let append = |value, &digit| Some(value * radix + char::from(digit).to_digit(radix)?);
    digits.iter().try_fold(0, append)?.try_into().ok()
}
