//! Expression trees: reading the query's, and building new ones whose types are checked.

use std::ffi::c_void;
use std::marker::PhantomData;

use pgrx::pg_sys::{self, BoolExprType, List, NodeTag, Oid};

use super::catalog;
use super::node::{items, list_of};
use super::value::{Type, Value};

/// A node type that an [`Expr`] can be viewed as.
///
/// # Safety
/// `TAG` is this struct's tag.
pub(super) unsafe trait Tagged {
    const TAG: NodeTag;
}

macro_rules! tagged {
    ($($node:ident = $tag:ident),*) => {$(
        // SAFETY: each pair below names a struct and its own tag.
        unsafe impl Tagged for pg_sys::$node {
            const TAG: NodeTag = NodeTag::$tag;
        }
    )*};
}

tagged!(
    Aggref = T_Aggref,
    BoolExpr = T_BoolExpr,
    Const = T_Const,
    CurrentOfExpr = T_CurrentOfExpr,
    FuncExpr = T_FuncExpr,
    NullTest = T_NullTest,
    OpExpr = T_OpExpr,
    PlaceHolderVar = T_PlaceHolderVar,
    RelabelType = T_RelabelType,
    RowCompareExpr = T_RowCompareExpr,
    ScalarArrayOpExpr = T_ScalarArrayOpExpr,
    SubPlan = T_SubPlan,
    Var = T_Var
);

/// A valid expression tree of the query being planned or run.
#[derive(Clone, Copy)]
pub struct Expr<'q>(*mut pg_sys::Node, PhantomData<&'q pg_sys::Node>);

/// A function and its arguments, whether written as a call or as an operator.
#[derive(Clone)]
pub struct Call<'q> {
    pub function: Oid,
    pub args: Vec<Expr<'q>>,
}

impl<'q> Expr<'q> {
    /// # Safety
    /// `node` is a valid expression that lasts for `'q`.
    pub(super) unsafe fn new<T>(node: *mut T) -> Self {
        Self(node.cast(), PhantomData)
    }

    /// # Safety
    /// `list` is NIL or a list of valid expressions that last for `'q`.
    pub(super) unsafe fn list(list: *mut List) -> Vec<Self> {
        // SAFETY: the caller's promise.
        unsafe { items::<pg_sys::Node>(list).map(|node| Self::new(node)).collect() }
    }

    pub(super) fn to_list(exprs: impl IntoIterator<Item = Self>) -> *mut List {
        list_of(exprs.into_iter().map(|expr| expr.0))
    }

    /// A list of `TargetEntry`s, numbered in this order.
    pub(super) fn to_target_list(columns: Vec<Self>) -> *mut List {
        let entry = |(column, number): (Self, i16)| {
            // SAFETY: the tree is valid, and a name is optional.
            unsafe { pg_sys::makeTargetEntry(column.as_ptr(), number, std::ptr::null_mut(), false) }
        };
        list_of(columns.into_iter().zip(1..).map(entry))
    }

    pub(super) fn as_ptr<T>(self) -> *mut T {
        self.0.cast()
    }

    pub(super) fn view<T: Tagged>(self) -> Option<&'q T> {
        // SAFETY: the node is valid, and its tag says what it is.
        unsafe { ((*self.0).type_ == T::TAG).then(|| &*self.0.cast()) }
    }

    /// A new call of a function that needs no collation.
    ///
    /// # Panics
    /// If there are no arguments, or the function doesn't take them.
    pub fn function_call(function: Oid, args: &[Self]) -> Self {
        let (mut types, mut count) = (std::ptr::null_mut(), 0);
        let (none, form) = (Oid::INVALID, pg_sys::CoercionForm::COERCE_EXPLICIT_CALL);
        // SAFETY: the signature has `count` types, and the arguments are checked against them.
        unsafe {
            let result = pg_sys::get_func_signature(function, &mut types, &mut count);
            let wanted = (0..count as usize).map(|i| *types.add(i));
            let given = args.iter().map(|arg| arg.base_type());
            assert!(!args.is_empty() && wanted.eq(given), "the function takes other arguments");
            let args = Self::to_list(args.iter().copied());
            Self::new(pg_sys::makeFuncExpr(function, result, args, none, none, form))
        }
    }

    /// A new use of an operator that needs no collation.
    ///
    /// # Panics
    /// If the operator doesn't take these operands.
    pub fn operator_call(operator: Oid, left: Self, right: Self) -> Self {
        let (mut wanted, none) = ([Oid::INVALID; 2], Oid::INVALID);
        // SAFETY: the operands and the result are checked against the operator's types.
        unsafe {
            let [left_type, right_type] = &mut wanted;
            pg_sys::op_input_types(operator, left_type, right_type);
            assert_eq!(
                wanted,
                [left, right].map(Self::base_type),
                "the operator takes other types"
            );
            let (result, left, right) =
                (pg_sys::get_op_rettype(operator), left.as_ptr(), right.as_ptr());
            let node = pg_sys::make_opclause(operator, result, false, left, right, none, none);
            pg_sys::set_opfuncid(node.cast());
            Self::new(node)
        }
    }

    pub fn is_constant(self) -> bool {
        self.view::<pg_sys::Const>().is_some()
    }

    /// `None` unless this is a constant other than NULL.
    pub fn value(self) -> Option<Value<'q>> {
        let constant = self.view::<pg_sys::Const>().filter(|constant| !constant.constisnull)?;
        // SAFETY: a constant holds a datum of its type.
        Some(unsafe { Value::new(constant.constvalue, Type::new(self.base_type())) })
    }

    pub fn as_call(self) -> Option<Call<'q>> {
        let (function, args) = match self.view::<pg_sys::OpExpr>() {
            Some(operator) => (catalog::operator_function(operator.opno), operator.args),
            None => self.view::<pg_sys::FuncExpr>().map(|call| (call.funcid, call.args))?,
        };
        // SAFETY: the children of a valid node are valid.
        Some(Call { function, args: unsafe { Self::list(args) } })
    }

    /// The operator and arguments of `left OP ANY (array)`.
    pub fn as_any_call(self) -> Option<Call<'q>> {
        let any = self.view::<pg_sys::ScalarArrayOpExpr>().filter(|any| any.useOr)?;
        // SAFETY: the children of a valid node are valid.
        let args = unsafe { Self::list(any.args) };
        Some(Call { function: catalog::operator_function(any.opno), args })
    }

    /// The comparison of the first columns in a row comparison: `a > x` of `(a, b) > (x, y)`.
    pub fn as_leading_comparison(self) -> Option<Call<'q>> {
        let rows = self.view::<pg_sys::RowCompareExpr>()?;
        // SAFETY: a row comparison has at least one operator and one expression on each side.
        unsafe {
            let function = catalog::operator_function((*(*rows.opnos).elements).oid_value);
            Some(Call {
                function,
                args: vec![Self::list(rows.largs)[0], Self::list(rows.rargs)[0]],
            })
        }
    }

    pub fn as_and(self) -> Option<Vec<Self>> {
        self.operands(BoolExprType::AND_EXPR)
    }

    pub fn as_or(self) -> Option<Vec<Self>> {
        self.operands(BoolExprType::OR_EXPR)
    }

    pub fn as_not(self) -> Option<Self> {
        self.operands(BoolExprType::NOT_EXPR)?.pop()
    }

    fn operands(self, kind: BoolExprType::Type) -> Option<Vec<Self>> {
        let node = self.view::<pg_sys::BoolExpr>().filter(|node| node.boolop == kind)?;
        // SAFETY: the children of a valid node are valid.
        Some(unsafe { Self::list(node.args) })
    }

    /// Whether this is `CURRENT OF cursor`.
    pub fn is_current_of(self) -> bool {
        self.view::<pg_sys::CurrentOfExpr>().is_some()
    }

    /// Whether both compute the same value, looking through casts that change no bits.
    pub fn same_as(self, other: Self) -> bool {
        self.unlabelled().is_identical(other.unlabelled())
    }

    /// Whether both are the same tree, casts included.
    pub fn is_identical(self, other: Self) -> bool {
        // SAFETY: both trees are valid.
        unsafe { pg_sys::equal(self.as_ptr(), other.as_ptr()) }
    }

    /// Whether it is a column, an aggregate or the like, which a lower node of the plan must give.
    pub fn is_from_row(self) -> bool {
        use NodeTag::{T_Aggref, T_GroupingFunc, T_PlaceHolderVar, T_Var};
        // SAFETY: the node is valid.
        matches!(unsafe { (*self.0).type_ }, T_Var | T_Aggref | T_GroupingFunc | T_PlaceHolderVar)
    }

    /// The expressions directly under it. A list of them, such as a `CASE` has, counts as one.
    pub(super) fn children(self) -> Vec<Self> {
        unsafe extern "C-unwind" fn visit(node: *mut pg_sys::Node, found: *mut c_void) -> bool {
            if !node.is_null() {
                // SAFETY: `found` is the vector below, and the child of a valid node is valid.
                unsafe { (*found.cast::<Vec<Expr>>()).push(Expr::new(node)) };
            }
            false
        }
        let mut found = Vec::new();
        // SAFETY: the tree is valid, and the callback gets the vector that it expects.
        unsafe { pg_sys::expression_tree_walker(self.0, Some(visit), (&raw mut found).cast()) };
        found
    }

    /// The operand of `operand IS NOT NULL`.
    pub fn as_not_null(self) -> Option<Self> {
        let test = self.view::<pg_sys::NullTest>().filter(|test| !test.argisrow)?;
        // SAFETY: the child of a valid node is valid.
        (test.nulltesttype == pg_sys::NullTestType::IS_NOT_NULL)
            .then(|| unsafe { Self::new(test.arg) })
    }

    fn unlabelled(self) -> Self {
        // SAFETY: the child of a valid node is valid.
        let inner = self.view::<pg_sys::RelabelType>().map(|cast| unsafe { Self::new(cast.arg) });
        inner.map_or(self, Self::unlabelled)
    }

    /// Whether a scan can compute it: it needs no set, window or group.
    pub fn is_scalar(self) -> bool {
        // SAFETY: the tree is valid.
        unsafe {
            !pg_sys::expression_returns_set(self.0)
                && !pg_sys::contain_window_function(self.0)
                && !pg_sys::contain_agg_clause(self.0)
        }
    }

    pub fn has_subplan(self) -> bool {
        // SAFETY: the tree is valid.
        unsafe { pg_sys::contain_subplans(self.0) }
    }

    /// Whether it uses a value that another node of the plan supplies, which may change at a restart.
    pub fn has_parameter(self) -> bool {
        // SAFETY: the tree is valid.
        unsafe { !pg_sys::pull_paramids(self.as_ptr()).is_null() }
    }

    /// Whether it has a subquery whose rows are kept in a hash table. If such an expression is compiled
    /// twice, only one copy notices that the subquery's parameters have changed.
    pub fn has_hashed_subplan(self) -> bool {
        self.view::<pg_sys::SubPlan>().is_some_and(|subquery| subquery.useHashTable)
            || (self.has_subplan() && self.children().into_iter().any(Self::has_hashed_subplan))
    }

    /// The `n` of `varchar(n)` and the like, as the type encodes it. It is negative if there is none.
    pub fn type_modifier(self) -> i32 {
        // SAFETY: the tree is valid.
        unsafe { pg_sys::exprTypmod(self.0) }
    }

    /// The same value as a `bytea`, if its type has an implicit cast to that.
    pub fn as_bytes(self) -> Option<Self> {
        let (how, form) = (
            pg_sys::CoercionContext::COERCION_IMPLICIT,
            pg_sys::CoercionForm::COERCE_IMPLICIT_CAST,
        );
        // SAFETY: the tree is valid, and a parser's state is needed only for an untyped parameter.
        unsafe {
            let (own, none) = (pg_sys::exprType(self.0), std::ptr::null_mut());
            let cast = pg_sys::coerce_to_target_type(
                none,
                self.0,
                own,
                pg_sys::BYTEAOID,
                -1,
                how,
                form,
                -1,
            );
            (!cast.is_null()).then(|| Self::new(cast))
        }
    }

    pub fn is_volatile(self) -> bool {
        // SAFETY: the tree is valid.
        unsafe { pg_sys::contain_volatile_functions(self.0) }
    }

    /// Whether computing it twice for one row must give the same. A subquery could hide a volatile call.
    pub fn is_repeatable(self) -> bool {
        !self.is_volatile() && !self.has_subplan()
    }

    /// Its type, or what that is a domain over.
    pub fn base_type(self) -> Oid {
        // SAFETY: the tree is valid.
        unsafe { pg_sys::getBaseType(pg_sys::exprType(self.0)) }
    }
}
