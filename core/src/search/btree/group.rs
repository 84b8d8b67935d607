//! Places an entry or a pivot against the group that is being searched, such as one tenant's entries.
//!
//! To the reader, the entries of earlier groups all lie at minus infinity, and those of later groups
//! at plus infinity. So it searches a group just as it does an index that starts with the key.

use std::cmp::Ordering;

use super::columns::{ColumnLayout, Fields};
use super::page::{Damage, LinePointer, Page, Tuple};
use crate::Key;

/// The values that the columns before the key must have.
pub trait Group {
    /// How each of those columns is stored.
    fn layouts(&self) -> &[ColumnLayout];

    /// Two groups of one index have the same name only if they have the same values. It is empty only
    /// if there are no such columns.
    fn name(&self) -> &[u8];

    /// Whether the index puts a column's stored value before the group's or after it. `None` is NULL.
    /// This is called under a page's lock, as PostgreSQL's own comparisons are.
    fn compare(&self, column: usize, value: Option<&[u8]>) -> Ordering;
}

/// Where a tuple sorts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    #[default]
    Before,
    At(Key),
    /// The group's own entries with a NULL key are here too.
    After,
}

/// A key is aligned as a `bigint` is.
const KEY_ALIGNMENT: usize = align_of::<i64>();

impl Page<'_> {
    /// The place of the tuple at a position. An inner page's first downlink has none.
    #[inline]
    pub(super) fn place(&self, position: usize, group: &impl Group) -> Result<Place, Damage> {
        let offset = LinePointer::at(self.bytes, position)?.offset();
        let (tuple, leading) = (Tuple::at(self.bytes, offset)?, group.layouts());
        let is_pivot = self.level > 0 || position < self.first_entry();
        let columns = if is_pivot { tuple.pivot_columns()? } else { usize::MAX };
        let mut key_offset = 0;
        if !leading.is_empty() {
            let mut fields = Fields::of(tuple, offset)?;
            for (column, &layout) in leading.iter().enumerate().take(columns) {
                match group.compare(column, fields.next(layout)?) {
                    Ordering::Less => return Ok(Place::Before),
                    Ordering::Greater => return Ok(Place::After),
                    Ordering::Equal => {}
                }
            }
            // A column that has been cut off a pivot is minus infinity.
            if columns <= leading.len() {
                return Ok(Place::Before);
            }
            key_offset = fields.end.next_multiple_of(KEY_ALIGNMENT) - tuple.first_column_at();
        }
        Ok(tuple.key(leading.len(), key_offset)?.map_or(Place::After, Place::At))
    }
}

/// How far an entry's key lies after the start of its first column. `offset` is where the entry starts.
#[inline]
pub(super) fn key_offset(
    tuple: Tuple,
    offset: usize,
    leading: &[ColumnLayout],
) -> Result<usize, Damage> {
    let mut fields = Fields::of(tuple, offset)?;
    leading.iter().try_for_each(|&layout| fields.next(layout).map(drop))?;
    Ok(fields.end.next_multiple_of(KEY_ALIGNMENT) - tuple.first_column_at())
}
