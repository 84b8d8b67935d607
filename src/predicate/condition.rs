//! A region as a query states it, before its arguments have values.

use geoprefix_core::postgis::WithUnplaced;
use geoprefix_core::region::{Intersection, Union};
use geoprefix_core::{Region, interrupt};
use serde::{Deserialize, Serialize};

use super::form::{Form, nowhere};
use crate::pg::expr::Expr;
use crate::pg::value::Value;

/// `Arg` is an expression while planning, and the position of an argument in the plan.
#[derive(Clone, Serialize, Deserialize)]
pub enum Condition<Arg> {
    One(Form, Vec<Arg>),
    /// `key <@ ANY (array)`, for a predicate of one argument.
    AnyElement(Form, Arg),
    Or(Vec<Self>),
    And(Vec<Self>),
}

impl<Arg> Condition<Arg> {
    /// `None` if there are no members.
    pub fn and(mut members: Vec<Self>) -> Option<Self> {
        if members.len() > 1 { Some(Self::And(members)) } else { members.pop() }
    }

    pub fn has_form(&self, test: fn(Form) -> bool) -> bool {
        match self {
            Self::Or(members) | Self::And(members) => {
                members.iter().any(|member| member.has_form(test))
            }
            Self::One(form, _) | Self::AnyElement(form, _) => test(*form),
        }
    }

    pub fn map<New>(&self, change: &mut impl FnMut(&Arg) -> New) -> Condition<New> {
        let mut each = |members: &[Self]| members.iter().map(|m| m.map(change)).collect();
        match self {
            Self::Or(members) => Condition::Or(each(members)),
            Self::And(members) => Condition::And(each(members)),
            Self::One(form, args) => Condition::One(*form, args.iter().map(change).collect()),
            Self::AnyElement(form, array) => Condition::AnyElement(*form, change(array)),
        }
    }

    /// `value` gives each argument's value, or `None` for NULL, which makes its predicate's region
    /// empty.
    pub fn region<'a>(&self, value: &impl Fn(&Arg) -> Option<Value<'a>>) -> Box<dyn Region> {
        let each = |members: &[Self]| {
            interrupt::checked(members).map(|member| member.region(value)).collect()
        };
        match self {
            Self::Or(members) => Box::new(Union::new(each(members))),
            Self::And(members) => Box::new(Intersection(each(members))),
            Self::One(form, args) => match args.iter().map(value).collect::<Option<Vec<_>>>() {
                Some(args) => form.region(&args),
                None => nowhere(),
            },
            Self::AnyElement(form, array) => value(array).map_or_else(nowhere, |array| {
                array.with_elements(|elements| {
                    let elements = interrupt::checked(elements.iter());
                    Box::new(Union::new(elements.map(|&item| form.region(&[item])).collect()))
                })
            }),
        }
    }
}

impl Condition<Expr<'_>> {
    pub fn is_constant(&self) -> bool {
        match self {
            Self::Or(members) | Self::And(members) => members.iter().all(Self::is_constant),
            Self::One(_, args) => args.iter().all(|arg| arg.is_constant()),
            Self::AnyElement(_, array) => array.is_constant(),
        }
    }

    /// The keys that a search must read, if every argument is a constant. For PostGIS's predicates,
    /// that includes the key of whatever is no point.
    pub fn constant_keys(&self) -> Option<Box<dyn Region>> {
        let region = self.constant_region()?;
        Some(if self.has_form(Form::is_postgis) { Box::new(WithUnplaced(region)) } else { region })
    }

    /// The region, if every argument is a constant.
    pub fn constant_region(&self) -> Option<Box<dyn Region>> {
        self.is_constant().then(|| self.region(&|arg| arg.value()))
    }
}
