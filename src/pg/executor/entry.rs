//! What a scan keeps of an index entry.

use geoprefix_core::btree;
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
    /// Where it starts in its leaf, if the leaf reader found it, and in the lowest bit whether it
    /// is all-visible. Packing the two keeps an entry to 16 bytes.
    marks: u16,
}

impl IndexEntry {
    #[inline]
    pub(super) fn new(key: i64, row: RowId) -> Self {
        Self { key, row, marks: 0 }
    }

    /// Every transaction can see the row, so an index-only scan needn't visit it. This is read
    /// while the entry's leaf is pinned, which keeps VACUUM from finishing the row's page, and the
    /// answer stays good afterwards. It is always false in other scans.
    #[inline]
    pub fn is_all_visible(&self) -> bool {
        self.marks & 1 == 1
    }

    #[inline]
    pub(super) fn set_all_visible(&mut self, is_all_visible: bool) {
        self.marks |= u16::from(is_all_visible);
    }

    #[inline]
    pub(super) fn offset(&self) -> u16 {
        self.marks & !1
    }
}

impl From<btree::Entry> for IndexEntry {
    #[inline]
    fn from(entry: btree::Entry) -> Self {
        let ip_blkid =
            pg_sys::BlockIdData { bi_hi: (entry.block >> 16) as u16, bi_lo: entry.block as u16 };
        let row = RowId(ItemPointerData { ip_blkid, ip_posid: entry.line });
        Self { key: entry.key.to_bigint(), row, marks: entry.offset & !1 }
    }
}
