//! Which rows of an outer, semi or anti join have had a match.

/// A set of rows' numbers, with a bit for each.
#[derive(Default)]
pub struct Matched(Vec<u64>);

impl Matched {
    #[inline]
    pub fn contains(&self, number: u64) -> bool {
        self.0.get((number / 64) as usize).is_some_and(|word| word >> (number % 64) & 1 == 1)
    }

    #[inline]
    pub fn insert(&mut self, number: u64) {
        let word = (number / 64) as usize;
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] |= 1 << (number % 64);
    }
}
