//! Marks the index entries whose rows no transaction can see, so that later scans skip them.
//!
//! The B-tree marks only the entry that a scan is on, and a scan that reads ahead has moved on by
//! the time it visits the heap. So such a scan notes the dead entries that it meets, and goes back
//! to them when it is over. PostgreSQL's own code then looks at each row again and does the
//! marking, so a note that has gone stale can't kill a live entry.

use crate::pg::executor::{BTreeScan, IndexEntry, RowId, Rows};
use crate::pg::planner::Direction;

/// This bounds a scan's memory. The next scan marks the rest.
const MAX_NOTED: usize = 32_768;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Noted {
    key: i64,
    row: RowId,
}

impl From<&IndexEntry> for Noted {
    fn from(entry: &IndexEntry) -> Self {
        Self { key: entry.key, row: entry.row() }
    }
}

#[derive(Default)]
pub struct DeadEntries(Vec<Noted>);

impl DeadEntries {
    pub fn note(&mut self, entry: &IndexEntry) {
        if self.0.len() < MAX_NOTED {
            self.0.push(entry.into());
        }
    }

    /// Moves `btree`, which must still have the values of the search that met the entries.
    pub fn mark<'q>(&mut self, btree: &mut BTreeScan<'q>, rows: &mut Rows<'q>) {
        let mut noted = std::mem::take(&mut self.0);
        if noted.is_empty() || !btree.uses_dead_marks() || !BTreeScan::may_search() {
            return;
        }
        noted.sort_unstable();
        for same_key in noted.chunk_by(|a, b| a.key == b.key) {
            let (mut entry, mut left) = ([IndexEntry::default()], same_key.len());
            btree.open_range(same_key[0].key, same_key[0].key);
            // The B-tree takes note of a dead entry as it steps off it, so this ends after a step.
            while btree.has_more() {
                let is_on_entry = btree.read(Direction::Forward, &mut entry).kept > 0;
                if left == 0 {
                    break;
                }
                if is_on_entry && same_key.binary_search(&(&entry[0]).into()).is_ok() {
                    rows.fetch_current(btree);
                    left -= 1;
                }
            }
        }
        btree.close_range();
    }
}
