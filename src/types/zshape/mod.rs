//! `zshape`: any geometry.

mod argument;
mod cache;
mod functions;
mod operators;

pub use argument::{ShapeArg, ShapeIdentity};
