//! Computes aggregates from the index's keys, without making a row for each.
//!
//! A cell's keys lie side by side in the index, so each group is finished before the next begins.

use std::collections::VecDeque;

use geoprefix_core::Cell;
use geoprefix_core::search::Entry;
use geoprefix_core::search::summary::{Centroid, Extent};

use super::cursor::Cursor;
use super::plan::{Aggregation, Summary};
use crate::pg::error::OrRaise;
use crate::pg::executor::{ResultRow, ScanNode, Values};

#[derive(Default)]
struct Group {
    /// `None` with no `GROUP BY`, and for the group whose cell is NULL.
    cell: Option<Cell>,
    keys: u64,
    null_keys: u64,
    centroid: Centroid,
    extent: Extent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Keys,
    NullKeys,
    Done,
}

pub struct Aggregator<'q> {
    columns: Vec<Summary>,
    output: ResultRow<'q>,
    is_grouped: bool,
    /// With no region, the rows whose key is NULL count too.
    has_null_keys: bool,
    /// `None` with no `GROUP BY`, or if it is NULL. Every row is then in one group.
    cell_bits: Option<i32>,
    stage: Stage,
    open: Group,
    finished: VecDeque<Group>,
}

impl<'q> Aggregator<'q> {
    pub fn new(aggregation: &Aggregation<usize>, has_region: bool, node: &ScanNode<'q>) -> Self {
        node.check_column_privileges();
        Self {
            columns: aggregation.columns.clone(),
            output: ResultRow::new(node),
            is_grouped: aggregation.cell_bits.is_some(),
            has_null_keys: !has_region,
            cell_bits: None,
            stage: Stage::Done,
            open: Group::default(),
            finished: VecDeque::new(),
        }
    }

    pub fn start(&mut self, aggregation: &Aggregation<usize>, values: &Values) {
        self.cell_bits =
            aggregation.cell_bits.and_then(|position| values.get(position)).map(|bits| bits.get());
        (self.stage, self.open) = (Stage::Keys, Group::default());
        self.finished.clear();
    }

    /// Puts the next group in the scan's slot.
    pub fn next_row(&mut self, cursor: &mut Cursor<'q>) -> bool {
        while self.finished.is_empty() && self.stage != Stage::Done {
            if let Some(entries) = cursor.next_matches() {
                match self.stage {
                    Stage::Keys => self.add(entries),
                    _ => self.open.null_keys += entries.len() as u64,
                }
                continue;
            }
            if self.stage == Stage::Keys && self.has_null_keys {
                if self.open.cell.is_some() {
                    self.finish_group();
                }
                cursor.start_null_keys();
                self.stage = Stage::NullKeys;
            } else {
                self.finish_group();
                self.stage = Stage::Done;
            }
        }
        self.finished.pop_front().map(|group| self.store(&group)).is_some()
    }

    fn add(&mut self, mut entries: &[Entry]) {
        let Some(bits) = self.cell_bits else { return self.add_to_open(entries) };
        while let Some(first) = entries.first().map(|entry| entry.key) {
            let cell =
                self.open.cell.filter(|cell| cell.range().contains(first)).unwrap_or_else(|| {
                    self.finish_group();
                    Cell::new(first, bits).or_raise()
                });
            self.open.cell = Some(cell);
            let range = cell.range();
            let run = entries
                .iter()
                .position(|entry| !range.contains(entry.key))
                .unwrap_or(entries.len());
            self.add_to_open(&entries[..run]);
            entries = &entries[run..];
        }
    }

    fn add_to_open(&mut self, entries: &[Entry]) {
        let keys = || entries.iter().map(|entry| entry.key);
        self.open.keys += entries.len() as u64;
        if self.columns.contains(&Summary::Centroid) {
            // A local sum stays in registers.
            let mut centroid = Centroid::default();
            keys().for_each(|key| centroid.add(key));
            self.open.centroid.merge(&centroid);
        }
        if self.columns.contains(&Summary::Extent) {
            let mut extent = Extent::default();
            keys().for_each(|key| extent.add(key));
            self.open.extent.merge(&extent);
        }
    }

    /// With no `GROUP BY` there is one group even of no rows.
    fn finish_group(&mut self) {
        let group = std::mem::take(&mut self.open);
        if group.keys + group.null_keys > 0 || !self.is_grouped {
            self.finished.push_back(group);
        }
    }

    fn store(&mut self, group: &Group) {
        self.output.clear();
        for (column, summary) in self.columns.iter().enumerate() {
            match summary {
                Summary::Cell => self.output.set(column, group.cell),
                Summary::Rows => {
                    self.output.set(column, Some((group.keys + group.null_keys) as i64))
                }
                Summary::Keys => self.output.set(column, Some(group.keys as i64)),
                Summary::Centroid => self.output.set(column, group.centroid.finish()),
                Summary::Extent => self.output.set(column, group.extent.finish()),
            }
        }
    }
}
