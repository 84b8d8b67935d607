//! The columns of one index entry, as datums.

use geoprefix_core::Key;
use geoprefix_core::search::btree::{ColumnLayout, Damage, split_columns};
use pgrx::pg_sys::{self, Datum};

use crate::pg::compat;

pub struct Columns {
    layouts: Vec<ColumnLayout>,
    /// Whether each column is passed by value, and its value in the entry last decoded. `None` is
    /// NULL, and a value that is passed by reference points into the entry.
    values: Vec<(bool, Option<Datum>)>,
}

impl Columns {
    /// # Safety
    /// `index` is open.
    pub(super) unsafe fn new(index: pg_sys::Relation) -> Self {
        // SAFETY: the caller's promise.
        let (layouts, values) = unsafe {
            (0..(*(*index).rd_att).natts as usize)
                .map(|column| compat::attribute((*index).rd_att, column))
                .map(|attribute| (layout(attribute), (attribute.attbyval, None)))
                .unzip()
        };
        Self { layouts, values }
    }

    #[inline]
    pub(super) fn get(&self, column: usize) -> Option<Datum> {
        self.values.get(column)?.1
    }

    /// The key in a column of the entry that `bytes` start with. This never panics.
    #[inline]
    pub(super) fn key_of(&self, bytes: &[u8], column: usize) -> Result<Key, Damage> {
        let mut last = None;
        split_columns(bytes, 0, self.layouts.get(..=column).unwrap_or(&[]), |_, found| {
            last = found
        })?;
        let stored =
            last.and_then(|found| found.try_into().ok()).ok_or(Damage("a key is missing"))?;
        Ok(Key::from_bigint(i64::from_ne_bytes(stored)))
    }

    /// Reads the entry that starts at `offset`. This never panics.
    #[inline]
    pub(super) fn decode(&mut self, bytes: &[u8], offset: u16) -> Result<(), Damage> {
        // Both PostgreSQL's allocator and the system's align every block this large.
        if !bytes.as_ptr().cast::<u64>().is_aligned() {
            return Err(Damage("its copy is not aligned"));
        }
        split_columns(bytes, offset, &self.layouts, |column, found| {
            let Some((by_value, value)) = self.values.get_mut(column) else { return };
            *value = found.map(|found| datum_of(found, *by_value));
        })
    }
}

/// A column's stored bytes as a datum, which points to them unless it is passed by value.
#[inline]
pub(super) fn datum_of(stored: &[u8], by_value: bool) -> Datum {
    match (stored, by_value) {
        (&[a], true) => (a as i8).into(),
        (&[a, b], true) => i16::from_ne_bytes([a, b]).into(),
        (&[a, b, c, d], true) => i32::from_ne_bytes([a, b, c, d]).into(),
        (_, true) => stored.try_into().map_or(0, i64::from_ne_bytes).into(),
        (_, false) => stored.as_ptr().into(),
    }
}

pub(super) fn layout(attribute: &pg_sys::FormData_pg_attribute) -> ColumnLayout {
    let alignment = match attribute.attalign as u8 {
        b'c' => 1,
        b's' => 2,
        b'i' => 4,
        _ => align_of::<f64>(),
    };
    match attribute.attlen {
        -1 => ColumnLayout::Varlena { alignment },
        ..0 => ColumnLayout::CString,
        length => ColumnLayout::Fixed { length: length as usize, alignment },
    }
}
