//! Finds the members of a GeoJSON object, without building anything from them.

use std::borrow::Cow;

use super::crs::check_crs;
use super::fault::{Fault, Parsed};
use super::limits::{MAX_NESTING, too_deep};
use crate::format::json::{self, Reader, Token};

/// The members that are ever looked at. The last three are found in `properties`.
const NAMES: [&str; 11] = [
    "type",
    "coordinates",
    "geometry",
    "geometries",
    "features",
    "properties",
    "id",
    "crs",
    "name",
    "code",
    "href",
];

/// The longest name above, in quotes, with every letter written as a `\u` escape.
const MAX_NAME_BYTES: usize = 2 + 6 * "coordinates".len();

#[derive(Clone, Copy, Default)]
struct Member<'a> {
    /// The value as it is written. Null counts as missing.
    json: Option<&'a str>,
    /// A name in another case, such as `Geometry`, counts only where the exact name is absent.
    is_exact: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Object<'a>([Member<'a>; NAMES.len()]);

impl<'a> Object<'a> {
    /// Refuses malformed JSON, and an object whose `crs` is not WGS84.
    pub fn read(json: &'a str) -> Parsed<Self> {
        Self::members(json)?.with_known_crs()
    }

    pub(super) fn with_known_crs(self) -> Parsed<Self> {
        if let Some(crs) = self.get("crs") {
            let name =
                Self::members(crs).ok().and_then(|crs| crs.property(&["name", "code", "href"]));
            check_crs(&as_text(name.unwrap_or(crs)))?;
        }
        Ok(self)
    }

    pub(super) fn members(json: &'a str) -> Parsed<Self> {
        let mut reader = Reader::new(json);
        if reader.token()? != Token::BeginObject {
            return Err(Fault::unexpected("an object", reader.here()));
        }
        let object = Self::rest_of(&mut reader, 0)?;
        reader.finish()?;
        Ok(object)
    }

    /// Reads from after the opening brace. `depth` counts the GeoJSON objects around this one.
    pub(super) fn rest_of(reader: &mut Reader<'a>, depth: usize) -> Parsed<Self> {
        // One more level is allowed for the collection that is split into features.
        if depth > MAX_NESTING + 1 {
            return Err(too_deep().into());
        }
        let mut object = Self::default();
        while let Token::Name(name) = reader.token()? {
            let name = if name.len() <= MAX_NAME_BYTES { as_text(name) } else { "".into() };
            let index = NAMES.iter().position(|known| known.eq_ignore_ascii_case(&name));
            let first = reader.token()?;
            let start = reader.here();
            match index.map(|index| NAMES[index]) {
                Some(member @ ("geometry" | "geometries" | "features")) => {
                    Self::skip_parts(reader, member, first, depth + 1)?;
                }
                _ => reader.skip(first)?,
            }
            let Some(index) = index else { continue };
            let json = (first != Token::Null).then(|| reader.since(start));
            let is_exact = name == NAMES[index];
            if is_exact || (json.is_some() && !object.0[index].is_exact) {
                object.0[index] = Member { json, is_exact };
            }
        }
        Ok(object)
    }

    /// Skips an object or an array of them, so that the first pass already finds one nested too
    /// deep.
    fn skip_parts(reader: &mut Reader<'a>, member: &str, first: Token, depth: usize) -> Parsed<()> {
        let skip_part = |reader: &mut Reader<'a>, first: Token| match first {
            Token::BeginObject => Self::rest_of(reader, depth).map(drop),
            _ => Ok(reader.skip(first)?),
        };
        if first != Token::BeginArray {
            return skip_part(reader, first);
        }
        let mut number = 0;
        loop {
            match reader.token()? {
                Token::EndArray => return Ok(()),
                Token::Null => {}
                first => {
                    number += 1;
                    skip_part(reader, first).map_err(|fault| match (&fault, member) {
                        (Fault::Syntax(_), "features") => {
                            fault.located(&format!("feature {number}"))
                        }
                        _ => fault,
                    })?;
                }
            }
        }
    }

    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.0[NAMES.iter().position(|&known| known == name).expect("a name in NAMES")].json
    }

    pub(super) fn require(&self, name: &str) -> Parsed<&'a str> {
        self.get(name).ok_or_else(|| Fault::Syntax(format!("the member \"{name}\" is missing")))
    }

    pub(super) fn property(&self, names: &[&str]) -> Option<&'a str> {
        let properties = Self::members(self.get("properties")?).ok()?;
        names.iter().find_map(|name| properties.get(name))
    }
}

/// A string's content, or any other value as it is written.
pub(crate) fn as_text(json: &str) -> Cow<'_, str> {
    json::unquote(json).unwrap_or(json.into())
}
