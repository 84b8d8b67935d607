//! Splits a GeoJSON file into its features.

use super::Shape;
use crate::geometry::{Fault, Object, as_text};
use crate::{Result, text};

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

fn feature(object: Object) -> std::result::Result<Feature, Fault> {
    Ok(Feature {
        id: object.get("id").map(as_text),
        properties: object.get("properties").map(str::to_owned),
        shape: Shape::new(object.geometry(0)?)?,
    })
}
