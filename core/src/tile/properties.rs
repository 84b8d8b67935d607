//! A feature's properties, which refer to the layer's tables of names and values.

use std::collections::HashMap;

use geozero::mvt::tile::Value;
use prost::Message;

use crate::error::excerpt;
use crate::format::json::{self, Reader, Token};
use crate::{Error, ErrorKind, Result};

/// Distinct items, numbered in the order in which they first came.
pub struct Table {
    /// The first byte of each item's protobuf field.
    field: u8,
    numbers: HashMap<Vec<u8>, u32>,
    /// The items, as a repeated field of the layer.
    pub encoded: Vec<u8>,
}

impl Table {
    pub fn new(field: u8) -> Self {
        Self { field, numbers: HashMap::new(), encoded: Vec::new() }
    }

    fn number(&mut self, item: &[u8]) -> u32 {
        if let Some(&number) = self.numbers.get(item) {
            return number;
        }
        let number = self.numbers.len();
        self.numbers.insert(item.to_vec(), number as u32);
        start_field(&mut self.encoded, self.field, item.len());
        self.encoded.extend_from_slice(item);
        number as u32
    }
}

/// Begins a length-delimited protobuf field.
pub fn start_field(bytes: &mut Vec<u8>, field: u8, length: usize) {
    bytes.push(field);
    prost::encode_length_delimiter(length, bytes).expect("a vector has room");
}

fn not_an_object(json: &str) -> Error {
    Error::new(
        ErrorKind::InvalidArgument,
        format!("tile properties {} are not a JSON object", excerpt(json)),
        "Give each value a name, as in jsonb_build_object('name', name), or pass NULL.",
    )
}

/// The text of an object, or `None` for JSON's null. Anything else is an error.
pub fn object(json: &str) -> Result<Option<&str>> {
    match Reader::new(json).token() {
        Ok(Token::BeginObject) => Ok(Some(json)),
        Ok(Token::Null) => Ok(None),
        _ => Err(not_an_object(json)),
    }
}

/// The number of each member's name and of its value, in turn. Nulls are left out.
pub fn tags(object: &str, names: &mut Table, values: &mut Table) -> Result<Vec<u32>> {
    let mut reader = Reader::new(object);
    let malformed = |cause| not_an_object(object).because(cause);
    let unquote = |quoted| json::unquote(quoted).ok_or_else(|| not_an_object(object));
    let mut tags = Vec::new();
    reader.token().map_err(malformed)?;
    while let Token::Name(name) = reader.token().map_err(malformed)? {
        let value = match reader.token().map_err(malformed)? {
            Token::Null => continue,
            Token::Bool(boolean) => Value { bool_value: Some(boolean), ..Value::default() },
            Token::Number(digits) => number(digits),
            Token::String(quoted) => text(&unquote(quoted)?),
            opening => text(reader.rest_of_value(opening).map_err(malformed)?),
        };
        let encoded = value.encode_to_vec();
        let name = names.number(unquote(name)?.as_bytes());
        tags.extend([name, values.number(&encoded)]);
    }
    Ok(tags)
}

fn text(content: &str) -> Value {
    Value { string_value: Some(content.to_owned()), ..Value::default() }
}

/// An integer if 64 bits hold it, else a double. A number too large even for that stays text.
fn number(digits: &str) -> Value {
    if let Ok(unsigned) = digits.parse() {
        Value { uint_value: Some(unsigned), ..Value::default() }
    } else if let Ok(signed) = digits.parse() {
        Value { sint_value: Some(signed), ..Value::default() }
    } else if let Some(double) = digits.parse().ok().filter(|double: &f64| double.is_finite()) {
        Value { double_value: Some(double), ..Value::default() }
    } else {
        text(digits)
    }
}
