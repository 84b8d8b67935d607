//! Douglas and Peucker's simplification, for any way of measuring distance.

use std::ops::Range;

use crate::interrupt::{self, STEPS_PER_CHECK};

/// A vertex that knows how far it is from a chord.
pub trait Vertex: Sized {
    /// Past this depth a stretch is split within its middle half. A zigzag would otherwise lose one
    /// vertex at each level, which takes quadratic time and overflows the stack.
    const FREE_DEPTH: u32;

    /// Measures from the chord between two vertices, in the same unit as the tolerance.
    fn distance_from(start: &Self, end: &Self) -> impl Fn(&Self) -> f64;
}

/// Gives `keep` each vertex after the first that is needed to stay within `tolerance` of a path.
pub fn simplify<V: Vertex>(path: &[V], tolerance: f64, keep: &mut impl FnMut(&V)) {
    split(path, tolerance, 0, keep);
}

fn split<V: Vertex>(stretch: &[V], tolerance: f64, depth: u32, keep: &mut impl FnMut(&V)) {
    let last = stretch.len() - 1;
    if last >= STEPS_PER_CHECK {
        interrupt::check();
    }
    let Some(mut index) = farthest(stretch, 1..last, last, tolerance) else {
        return keep(&stretch[last]);
    };
    if depth >= V::FREE_DEPTH {
        index = farthest(stretch, 1 + last / 4..last - last / 4, last, -1.0).unwrap_or(index);
    }
    split(&stretch[..=index], tolerance, depth + 1, keep);
    split(&stretch[index..], tolerance, depth + 1, keep);
}

/// Which vertex is farthest from the chord between the first and `end`, if any is over `least`.
#[inline]
pub fn farthest<V: Vertex>(
    path: &[V],
    among: Range<usize>,
    end: usize,
    least: f64,
) -> Option<usize> {
    let distance = V::distance_from(&path[0], &path[end]);
    let (mut found, mut greatest) = (None, least);
    for index in interrupt::checked(among) {
        let distance = distance(&path[index]);
        if distance > greatest {
            (found, greatest) = (Some(index), distance);
        }
    }
    found
}
