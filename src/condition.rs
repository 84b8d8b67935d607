//! A region as a query states it, before its arguments have values.

use geo_types::Coord;
use geoprefix_core::region::{BBox, Circle, Complement, Disc, Extent, Intersection, Union};
use geoprefix_core::{Cell, Key, Region};
use pgrx::pg_sys::{self, Datum};
use serde::{Deserialize, Serialize};

use crate::nodes::Expr;
use crate::shape::Ready;
use crate::types::{Stored, coord_at, extent_at};

/// A way to state a region, which fixes the types of its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    /// `zkey_dwithin(key, center, meters)`
    Circle,
    /// `key <-> center <= meters`, where NaN is above every number
    AtMost,
    /// `key <-> center >= meters`
    AtLeast,
    /// `key <@ box`
    Box,
    /// `key <@ cell`
    Cell,
    /// `key <@ shape`
    Shape,
    /// `zkey_planar_dwithin(p, center, radius, extent)`, whose key is `zkey_planar(p, extent)`
    Disc,
}

/// `Arg` is an expression while planning, and a position in `custom_exprs` in the plan.
#[derive(Clone, Serialize, Deserialize)]
pub enum Condition<Arg> {
    One(Form, Vec<Arg>),
    /// `key <@ ANY (array)`
    AnyElement(Form, Arg),
    Any(Vec<Self>),
    All(Vec<Self>),
}

pub fn nowhere() -> Box<dyn Region> {
    Box::new(Union(Vec::new()))
}

pub fn everywhere() -> Box<dyn Region> {
    Box::new(Intersection(Vec::new()))
}

pub fn circle(center: Key, meters: f64) -> Box<dyn Region> {
    Circle::new(center, meters).map_or_else(nowhere, |circle| Box::new(circle))
}

pub fn at_most(center: Key, meters: f64) -> Box<dyn Region> {
    if meters.is_nan() { everywhere() } else { circle(center, meters) }
}

pub fn disc(extent: Extent, center: Coord, radius: f64) -> Box<dyn Region> {
    Disc::new(extent, center, radius).map_or_else(everywhere, |disc| Box::new(disc))
}

impl Form {
    /// # Safety
    /// `args` are values of the types that this form takes.
    pub unsafe fn region(self, args: &[Datum]) -> Box<dyn Region> {
        // SAFETY: the caller's promise.
        unsafe {
            let center = || Key::from_datum(args[0]);
            let meters = || f64::from_bits(args[1].value() as u64);
            match self {
                Self::Circle => circle(center(), meters()),
                Self::Box => Box::new(BBox::from_datum(args[0])),
                Self::Cell => Box::new(BBox::from(Cell::from_datum(args[0]).rect())),
                Self::Shape => Box::new(Ready::from_datum(args[0]).0),
                Self::Disc => disc(extent_at(args[2]), coord_at(args[0]), meters()),
                Self::AtMost => at_most(center(), meters()),
                Self::AtLeast if meters().is_nan() => nowhere(),
                Self::AtLeast => Circle::new(center(), meters().next_down())
                    .map_or_else(everywhere, |nearer| Box::new(Complement(nearer))),
            }
        }
    }
}

impl<Arg> Condition<Arg> {
    pub fn all(mut members: Vec<Self>) -> Option<Self> {
        if members.len() > 1 { Some(Self::All(members)) } else { members.pop() }
    }

    pub fn map<New>(&self, change: &mut impl FnMut(&Arg) -> New) -> Condition<New> {
        let mut each = |members: &[Self]| members.iter().map(|m| m.map(change)).collect();
        match self {
            Self::Any(members) => Condition::Any(each(members)),
            Self::All(members) => Condition::All(each(members)),
            Self::One(form, args) => Condition::One(*form, args.iter().map(change).collect()),
            Self::AnyElement(form, array) => Condition::AnyElement(*form, change(array)),
        }
    }

    /// Every predicate is strict, so a NULL argument gives an empty region.
    ///
    /// # Safety
    /// `value` gives each argument's value, of the type that its form takes, or `None` for NULL.
    pub unsafe fn region(&self, value: &impl Fn(&Arg) -> Option<Datum>) -> Box<dyn Region> {
        // SAFETY: the caller's promise; an array's elements have the form's type.
        unsafe {
            let each = |members: &[Self]| members.iter().map(|m| m.region(value)).collect();
            match self {
                Self::Any(members) => Box::new(Union(each(members))),
                Self::All(members) => Box::new(Intersection(each(members))),
                Self::One(form, args) => match args.iter().map(value).collect::<Option<Vec<_>>>() {
                    Some(args) => form.region(&args),
                    None => nowhere(),
                },
                Self::AnyElement(form, array) => value(array).map_or_else(nowhere, |array| {
                    let members = elements(array).into_iter().map(|item| form.region(&[item]));
                    Box::new(Union(members.collect()))
                }),
            }
        }
    }
}

impl Condition<Expr> {
    /// The region, if every argument is a constant.
    ///
    /// # Safety
    /// Each argument has the type that its form takes.
    pub unsafe fn constant_region(&self) -> Option<Box<dyn Region>> {
        let mut all_known = true;
        let values = self.map(&mut |arg| {
            all_known &= arg.constant().is_some();
            arg.constant().flatten()
        });
        // SAFETY: the caller's promise.
        all_known.then(|| unsafe { values.region(&|&value| value) })
    }
}

/// The elements that are not NULL.
///
/// # Safety
/// `array` is an array, possibly toasted.
pub unsafe fn elements(array: Datum) -> Vec<Datum> {
    // SAFETY: the array names its own element type, and `deconstruct_array` fills `count` entries.
    unsafe {
        let array = pg_sys::pg_detoast_datum(array.cast_mut_ptr()).cast::<pg_sys::ArrayType>();
        let element = (*array).elemtype;
        let (mut length, mut by_value, mut align) = (0, false, 0);
        pg_sys::get_typlenbyvalalign(element, &mut length, &mut by_value, &mut align);
        let (mut values, mut nulls, mut count) = (std::ptr::null_mut(), std::ptr::null_mut(), 0);
        let length = length.into();
        pg_sys::deconstruct_array(
            array,
            element,
            length,
            by_value,
            align,
            &mut values,
            &mut nulls,
            &mut count,
        );
        (0..count as usize).filter(|&i| !*nulls.add(i)).map(|i| *values.add(i)).collect()
    }
}
