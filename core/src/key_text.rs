//! Prints a key as `(lon,lat)`, and parses that, a WKT point or a GeoJSON point.

use std::fmt;
use std::str::FromStr;

use geo_types::Geometry;

use crate::text::{in_parentheses, numbers, trim};
use crate::{Error, Key, Result, geometry};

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
        match geometry::parse(input, "zkey", FORMS)? {
            Geometry::Point(point) => point.0.try_into(),
            _ => Err(Error::syntax("zkey", input, FORMS).because("it is not a single point")),
        }
    }
}
