//! PostgreSQL, wrapped in small safe types. Nothing here knows about geography.
//!
//! A wrapper of a pointer has a lifetime, usually `'q`: that of the query being planned or run.
//! The callbacks that PostgreSQL calls are generic over it, so no pointer can be kept too long.

pub mod aggregate;
pub mod analyze;
pub mod call;
pub mod catalog;
mod compat;
pub mod datum;
pub mod error;
pub mod executor;
pub mod expr;
mod ffi;
pub mod gist;
pub mod jsonb;
pub mod memory;
mod node;
pub mod planner;
pub mod remembered;
pub mod text;
mod time_bin;
pub mod value;
pub mod varlena;

/// Sets up what the wrappers need. It runs once, when the library is loaded.
pub fn register() {
    error::register();
    memory::register();
    catalog::register();
    executor::current_of::register();
}
