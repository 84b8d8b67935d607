//! A shape that a predicate keeps.

use std::rc::Rc;

use geoprefix_core::shape::{Digest, Prepared};

use crate::types::ShapeArg;

/// Two are equal if their shapes are.
#[derive(Clone)]
pub struct ShapeOperand {
    pub prepared: Rc<Prepared>,
    digest: Digest,
}

impl ShapeOperand {
    pub fn new(shape: ShapeArg) -> Self {
        Self { prepared: shape.prepared(), digest: shape.digest() }
    }
}

impl PartialEq for ShapeOperand {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}
