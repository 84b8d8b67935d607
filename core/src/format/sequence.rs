//! Walks the GeoJSON objects of a file: one object, an array of them, or one on each line, with or
//! without the record separators of RFC 8142, or a comma after each.

use super::fault::{Fault, Parsed};
use super::object::Object;
use crate::format::json::{Reader, Token};

/// Where the file has several objects, a fault says which.
pub(crate) fn for_each_object<'a>(
    file: &'a str,
    mut visit: impl FnMut(Object<'a>) -> Parsed<()>,
) -> Parsed<()> {
    // This decides only how a fault is worded.
    let has_several = !file.starts_with('{')
        || file.split_once('\n').is_some_and(|(line, rest)| {
            let line = line.trim_end();
            line.ends_with('}') || (line.ends_with("},") && rest.starts_with('{'))
        });
    let mut number = 0;
    let mut read = |reader: &mut Reader<'a>, first: Token| {
        number += 1;
        let locate = |fault: Fault, object: &Object| {
            if has_several || number > 1 { fault.located(&object.label(number)) } else { fault }
        };
        if first != Token::BeginObject {
            return Err(Fault::unexpected("an object", reader.here()));
        }
        let object = Object::rest_of(reader, 0).map_err(|f| locate(f, &Object::default()))?;
        object.clone().with_known_crs().and_then(&mut visit).map_err(|f| locate(f, &object))
    };
    let mut reader = Reader::new(file);
    reader.next_record();
    loop {
        match reader.token()? {
            Token::BeginArray => loop {
                match reader.token()? {
                    Token::EndArray => break,
                    Token::Null => {}
                    first => read(&mut reader, first)?,
                }
            },
            first => read(&mut reader, first)?,
        }
        if !reader.next_record() {
            return Ok(());
        }
    }
}
