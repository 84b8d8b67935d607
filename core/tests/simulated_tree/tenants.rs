//! The column before the key, and the host that goes through its values.

use std::cmp::Ordering;

use geoprefix_core::search::btree::{ColumnLayout, Group};

/// How a tree stores each row's tenant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leading {
    Nothing,
    Integer,
    /// A text whose first letter alone counts, so that equal values differ in length.
    Text,
}

/// The sample's tenants. The last is stored as NULL.
pub const TENANTS: [u8; 3] = [2, 4, NULL];
pub const NULL: u8 = u8::MAX;

impl Leading {
    pub const ALL: [Self; 3] = [Self::Nothing, Self::Integer, Self::Text];

    pub fn layouts(self) -> &'static [ColumnLayout] {
        match self {
            Self::Nothing => &[],
            Self::Integer => &[ColumnLayout::Fixed { length: 4, alignment: 4 }],
            Self::Text => &[ColumnLayout::Varlena { alignment: 4 }],
        }
    }

    /// A tenant's bytes in one row. `None` is NULL.
    pub fn stored(self, tenant: u8, row: u32) -> Option<Vec<u8>> {
        let padding = row as usize % 3 * 4;
        (tenant != NULL).then(|| match self {
            Self::Nothing => Vec::new(),
            Self::Integer => vec![0, tenant, 0, 0],
            Self::Text => {
                [vec![(2 + padding as u8) << 1 | 1, tenant], vec![b' '; padding]].concat()
            }
        })
    }
}

/// The tenants that a search goes through.
#[derive(Clone)]
pub struct Tenants {
    leading: Leading,
    pub all: Vec<u8>,
    current: usize,
}

impl Tenants {
    /// With no leading column there is one group, whichever tenants are asked for.
    pub fn new(leading: Leading, all: &[u8]) -> Self {
        let all = if leading == Leading::Nothing { vec![0] } else { all.to_vec() };
        Self { leading, all, current: 0 }
    }

    pub fn first(&mut self) -> bool {
        self.current = 0;
        true
    }

    pub fn advance(&mut self) -> bool {
        self.current += 1;
        self.current < self.all.len()
    }
}

impl Group for Tenants {
    fn layouts(&self) -> &[ColumnLayout] {
        self.leading.layouts()
    }

    fn name(&self) -> &[u8] {
        &self.all[self.current..][..self.layouts().len()]
    }

    fn compare(&self, _: usize, value: Option<&[u8]>) -> Ordering {
        let tenant = value.map_or(NULL, |bytes| bytes.get(1).copied().unwrap_or(0));
        tenant.cmp(&self.all[self.current])
    }
}
