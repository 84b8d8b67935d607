//! Decides which keys share a page. None of this can change a search's rows, only its time.

use super::envelope::Envelope;

/// The least part of a page's keys that each half of a split gets.
const MIN_SHARE: f64 = 0.25;

/// Added to both sides of a box when it is priced, so that a thin one is not free. In longitude
/// steps, it is about 600 m.
const TYPICAL_QUERY: f64 = 65_536.0;

/// In longitude steps, each of which is two latitude steps.
fn height(key: Envelope) -> u32 {
    key.north.saturating_sub(key.south) / 2
}

fn longer_side(key: Envelope) -> u32 {
    key.longitudes.width().max(height(key))
}

/// Proportional to the chance that a small search has to read a page with this key.
fn cost(key: Envelope) -> f64 {
    if key.is_empty() {
        return 0.0;
    }
    (f64::from(key.longitudes.width()) + TYPICAL_QUERY) * (f64::from(height(key)) + TYPICAL_QUERY)
}

/// How bad it is to put `new` under `subtree`: how much that grows, as in Guttman's R-tree. Of
/// those that needn't grow, the smallest is best. Empty shapes keep to their own pages.
pub fn penalty(subtree: Envelope, new: Envelope) -> f32 {
    const TIE_BREAK: f64 = 1e-6;
    if subtree.is_empty() != new.is_empty() {
        return f32::MAX;
    }
    let before = cost(subtree);
    (cost(subtree.union(new)) - before + TIE_BREAK * before) as f32
}

/// The order of a sorted build: by class of size, then along a Hilbert curve. One large box would
/// stretch a page of small ones, and the classes keep them apart.
pub fn sort_order(key: Envelope) -> u64 {
    const ABOUT_40_KM: u32 = 1 << 22;
    const ABOUT_600_KM: u32 = 1 << 26;
    let class = match longer_side(key) {
        _ if key.is_empty() => return u64::MAX,
        ..ABOUT_40_KM => 0,
        ABOUT_40_KM..ABOUT_600_KM => 1,
        _ => 2,
    };
    class << 62 | hilbert(key.longitudes.middle() >> 1, key.south.midpoint(key.north) >> 2)
}

/// How far along the Hilbert curve a point of 31 bits by 31 lies.
fn hilbert(mut x: u32, mut y: u32) -> u64 {
    let mut distance = 0;
    for bit in (0..31).rev() {
        let (east, north) = (x >> bit & 1, y >> bit & 1);
        distance = distance << 2 | u64::from((3 * east) ^ north);
        // The curve is transposed in both southern quadrants, and reversed in the south-east.
        let is_south = north.wrapping_sub(1);
        let change = (x ^ y ^ east.wrapping_neg()) & is_south;
        (x, y) = (x ^ change, y ^ change);
    }
    distance
}

/// One side of a split.
#[derive(Debug)]
pub struct Half {
    /// Positions in the list that was split.
    pub members: Vec<usize>,
    pub envelope: Envelope,
}

/// Divides a full page. As in the R*-tree, the keys are sorted in a few ways, and the cheapest cut
/// of any of those orders wins.
///
/// # Panics
/// If there are fewer than two keys.
pub fn split(keys: &[Envelope]) -> [Half; 2] {
    let union = |members: &[usize]| members.iter().fold(Envelope::EMPTY, |u, &i| u.union(keys[i]));
    let west = keys.iter().copied().fold(Envelope::EMPTY, Envelope::union).longitudes.west;
    let measures: [&dyn Fn(Envelope) -> u32; 3] = [
        &|key| key.longitudes.middle().wrapping_sub(west),
        &|key| key.south.midpoint(key.north),
        &longer_side,
    ];
    let cuts = measures.into_iter().map(|measure| {
        let mut order: Vec<_> = keys.iter().map(|&key| measure(key)).zip(0u32..).collect();
        order.sort_unstable_by_key(|&(measured, _)| measured);
        Cut::cheapest(keys, order.into_iter().map(|(_, i)| i as usize).collect())
    });
    let Cut { order, at, .. } = cuts.min_by(|a, b| a.cost.total_cmp(&b.cost)).expect("there are 3");
    [&order[..at], &order[at..]].map(|half| Half { members: half.to_vec(), envelope: union(half) })
}

/// The keys before position `at` of `order` go to one page, and the rest to the other.
struct Cut {
    order: Vec<usize>,
    at: usize,
    cost: f64,
}

impl Cut {
    fn cheapest(keys: &[Envelope], order: Vec<usize>) -> Self {
        let count = keys.len();
        let grow = |union: &mut Envelope, &i: &usize| {
            *union = union.union(keys[i]);
            Some(cost(*union))
        };
        let of_first: Vec<f64> = order.iter().scan(Envelope::EMPTY, grow).collect();
        let of_last: Vec<f64> = order.iter().rev().scan(Envelope::EMPTY, grow).collect();
        let cost_at = |at: usize| of_first[at - 1] + of_last[count - at - 1];
        let imbalance = |at: usize| at.abs_diff(count / 2);
        let least = ((count as f64 * MIN_SHARE) as usize).max(1);
        let at = (least..=count - least)
            .min_by(|&a, &b| {
                cost_at(a).total_cmp(&cost_at(b)).then(imbalance(a).cmp(&imbalance(b)))
            })
            .expect("there are two keys or more");
        Self { order, at, cost: cost_at(at) }
    }
}

#[cfg(test)]
mod tests {
    use super::hilbert;

    #[test]
    fn the_curve_moves_to_a_neighbour_at_each_step() {
        for shift in [0, 27] {
            let mut cells: Vec<(u32, u32)> = (0..256).map(|i| (i / 16, i % 16)).collect();
            cells.sort_by_key(|&(x, y)| hilbert(x << shift, y << shift));
            for pair in cells.windows(2) {
                assert_eq!(pair[0].0.abs_diff(pair[1].0) + pair[0].1.abs_diff(pair[1].1), 1);
            }
        }
    }
}
