//! The aggregates `zkey_centroid` and `zbox_extent`.

use geoprefix_core::Key;
use geoprefix_core::region::BBox;
use geoprefix_core::search::summary::{Centroid, Extent};
use pgrx::prelude::*;

use super::zshape::ShapeArg;
use crate::pg::aggregate::State;
use crate::pg::datum::Sql;
use crate::pg::error::OrRaise;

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
    state.get().map(to_bytes)
}

#[pg_extern(sql = false)]
fn zkey_centroid_deserialize<'call>(
    bytes: &[u8],
    mut state: State<'call, Centroid>,
) -> State<'call, Centroid> {
    state.get_or_insert_with(|| postcard::from_bytes(bytes).expect("a worker wrote them"));
    state
}

#[pg_extern(sql = false)]
fn zkey_centroid_final(state: State<'_, Centroid>) -> Option<Sql<Key>> {
    state.get()?.finish().map(Sql)
}

#[pg_extern(sql = false)]
fn zbox_extent_add_key(mut state: State<'_, Extent>, key: Option<Sql<Key>>) -> State<'_, Extent> {
    if let Some(Sql(key)) = key {
        state.get_or_insert_with(Extent::default).add(key);
    }
    state
}

#[pg_extern(sql = false)]
fn zbox_extent_add_shape<'call>(
    mut state: State<'call, Extent>,
    shape: Option<Sql<ShapeArg<'call>>>,
) -> State<'call, Extent> {
    if let Some(shape) = shape {
        let extent = state.get_or_insert_with(Extent::default);
        shape.with_bytes(|stored| extent.add_stored_shape(stored)).or_raise();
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
    state.get().map(to_bytes)
}

#[pg_extern(sql = false)]
fn zbox_extent_deserialize<'call>(
    bytes: &[u8],
    mut state: State<'call, Extent>,
) -> State<'call, Extent> {
    state.get_or_insert_with(|| postcard::from_bytes(bytes).expect("a worker wrote them"));
    state
}

#[pg_extern(sql = false)]
fn zbox_extent_final(state: State<'_, Extent>) -> Option<Sql<BBox>> {
    state.get()?.finish().map(Sql)
}

/// The form in which a parallel worker hands over its state. It is never stored.
fn to_bytes(state: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_allocvec(state).expect("it has only integers")
}
