//! Finds the columns of a leaf's entry, as `index_deform_tuple` does, but checking every length.

use super::page::{Damage, Tuple, u32_at};

/// How a column's values are stored. An alignment is 1, 2, 4 or 8.
#[derive(Clone, Copy, Debug)]
pub enum ColumnLayout {
    Fixed {
        length: usize,
        alignment: usize,
    },
    /// It starts with its own length.
    Varlena {
        alignment: usize,
    },
    /// It ends with a zero. This is how an index stores a `name`.
    CString,
}

const CUT_SHORT: Damage = Damage("a column runs past the end of its entry");

/// Gives `found` the number and the bytes of each of the first columns of the entry that starts at
/// `offset` in `page`. `None` is NULL.
#[inline]
pub fn split_columns<'a>(
    page: &'a [u8],
    offset: u16,
    layouts: &[ColumnLayout],
    mut found: impl FnMut(usize, Option<&'a [u8]>),
) -> Result<(), Damage> {
    let mut fields = Fields::of(Tuple::at(page, offset.into())?, offset.into())?;
    for (column, &layout) in layouts.iter().enumerate() {
        found(column, fields.next(layout)?);
    }
    Ok(())
}

/// Reads a tuple's columns one after another.
pub(super) struct Fields<'a> {
    tuple: Tuple<'a>,
    bytes: &'a [u8],
    column: usize,
    /// Where the last column that was read ends.
    pub end: usize,
}

impl<'a> Fields<'a> {
    /// `offset` is where the tuple starts in its page.
    #[inline]
    pub fn of(tuple: Tuple<'a>, offset: usize) -> Result<Self, Damage> {
        if !offset.is_multiple_of(8) {
            return Err(Damage("an entry is not aligned"));
        }
        Ok(Self { tuple, bytes: tuple.bytes()?, column: 0, end: tuple.first_column_at() })
    }

    /// `None` is NULL.
    #[inline]
    pub fn next(&mut self, layout: ColumnLayout) -> Result<Option<&'a [u8]>, Damage> {
        let (bytes, at) = (self.bytes, self.end);
        self.column += 1;
        if self.tuple.is_null(self.column - 1) {
            return Ok(None);
        }
        let aligned = |alignment: usize| (at + alignment - 1) & !(alignment - 1);
        let (start, length) = match layout {
            ColumnLayout::Fixed { length, alignment } => (aligned(alignment), length),
            ColumnLayout::Varlena { alignment } => {
                match short_length(*bytes.get(at).ok_or(CUT_SHORT)?) {
                    Some(0) => return Err(Damage("a column is stored out of line")),
                    Some(length) => (at, length),
                    None => (aligned(alignment), long_length(u32_at(bytes, aligned(alignment))?)?),
                }
            }
            ColumnLayout::CString => {
                (at, 1 + bytes.iter().skip(at).position(|&byte| byte == 0).ok_or(CUT_SHORT)?)
            }
        };
        self.end = start + length;
        bytes.get(start..self.end).ok_or(CUT_SHORT).map(Some)
    }
}

/// A short varlena has a header of one byte, and is not aligned. Padding is zeros, so it can't be
/// taken for one.
fn short_length(first: u8) -> Option<usize> {
    let (flag, length) = if cfg!(target_endian = "little") {
        (first & 1, first >> 1)
    } else {
        (first >> 7, first & 0x7f)
    };
    (flag == 1).then_some(length.into())
}

/// Any other has a header of four bytes, or eight if it is compressed.
fn long_length(header: u32) -> Result<usize, Damage> {
    let (flags, length, compressed) = if cfg!(target_endian = "little") {
        (header & 3, header >> 2, 2)
    } else {
        (header >> 30, header & 0x3fff_ffff, 1)
    };
    let is_whole = (flags == 0 && length >= 4) || (flags == compressed && length >= 8);
    is_whole.then_some(length as usize).ok_or(CUT_SHORT)
}
