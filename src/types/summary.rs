//! The aggregates `zkey_centroid` and `zbox_extent`.

use geoprefix_core::Key;
use geoprefix_core::region::BBox;
use geoprefix_core::search::summary::{Centroid, Extent};
use pgrx::pg_sys::Datum;
use pgrx::prelude::*;

use crate::pg::aggregate::State;
use crate::pg::datum::{Owned, Sql, Stored};
use crate::pg::error::OrRaise;
use crate::pg::varlena::Varlena;

#[pg_extern(sql = false)]
fn zkey_centroid_add(mut state: State<'_, Centroid>, key: Option<Sql<Key>>) -> State<'_, Centroid> {
    if let Some(Sql(key)) = key {
        state.get_or_insert_with(Centroid::default).add(key);
    }
    state
}

#[pg_extern(sql = false)]
fn zkey_centroid_combine<'call>(
    mut state: State<'call, Centroid>,
    other: State<'call, Centroid>,
) -> State<'call, Centroid> {
    if let Some(other) = other.get() {
        state.get_or_insert_with(Centroid::default).merge(other);
    }
    state
}

#[pg_extern(sql = false)]
fn zkey_centroid_serialize(state: State<'_, Centroid>) -> Option<Vec<u8>> {
    state.get().map(Centroid::to_bytes)
}

#[pg_extern(sql = false)]
fn zkey_centroid_deserialize<'call>(
    bytes: &[u8],
    mut state: State<'call, Centroid>,
) -> State<'call, Centroid> {
    state.get_or_insert_with(|| Centroid::from_bytes(bytes).expect("a worker wrote them"));
    state
}

#[pg_extern(sql = false)]
fn zkey_centroid_final(state: State<'_, Centroid>) -> Option<Sql<Key>> {
    state.get()?.finish().map(Sql)
}

/// A `zshape` argument of which only the extent is read, without building its geometry.
struct ShapeExtent(Extent);

// SAFETY: its datum is of the type `zshape`, and it refers to nothing.
unsafe impl Stored for ShapeExtent {
    const SQL_NAME: &'static str = "zshape";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        let mut extent = Extent::default();
        // SAFETY: a `zshape` has a variable length.
        let shape = unsafe { Varlena::new(datum) };
        shape.with_bytes(|stored| extent.add_stored_shape(stored)).or_raise();
        Self(extent)
    }
}

#[pg_extern(sql = false)]
fn zbox_extent_add_key(mut state: State<'_, Extent>, key: Option<Sql<Key>>) -> State<'_, Extent> {
    if let Some(Sql(key)) = key {
        state.get_or_insert_with(Extent::default).add(key);
    }
    state
}

#[pg_extern(sql = false)]
fn zbox_extent_add_shape(
    mut state: State<'_, Extent>,
    shape: Option<Sql<ShapeExtent>>,
) -> State<'_, Extent> {
    if let Some(Sql(ShapeExtent(extent))) = shape {
        state.get_or_insert_with(Extent::default).merge(&extent);
    }
    state
}

#[pg_extern(sql = false)]
fn zbox_extent_combine<'call>(
    mut state: State<'call, Extent>,
    other: State<'call, Extent>,
) -> State<'call, Extent> {
    if let Some(other) = other.get() {
        state.get_or_insert_with(Extent::default).merge(other);
    }
    state
}

#[pg_extern(sql = false)]
fn zbox_extent_serialize(state: State<'_, Extent>) -> Option<Vec<u8>> {
    state.get().map(Extent::to_bytes)
}

#[pg_extern(sql = false)]
fn zbox_extent_deserialize<'call>(
    bytes: &[u8],
    mut state: State<'call, Extent>,
) -> State<'call, Extent> {
    state.get_or_insert_with(|| Extent::from_bytes(bytes).expect("a worker wrote them"));
    state
}

#[pg_extern(sql = false)]
fn zbox_extent_final(state: State<'_, Extent>) -> Option<Sql<BBox>> {
    state.get()?.finish().map(Sql)
}
