//! Reads WKT and EWKT, by recursive descent.

use geo_types::{Coord, Geometry, LineString, Point, Polygon};
use geo_types::{MultiLineString, MultiPoint, MultiPolygon};

use super::fault::{Fault, Parsed};
use super::rules::{MAX_NESTING, MAX_NUMBERS, Tally, check_crs, too_deep};
use crate::error::shorten;
use crate::plane::parts::collection;
use crate::{format::text, interrupt};

/// Types that other software writes, and that have no GeoJSON form.
const CURVES_AND_SURFACES: [&str; 9] = [
    "CIRCULARSTRING",
    "COMPOUNDCURVE",
    "CURVEPOLYGON",
    "MULTICURVE",
    "MULTISURFACE",
    "NURBSCURVE",
    "POLYHEDRALSURFACE",
    "TIN",
    "TRIANGLE",
];

/// No keyword or SRID comes near this length.
const MAX_WORD_BYTES: usize = 256;

/// `body` is `input` without the space around it. Errors count characters from the start of
/// `input`.
pub(super) fn parse(input: &str, body: &str) -> Parsed<Geometry> {
    let mut reader = Reader { input, rest: body, tally: Tally::default(), position_length: None };
    reader.srid()?;
    let geometry = reader.geometry(0)?;
    if reader.rest.is_empty() {
        Ok(geometry)
    } else {
        Err(reader.fault("text follows the geometry"))
    }
}

struct Reader<'a> {
    input: &'a str,
    /// The unread part of `input`, which never starts with a space.
    rest: &'a str,
    tally: Tally,
    /// How many numbers the positions of this geometry have, once one has been read.
    position_length: Option<usize>,
}

impl<'a> Reader<'a> {
    fn srid(&mut self) -> Parsed<()> {
        let is_tagged = self.rest.get(..4).is_some_and(|tag| tag.eq_ignore_ascii_case("SRID"));
        if !is_tagged {
            return Ok(());
        }
        let end = self.rest.bytes().take(MAX_WORD_BYTES).position(|byte| byte == b';');
        let end = end.ok_or_else(|| self.fault("no semicolon follows the SRID"))?;
        let srid: String = self.rest[..end].to_ascii_uppercase().split_whitespace().collect();
        // PostGIS writes 0 for "not set".
        if srid != "SRID=0" {
            check_crs(&srid)?;
        }
        self.advance(end + 1);
        Ok(())
    }

    fn geometry(&mut self, depth: usize) -> Parsed<Geometry> {
        if depth > MAX_NESTING {
            return Err(too_deep().into());
        }
        // The members of a collection may differ in having altitudes.
        self.position_length = None;
        let start = self.rest;
        Ok(match self.type_name().as_str() {
            "POINT" => match self.point()? {
                Some(point) => point.into(),
                None => MultiPoint(self.tally.list(Vec::new())?).into(),
            },
            "LINESTRING" | "LINEARRING" => self.line()?.into(),
            "POLYGON" => self.polygon()?.into(),
            "MULTIPOINT" => MultiPoint(self.list(Self::member_point)?).into(),
            "MULTILINESTRING" => MultiLineString(self.list(|r| r.line().map(Some))?).into(),
            "MULTIPOLYGON" => MultiPolygon(self.list(|r| r.polygon().map(Some))?).into(),
            "GEOMETRYCOLLECTION" => collection(self.list(|r| r.geometry(depth + 1).map(Some))?),
            name => {
                self.rest = start;
                return Err(if CURVES_AND_SURFACES.contains(&name) {
                    self.fault(&format!(
                        "curves and surfaces are not supported; use lines or polygons for the {name}"
                    ))
                } else {
                    self.expected("a geometry type such as POINT or POLYGON")
                });
            }
        })
    }

    /// Reads a word in upper case, and drops the `Z`, `M` or `ZM` that follows or ends it.
    fn type_name(&mut self) -> String {
        let word = self.word();
        self.advance(word.len());
        while ["Z", "M", "ZM", "MZ"].iter().any(|tag| self.eat_keyword(tag)) {
            interrupt::check();
        }
        let name: String = word.chars().take(MAX_WORD_BYTES).collect();
        // No type's own name ends in these letters.
        name.to_ascii_uppercase().trim_end_matches(['Z', 'M']).into()
    }

    /// `EMPTY`, or items in parentheses. Those for which `read` gives `None` are left out.
    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Parsed<Option<T>>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        if self.open()? {
            loop {
                interrupt::check();
                items.extend(read(self)?);
                if !self.eat(',') {
                    break;
                }
            }
            self.close("a comma or a closing parenthesis")?;
        }
        Ok(self.tally.list(items)?)
    }

    /// `None` for `EMPTY`.
    fn point(&mut self) -> Parsed<Option<Point>> {
        if !self.open()? {
            return Ok(None);
        }
        let position = self.position()?;
        self.close("a closing parenthesis")?;
        Ok(Some(position.into()))
    }

    /// A point of a `MULTIPOINT`, which needs no parentheses.
    fn member_point(&mut self) -> Parsed<Option<Point>> {
        if self.rest.starts_with(['(', 'E', 'e']) {
            self.point()
        } else {
            Ok(Some(self.position()?.into()))
        }
    }

    fn line(&mut self) -> Parsed<LineString> {
        let start = self.rest;
        let vertices = self.list(|reader| reader.position().map(Some))?;
        if vertices.len() == 1 && self.position_length == Some(MAX_NUMBERS) {
            self.rest = start;
            return Err(self.fault("a comma is missing in the line of one four-number position"));
        }
        Ok(LineString(vertices))
    }

    fn polygon(&mut self) -> Parsed<Polygon> {
        let rings = self.list(|reader| reader.line().map(Some))?;
        Ok(self.tally.polygon(rings)?)
    }

    /// Drops an altitude and a measure. EWKT writes them with no `Z` or `M`, so the only sign of a
    /// lost comma is a position whose length differs from the others.
    fn position(&mut self) -> Parsed<Coord> {
        let start = self.rest;
        let x = self.number().ok_or_else(|| self.expected("a longitude"))?;
        let y = self.number().ok_or_else(|| self.expected("a space and a latitude"))?;
        let mut length = 2;
        while length <= MAX_NUMBERS && self.number().is_some() {
            length += 1;
        }
        let usual = *self.position_length.get_or_insert(length);
        if length == usual && length <= MAX_NUMBERS {
            return Ok(self.tally.vertex(Coord { x, y })?);
        }
        self.rest = start;
        Err(self.fault(&if length > MAX_NUMBERS {
            "a comma is missing: there are more than four numbers in the position".into()
        } else {
            format!(
                "a comma or a number is missing: the first position has {usual} numbers, but there \
                 are {length} in the one"
            )
        }))
    }

    #[inline]
    fn number(&mut self) -> Option<f64> {
        let word = self.word();
        text::number(word).inspect(|_| self.advance(word.len()))
    }

    /// Reads an opening parenthesis, or else `EMPTY`, which gives false.
    fn open(&mut self) -> Parsed<bool> {
        let is_open = self.eat('(');
        if is_open || self.eat_keyword("EMPTY") {
            return Ok(is_open);
        }
        Err(self.expected("an opening parenthesis or EMPTY"))
    }

    fn close(&mut self, expected: &str) -> Parsed<()> {
        if self.eat(')') { Ok(()) } else { Err(self.expected(expected)) }
    }

    /// The number or keyword that comes next, if any. It stays unread.
    #[inline]
    fn word(&self) -> &'a str {
        let in_word = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'(' | b')' | b',');
        &self.rest[..text::span(self.rest.as_bytes(), in_word)]
    }

    #[inline]
    fn advance(&mut self, bytes: usize) {
        self.rest = text::trim_start(&self.rest[bytes..]);
    }

    #[inline]
    fn eat(&mut self, mark: char) -> bool {
        let found = self.rest.starts_with(mark);
        self.advance(usize::from(found));
        found
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        let found = self.word().eq_ignore_ascii_case(keyword);
        self.advance(if found { keyword.len() } else { 0 });
        found
    }

    #[cold]
    fn expected(&self, what: &str) -> Fault {
        let found = match (self.word(), self.rest.chars().next()) {
            (_, None) => "the end".into(),
            ("", Some(mark)) => format!("\"{}\"", mark.escape_debug()),
            (word, _) => format!("\"{}\"", shorten(word, 40)),
        };
        self.fault(&format!("expected {what} but found {found}"))
    }

    /// Adds the reader's place, counting characters from 1.
    #[cold]
    fn fault(&self, what: &str) -> Fault {
        let offset = self.rest.as_ptr().addr() - self.input.as_ptr().addr();
        let character = self.input.get(..offset).map_or(0, |read| read.chars().count()) + 1;
        Fault::Syntax(format!("{what} at character {character}"))
    }
}
