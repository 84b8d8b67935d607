//! Small tools for reading text. A text may be a gigabyte long, so each of them can be cancelled.

use crate::interrupt;

/// How many bytes a loop may go through between two checks for a cancellation.
pub(crate) const STRIDE: usize = 1 << 16;

/// Longer than any number that PostgreSQL prints.
const MAX_NUMBER_BYTES: usize = 1 << 20;

/// The number of leading bytes that pass a test.
#[inline]
pub(crate) fn span(bytes: &[u8], passes: impl Fn(u8) -> bool) -> usize {
    let mut length = 0;
    while length < bytes.len() && passes(bytes[length]) {
        length += 1;
        if length % STRIDE == 0 {
            interrupt::check();
        }
    }
    length
}

/// Tests characters for white space, and checks for a cancellation during a long run of it.
fn is_space() -> impl FnMut(char) -> bool {
    let mut seen = 0;
    move |c| {
        seen += 1;
        if seen % STRIDE == 0 {
            interrupt::check();
        }
        c.is_whitespace()
    }
}

#[inline]
pub(crate) fn trim_start(text: &str) -> &str {
    text.trim_start_matches(is_space())
}

/// Drops surrounding space, and the byte order mark that Windows tools put first.
pub(crate) fn trim(text: &str) -> &str {
    let marks = text.as_bytes().chunks(3).take_while(|&c| c == "\u{feff}".as_bytes());
    let marks = marks.inspect(|_| interrupt::check()).count();
    trim_start(&text[3 * marks..]).trim_end_matches(is_space())
}

#[inline]
pub(crate) fn number(word: &str) -> Option<f64> {
    if word.len() > MAX_NUMBER_BYTES { None } else { word.parse().ok() }
}

/// Exactly `N` numbers with commas between them.
pub(crate) fn numbers<const N: usize>(list: &str) -> Option<[f64; N]> {
    let words = list.splitn(N + 1, ',').map(|word| trim_start(word).trim_end_matches(is_space()));
    words.map(number).collect::<Option<Vec<f64>>>()?.try_into().ok()
}

pub(crate) fn in_parentheses(text: &str) -> Option<&str> {
    text.strip_prefix('(')?.strip_suffix(')')
}
