//! Runs a join: builds the table, probes it, and returns the rows that the kind of join asks for.

use geoprefix_core::Relation;
use geoprefix_core::search::join::Candidates;

use super::backlog::Backlog;
use super::counts::Counts;
use super::matched::Matched;
use super::plan::JoinPlan;
use super::side::Side;
use super::spill::Spill;
use super::table::{Probe, Table};
use crate::pg::error::check_for_interrupts;
use crate::pg::executor::{self, KeptRow, RowExpr, ScanNode};
use crate::pg::planner::JoinKind;
use crate::predicate::{HeldShape, JoinMethod};

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Building,
    Probing,
    /// Returning the build rows that had no match, from this one on.
    Leftovers(usize),
    Done,
}

#[derive(Clone, Copy)]
struct Current {
    probe: Probe,
    /// Its position among the probe rows of this pass.
    number: u64,
    has_matched: bool,
}

pub struct Run<'q> {
    plan: JoinPlan,
    probe: Side<'q>,
    build: Side<'q>,
    /// The conditions ahead of the spatial one, that one itself, and those after it.
    conditions: [Option<RowExpr<'q>>; 3],
    /// The table depends on a parameter other than through the build side's rows.
    has_parameters: bool,

    phase: Phase,
    table: Table,
    spill: Option<Spill<'q>>,
    /// The row that was last read from a file.
    read_row: KeptRow,
    backlog: Backlog,
    /// The pass has read its last probe row, though some may still be waiting.
    has_read_all: bool,
    /// The current probe row, until it has been settled.
    current: Option<Current>,
    candidates: Candidates,
    /// The current probe row's shape, once it has been tested against another.
    probe_shape: Option<HeldShape>,
    /// The probe rows that this pass has read, and those of its batch that matched in earlier passes.
    probes_read: u64,
    matched_probes: Matched,
    matched_builds: Matched,
    /// The candidates that this pass has had.
    candidates_seen: u64,
    pub counts: Counts,
}

impl<'q> Run<'q> {
    pub fn begin(plan: JoinPlan, node: &ScanNode<'q>) -> Self {
        let [probe_input, build_input] = node.begin_inputs();
        let all = node.expressions();
        let (arguments, spatial) = (&all[1..plan.first_condition], plan.spatial_condition);
        let (probe_guards, rest) = all[plan.first_condition..spatial].split_at(plan.guards[0]);
        let (build_guards, earlier) = rest.split_at(plan.guards[1]);
        let conditions = [earlier, &all[spatial..=spatial], &all[spatial + 1..]];
        Self {
            plan,
            probe: Side::new(node, probe_input, probe_guards, &all[..1]),
            build: Side::new(node, build_input, build_guards, arguments),
            conditions: conditions.map(|clauses| RowExpr::on_own_rows(node, clauses)),
            has_parameters: arguments.iter().chain(build_guards).any(|expr| expr.has_parameter()),
            phase: Phase::Building,
            table: Table::new(plan.method, 0),
            spill: None,
            read_row: KeptRow::default(),
            backlog: Backlog::default(),
            has_read_all: false,
            current: None,
            candidates: Candidates::default(),
            probe_shape: None,
            probes_read: 0,
            candidates_seen: 0,
            matched_probes: Matched::default(),
            matched_builds: Matched::default(),
            counts: Counts::default(),
        }
    }

    /// Puts the next row in the node's slot. False if there is none.
    #[inline]
    pub fn next_row(&mut self) -> bool {
        if self.phase == Phase::Building {
            self.build();
        }
        while self.phase == Phase::Probing {
            if self.next_match() || self.settle_probe_row() {
                return true;
            }
            if !self.next_probe_row() {
                self.next_pass();
            }
        }
        self.next_leftover()
    }

    /// Reads the whole build side. Whenever that fills the table, its rows move to a file.
    #[cold]
    fn build(&mut self) {
        self.table = Table::new(self.plan.method, executor::hash_memory());
        let mut count = 0;
        while self.build.input.advance() {
            if self.table.is_full() {
                self.spill_table();
            }
            let mut row = KeptRow::default();
            self.build.input.copy_to(&mut row);
            self.add_to_table(row, count);
            count += 1;
        }
        self.counts.batches = self.counts.batches.max(1);
        if self.spill.is_none() {
            return self.start_probing();
        }
        self.spill_table();
        let Self { plan, probe, spill: Some(spill), .. } = self else { return };
        let batches = spill.divide(self.table.capacity(), |row| {
            while probe.input.advance() {
                let envelope = probe.read_probe(plan.method).envelope();
                if !envelope.is_empty() || plan.keeps_probe_rows() {
                    probe.input.copy_to(row);
                    return Some(envelope);
                }
            }
            None
        });
        self.counts.batches = self.counts.batches.max(batches as u64);
        self.next_pass();
    }

    /// With no rows in the table, the probe side need not be read unless its own rows are returned.
    fn start_probing(&mut self) {
        let is_idle = self.table.rows.is_empty() && !self.plan.keeps_probe_rows();
        self.start_pass();
        if is_idle {
            self.phase = Phase::Done;
        }
    }

    fn start_pass(&mut self) {
        self.phase = Phase::Probing;
        (self.probes_read, self.candidates_seen, self.has_read_all) = (0, 0, false);
    }

    fn spill_table(&mut self) {
        self.note_memory();
        self.spill.get_or_insert_default().add_build_rows(self.table.take_rows());
    }

    pub fn note_memory(&mut self) {
        self.counts.bytes = self.counts.bytes.max(self.bytes());
    }

    /// `row` is a copy of the build side's current row.
    fn add_to_table(&mut self, row: KeptRow, number: u64) {
        self.build.with_arguments(|values| {
            let args: Option<Vec<_>> = values.and_then(|values| values.all().collect());
            if args.is_some() || self.plan.keeps_build_rows() {
                self.table.add(row, number, args.as_deref());
            }
        });
    }

    /// Fills the table for the next pass over a batch, or else ends the probing.
    #[cold]
    fn next_pass(&mut self) {
        self.note_memory();
        let Some(is_first) = self.spill.as_mut().and_then(Spill::next_pass) else {
            let has_leftovers = self.plan.keeps_build_rows();
            self.phase = if has_leftovers { Phase::Leftovers(0) } else { Phase::Done };
            return;
        };
        if is_first {
            self.matched_probes = Matched::default();
        }
        self.start_pass();
        drop(self.table.take_rows());
        while !self.table.is_full() {
            let mut row = KeptRow::default();
            let next = self.spill.as_mut().and_then(|spill| spill.next_build_row(&mut row));
            let Some(number) = next else { break };
            // SAFETY: moving the row to the table leaves its bytes in place. If it is dropped instead,
            // it is not shown again.
            unsafe { self.build.input.set_current(Some(row.get())) };
            self.add_to_table(row, number);
        }
    }

    /// Takes a probe row and looks it up. False at the end of the pass.
    #[inline]
    fn next_probe_row(&mut self) -> bool {
        let (probe, number) = loop {
            check_for_interrupts();
            // SAFETY: the backlog changes only when the executor asks for another row.
            if let Some((key, number)) = unsafe { self.backlog.pop(&mut self.probe.input) } {
                break (Probe::Key(key), number);
            } else if self.has_read_all {
                return false;
            }
            let number = self.probes_read;
            match self.read_probe_row() {
                None => {
                    self.has_read_all = true;
                    self.sort_backlog();
                }
                Some(Probe::Key(key)) if self.is_worth_sorting() => {
                    self.backlog.push(&self.probe.input, key, number);
                    if self.backlog.bytes() > self.table.room_for_backlog() {
                        self.sort_backlog();
                    }
                }
                Some(probe) => break (probe, number),
            }
        };
        self.counts.look_ups += 1;
        self.probe_shape = None;
        self.table.look_up(probe, &mut self.candidates);
        self.current =
            Some(Current { probe, number, has_matched: self.matched_probes.contains(number) });
        true
    }

    /// `None` at the end of the pass.
    #[inline]
    fn read_probe_row(&mut self) -> Option<Probe> {
        match &mut self.spill {
            None => self.probe.input.advance().then_some(())?,
            Some(spill) => {
                spill.next_probe_row(&mut self.read_row).then_some(())?;
                // SAFETY: the row changes only when the executor asks for another.
                unsafe { self.probe.input.set_current(Some(self.read_row.get())) };
            }
        }
        let is_settled =
            self.plan.needs_one_match() && self.matched_probes.contains(self.probes_read);
        self.probes_read += 1;
        let is_idle = is_settled || self.table.rows.is_empty();
        Some(if is_idle { Probe::Null } else { self.probe.read_probe(self.plan.method) })
    }

    /// Copying and sorting a row pays only if a good share of the keys come near some region. The first
    /// rows tell, and they are returned at once.
    #[inline]
    fn is_worth_sorting(&self) -> bool {
        const TRIAL_ROWS: u64 = 1000;
        let looked_up = self.probes_read - self.backlog.len() as u64;
        self.probes_read > TRIAL_ROWS
            && self.candidates_seen > looked_up / 4
            && self.table.room_for_backlog() > 0
    }

    #[cold]
    fn sort_backlog(&mut self) {
        self.note_memory();
        self.backlog.sort();
    }

    /// Goes through the current probe row's candidates, up to one that gives a row to return.
    #[inline]
    fn next_match(&mut self) -> bool {
        let Some(current @ Current { probe, .. }) = self.current else { return false };
        let JoinPlan { kind, builds_outer, .. } = self.plan;
        while let Some((candidate, is_sure)) = self.candidates.next() {
            check_for_interrupts();
            self.candidates_seen += 1;
            if builds_outer
                && self.plan.needs_one_match()
                && self.matched_builds.contains(self.table.rows[candidate].number)
            {
                continue;
            }
            self.counts.exact_tests += u64::from(!is_sure && matches!(probe, Probe::Key(_)));
            let relation =
                if is_sure { Relation::Inside } else { self.table.test(candidate, probe) };
            if relation == Relation::Outside || !self.show_pair(candidate, relation) {
                continue;
            }
            self.current = Some(Current { has_matched: true, ..current });
            if builds_outer {
                self.matched_builds.insert(self.table.rows[candidate].number);
            } else if self.plan.needs_one_match() {
                self.candidates.clear();
            }
            if kind != JoinKind::Anti {
                return true;
            }
        }
        false
    }

    /// Puts a pair in the node's slot, and tests it by the conditions that the table has not settled.
    #[inline]
    fn show_pair(&mut self, candidate: usize, relation: Relation) -> bool {
        // SAFETY: the table keeps its rows until the executor asks for another.
        unsafe { self.build.input.set_current(Some(self.table.rows[candidate].row.get())) };
        self.show();
        let [before, _, after] = self.conditions;
        let passes_before = self.passes(before);
        if passes_before && relation == Relation::Border && !self.settle_doubt(candidate) {
            return false;
        }
        let is_match = passes_before && self.passes(after);
        self.counts.filtered_out += u64::from(!is_match);
        is_match
    }

    /// Tests the pair that is shown by the spatial condition.
    fn settle_doubt(&mut self, candidate: usize) -> bool {
        let JoinMethod::Boxes(Some(test)) = self.plan.method else {
            self.counts.rechecks += 1;
            return self.passes(self.conditions[1]);
        };
        self.counts.exact_tests += 1;
        let probe = self.probe_shape.get_or_insert_with(|| self.probe.prepare_shape());
        let prepare = || self.build.prepare_shape();
        self.table.test_shape(candidate, prepare, |build| test.passes(probe, build))
    }

    #[inline]
    fn passes(&self, condition: Option<RowExpr<'q>>) -> bool {
        // SAFETY: this runs only when the executor asks for a row, and both sides were just shown.
        condition.is_none_or(|condition| unsafe { self.probe.input.pair_passes(condition) })
    }

    #[inline]
    fn show(&self) {
        self.probe.input.show();
        self.build.input.show();
    }

    /// Finishes with the current probe row. True if it is to be returned for having had no match.
    #[inline]
    fn settle_probe_row(&mut self) -> bool {
        let Some(Current { number, has_matched, .. }) = self.current.take() else { return false };
        let is_last_pass = self.spill.as_ref().is_none_or(Spill::is_last_pass);
        let is_outer = self.plan.kind != JoinKind::Inner && !self.plan.builds_outer;
        if has_matched && is_outer && !is_last_pass {
            self.matched_probes.insert(number);
        }
        let is_returned = !has_matched && is_last_pass && self.plan.keeps_probe_rows();
        if is_returned {
            // SAFETY: NULLs refer to nothing.
            unsafe { self.build.input.set_current(None) };
            self.show();
        }
        is_returned
    }

    /// Puts the next build row that had no match in the node's slot.
    fn next_leftover(&mut self) -> bool {
        while let Phase::Leftovers(position) = self.phase {
            check_for_interrupts();
            let next = match &mut self.spill {
                Some(spill) => spill.next_of_all(&mut self.read_row).map(|n| (n, &self.read_row)),
                None => self.table.rows.get(position).map(|kept| (kept.number, &kept.row)),
            };
            self.phase = if next.is_some() { Phase::Leftovers(position + 1) } else { Phase::Done };
            if let Some((_, row)) = next.filter(|next| !self.matched_builds.contains(next.0)) {
                // SAFETY: the row changes only when the executor asks for another.
                unsafe {
                    self.probe.input.set_current(None);
                    self.build.input.set_current(Some(row.get()));
                }
                self.show();
                return true;
            }
        }
        false
    }

    /// Starts over. The table is kept if it has the whole build side, and that can't have changed.
    pub fn restart(&mut self) {
        self.probe.input.notice_parameters();
        self.probe.input.restart();
        let has_changed = self.build.input.notice_parameters() || self.has_parameters;
        self.note_memory();
        (self.current, self.backlog) = Default::default();
        (self.matched_probes, self.matched_builds) = Default::default();
        if self.phase != Phase::Building && self.spill.is_none() && !has_changed {
            return self.start_probing();
        }
        self.build.input.restart();
        self.discard();
    }

    fn discard(&mut self) {
        (self.phase, self.backlog) = (Phase::Building, Backlog::default());
        drop(self.table.take_rows());
        self.spill.take().into_iter().for_each(Spill::end);
    }

    pub fn end(&mut self) {
        self.discard();
        self.probe.input.end();
        self.build.input.end();
    }

    /// The memory that the table and the waiting rows hold now.
    pub fn bytes(&self) -> u64 {
        (self.table.bytes + self.backlog.bytes()) as u64
    }
}
