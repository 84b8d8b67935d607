//! Splits a GeoJSON file into its features.

use super::value::Shape;
use crate::geometry::{Object, Parsed, as_text};
use crate::{Result, memory, text};

/// One GeoJSON feature.
pub struct Feature {
    pub id: Option<String>,
    /// JSON as it was written, so that no number loses a digit.
    pub properties: Option<String>,
    pub shape: Shape,
}

/// A lone feature or geometry counts as a collection of one.
pub fn features(input: &str) -> Result<Vec<Feature>> {
    let all = Object::read(text::trim(input)).and_then(|top| match top.kind()?.as_str() {
        "featurecollection" => top.features(feature),
        _ => Ok(vec![feature(top)?]),
    });
    let hint = "Give a GeoJSON FeatureCollection, Feature or geometry.";
    all.map_err(|fault| fault.into_error("zshape", input, hint))
}

fn feature(object: Object) -> Parsed<Feature> {
    Ok(Feature {
        id: object.get("id").map(|id| copy(&as_text(id))),
        properties: object.get("properties").map(copy),
        shape: Shape(object.geometry()?),
    })
}

/// `to_owned`, with an allocation that may fail.
fn copy(text: &str) -> String {
    let mut copy = String::from_utf8(memory::with_capacity(text.len())).expect("it is empty");
    copy.push_str(text);
    copy
}
