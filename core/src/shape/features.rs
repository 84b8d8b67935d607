//! Splits a GeoJSON file into its features.

use super::value::Shape;
use crate::error::excerpt;
use crate::format::json::{self, Reader, Token};
use crate::format::{Object, Parsed, as_text, for_each_object};
use crate::{Error, ErrorKind, Result, format::text};

/// One GeoJSON feature.
pub struct Feature {
    pub id: Option<String>,
    /// JSON as it was written, so that no number loses a digit.
    pub properties: Option<String>,
    pub shape: Shape,
}

/// Takes a collection, a lone feature or geometry, an array of those, or one on each line.
pub fn features(input: &str) -> Result<Vec<Feature>> {
    let mut all = Vec::new();
    let read = for_each_object(text::trim(input), |object| {
        match object.kind()?.as_str() {
            "featurecollection" if all.is_empty() => all = object.features(feature)?,
            "featurecollection" => all.extend(object.features(feature)?),
            _ => all.push(feature(object)?),
        }
        Ok(())
    });
    let hint =
        "Give a GeoJSON FeatureCollection, Feature or geometry, or one Feature on each line.";
    read.map(|()| all).map_err(|fault| fault.into_error("zshape", input, hint))
}

fn feature(object: Object) -> Parsed<Feature> {
    object.get("properties").map_or(Ok(()), check_storable)?;
    Ok(Feature {
        id: object.get("id").map(|id| str::to_owned(&as_text(id))),
        properties: object.get("properties").map(str::to_owned),
        shape: Shape(object.geometry()?),
    })
}

/// Refuses the strings that `jsonb` would, while it is still known which feature has them.
fn check_storable(properties: &str) -> Parsed<()> {
    let mut reader = Reader::new(properties);
    loop {
        if let Token::Name(string) | Token::String(string) = reader.token()?
            && json::unquote(string).is_none()
        {
            // The two faults have different SQLSTATEs in `jsonb`.
            let (kind, what) = if string.contains("\\u0000") {
                (ErrorKind::UntranslatableCharacter, "\\u0000")
            } else {
                (ErrorKind::Syntax, "half of a surrogate pair")
            };
            let message = format!("jsonb cannot hold {what}, found in {}", excerpt(string));
            return Err(Error::new(kind, message, "Remove it from the properties.").into());
        }
        if reader.depth() == 0 {
            return Ok(());
        }
    }
}
