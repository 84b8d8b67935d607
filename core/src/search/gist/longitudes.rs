//! Intervals of longitude steps, which wrap round the globe.

/// The steps from `west` eastwards to `east`, inclusive. It crosses the antimeridian if
/// `west > east`. The only one that has every step is [`Self::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Longitudes {
    pub west: u32,
    pub east: u32,
}

impl Longitudes {
    pub const ALL: Self = Self { west: 0, east: u32::MAX };

    /// From `west` to `width` steps east of it.
    #[inline]
    pub fn new(west: u32, width: u64) -> Self {
        if width >= u64::from(u32::MAX) {
            return Self::ALL;
        }
        Self { west, east: west.wrapping_add(width as u32) }
    }

    /// One less than the number of steps.
    #[inline]
    pub fn width(self) -> u32 {
        self.east.wrapping_sub(self.west)
    }

    pub fn middle(self) -> u32 {
        self.west.wrapping_add(self.width() / 2)
    }

    #[inline]
    pub fn contains(self, step: u32) -> bool {
        step.wrapping_sub(self.west) <= self.width()
    }

    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        self.contains(other.west) | other.contains(self.west)
    }

    #[inline]
    pub fn covers(self, other: Self) -> bool {
        self == Self::ALL || self.width_to_cover(other) <= u64::from(self.width())
    }

    /// The shortest interval that covers both. It starts where one of them does.
    #[inline]
    pub fn union(self, other: Self) -> Self {
        let from_self = self.width_to_cover(other).max(self.width().into());
        let from_other = other.width_to_cover(self).max(other.width().into());
        if from_self <= from_other {
            Self::new(self.west, from_self)
        } else {
            Self::new(other.west, from_other)
        }
    }

    /// The steps from `step` to the nearer end, the short way round; zero if it is inside.
    #[inline]
    pub fn gap(self, step: u32) -> u32 {
        let outside = self.west.wrapping_sub(step).min(step.wrapping_sub(self.east));
        if self.contains(step) { 0 } else { outside }
    }

    /// The steps eastwards from this one's west end, to the start of `other` and on to its end.
    #[inline]
    fn width_to_cover(self, other: Self) -> u64 {
        u64::from(other.west.wrapping_sub(self.west)) + u64::from(other.width())
    }
}
