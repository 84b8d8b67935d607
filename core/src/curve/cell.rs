//! Cells: prefixes of keys. A cell is both a rectangle on the map and one range of keys.
//!
//! The cells form a binary tree, and one whose length is a multiple of 5 bits is a geohash.

use std::fmt;
use std::str::FromStr;

use geo_types::Geometry;

use crate::curve::axis::{LAT, LON};
use crate::{
    Error, ErrorKind, Key, KeyRange, Rect, Result, curve::geohash, format::text, in_range,
};

/// The keys that have the same first 0 to 63 bits. Cells sort by first key, parents first.
///
/// ```
/// use geoprefix_core::{Cell, Key};
///
/// let key = Key::new(13.4, 52.52)?;
/// let cell = Cell::new(key, 20)?;
/// assert_eq!(cell.to_string(), "u33d");
/// assert!(cell.range().contains(key) && cell.parent(10)?.contains(cell));
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell {
    lo: Key,
    bits: u32,
}

impl Cell {
    pub const MAX_BITS: u32 = 63;
    pub const WORLD: Self = Self { lo: Key::MIN, bits: 0 };
    /// How many bits finer a cell's listed children may be.
    const MAX_DESCENT: u32 = 24;

    pub fn new(key: Key, bits: i32) -> Result<Self> {
        Ok(Self::at(key, in_range("bits", bits, 0..=Self::MAX_BITS)?))
    }

    pub(crate) fn at(key: Key, bits: u32) -> Self {
        Self { lo: Key(key.0 & !(u64::MAX >> bits)), bits }
    }

    /// The smallest cell that contains a range.
    pub(crate) fn around(range: KeyRange) -> Self {
        Self::at(range.lo, (range.lo.0 ^ range.hi.0).leading_zeros().min(Self::MAX_BITS))
    }

    pub fn bits(self) -> u32 {
        self.bits
    }

    pub fn range(self) -> KeyRange {
        KeyRange { lo: self.lo, hi: Key(self.lo.0 | u64::MAX >> self.bits) }
    }

    pub fn rect(self) -> Rect {
        Rect::from_corners(self.range())
    }

    pub fn center(self) -> Key {
        Key(self.lo.0 | 3 << 62 >> self.bits)
    }

    pub fn contains(self, other: Self) -> bool {
        self.bits <= other.bits && self.range().contains(other.lo)
    }

    pub fn parent(self, bits: i32) -> Result<Self> {
        Ok(Self::at(self.lo, in_range("bits", bits, 0..=self.bits)?))
    }

    pub fn children(self, bits: i32) -> Result<impl Iterator<Item = Self>> {
        let bits = in_range("bits", bits, self.bits..=Self::MAX_BITS)?;
        if bits - self.bits > Self::MAX_DESCENT {
            return Err(Error::new(
                ErrorKind::LimitExceeded,
                format!("cell {self} has too many children of {bits} bits"),
                format!("Go down at most {} bits at a time.", Self::MAX_DESCENT),
            ));
        }
        Ok(self.descendants(bits))
    }

    pub(crate) fn descendants(self, bits: u32) -> impl Iterator<Item = Self> {
        let nth = move |n: u64| Self { lo: Key(self.lo.0 | n << (63 - bits) << 1), bits };
        (0..1 << (bits - self.bits)).map(nth)
    }

    /// The cells of this size that touch it, round the antimeridian but not over a pole.
    pub fn neighbors(self) -> Vec<Self> {
        let Rect { west, south, east, north } = self.rect();
        let columns = [west.wrapping_sub(1), west, east.wrapping_add(1)];
        let rows = [south.saturating_sub(1), south, north.saturating_add(1)];
        let block = columns.map(|x| rows.map(|y| Self::at(Key::from_steps(x, y), self.bits)));
        let mut cells: Vec<Self> = block.into_iter().flatten().filter(|&c| c != self).collect();
        cells.sort_unstable();
        cells.dedup();
        cells
    }

    /// The fewest cells that contain a range. The smallest cell has two keys, so each end may
    /// gain one.
    pub fn tiling(range: KeyRange) -> impl Iterator<Item = Self> {
        let last = range.hi.0 | 1;
        let largest_at = move |lo: u64| {
            let mut cells = (0..=Self::MAX_BITS).map(|bits| Self::at(Key(lo), bits));
            cells.find(|cell| cell.lo.0 == lo && cell.range().hi.0 <= last)
        };
        let first = largest_at(range.lo.0 & !1).filter(|_| range.lo <= range.hi);
        std::iter::successors(first, move |cell| largest_at(cell.range().hi.0.checked_add(1)?))
    }

    /// The stored form: the cell's position in a preorder traversal of all 2^64 - 1 cells, with the
    /// top bit flipped as in a key. Each bit adds one, and a set bit also skips its sibling's
    /// subtree.
    pub fn to_bigint(self) -> i64 {
        Key(self.lo.0 - u64::from(self.lo.0.count_ones()) + u64::from(self.bits)).to_bigint()
    }

    pub fn from_bigint(stored: i64) -> Result<Self> {
        let (mut cell, mut rest) = (Self::WORLD, Key::from_bigint(stored).0);
        if rest == u64::MAX {
            let message = format!("{stored} is not the binary form of a zcell");
            return Err(Error::new(ErrorKind::DamagedBinary, message, "Send the cell as text."));
        }
        while rest > 0 {
            let half = 1 << (63 - cell.bits);
            cell.lo.0 |= rest & half;
            rest -= (rest & half).max(1);
            cell.bits += 1;
        }
        Ok(cell)
    }

    /// The cell's exact edges in degrees, which it has in common with its neighbours.
    pub fn outline(self) -> geo_types::Rect {
        let rect = self.rect();
        geo_types::Rect::new(
            (LON.edge(rect.west.into()), LAT.edge(rect.south.into())),
            (LON.edge(u64::from(rect.east) + 1), LAT.edge(u64::from(rect.north) + 1)),
        )
    }

    pub fn to_geometry(self) -> Geometry {
        self.outline().to_polygon().into()
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&geohash::encode(self.lo, self.bits.div_ceil(5)))?;
        if self.bits == 0 || !self.bits.is_multiple_of(5) {
            write!(f, "/{}", self.bits)?;
        }
        Ok(())
    }
}

impl FromStr for Cell {
    type Err = Error;

    fn from_str(input: &str) -> Result<Self> {
        let refuse = |hint: &str| Error::syntax("zcell", input, hint);
        let malformed =
            || refuse("Write a geohash, with any length up to 63 bits: u33d or u33d/18.");
        let text = text::trim(input);
        let (hash, length) = text.split_once('/').map_or((text, None), |(h, l)| (h, Some(l)));
        let (key, room) = geohash::prefix(hash.trim()).ok_or_else(malformed)?;
        let bits = match length {
            Some(length) => length.trim().parse().ok(),
            None => u32::try_from(room).ok().filter(|&bits| bits > 0),
        };
        let bits = bits.filter(|&bits| bits <= Self::MAX_BITS && bits as usize <= room);
        let cell = Self::at(key, bits.ok_or_else(malformed)?);
        if !geohash::encode(cell.lo, cell.bits.div_ceil(5)).eq_ignore_ascii_case(hash.trim()) {
            return Err(refuse(&format!("It has bits beyond its length. Write {cell}.")));
        }
        Ok(cell)
    }
}
