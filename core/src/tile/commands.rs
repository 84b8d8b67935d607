//! A feature's geometry as drawing commands: section 4.3 of the MVT specification.

use geozero::mvt::tile::GeomType;

use super::{GridPath, GridPoint};
use crate::interrupt;

const MOVE_TO: u32 = 1;
const LINE_TO: u32 = 2;
const CLOSE_PATH: u32 = 7;

/// Takes lines, rings, or one path that has all the points.
pub fn encode(kind: GeomType, paths: &[GridPath]) -> Vec<u32> {
    let command = |command: u32, repeats: usize| (repeats as u32) << 3 | command;
    let zigzag = |step: i32| (step << 1 ^ step >> 31) as u32;
    let (mut integers, mut pen) = (Vec::new(), GridPoint::new(0, 0));
    for path in interrupt::checked(paths).filter(|path| !path.is_empty()) {
        let (moves, strokes) = path.split_at(if kind == GeomType::Point { path.len() } else { 1 });
        for (action, points) in [(MOVE_TO, moves), (LINE_TO, strokes)] {
            integers.extend((!points.is_empty()).then_some(command(action, points.len())));
            // Each point is written as a step from the one before.
            for &point in interrupt::checked(points) {
                integers.extend([point.x - pen.x, point.y - pen.y].map(zigzag));
                pen = point;
            }
        }
        integers.extend((kind == GeomType::Polygon).then_some(command(CLOSE_PATH, 1)));
    }
    integers
}
