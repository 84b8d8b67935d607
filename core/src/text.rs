//! Text forms of a key.

use std::fmt;
use std::str::FromStr;

use geo_types::Geometry;

use crate::{Error, Key, Result, geometry};

/// Drops surrounding space, and the byte order mark that Windows tools put first.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

/// Exactly `N` numbers with commas between them.
pub(crate) fn numbers<const N: usize>(list: &str) -> Option<[f64; N]> {
    let parsed = list.splitn(N + 1, ',').map(|number| number.trim().parse().ok());
    parsed.collect::<Option<Vec<f64>>>()?.try_into().ok()
}

pub(crate) fn in_parentheses(text: &str) -> Option<&str> {
    text.strip_prefix('(')?.strip_suffix(')')
}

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
        match geometry::parse(text, "zkey", FORMS)? {
            Geometry::Point(point) => point.0.try_into(),
            _ => Err(Error::syntax("zkey", input, FORMS).because("it is not a single point")),
        }
    }
}
