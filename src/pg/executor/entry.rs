//! What a scan keeps of an index entry.

use geoprefix_core::search::btree;
use pgrx::pg_sys::{self, ItemPointerData};

/// A row's place in its table: PostgreSQL's TID. They sort as the table stores the rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowId {
    pub block: pg_sys::BlockNumber,
    pub line: pg_sys::OffsetNumber,
}

impl From<ItemPointerData> for RowId {
    #[inline]
    fn from(ItemPointerData { ip_blkid, ip_posid }: ItemPointerData) -> Self {
        Self { block: u32::from(ip_blkid.bi_hi) << 16 | u32::from(ip_blkid.bi_lo), line: ip_posid }
    }
}

impl From<RowId> for ItemPointerData {
    #[inline]
    fn from(RowId { block, line }: RowId) -> Self {
        let ip_blkid = pg_sys::BlockIdData { bi_hi: (block >> 16) as u16, bi_lo: block as u16 };
        Self { ip_blkid, ip_posid: line }
    }
}

#[derive(Clone, Copy, Default)]
pub struct IndexEntry {
    /// The value of the column that is searched by range. It means nothing if that is NULL.
    pub key: i64,
    /// From the top: the row's block and line, where the entry starts in its leaf if the leaf reader
    /// found it, and in the lowest bit whether it is all-visible. One word is quicker to write and
    /// read back than four fields.
    packed: u64,
}

impl IndexEntry {
    #[inline]
    pub(super) fn new(key: i64, row: RowId, offset: u16) -> Self {
        Self {
            key,
            packed: u64::from(row.block) << 32 | u64::from(row.line) << 16 | u64::from(offset & !1),
        }
    }

    #[inline]
    pub fn row(&self) -> RowId {
        RowId { block: (self.packed >> 32) as u32, line: (self.packed >> 16) as u16 }
    }

    /// Every transaction can see the row, so an index-only scan needn't visit it. This is read
    /// while the entry's leaf is pinned, which keeps VACUUM from finishing the row's page, and the
    /// answer stays good afterwards. It is always false in other scans.
    #[inline]
    pub fn is_all_visible(&self) -> bool {
        self.packed & 1 == 1
    }

    #[inline]
    pub(super) fn set_all_visible(&mut self, is_all_visible: bool) {
        self.packed |= u64::from(is_all_visible);
    }

    #[inline]
    pub(super) fn offset(&self) -> u16 {
        self.packed as u16 & !1
    }
}

impl From<btree::Entry> for IndexEntry {
    #[inline]
    fn from(btree::Entry { key, block, line, offset }: btree::Entry) -> Self {
        Self::new(key.to_bigint(), RowId { block, line }, offset)
    }
}
