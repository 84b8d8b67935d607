//! What a scan keeps of an index entry.

use pgrx::pg_sys::{self, ItemPointerData};

/// A row's place in its table: PostgreSQL's TID.
#[derive(Clone, Copy, Default)]
pub struct RowId(pub(super) ItemPointerData);

impl RowId {
    #[inline]
    pub fn block(self) -> pg_sys::BlockNumber {
        u32::from(self.0.ip_blkid.bi_hi) << 16 | u32::from(self.0.ip_blkid.bi_lo)
    }

    #[inline]
    pub fn line(self) -> pg_sys::OffsetNumber {
        self.0.ip_posid
    }

    /// A number that sorts rows as the table stores them.
    #[inline]
    pub fn position(self) -> u64 {
        u64::from(self.block()) << 16 | u64::from(self.line())
    }
}

#[derive(Clone, Copy, Default)]
pub struct IndexEntry {
    /// The value of the column that is searched by range. It means nothing if that is NULL.
    pub key: i64,
    pub row: RowId,
    /// Every transaction can see the row, so an index-only scan needn't visit it. This is read
    /// while the entry's leaf is pinned, which keeps VACUUM from finishing the row's page, and the
    /// answer stays good afterwards. It is always false in other scans.
    pub all_visible: bool,
}
