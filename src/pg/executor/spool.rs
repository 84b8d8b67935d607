//! Rows that are kept for later: in memory, or in one of PostgreSQL's temporary files.

use std::marker::PhantomData;
use std::ptr::null_mut;

use pgrx::pg_sys;

/// A copy of a row, as PostgreSQL's `MinimalTuple`. The words align it, and it starts with its length.
#[derive(Default)]
pub struct KeptRow(pub(super) Vec<u64>);

impl KeptRow {
    /// Replaces it with the row in a slot.
    ///
    /// # Safety
    /// `slot` holds a row.
    pub(super) unsafe fn copy_from(&mut self, slot: *mut pg_sys::TupleTableSlot) {
        let mut is_copy = false;
        // SAFETY: the caller's promise. The tuple has `t_len` bytes, for which room is made.
        unsafe {
            let tuple = pg_sys::ExecFetchSlotMinimalTuple(slot, &mut is_copy);
            let bytes = (*tuple).t_len as usize;
            self.resize(bytes.div_ceil(size_of::<u64>()));
            self.0.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(tuple.cast(), bytes);
            if is_copy {
                pg_sys::pfree(tuple.cast());
            }
        }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }

    fn resize(&mut self, words: usize) {
        self.0.clear();
        self.0.reserve_exact(words);
        self.0.resize(words, 0);
    }
}

/// Rows that are written in turn and then read in turn, each with a note of `N` words. The file is
/// made when the first is written, and counts towards `temp_file_limit`.
#[derive(Default)]
pub struct Spool<'q, const N: usize> {
    file: *mut pg_sys::BufFile,
    written: u64,
    unread: u64,
    query: PhantomData<&'q ()>,
}

impl<const N: usize> Spool<'_, N> {
    pub fn write(&mut self, mut note: [u64; N], row: &KeptRow) {
        let mut words = row.0.len() as u64;
        // SAFETY: the executor runs in the query's memory, which outlasts the file. Each write reads
        // just the bytes of the value that it is given.
        unsafe {
            if self.file.is_null() {
                self.file = pg_sys::BufFileCreateTemp(false);
            }
            pg_sys::BufFileWrite(self.file, (&raw mut words).cast(), size_of::<u64>());
            if N > 0 {
                pg_sys::BufFileWrite(self.file, note.as_mut_ptr().cast(), size_of_val(&note));
            }
            let start = row.0.as_ptr().cast_mut();
            pg_sys::BufFileWrite(self.file, start.cast(), size_of_val(&row.0[..]));
        }
        self.written += 1;
    }

    /// Goes to the first row. This comes before any reading, and no writing follows it.
    pub fn rewind(&mut self) {
        self.unread = self.written;
        // SAFETY: the file is open. The last argument is `SEEK_SET`.
        let failed =
            !self.file.is_null() && unsafe { pg_sys::BufFileSeek(self.file, 0, 0, 0) } != 0;
        assert!(!failed, "could not rewind a temporary file");
    }

    pub fn is_at_end(&self) -> bool {
        self.unread == 0
    }

    /// Replaces `row` with the next, and returns its note. `None` at the end.
    pub fn read(&mut self, row: &mut KeptRow) -> Option<[u64; N]> {
        self.unread = self.unread.checked_sub(1)?;
        let (mut words, mut note) = ([0], [0; N]);
        self.fill(&mut words);
        self.fill(&mut note);
        row.resize(words[0] as usize);
        self.fill(&mut row.0);
        Some(note)
    }

    #[inline]
    fn fill(&mut self, words: &mut [u64]) {
        let bytes = size_of_val(words);
        // SAFETY: the file is open, since a row is unread, and there is room for so many bytes.
        let is_whole = bytes == 0
            || unsafe { pg_sys::BufFileRead(self.file, words.as_mut_ptr().cast(), bytes) } == bytes;
        assert!(is_whole, "a temporary file ends too soon");
    }

    /// Deletes the file. After an error, PostgreSQL does that.
    pub fn end(&mut self) {
        let file = std::mem::replace(&mut self.file, null_mut());
        (self.written, self.unread) = (0, 0);
        if !file.is_null() {
            // SAFETY: it is open, and has just been forgotten.
            unsafe { pg_sys::BufFileClose(file) }
        }
    }
}
