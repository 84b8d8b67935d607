//! The Z-order curve: keys, and the rectangles and cells that they form. These are stored forms.

pub(crate) mod axis;
pub(crate) mod cell;
pub mod geohash;
pub(crate) mod key;
mod key_text;
pub(crate) mod longitude;
pub(crate) mod rect;
