//! Web-map tiles: their boxes, a key's tile, and the aggregate that draws one.

use geoprefix_core::region::BBox;
use geoprefix_core::tile::{About, Layer, Tile};
use geoprefix_core::{Error, ErrorKind, Key};
use pgrx::pg_sys::Datum;
use pgrx::prelude::*;

use super::zshape::ShapeArg;
use crate::pg::aggregate::State;
use crate::pg::call::result_row;
use crate::pg::datum::Sql;
use crate::pg::error::{OrRaise, raise};
use crate::pg::jsonb::Jsonb;
use crate::pg::text::Text;

#[pg_extern(sql = false)]
fn zbox_tile_with_margin(zoom: i32, x: i32, y: i32, margin: f64) -> Option<Sql<BBox>> {
    Tile::new(zoom, x, y).and_then(|tile| tile.bbox(margin)).or_raise().map(Sql)
}

#[pg_extern(sql = false)]
fn zkey_tile(key: Sql<Key>, zoom: i32, call: pg_sys::FunctionCallInfo) -> Option<Sql<Datum>> {
    let tile = Tile::of_key(key.0, zoom).or_raise()?;
    // SAFETY: the function is declared with two `OUT` integers.
    Some(Sql(unsafe { result_row(call, [tile.x().into(), tile.y().into()]) }))
}

fn required<T>(name: &str, argument: Option<T>) -> T {
    argument.unwrap_or_else(|| {
        let message = format!("argument {name} of ztile_mvt is NULL");
        let hint = "Only the geometry, the properties and the id may be NULL.";
        raise(Error::new(ErrorKind::InvalidArgument, message, hint))
    })
}

/// The layer that the first row began. Every later row must name the same one.
fn layer_of<'a>(
    state: &'a mut State<'_, Layer>,
    name: Option<Sql<Text<'_>>>,
    zoom: Option<i32>,
    x: Option<i32>,
    y: Option<i32>,
) -> &'a mut Layer {
    let name = required("layer", name);
    let tile = Tile::new(required("z", zoom), required("x", x), required("y", y)).or_raise();
    let layer = state.get_or_insert_with(|| Layer::new(&name, tile).or_raise());
    layer.check_same(&name, tile).or_raise();
    layer
}

fn about(properties: &Option<Sql<Jsonb>>, id: Option<i64>) -> About<'_> {
    About { properties: properties.as_ref().map(|Sql(Jsonb(json))| &json[..]), id }
}

#[pg_extern(sql = false)]
fn ztile_mvt_add_key<'call>(
    state: State<'call, Layer>,
    name: Option<Sql<Text<'call>>>,
    zoom: Option<i32>,
    x: Option<i32>,
    y: Option<i32>,
    key: Option<Sql<Key>>,
    properties: Option<Sql<Jsonb>>,
) -> State<'call, Layer> {
    ztile_mvt_add_key_with_id(state, name, zoom, x, y, key, properties, None)
}

#[pg_extern(sql = false)]
#[allow(clippy::too_many_arguments)] // They are the aggregate's.
fn ztile_mvt_add_key_with_id<'call>(
    mut state: State<'call, Layer>,
    name: Option<Sql<Text<'call>>>,
    zoom: Option<i32>,
    x: Option<i32>,
    y: Option<i32>,
    key: Option<Sql<Key>>,
    properties: Option<Sql<Jsonb>>,
    id: Option<i64>,
) -> State<'call, Layer> {
    let layer = layer_of(&mut state, name, zoom, x, y);
    if let Some(Sql(key)) = key {
        layer.add_key(key, about(&properties, id)).or_raise();
    }
    state
}

#[pg_extern(sql = false)]
fn ztile_mvt_add_shape<'call>(
    state: State<'call, Layer>,
    name: Option<Sql<Text<'call>>>,
    zoom: Option<i32>,
    x: Option<i32>,
    y: Option<i32>,
    shape: Option<Sql<ShapeArg<'call>>>,
    properties: Option<Sql<Jsonb>>,
) -> State<'call, Layer> {
    ztile_mvt_add_shape_with_id(state, name, zoom, x, y, shape, properties, None)
}

#[pg_extern(sql = false)]
#[allow(clippy::too_many_arguments)] // They are the aggregate's.
fn ztile_mvt_add_shape_with_id<'call>(
    mut state: State<'call, Layer>,
    name: Option<Sql<Text<'call>>>,
    zoom: Option<i32>,
    x: Option<i32>,
    y: Option<i32>,
    shape: Option<Sql<ShapeArg<'call>>>,
    properties: Option<Sql<Jsonb>>,
    id: Option<i64>,
) -> State<'call, Layer> {
    let layer = layer_of(&mut state, name, zoom, x, y);
    if let Some(Sql(shape)) = shape {
        shape.with_bytes(|stored| layer.add_shape(stored, about(&properties, id))).or_raise();
    }
    state
}

#[pg_extern(sql = false)]
fn ztile_mvt_final(state: State<'_, Layer>) -> Vec<u8> {
    state.get().map(Layer::to_bytes).unwrap_or_default()
}
