//! Splits a GeoJSON file into its features.

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::{FORMS, Shape};
use crate::{Error, Result, geometry, text};

pub struct Feature {
    pub id: Option<String>,
    /// JSON as it was written, so that no number loses a digit.
    pub properties: Option<String>,
    pub shape: Shape,
}

type Members<'a> = HashMap<String, Option<&'a RawValue>>;

fn read<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Result<T> {
    let hint = "Give a GeoJSON FeatureCollection, Feature or geometry.";
    serde_json::from_str(json).map_err(|cause| Error::syntax("zshape", json, hint).because(cause))
}

fn member<'a>(members: &Members<'a>, name: &str) -> Option<&'a str> {
    let (_, value) = members.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value.as_ref()?.get())
}

fn members(json: &str) -> Result<Members<'_>> {
    let members = read(json)?;
    member(&members, "crs").map_or(Ok(()), |crs| geometry::check_crs_value(&read(crs)?))?;
    Ok(members)
}

fn has_type(members: &Members, name: &str) -> bool {
    member(members, "type").is_some_and(|kind| kind.trim_matches('"').eq_ignore_ascii_case(name))
}

/// A lone feature or geometry counts as a collection of one.
pub fn features(input: &str) -> Result<Vec<Feature>> {
    let json = text::trim(input);
    let top = members(json)?;
    if !has_type(&top, "FeatureCollection") {
        return Ok(vec![feature(json)?]);
    }
    let all: Vec<&RawValue> = read(member(&top, "features").unwrap_or("null"))?;
    let named = |(i, raw): (usize, &RawValue)| {
        let label = || geometry::feature_label(i, &read(raw.get()).unwrap_or_default());
        feature(raw.get()).map_err(|error| error.located(&label()))
    };
    all.into_iter().enumerate().map(named).collect()
}

fn feature(json: &str) -> Result<Feature> {
    let members = members(json)?;
    let body =
        if has_type(&members, "Feature") { member(&members, "geometry") } else { Some(json) };
    let geometry =
        body.map_or(Ok(geometry::empty()), |body| geometry::parse(body, "zshape", FORMS))?;
    let as_text = |id: &str| match serde_json::from_str(id) {
        Ok(Value::String(text)) if !text.contains('\0') => text,
        _ => id.to_owned(),
    };
    Ok(Feature {
        id: member(&members, "id").map(as_text),
        properties: member(&members, "properties").map(str::to_owned),
        shape: Shape::new(geometry)?,
    })
}
