//! What every region must answer, and how far each answer may err.

use crate::{Cell, Key, Rect};

/// Where a rectangle lies with respect to a region. `Border` means "may intersect", and is always
/// a safe answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    Outside,
    Border,
    Inside,
}

/// A set of keys, with an exact test for one key and a conservative test for a rectangle of them.
///
/// ```
/// use geoprefix_core::{Cell, Key, Rect, Region, Relation, region::BBox};
///
/// let europe = BBox::new(-10.0, 35.0, 30.0, 70.0)?;
/// let berlin: Cell = "u33d".parse()?;
/// assert!(europe.contains(Key::new(13.4, 52.5)?));
/// assert_eq!(europe.relate(berlin.rect()), Relation::Inside);
/// assert_eq!(europe.relate(Rect::WORLD), Relation::Border);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub trait Region {
    /// Whether `key` is in the region. This is the exact test.
    fn contains(&self, key: Key) -> bool;

    /// Tests up to 64 keys, and sets the bit of each that is in the region. A caller that has a
    /// trait object then pays for one call through it, and not for one a key.
    fn contains_each(&self, keys: &[Key]) -> u64 {
        keys.iter().rev().fold(0, |bits, &key| bits << 1 | u64::from(self.contains(key)))
    }

    /// `Inside` only if it contains every key of `rect`, and `Outside` only if none.
    fn relate(&self, rect: Rect) -> Relation;

    /// Shrinks `rect` without losing any key of the region. `None` only if it has none of them.
    fn trim(&self, rect: Rect) -> Option<Rect> {
        Some(rect)
    }

    /// Like [`relate`](Self::relate), for a cell of a cover. A region that also has points between
    /// the keys, as a shape does, answers for the cell's whole outline.
    fn relate_cell(&self, cell: Cell) -> Relation {
        self.relate(cell.rect())
    }
}

impl<R: Region> Region for std::rc::Rc<R> {
    fn contains(&self, key: Key) -> bool {
        R::contains(self, key)
    }

    fn contains_each(&self, keys: &[Key]) -> u64 {
        R::contains_each(self, keys)
    }

    fn relate(&self, rect: Rect) -> Relation {
        R::relate(self, rect)
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        R::trim(self, rect)
    }

    fn relate_cell(&self, cell: Cell) -> Relation {
        R::relate_cell(self, cell)
    }
}
