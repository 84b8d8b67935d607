//! A feature's geometry as drawing commands: section 4.3 of the MVT specification.

use super::{GridPath, GridPoint};
use crate::interrupt;

#[derive(Clone, Copy)]
enum Command {
    MoveTo = 1,
    LineTo = 2,
    ClosePath = 7,
}

pub fn points(points: &[GridPoint]) -> Vec<u32> {
    let mut pen = Pen::default();
    if !points.is_empty() {
        pen.go(Command::MoveTo, points);
    }
    pen.integers
}

pub fn lines(lines: &[GridPath]) -> Vec<u32> {
    let mut pen = Pen::default();
    interrupt::checked(lines).for_each(|line| pen.stroke(line));
    pen.integers
}

pub fn rings(rings: &[GridPath]) -> Vec<u32> {
    let mut pen = Pen::default();
    for ring in interrupt::checked(rings) {
        pen.stroke(ring);
        pen.command(Command::ClosePath, 1);
    }
    pen.integers
}

/// Each point is written as a step from the one before, which is at `x` and `y`.
#[derive(Default)]
struct Pen {
    integers: Vec<u32>,
    x: i32,
    y: i32,
}

impl Pen {
    fn command(&mut self, command: Command, repeats: usize) {
        self.integers.push((repeats as u32) << 3 | command as u32);
    }

    fn go(&mut self, command: Command, points: &[GridPoint]) {
        let zigzag = |step: i32| (step << 1 ^ step >> 31) as u32;
        self.command(command, points.len());
        for point in interrupt::checked(points) {
            self.integers.extend([point.x - self.x, point.y - self.y].map(zigzag));
            (self.x, self.y) = (point.x, point.y);
        }
    }

    fn stroke(&mut self, path: &[GridPoint]) {
        self.go(Command::MoveTo, &path[..1]);
        self.go(Command::LineTo, &path[1..]);
    }
}
