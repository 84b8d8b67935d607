//! Starts many heap reads at once.
//!
//! A row on a page of its own costs three misses in the processor's cache, one after another: the
//! page's header, its line pointer, the row. Touching a group's pages together overlaps them. A
//! page that is not in shared buffers is asked of the operating system instead.
//!
//! It reads shared buffers with no pin, which has to earn its place. On the benchmark's million
//! points, inside the server, searches of 1 km took 1.9 times as long without it, and of 10 km 1.7.

use geoprefix_core::search::Entry;
use pgrx::pg_sys;

/// How many rows are prefetched together.
pub const GROUP: usize = 16;
const PAGE_BYTES: usize = pg_sys::BLCKSZ as usize;
const LINE_POINTERS: usize = std::mem::offset_of!(pg_sys::PageHeaderData, pd_linp);

/// # Safety
/// `table` is open and uses the heap access method.
pub(super) unsafe fn warm(table: pg_sys::Relation, entries: &[Entry]) {
    let mut places = [(std::ptr::null::<u8>(), 0); GROUP];
    let (mut count, mut last_block, mut buffer) = (0, pg_sys::InvalidBlockNumber, 0);
    // SAFETY: a positive buffer number names a page of shared memory, which stays mapped, and all
    // offsets are kept within it. The page is neither pinned nor locked, so it may be changing or
    // be another by now; what is read only chooses the next address to touch.
    unsafe {
        for entry in entries.iter().take(GROUP).filter(|entry| !entry.is_settled()) {
            let block = entry.row().block;
            if std::mem::replace(&mut last_block, block) != block {
                buffer = pg_sys::PrefetchBuffer(table, pg_sys::ForkNumber::MAIN_FORKNUM, block)
                    .recent_buffer;
            }
            if buffer > 0 {
                let page = pg_sys::BufferBlocks.add((buffer as usize - 1) * PAGE_BYTES);
                let line = usize::from(entry.row().line.wrapping_sub(1));
                places[count] = (page.cast_const().cast(), (LINE_POINTERS + 4 * line) % PAGE_BYTES);
                count += 1;
            }
        }
        for (page, offset) in &mut places[..count] {
            page.read_volatile();
            let line = page.add(*offset).cast::<pg_sys::ItemIdData>().read_volatile();
            *offset = line.lp_off() as usize % PAGE_BYTES;
        }
        for (page, offset) in &places[..count] {
            page.add(*offset).read_volatile();
            page.add((offset + 31) % PAGE_BYTES).read_volatile();
        }
    }
}
