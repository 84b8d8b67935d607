//! The build side's rows that are in memory, and the look-up table over them.

use geoprefix_core::postgis::UNPLACED;
use geoprefix_core::region::BBox;
use geoprefix_core::search::gist::Envelope;
use geoprefix_core::search::join::{BoxTable, Candidates, RegionTable};
use geoprefix_core::{Key, Rect, Relation};

use crate::pg::executor::KeptRow;
use crate::pg::memory;
use crate::pg::value::Value;
use crate::predicate::{HeldShape, JoinMethod, nowhere, reach_of, region_to_keep};

/// What a probe row is looked up by.
#[derive(Clone, Copy)]
pub enum Probe {
    /// Its operand is NULL, so it matches nothing.
    Null,
    Key(Key),
    Box(Envelope),
    /// It is one of PostGIS's values that has no key, and may match any row.
    Unplaced,
}

impl Probe {
    #[inline]
    pub fn new(method: JoinMethod, operand: Option<Value>) -> Self {
        match (method, operand) {
            (_, None) => Self::Null,
            (JoinMethod::Boxes(_), Some(operand)) => Self::Box(reach_of(&[operand])),
            (JoinMethod::Regions(form), Some(key)) => match key.get() {
                UNPLACED if form.is_postgis() => Self::Unplaced,
                key => Self::Key(key),
            },
        }
    }

    /// It matches only rows whose [`BuildRow::envelope`] intersects this.
    pub fn envelope(self) -> Envelope {
        match self {
            Self::Null => Envelope::EMPTY,
            Self::Key(key) => key.into(),
            Self::Box(envelope) => envelope,
            Self::Unplaced => BBox::from(Rect::WORLD).into(),
        }
    }
}

pub struct BuildRow {
    pub row: KeptRow,
    /// Its position among all the build side's rows.
    pub number: u64,
    pub envelope: Envelope,
    /// The memory that it took to add it, with its region.
    pub bytes: usize,
    /// Its shape, once another has been tested against it.
    shape: Option<HeldShape>,
}

pub struct Table {
    method: JoinMethod,
    pub rows: Vec<BuildRow>,
    regions: RegionTable,
    /// Made at the first look-up by a box.
    boxes: Option<BoxTable>,
    /// The memory that it holds, as the allocator counts it.
    pub bytes: usize,
    limit: usize,
}

impl Table {
    /// Half of `limit` is for the rows and their regions, and a quarter for the probe rows that wait.
    /// The look-up table gets an eighth, and the rest is for the shapes to index their edges.
    pub fn new(method: JoinMethod, limit: usize) -> Self {
        let regions = RegionTable::new(limit / 8);
        Self { method, rows: Vec::new(), regions, boxes: None, bytes: 0, limit }
    }

    /// The bytes of rows that fill it.
    pub fn capacity(&self) -> usize {
        self.limit / 2
    }

    /// The bytes of probe rows that may wait to be sorted. Gathering them takes no longer than building
    /// did, and a table that fits in the processor's cache needs none.
    #[inline]
    pub fn room_for_backlog(&self) -> usize {
        const CACHE_BYTES: usize = 1 << 20;
        if self.bytes > CACHE_BYTES { self.bytes.min(self.limit / 4) } else { 0 }
    }

    pub fn is_full(&self) -> bool {
        self.bytes > self.capacity()
    }

    /// Drops its rows, and returns them.
    pub fn take_rows(&mut self) -> Vec<BuildRow> {
        std::mem::replace(self, Self::new(self.method, self.limit)).rows
    }

    /// `args` is `None` if one is NULL or the row failed a guard. It is then never a candidate.
    pub fn add(&mut self, row: KeptRow, number: u64, args: Option<&[Value]>) {
        let before = memory::held();
        let envelope = match self.method {
            JoinMethod::Boxes(_) => args.map_or(Envelope::EMPTY, reach_of),
            JoinMethod::Regions(form) => {
                let region = args.map_or_else(nowhere, |args| region_to_keep(form, args));
                match self.regions.add(region) {
                    Some(bounds) => BBox::from(bounds).into(),
                    // A value that has no key may match where no point can.
                    None if form.is_postgis() && args.is_some() => UNPLACED.into(),
                    None => Envelope::EMPTY,
                }
            }
        };
        let bytes = memory::held().saturating_sub(before) + row.bytes() + size_of::<BuildRow>();
        self.rows.push(BuildRow { row, number, envelope, bytes, shape: None });
        self.bytes += bytes;
    }

    /// Finds the rows that `probe` may match.
    #[inline]
    pub fn look_up(&mut self, probe: Probe, found: &mut Candidates) {
        self.counting_memory(|table| match probe {
            Probe::Null => found.clear(),
            Probe::Key(key) => table.regions.look_up(key, found),
            Probe::Box(_) | Probe::Unplaced => {
                let new = || BoxTable::new(table.rows.iter().map(|row| row.envelope));
                table.boxes.get_or_insert_with(new).look_up(probe.envelope(), found);
            }
        });
    }

    /// Tests a candidate that is not sure to match. `Border` leaves it to the SQL predicate.
    #[inline]
    pub fn test(&mut self, candidate: usize, probe: Probe) -> Relation {
        let Probe::Key(key) = probe else { return Relation::Border };
        self.counting_memory(|table| table.regions.test(candidate, key))
    }

    /// Lends `test` a row's shape, which `prepare` makes if need be. It is kept while there is room.
    pub fn test_shape(
        &mut self,
        candidate: usize,
        prepare: impl FnOnce() -> HeldShape,
        test: impl FnOnce(&HeldShape) -> bool,
    ) -> bool {
        self.counting_memory(|table| {
            let held = &mut table.rows[candidate].shape;
            let is_new = held.is_none();
            let passes = test(held.get_or_insert_with(prepare));
            held.take_if(|_| is_new && table.bytes > table.limit - table.limit / 4);
            passes
        })
    }

    #[inline]
    fn counting_memory<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = memory::held();
        let result = work(self);
        self.bytes = (self.bytes + memory::held()).saturating_sub(before);
        result
    }
}
