//! Prints a key as `(lon,lat)`, and parses that, or a point in WKT, GeoJSON or hexadecimal WKB.

use std::fmt;
use std::str::FromStr;

use geo::CoordsIter;
use geo_types::Geometry;

use crate::format::text::{in_parentheses, numbers, trim};
use crate::{Error, Key, Result, curve::geohash, format};

/// The length of the longest geohash in common use.
const GEOHASH_CHARS: usize = 12;

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let position = self.position();
        write!(f, "({},{})", position.x, position.y)
    }
}

impl FromStr for Key {
    type Err = Error;

    fn from_str(input: &str) -> Result<Self> {
        const FORMS: &str = "Write (lon,lat), POINT(lon lat) or a GeoJSON point.";
        let text = trim(input);
        if let Some([lon, lat]) = in_parentheses(text).and_then(numbers) {
            return Self::new(lon, lat);
        }
        if let Some([a, b]) = numbers(text) {
            let hint = format!(
                "A bare pair is written in both orders. Write (lon,lat): ({a:?},{b:?}) if \
                 longitude came first, or ({b:?},{a:?}) if latitude did."
            );
            return Err(Error::syntax("zkey", input, hint));
        }
        let in_brackets = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        if let Some([a, b]) = in_brackets.and_then(numbers) {
            let hint = format!("Write (lon,lat), as in ({a:?},{b:?}) if longitude came first.");
            return Err(Error::syntax("zkey", input, hint));
        }
        if !text.is_empty() && text.len() <= GEOHASH_CHARS && geohash::decode(text).is_ok() {
            let hint = format!("{FORMS} For a geohash, use zkey_from_geohash.");
            return Err(Error::syntax("zkey", input, hint));
        }
        match format::parse(input, "zkey", FORMS)? {
            Geometry::Point(point) => point.0.try_into(),
            empty if empty.coords_count() == 0 => {
                let hint = "A key is always a place. Use NULL for an empty point.";
                Err(Error::syntax("zkey", input, hint).because("it is empty"))
            }
            _ => {
                let hint = format!(
                    "{FORMS} To measure from a line or polygon, use zshape_dwithin or \
                     zshape_distance, or add ::zshape."
                );
                Err(Error::syntax("zkey", input, hint).because("it is not a single point"))
            }
        }
    }
}
