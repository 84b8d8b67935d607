//! Rows that are kept for later: in memory, or in one of PostgreSQL's temporary files.

use std::marker::PhantomData;
use std::ptr::null_mut;

use pgrx::pg_sys;

/// The words of a row as PostgreSQL's `MinimalTuple`, which starts with its length.
#[derive(Clone, Copy)]
pub struct RowRef<'a>(pub(super) &'a [u64]);

/// A copy of one row.
#[derive(Default)]
pub struct KeptRow(pub(super) Vec<u64>);

/// Copies of many rows, end to end.
#[derive(Default)]
pub struct KeptRows(pub(super) Vec<u64>);

/// Where a row starts among [`KeptRows`].
#[derive(Clone, Copy)]
pub struct RowPlace(pub(super) usize);

impl RowRef<'_> {
    /// Brings its start into the processor's cache.
    #[inline]
    pub fn touch(self) {
        std::hint::black_box([self.0.first().copied(), self.0.get(6).copied()]);
    }
}

impl KeptRow {
    pub fn get(&self) -> RowRef<'_> {
        RowRef(&self.0)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

impl KeptRows {
    /// `place` was given for a row of these since they were last cleared.
    #[inline]
    pub fn get(&self, place: RowPlace) -> RowRef<'_> {
        RowRef(&self.0[place.0..])
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }

    pub fn clear(&mut self) {
        self.0.clear();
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
        row.0.resize(words[0] as usize, 0);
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
