//! Probe rows that wait to be looked up in the order of their keys.
//!
//! A large table is far bigger than the processor's caches. Keys that arrive in any order then spend
//! most of their time waiting for memory, while neighbours along the curve use the same few regions.

use geoprefix_core::{Key, interrupt};

use crate::pg::executor::{Input, KeptRows, RowPlace};

/// The rows lie in the order of their arrival. Touching several at once overlaps the waits for them.
const LOADED_TOGETHER: usize = 16;

struct Waiting {
    key: Key,
    /// Its position among the probe rows of this pass.
    number: u64,
    place: RowPlace,
}

/// It is filled and then emptied, in turn.
#[derive(Default)]
pub struct Backlog {
    rows: KeptRows,
    waiting: Vec<Waiting>,
    /// `waiting` is in descending order, and is being emptied.
    is_sorted: bool,
}

impl Backlog {
    /// Copies the current row of `side`. The rows that were given out before are overwritten.
    #[inline]
    pub fn push(&mut self, side: &Input, key: Key, number: u64) {
        if std::mem::take(&mut self.is_sorted) {
            self.rows.clear();
        }
        self.waiting.push(Waiting { key, number, place: side.append_to(&mut self.rows) });
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    /// The memory that its rows take.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.rows.bytes() + size_of_val(&self.waiting[..])
    }

    /// Ends the filling.
    pub fn sort(&mut self) {
        interrupt::sort_by(&mut self.waiting, |a, b| b.key.cmp(&a.key));
        self.is_sorted = true;
    }

    /// Once it is sorted, makes its next row the current one of `side`, and gives its key and number.
    ///
    /// # Safety
    /// The rows came from `side`. Nothing is pushed, and the backlog is not dropped, until the executor
    /// has finished with that row.
    #[inline]
    pub unsafe fn pop(&mut self, side: &mut Input) -> Option<(Key, u64)> {
        let Waiting { key, number, place } = self.waiting.pop_if(|_| self.is_sorted)?;
        if self.waiting.len().is_multiple_of(LOADED_TOGETHER) {
            let next = self.waiting.iter().rev().take(LOADED_TOGETHER);
            next.for_each(|waiting| self.rows.get(waiting.place).touch());
        }
        // SAFETY: the caller's promise.
        unsafe { side.set_current(Some(self.rows.get(place))) };
        Some((key, number))
    }
}
