//! GiST support for shapes and circles: an R-tree of their bounding boxes.
//!
//! The two classes differ only in how a key is made and searched. Here is how the tree is built.

use geoprefix_core::region::StoredCircle;
use geoprefix_core::search::gist::{self, Envelope};
use pgrx::pg_sys::Datum;
use pgrx::prelude::*;

use crate::pg::datum::{Sql, Stored};
use crate::pg::gist::{Entries, Entry, KeyBytes, NewEntry, Out, Sort, SortOrder, Split, SplitPage};
use crate::types::ShapeArg;

#[pg_extern(sql = false)]
fn zshape_gist_compress(entry: Sql<NewEntry<'_>>) -> Sql<Datum> {
    // SAFETY: the column is a `zshape`.
    Sql(entry.0.compress(|shape| unsafe { ShapeArg::from_datum(shape) }.envelope().to_bytes()))
}

#[pg_extern(sql = false)]
fn zcircle_gist_compress(entry: Sql<NewEntry<'_>>) -> Sql<Datum> {
    Sql(entry.0.compress(|circle| {
        // SAFETY: the column is a `zcircle`.
        Envelope::of_circle(unsafe { StoredCircle::from_datum(circle) }).to_bytes()
    }))
}

#[pg_extern(sql = false)]
fn geoprefix_gist_union(entries: Sql<Entries<'_>>, size: Sql<Out<'_, i32>>) -> Sql<KeyBytes> {
    size.0.set(size_of::<KeyBytes>() as i32);
    // SAFETY: this is a `union` function.
    let keys = unsafe { entries.keys(0) }.map(Envelope::from_bytes);
    Sql(keys.fold(Envelope::EMPTY, Envelope::union).to_bytes())
}

#[pg_extern(sql = false)]
fn geoprefix_gist_penalty(
    subtree: Sql<Entry<'_>>,
    new: Sql<Entry<'_>>,
    penalty: Sql<Out<'_, f32>>,
) -> Sql<Datum> {
    let [subtree, new] = [subtree.key(), new.key()].map(Envelope::from_bytes);
    Sql(penalty.0.set(gist::penalty(subtree, new)))
}

#[pg_extern(sql = false)]
fn geoprefix_gist_picksplit(entries: Sql<Entries<'_>>, split: Sql<Split<'_>>) -> Sql<Datum> {
    // SAFETY: this is a `picksplit` function.
    let keys: Vec<_> = unsafe { entries.keys(1) }.map(Envelope::from_bytes).collect();
    let halves = gist::split(&keys);
    let pages = halves
        .each_ref()
        .map(|half| SplitPage { members: &half.members, key: half.envelope.to_bytes() });
    Sql(split.0.set(pages))
}

#[pg_extern(sql = false)]
fn geoprefix_gist_same(a: Sql<KeyBytes>, b: Sql<KeyBytes>, same: Sql<Out<'_, bool>>) -> Sql<Datum> {
    Sql(same.0.set(a.0 == b.0))
}

impl SortOrder for Envelope {
    fn rank(key: KeyBytes) -> u64 {
        gist::sort_order(Self::from_bytes(key))
    }
}

#[pg_extern(sql = false)]
fn geoprefix_gist_sortsupport(sort: Sql<Sort<'_>>) {
    sort.0.by::<Envelope>();
}
