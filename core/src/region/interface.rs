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

impl Relation {
    /// The relation to the region's complement.
    pub fn reversed(self) -> Self {
        match self {
            Self::Outside => Self::Inside,
            Self::Border => Self::Border,
            Self::Inside => Self::Outside,
        }
    }
}

/// A set of keys, with a test for one key and a conservative test for a rectangle of them.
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
    /// Whether `key` is in the region, or is too close to tell.
    fn contains(&self, key: Key) -> bool;

    /// The same in three ways, where `Border` means too close to tell. That is for a key that stands
    /// for a more precise point, whose row must then be tested by the SQL predicate itself. Most
    /// regions are exact, and never say so.
    #[inline]
    fn test(&self, key: Key) -> Relation {
        if self.contains(key) { Relation::Inside } else { Relation::Outside }
    }

    /// Tests up to 64 keys. The first number has a bit for each that the region contains, and the
    /// second for each of those that is too close to tell. A caller that has a trait object then pays
    /// for one call through it, and not for one a key.
    fn test_each(&self, keys: &[Key]) -> (u64, u64) {
        keys.iter().rev().map(|&key| self.test(key)).fold((0, 0), |(matches, doubts), found| {
            let is_match = u64::from(found != Relation::Outside);
            (matches << 1 | is_match, doubts << 1 | u64::from(found == Relation::Border))
        })
    }

    /// `Inside` only if [`Self::test`] says so of every key of `rect`, and likewise `Outside`.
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

/// A reference, a `Box` or an `Rc` stands for the region that it points to.
impl<R: Region + ?Sized, Pointer: std::ops::Deref<Target = R>> Region for Pointer {
    fn contains(&self, key: Key) -> bool {
        R::contains(self, key)
    }

    fn test(&self, key: Key) -> Relation {
        R::test(self, key)
    }

    fn test_each(&self, keys: &[Key]) -> (u64, u64) {
        R::test_each(self, keys)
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
