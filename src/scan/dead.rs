//! Marks the index entries whose rows no transaction can see, so that later scans skip them.
//!
//! The B-tree marks only the entry that a scan is on, and a scan that reads ahead has moved on by
//! the time it visits the heap. So such a scan notes the dead entries that it meets, and goes back
//! to them when it is over. PostgreSQL's own code then looks at each row again and does the
//! marking, so a note that has gone stale can't kill a live entry.

use geoprefix_core::{Key, KeyRange};
use pgrx::pg_sys::{self, ScanDirection};

use super::cursor::{Entry, IndexCursor, block_of};
use crate::error::check_for_interrupts;

/// This bounds a scan's memory. The next scan marks the rest.
const MAX_NOTED: usize = 32_768;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Noted {
    key: Key,
    block: pg_sys::BlockNumber,
    line: pg_sys::OffsetNumber,
}

#[derive(Default)]
pub struct DeadEntries(Vec<Noted>);

impl DeadEntries {
    pub fn note(&mut self, entry: &Entry) {
        if self.0.len() < MAX_NOTED {
            self.0.push(Noted {
                key: entry.key,
                block: block_of(entry.row),
                line: entry.row.ip_posid,
            });
        }
    }

    /// # Safety
    /// `slot` is of the kind that the cursor's table uses.
    pub unsafe fn mark(&mut self, cursor: &mut IndexCursor, slot: *mut pg_sys::TupleTableSlot) {
        let (scan, mut noted) = (cursor.as_ptr(), std::mem::take(&mut self.0));
        // SAFETY: the scan is open. A standby may not mark anything.
        if noted.is_empty() || unsafe { (*scan).xactStartedInRecovery } {
            return;
        }
        noted.sort_unstable();
        for same_key in noted.chunk_by(|a, b| a.key == b.key) {
            let (key, mut left) = (same_key[0].key, same_key.len());
            cursor.reopen(KeyRange { lo: key, hi: key });
            // SAFETY: the scan has its keys, and the caller's promise. The B-tree takes note of a
            // dead entry as it steps off it, so the loop ends only after a step.
            unsafe {
                let step = || pg_sys::index_getnext_tid(scan, ScanDirection::ForwardScanDirection);
                while let Some(&row) = step().as_ref().filter(|_| left > 0) {
                    check_for_interrupts();
                    let met = Noted { key, block: block_of(row), line: row.ip_posid };
                    if same_key.binary_search(&met).is_ok() {
                        pg_sys::index_fetch_heap(scan, slot);
                        left -= 1;
                    }
                }
            }
        }
    }
}
