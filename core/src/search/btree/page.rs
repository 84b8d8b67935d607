//! The layout of a B-tree page, from PostgreSQL's `bufpage.h`, `itup.h` and `nbtree.h`.
//!
//! A page has a header, an array of line pointers in key order, the tuples that they point to, and
//! a trailer with its level and its right link. On every page but the rightmost of its level, the
//! first tuple is the high key: no entry on the page is above it, and none to the right is below it.

use crate::Key;

/// A page's number in its file.
pub type Block = u32;

/// What is wrong with a page, as a phrase for an error message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Damage(pub &'static str);

pub(super) const HEADER_BYTES: usize = 24;
const TRAILER_BYTES: usize = 16;
/// Asking PostgreSQL for this page would add one to the file.
pub(super) const NEW_PAGE: Block = Block::MAX;
/// The metapage's number, which as a link means that there is none.
const NO_PAGE: Block = 0;

// Flags in the trailer.
const LEAF: u16 = 1;
const DELETED: u16 = 1 << 2;
const META: u16 = 1 << 3;
const HALF_DEAD: u16 = 1 << 4;

// A tuple's `t_info`. With `SPECIAL_TID`, its row identifier holds something else.
const SIZE_MASK: u16 = 0x1fff;
const SPECIAL_TID: u16 = 0x2000;
const HAS_NULLS: u16 = 0x8000;
// The line number of such an identifier.
const COUNT_MASK: u16 = 0x0fff;
const IS_POSTING: u16 = 0x2000;

const OUT_OF_BOUNDS: Damage = Damage("an entry lies outside the page");

#[inline]
fn take<const N: usize>(bytes: &[u8], at: usize) -> Result<[u8; N], Damage> {
    bytes.get(at..at + N).and_then(|found| found.try_into().ok()).ok_or(OUT_OF_BOUNDS)
}

#[inline]
fn u16_at(bytes: &[u8], at: usize) -> Result<u16, Damage> {
    take(bytes, at).map(u16::from_ne_bytes)
}

#[inline]
pub(super) fn u32_at(bytes: &[u8], at: usize) -> Result<u32, Damage> {
    take(bytes, at).map(u32::from_ne_bytes)
}

/// A row's place in the table, or what a pivot or a posting list keeps in the same six bytes.
#[derive(Clone, Copy)]
pub(super) struct Tid {
    pub block: Block,
    pub line: u16,
}

impl Tid {
    #[inline]
    pub fn new(bytes: &[u8; 6]) -> Self {
        let [high, low, line] = [0, 2, 4].map(|i| u16::from_ne_bytes([bytes[i], bytes[i + 1]]));
        Self { block: u32::from(high) << 16 | u32::from(low), line }
    }
}

/// An entry on a leaf, or a pivot: a high key, or a separator with its downlink.
#[derive(Clone, Copy)]
pub(super) struct Tuple<'a> {
    /// From the tuple's start to the page's end.
    rest: &'a [u8],
    /// Its header and the next eight bytes, which every tuple that has a column has.
    head: &'a [u8; 16],
}

impl<'a> Tuple<'a> {
    #[inline]
    pub fn at(page: &'a [u8], offset: usize) -> Result<Self, Damage> {
        let rest = page.get(offset..).ok_or(OUT_OF_BOUNDS)?;
        Ok(Self { rest, head: rest.first_chunk().ok_or(OUT_OF_BOUNDS)? })
    }

    #[inline]
    fn info(self) -> u16 {
        u16::from_ne_bytes([self.head[6], self.head[7]])
    }

    #[inline]
    pub fn tid(self) -> Tid {
        Tid::new(self.head.first_chunk().expect("the head is longer"))
    }

    pub fn bytes(self) -> Result<&'a [u8], Damage> {
        self.rest.get(..usize::from(self.info() & SIZE_MASK)).ok_or(OUT_OF_BOUNDS)
    }

    /// With NULLs, a bitmap follows the header, and the columns start eight bytes later.
    #[inline]
    pub fn first_column_at(self) -> usize {
        if self.info() & HAS_NULLS == 0 { 8 } else { 16 }
    }

    /// `column` is below 32, which is the most that an index has.
    #[inline]
    pub fn is_null(self, column: usize) -> bool {
        self.info() & HAS_NULLS != 0 && self.head[8 + column / 8 % 4] & 1 << (column % 8) == 0
    }

    /// The key in a column that starts so far after the first. `None` is NULL.
    #[inline]
    pub fn key(self, column: usize, offset: usize) -> Result<Option<Key>, Damage> {
        let stored = if self.info() & HAS_NULLS == 0 {
            take(self.rest, 8 + offset)?
        } else if self.is_null(column) {
            return Ok(None);
        } else {
            take(self.rest, 16 + offset)?
        };
        Ok(Some(Key::from_bigint(i64::from_ne_bytes(stored))))
    }

    /// The rows of an entry that deduplication has made of several with equal keys.
    #[inline]
    pub fn posting_list(self) -> Result<Option<&'a [[u8; 6]]>, Damage> {
        if self.info() & SPECIAL_TID == 0 {
            return Ok(None);
        }
        let Tid { block: start, line } = self.tid();
        if line & IS_POSTING == 0 {
            return Err(Damage("a leaf has a pivot among its entries"));
        }
        let list = self.bytes()?.get(start as usize..).ok_or(OUT_OF_BOUNDS)?;
        list.as_chunks().0.get(..usize::from(line & COUNT_MASK)).map(Some).ok_or(OUT_OF_BOUNDS)
    }

    /// The columns of a pivot other than the first of its page. Later ones may have been cut off.
    #[inline]
    pub fn pivot_columns(self) -> Result<usize, Damage> {
        match self.tid().line & COUNT_MASK {
            _ if self.info() & SPECIAL_TID == 0 => Ok(usize::MAX),
            0 => Err(Damage("a pivot has no key")),
            count => Ok(count.into()),
        }
    }
}

/// An `ItemIdData`: where a tuple is, and whether its rows are known to be dead.
#[derive(Clone, Copy)]
pub(super) struct LinePointer(u32);

impl LinePointer {
    #[inline]
    pub fn at(page: &[u8], position: usize) -> Result<Self, Damage> {
        u32_at(page, HEADER_BYTES + 4 * position).map(Self)
    }

    /// C lays out bit fields from the low end of a word only on a little-endian machine.
    #[inline]
    pub fn offset(self) -> usize {
        (if cfg!(target_endian = "little") { self.0 & 0x7fff } else { self.0 >> 17 }) as usize
    }

    #[inline]
    pub fn is_dead(self) -> bool {
        self.0 >> 15 & 3 == 3
    }
}

pub(super) struct Page<'a> {
    pub bytes: &'a [u8],
    /// The number of line pointers.
    pub count: usize,
    pub right: Option<Block>,
    /// Leaves are at level 0.
    pub level: u32,
    flags: u16,
}

impl<'a> Page<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self, Damage> {
        let (lower, trailer) = (usize::from(u16_at(bytes, 12)?), usize::from(u16_at(bytes, 16)?));
        if trailer + TRAILER_BYTES != bytes.len() || !(HEADER_BYTES..=trailer).contains(&lower) {
            return Err(Damage("its header is not that of a B-tree page"));
        }
        let right = Some(u32_at(bytes, trailer + 4)?).filter(|&block| block != NO_PAGE);
        let (level, flags) = (u32_at(bytes, trailer + 8)?, u16_at(bytes, trailer + 12)?);
        let page = Self { bytes, count: (lower - HEADER_BYTES) / 4, right, level, flags };
        if flags & META != 0 || right == Some(NEW_PAGE) {
            Err(Damage("it is not a page of the tree"))
        } else if !page.is_gone()
            && ((level == 0) != (flags & LEAF != 0) || page.count < page.first_entry())
        {
            Err(Damage("its level or its high key is missing"))
        } else {
            Ok(page)
        }
    }

    /// Whether VACUUM has deleted it, or begun to. Its keys then belong to the page on its right.
    pub fn is_gone(&self) -> bool {
        self.flags & (DELETED | HALF_DEAD) != 0
    }

    /// The position of the first line pointer that is not the high key's.
    pub fn first_entry(&self) -> usize {
        usize::from(self.right.is_some())
    }

    /// The child of an inner page where the first entry that is not below some place is to be looked
    /// for. `is_below` tests the separator at a position.
    ///
    /// That is the last whose separator is strictly below the place, since a run of equal keys can begin
    /// to the left of an equal separator. The first child's separator is minus infinity.
    #[inline]
    pub fn child_for(
        &self,
        is_below: impl Fn(usize) -> Result<bool, Damage>,
    ) -> Result<Block, Damage> {
        let (mut below, mut not_below) = (self.first_entry(), self.count);
        if below == not_below {
            return Err(Damage("an inner page is empty"));
        }
        while below + 1 < not_below {
            let middle = below.midpoint(not_below);
            (below, not_below) =
                if is_below(middle)? { (middle, not_below) } else { (below, middle) };
        }
        match Tuple::at(self.bytes, LinePointer::at(self.bytes, below)?.offset())?.tid().block {
            NO_PAGE | NEW_PAGE => Err(Damage("a downlink leads nowhere")),
            child => Ok(child),
        }
    }
}
