//! Why an input was refused, in words that a database can pass on.

/// The class of a fault, which decides its SQLSTATE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Syntax,
    OutOfRange,
    InvalidArgument,
    DamagedBinary,
    DamagedIndex,
    LimitExceeded,
    UntranslatableCharacter,
}

/// `message` is lower case and quotes the offending value; `detail` and `hint` are sentences.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub detail: Option<String>,
    pub hint: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { kind, message: message.into(), detail: None, hint: hint.into() }
    }

    pub(crate) fn syntax(type_name: &str, input: &str, hint: impl Into<String>) -> Self {
        let message = format!("invalid input syntax for type {type_name}: \"{}\"", excerpt(input));
        Self::new(ErrorKind::Syntax, message, hint)
    }

    /// Says which part of a larger input is at fault.
    pub(crate) fn located(mut self, place: &str) -> Self {
        self.message = format!("{} in {place}", self.message);
        self
    }

    pub(crate) fn because(mut self, cause: impl std::fmt::Display) -> Self {
        self.detail = Some(format!("The cause: {}.", shorten(&cause.to_string(), 400)));
        self
    }
}

/// The start of a text that may be megabytes long.
pub(crate) fn excerpt(text: &str) -> String {
    shorten(text, 120)
}

pub(crate) fn shorten(text: &str, chars: usize) -> String {
    let text = crate::format::text::trim(text);
    let shown: String = text.chars().take(chars).map(|c| if c == '\0' { ' ' } else { c }).collect();
    if shown.len() < text.len() { shown + "..." } else { shown }
}

/// Checks an integer argument against its allowed values.
pub fn in_range(name: &str, value: i32, allowed: std::ops::RangeInclusive<u32>) -> Result<u32> {
    u32::try_from(value).ok().filter(|value| allowed.contains(value)).ok_or_else(|| {
        Error::new(
            ErrorKind::InvalidArgument,
            format!("{name} {value} is out of range"),
            format!("Use a value from {} to {}.", allowed.start(), allowed.end()),
        )
    })
}
