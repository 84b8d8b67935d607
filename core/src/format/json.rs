//! A JSON reader that hands out one token at a time.
//!
//! Unlike `serde_json`, it can be cancelled while it lends out parts of its input. That library does
//! one or the other: it borrows only from a slice, which it reads without a pause.
//!
//! ```
//! use geoprefix_core::format::json::{Reader, Token};
//!
//! let mut reader = Reader::new("[1.50]");
//! assert_eq!(reader.token(), Ok(Token::BeginArray));
//! assert_eq!(reader.token(), Ok(Token::Number("1.50")));
//! assert_eq!(reader.token(), Ok(Token::EndArray));
//! ```

use std::borrow::Cow;
use std::io;

use super::text::{STRIDE, span};
use crate::interrupt;

/// Names, strings and numbers are given as they were written, with any quotes and escapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    BeginObject,
    EndObject,
    BeginArray,
    EndArray,
    Name(&'a str),
    String(&'a str),
    Number(&'a str),
    Bool(bool),
    Null,
}

/// What is wrong with the text, and where.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(String);

#[derive(Clone, Copy, PartialEq)]
enum Expecting {
    Value,
    FirstItem,
    NextItem,
}

pub struct Reader<'a> {
    text: &'a str,
    /// The offset of the first unread byte.
    at: usize,
    /// The offset of the last token.
    start: usize,
    /// The closing bracket of each array or object that is open.
    closers: Vec<u8>,
    expecting: Expecting,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, start: 0, closers: Vec::new(), expecting: Expecting::Value }
    }

    /// How many arrays and objects are open.
    pub fn depth(&self) -> usize {
        self.closers.len()
    }

    #[inline]
    pub fn token(&mut self) -> Result<Token<'a>, Malformed> {
        interrupt::check();
        self.skip_space();
        if self.expecting == Expecting::Value {
            return self.value();
        }
        let Some(&closer) = self.closers.last() else { return Err(self.expected("the end")) };
        let in_object = closer == b'}';
        self.start = self.at;
        if self.eat(closer) {
            self.closers.pop();
            self.expecting = Expecting::NextItem;
            return Ok(if in_object { Token::EndObject } else { Token::EndArray });
        }
        if self.expecting == Expecting::NextItem {
            if !self.eat(b',') {
                return Err(self.expected(if in_object { "a comma or }" } else { "a comma or ]" }));
            }
            self.skip_space();
        }
        if in_object { self.name() } else { self.value() }
    }

    /// The text from the last token on.
    pub(crate) fn here(&self) -> &'a str {
        &self.text[self.start..]
    }

    /// The text from an earlier [`here`](Self::here) to the end of the last token.
    pub(crate) fn since(&self, here: &'a str) -> &'a str {
        &self.text[self.text.len() - here.len()..self.at]
    }

    /// Reads to the end of the value that `first`, the last token, began, and gives its text.
    pub(crate) fn rest_of_value(&mut self, first: Token) -> Result<&'a str, Malformed> {
        let (start, depth) = (self.here(), self.depth());
        while matches!(first, Token::BeginObject | Token::BeginArray) && self.depth() >= depth {
            self.token()?;
        }
        Ok(self.since(start))
    }

    /// The first token of an array's next item that is not null. `None` at the array's end.
    pub(crate) fn item(&mut self) -> Result<Option<Token<'a>>, Malformed> {
        loop {
            match self.token()? {
                Token::Null => {}
                token => return Ok(Some(token).filter(|&token| token != Token::EndArray)),
            }
        }
    }

    /// Moves on to the next value of a sequence, past space, record separators and the comma that
    /// may follow a value. False at the end.
    pub(crate) fn next_record(&mut self) -> bool {
        self.skip_space();
        if self.expecting == Expecting::NextItem {
            self.eat(b',');
        }
        self.eat_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r' | 0x1e));
        self.expecting = Expecting::Value;
        self.peek().is_some()
    }

    /// Refuses anything but space after the value.
    pub fn finish(mut self) -> Result<(), Malformed> {
        self.skip_space();
        if self.at == self.text.len() { Ok(()) } else { Err(self.expected("the end")) }
    }

    #[inline]
    fn value(&mut self) -> Result<Token<'a>, Malformed> {
        self.start = self.at;
        self.expecting = Expecting::NextItem;
        match self.peek() {
            Some(b'{') => Ok(self.open(b'}', Token::BeginObject)),
            Some(b'[') => Ok(self.open(b']', Token::BeginArray)),
            Some(b'"') => self.string().map(Token::String),
            Some(b'-' | b'0'..=b'9') => self.number().map(Token::Number),
            Some(b't') => self.literal("true", Token::Bool(true)),
            Some(b'f') => self.literal("false", Token::Bool(false)),
            _ => self.literal("null", Token::Null),
        }
    }

    fn open(&mut self, closer: u8, token: Token<'a>) -> Token<'a> {
        self.at += 1;
        self.closers.push(closer);
        self.expecting = Expecting::FirstItem;
        token
    }

    fn literal(&mut self, word: &str, token: Token<'a>) -> Result<Token<'a>, Malformed> {
        if !self.text[self.at..].starts_with(word) {
            return Err(self.expected("a value"));
        }
        self.at += word.len();
        Ok(token)
    }

    fn name(&mut self) -> Result<Token<'a>, Malformed> {
        self.start = self.at;
        let name = self.string()?;
        self.skip_space();
        self.expecting = Expecting::Value;
        if self.eat(b':') { Ok(Token::Name(name)) } else { Err(self.expected("a colon")) }
    }

    fn string(&mut self) -> Result<&'a str, Malformed> {
        if !self.eat(b'"') {
            return Err(self.expected("a name in double quotes"));
        }
        let is_hex = |digits: &[u8]| digits.iter().all(u8::is_ascii_hexdigit);
        loop {
            self.eat_while(|byte| byte >= b' ' && byte != b'"' && byte != b'\\');
            self.at += match &self.text.as_bytes()[self.at..] {
                [b'"', ..] => break,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', rest @ ..] if rest.get(..4).is_some_and(is_hex) => 6,
                [b'\\', ..] => return Err(self.expected("a valid escape")),
                _ => return Err(self.expected("a closing quote")),
            };
            interrupt::check();
        }
        self.at += 1;
        Ok(&self.text[self.start..self.at])
    }

    #[inline]
    fn number(&mut self) -> Result<&'a str, Malformed> {
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits()?;
        }
        if self.eat(b'.') {
            self.digits()?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            self.at += usize::from(matches!(self.peek(), Some(b'+' | b'-')));
            self.digits()?;
        }
        Ok(&self.text[self.start..self.at])
    }

    #[inline]
    fn digits(&mut self) -> Result<(), Malformed> {
        let count = self.eat_while(|byte| byte.is_ascii_digit());
        if count > 0 { Ok(()) } else { Err(self.expected("a digit")) }
    }

    #[inline]
    fn skip_space(&mut self) {
        self.eat_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
    }

    #[inline]
    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn eat_while(&mut self, passes: impl Fn(u8) -> bool) -> usize {
        let length = span(&self.text.as_bytes()[self.at..], passes);
        self.at += length;
        length
    }

    #[cold]
    fn expected(&self, what: &str) -> Malformed {
        let (before, after) = self.text.split_at(self.at);
        let line = before.bytes().filter(|&byte| byte == b'\n').count() + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        let found = match ["NaN", "Infinity"].iter().find(|word| after.starts_with(**word)) {
            Some(word) => format!("{word}, which JSON does not allow,"),
            None => after.chars().next().map_or("EOF".into(), |c| format!("{c:?}")),
        };
        Malformed(format!("expected {what} but found {found} at line {line} column {column}"))
    }
}

/// The content of a string token. `None` for any other token, and for a string that PostgreSQL's
/// text cannot hold: one with `\u0000` or half of a surrogate pair.
pub fn unquote(token: &str) -> Option<Cow<'_, str>> {
    let content = token.strip_prefix('"')?.strip_suffix('"')?;
    if !content.contains('\\') {
        return Some(content.into());
    }
    let content: serde_json::Result<String> = match token.len() {
        ..STRIDE => serde_json::from_str(token),
        _ => serde_json::from_reader(io::BufReader::new(Cancellable(token.as_bytes()))),
    };
    content.ok().filter(|content| !content.contains('\0')).map(Cow::from)
}

struct Cancellable<'a>(&'a [u8]);

impl io::Read for Cancellable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        interrupt::check();
        self.0.read(buffer)
    }
}
