//! `zkey_planar_dwithin(p, center, radius, extent)`: a point on a plane is within a distance of a
//! centre. Its key is `zkey_planar(p, extent)`.

use geo_types::Coord;
use geoprefix_core::region::{Disc, Extent};
use geoprefix_core::statistics::density::Density;
use geoprefix_core::{Key, Region};
use pgrx::pg_sys::{BOX, Point};
use pgrx::prelude::*;

use super::bounds::bound;
use super::spelling::{KeyPlace, Spelling, Syntax};
use super::{Predicate, UNKNOWN_SELECTIVITY, everywhere};
use crate::pg::catalog::Declared;
use crate::pg::datum::{Sql, point_distance};
use crate::pg::value::Value;
use crate::types::planar::{coord, extent};

const KEY: Declared = Declared { name: c"zkey_planar", symbol: "zkey_planar" };

#[derive(Clone, PartialEq)]
pub struct PlanarDWithin {
    center: Coord,
    radius: f64,
    extent: Extent,
}

impl Predicate for PlanarDWithin {
    const SYNTAX: Syntax = Syntax::Boolean;
    const SPELLINGS: &[Spelling] = &[
        Spelling {
            symbol: "zkey_planar_dwithin",
            key: KeyPlace::Computed(KEY, &[0, 3]),
            arguments: &[1, 2, 3],
        },
        Spelling {
            symbol: "zkey_planar_dwithin",
            key: KeyPlace::Computed(KEY, &[1, 3]),
            arguments: &[0, 2, 3],
        },
    ];
    const ARGUMENT_TYPES: &[&str] = &["point", "float8", "box"];
    /// A key stands for many points, some of which may lie outside the radius.
    const IS_EXACT: bool = false;
    const BOUNDS: Option<Declared> =
        Some(Declared { name: c"geoprefix_bound", symbol: "bound_of_disc" });

    fn decode(args: &[Value]) -> Self {
        Self { center: coord(args[0].get()), radius: args[1].get(), extent: extent(args[2].get()) }
    }

    fn region(self) -> Box<dyn Region> {
        Disc::new(self.extent, self.center, self.radius)
            .map_or_else(everywhere, |disc| Box::new(disc))
    }

    fn estimate(args: &[Option<Value>], density: &Density) -> f64 {
        let disc = args[1].zip(args[2]).and_then(|(radius, corners)| {
            let extent = extent(corners.get());
            Disc::new(extent, extent.center(), radius.get())
        });
        disc.map_or(UNKNOWN_SELECTIVITY, |disc| density.selectivity_near_a_row(&disc))
    }
}

/// Uses PostgreSQL's own distance, and its rule that NaN is above every number.
#[pg_extern(sql = false)]
fn zkey_planar_dwithin(point: Point, center: Point, radius: f64, corners: BOX) -> bool {
    // A bad extent is an error with or without the index.
    extent(corners);
    let distance = point_distance(point, center);
    radius.is_nan() || distance <= radius
}

#[pg_extern(sql = false)]
fn bound_of_disc(position: i32, center: Point, radius: f64, corners: BOX) -> Option<Sql<Key>> {
    bound(position, PlanarDWithin { center: coord(center), radius, extent: extent(corners) })
}
