//! The SQL types: how each is stored, read and written, and the functions that need no index.

mod formats;
mod measure;
pub mod planar;
mod summary;
mod tile;
mod zbox;
mod zcell;
mod zcircle;
mod zkey;
mod zones;
mod zshape;

pub use zshape::{ShapeArg, ShapeIdentity};
