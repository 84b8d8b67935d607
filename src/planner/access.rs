//! Divides a scan's clauses among the region, the B-tree's own tests and a final filter.

use super::clause;
use crate::pg::catalog;
use crate::pg::expr::Expr;
use crate::pg::planner::{Clause, Index, IndexColumn, PathKeys, Relation, ScanKey, Settings};
use crate::predicate::{self, Condition, Form};
use crate::scan::plan::Distance;

/// A B-tree that has a `zkey` among the columns that it is sorted by.
pub struct BTreeIndex<'q> {
    pub index: Index<'q>,
    pub columns: Vec<IndexColumn<'q>>,
    pub key_column: usize,
}

impl<'q> BTreeIndex<'q> {
    /// An index with two such columns comes twice.
    pub fn all_of(table: Relation<'q>) -> Vec<Self> {
        // Another operator class could sort keys in any order.
        let is_key = |column: &IndexColumn| {
            clause::is_key_type(column.input_type)
                && catalog::btree_family(column.input_type) == column.family
        };
        let mut found = Vec::new();
        for index in table.btrees() {
            let columns = index.columns();
            let is_usable = |&i: &usize| is_key(&columns[i]) && index.is_stock_btree();
            for key_column in (0..columns.len()).filter(is_usable) {
                found.push(Self { index, columns: columns.clone(), key_column });
            }
        }
        found
    }

    /// The test that the index can make in place of a clause.
    pub fn scan_key(&self, clause: Clause<'q>) -> Option<ScanKey<Expr<'q>>> {
        ScanKey::read(self.index.table, (&self.columns, self.key_column), clause.expr())
    }

    /// The tests that a clause implies for those of the columns before the key that are bins of a time.
    pub fn bin_keys(&self, clause: Clause<'q>) -> impl Iterator<Item = KeyClause<'q>> {
        let leading = self.columns[..self.key_column].iter().enumerate();
        leading
            .flat_map(move |column| ScanKey::for_bin(self.index.table, column, clause.expr()))
            .map(move |scan_key| KeyClause { clause, scan_key })
    }

    pub fn key(&self) -> Expr<'q> {
        self.columns[self.key_column].expr
    }
}

/// A clause that the B-tree tests itself.
pub struct KeyClause<'q> {
    pub clause: Clause<'q>,
    pub scan_key: ScanKey<Expr<'q>>,
}

/// How one B-tree can serve some clauses.
pub struct Access<'a, 'q> {
    pub table: Relation<'q>,
    pub btree: &'a BTreeIndex<'q>,
    pub condition: Option<Condition<Expr<'q>>>,
    pub region_clauses: Vec<Clause<'q>>,
    /// Those of them that are not filters too, and for which a key may be too close to tell.
    pub doubtful_clauses: Vec<Clause<'q>>,
    /// The columns before the key that no clause pins. The scan searches under each of their values.
    pub skipped: Vec<usize>,
    /// The ranges of such columns that clauses on a time imply. Each clause is tested elsewhere too.
    pub bin_keys: Vec<KeyClause<'q>>,
    /// In the order of the index's columns.
    pub key_clauses: Vec<KeyClause<'q>>,
    /// In their given order, which puts row security first.
    pub filters: Vec<Clause<'q>>,
}

impl<'a, 'q> Access<'a, 'q> {
    pub fn new(btree: &'a BTreeIndex<'q>, clauses: &[Clause<'q>]) -> Self {
        let table = btree.index.table;
        let (mut regions, mut region_clauses, mut doubtful_clauses) =
            (Vec::new(), Vec::new(), Vec::new());
        let (mut key_clauses, mut filters) = (Vec::new(), Vec::new());

        for &clause in clauses.iter().filter(|clause| !clause.is_pseudoconstant()) {
            // A region is safe ahead of row security even if its clause is not leakproof: the
            // scan computes only its arguments, which use nothing from this table.
            if let Some(matched) = clause::region_of(table, btree.key(), clause.expr()) {
                if matched.is_exact && matched.condition.has_form(Form::may_be_in_doubt) {
                    doubtful_clauses.push(clause);
                }
                regions.push(matched.condition);
                region_clauses.push(clause);
                if matched.is_exact {
                    continue;
                }
            } else if table.may_test_early(clause)
                && let Some(scan_key) = btree.scan_key(clause)
            {
                key_clauses.push(KeyClause { clause, scan_key });
                continue;
            }
            if !btree.index.implies(clause) {
                filters.push(clause);
            }
        }

        key_clauses.sort_by_key(|key| key.scan_key.column());
        let condition = Condition::and(regions);
        let is_pinned = |column| {
            key_clauses.iter().any(|key| key.scan_key.column() == column && key.scan_key.pins())
        };
        let skipped: Vec<_> = (0..btree.key_column).filter(|&column| !is_pinned(column)).collect();
        let bin_keys = (clauses.iter().filter(|_| !skipped.is_empty()))
            .flat_map(|&clause| btree.bin_keys(clause))
            .filter(|key| skipped.contains(&key.scan_key.column()))
            .collect();
        Self {
            table,
            btree,
            condition,
            region_clauses,
            doubtful_clauses,
            skipped,
            bin_keys,
            key_clauses,
            filters,
        }
    }

    pub fn scan_keys(&self) -> impl Iterator<Item = &ScanKey<Expr<'q>>> {
        self.bin_keys.iter().chain(&self.key_clauses).map(|key| &key.scan_key)
    }

    /// The lists of values that it searches under, one after another.
    pub fn lists(&self) -> impl Iterator<Item = Expr<'q>> {
        let searched = self.scan_keys().filter(|key| key.column() <= self.btree.key_column);
        searched.filter_map(|key| key.list().copied())
    }

    pub fn reads_in_order(&self) -> bool {
        self.skipped.is_empty() && self.lists().next().is_none()
    }

    /// The index columns that the query needs, if it needs nothing else. Row locks and writes need
    /// `ctid`, so they never qualify.
    pub fn columns_from_index(&self) -> Option<Vec<usize>> {
        let needed = Settings::current()
            .enable_index_only_scan
            .then(|| self.table.needed_columns(&self.filters))?;
        needed.into_iter().map(|attribute| self.btree.index.column_holding(attribute)).collect()
    }

    /// The distance that `order` starts with, if that is from the key to something fixed.
    pub fn distance_in(&self, order: PathKeys<'q>) -> Option<Distance<Expr<'q>>> {
        let is_usable = |reading: &predicate::Reading<'q>| {
            reading.key.same_as(self.btree.key())
                && reading.args.iter().all(|&arg| self.table.is_fixed(arg) && arg.is_scalar())
        };
        self.table.ascending_float_keys(order).into_iter().find_map(|expr| {
            let reading = predicate::read_distance(self.table.query, expr).find(is_usable)?;
            let exact = reading.form.is_postgis().then_some(expr);
            Some(Distance { form: reading.form, args: reading.args, exact })
        })
    }
}
