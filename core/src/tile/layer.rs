//! One layer of a vector tile, built a row at a time.

use geozero::mvt::tile::{Feature, GeomType};
use prost::Message;

use super::address::Tile;
use super::canvas::{Canvas, Drawing};
use super::properties::{self, Table, start_field};
use super::{EXTENT, commands, repair};
use crate::error::excerpt;
use crate::shape::stored::{self, Part};
use crate::{Error, ErrorKind, Key, Result, interrupt};

/// The first byte of a length-delimited protobuf field.
const fn field(number: u8) -> u8 {
    number << 3 | 2
}

const TILE_LAYERS: u8 = field(3);
const LAYER_NAME: u8 = field(1);
const LAYER_FEATURES: u8 = field(2);
const LAYER_KEYS: u8 = field(3);
const LAYER_VALUES: u8 = field(4);

/// Field 15, the version, with the value 2. It comes first, so that a reader knows it at once.
const VERSION: [u8; 2] = [15 << 3, 2];
/// Field 5, the extent, as a varint of two bytes.
const EXTENT_FIELD: [u8; 3] = [5 << 3, EXTENT as u8 | 0x80, (EXTENT >> 7) as u8];

/// A little under the most that a `bytea` holds.
const MAX_BYTES: usize = 1_000_000_000;

/// What a row says of its feature.
#[derive(Clone, Copy)]
pub struct About<'a> {
    /// The text of a JSON object.
    pub properties: Option<&'a str>,
    pub id: Option<i64>,
}

/// Features are encoded as they come, so a layer takes little more memory than its result.
pub struct Layer {
    name: String,
    /// The version, name and extent, encoded.
    header: Vec<u8>,
    tile: Tile,
    canvas: Canvas,
    features: Vec<u8>,
    names: Table,
    values: Table,
}

impl Layer {
    pub fn new(name: &str, tile: Tile) -> Result<Self> {
        if name.is_empty() {
            let hint = "Give the layer the name that the map's style uses, such as 'places'.";
            return Err(Error::new(ErrorKind::InvalidArgument, "tile layer name is empty", hint));
        }
        let mut header = VERSION.to_vec();
        start_field(&mut header, LAYER_NAME, name.len());
        header.extend(name.bytes().chain(EXTENT_FIELD));
        Ok(Self {
            name: name.to_owned(),
            header,
            tile,
            canvas: Canvas::new(tile),
            features: Vec::new(),
            names: Table::new(LAYER_KEYS),
            values: Table::new(LAYER_VALUES),
        })
    }

    /// Refuses a row that is meant for another layer or tile.
    pub fn check_same(&self, name: &str, tile: Tile) -> Result<()> {
        let message = if name != self.name {
            let (old, new) = (excerpt(&self.name), excerpt(name));
            format!("layer changes between rows, from \"{old}\" to \"{new}\"")
        } else if tile != self.tile {
            format!("tile changes between rows, from {} to {tile}", self.tile)
        } else {
            return Ok(());
        };
        let hint = "Pass the same layer, z, x and y for every row, or GROUP BY them.";
        Err(Error::new(ErrorKind::InvalidArgument, message, hint))
    }

    pub fn add_key(&mut self, key: Key, about: About) -> Result<()> {
        let mut drawing = Drawing::default();
        self.canvas.draw(Part::Point(key.position()), &mut drawing);
        self.add(&drawing, about)
    }

    /// Takes a shape in its stored form, and adds a feature for each kind of part that shows.
    pub fn add_shape(&mut self, stored: &[u8], about: About) -> Result<()> {
        let mut drawing = Drawing::default();
        stored::for_each(stored, |part| self.canvas.draw(part, &mut drawing))?;
        self.add(&drawing, about)
    }

    fn add(&mut self, drawing: &Drawing, about: About) -> Result<()> {
        let mut unread = about.properties.map(properties::object).transpose()?.flatten();
        let unsigned = |id: i64| {
            let hint = "A tile's ids start at 0. Pass NULL for a feature that has none.";
            let message = || format!("feature id {id} is negative");
            u64::try_from(id).map_err(|_| Error::new(ErrorKind::InvalidArgument, message(), hint))
        };
        let mut feature = Feature { id: about.id.map(unsigned).transpose()?, ..Feature::default() };
        for (kind, paths) in [
            (GeomType::Polygon, &repair::valid_rings(&drawing.polygons)[..]),
            (GeomType::Linestring, &drawing.lines),
            (GeomType::Point, std::slice::from_ref(&drawing.points)),
        ] {
            let geometry = commands::encode(kind, paths);
            if geometry.is_empty() {
                continue;
            }
            if let Some(object) = unread.take() {
                feature.tags = properties::tags(object, &mut self.names, &mut self.values)?;
            }
            feature.set_type(kind);
            feature.geometry = geometry;
            start_field(&mut self.features, LAYER_FEATURES, feature.encoded_len());
            feature.encode_raw(&mut self.features);
        }
        if self.length() > MAX_BYTES {
            let message = format!("layer of tile {} is over {MAX_BYTES} bytes", self.tile);
            let hint = "Cluster the rows, or give them fewer properties.";
            return Err(Error::new(ErrorKind::LimitExceeded, message, hint));
        }
        Ok(())
    }

    fn sections(&self) -> [&[u8]; 4] {
        [&self.header, &self.features, &self.names.encoded, &self.values.encoded]
    }

    fn length(&self) -> usize {
        self.sections().iter().map(|list| list.len()).sum()
    }

    /// A tile with this one layer, or no bytes if nothing shows. Tiles join by concatenation.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        if !self.features.is_empty() {
            start_field(&mut bytes, TILE_LAYERS, self.length());
            for chunk in self.sections().into_iter().flat_map(|list| list.chunks(1 << 20)) {
                interrupt::check();
                bytes.extend_from_slice(chunk);
            }
        }
        bytes
    }
}
