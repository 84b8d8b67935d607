//! A reader's error, before it is known which SQL type was being read.

use super::foreign;
use crate::error::shorten;
use crate::{Error, format::json};

pub(crate) type Parsed<T> = std::result::Result<T, Fault>;

/// Why a text is not a valid geometry.
pub(crate) enum Fault {
    Syntax(String),
    Refused(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl From<json::Malformed> for Fault {
    fn from(cause: json::Malformed) -> Self {
        Self::Syntax(cause.to_string())
    }
}

impl Fault {
    /// `here` is the input from the faulty place on.
    pub(super) fn unexpected(expected: &str, here: &str) -> Self {
        Self::Syntax(format!("expected {expected} but found {}", shorten(here, 60)))
    }

    /// `type_name`, `input` and `hint` go into a syntax error.
    pub fn into_error(self, type_name: &str, input: &str, hint: &str) -> Error {
        match self {
            Self::Syntax(cause) => foreign::refusal(type_name, input)
                .unwrap_or_else(|| Error::syntax(type_name, input, hint).because(cause)),
            Self::Refused(error) => error,
        }
    }

    pub(super) fn located(self, place: &str) -> Self {
        match self {
            Self::Syntax(cause) => Self::Syntax(format!("in {place}, {cause}")),
            Self::Refused(error) => Self::Refused(error.located(place)),
        }
    }
}
