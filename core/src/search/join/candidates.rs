//! What a look-up in a join's table finds.

/// The numbers of the build rows that a probe row may match, each once. It is filled again for each
/// probe row, so that its memory is reused.
#[derive(Default)]
pub struct Candidates {
    pub(super) rows: Vec<u32>,
    /// So many of the first are sure to match.
    pub(super) sure: usize,
    taken: usize,
}

impl Candidates {
    #[inline]
    pub fn clear(&mut self) {
        self.rows.clear();
        (self.sure, self.taken) = (0, 0);
    }
}

impl Iterator for Candidates {
    /// A row's number, and whether it matches with no further test.
    type Item = (usize, bool);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let row = *self.rows.get(self.taken)?;
        self.taken += 1;
        Some((row as usize, self.taken <= self.sure))
    }
}
