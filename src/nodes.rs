//! Read-only views of PostgreSQL's lists and expression trees.

use pgrx::IntoDatum;
use pgrx::pg_sys::{self, Datum, List, NodeTag, Oid};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// # Safety
/// `list` is NIL or a list of pointers to `T`, which stays unchanged during the walk.
pub unsafe fn items<T>(list: *mut List) -> impl Iterator<Item = *mut T> + Clone {
    // SAFETY: a list's first `length` cells are initialised.
    unsafe {
        let length = list.as_ref().map_or(0, |list| list.length as usize);
        (0..length).map(move |i| (*(*list).elements.add(i)).ptr_value.cast())
    }
}

/// # Safety
/// `set` is null or a set that stays unchanged during the walk.
pub unsafe fn members(set: *mut pg_sys::Bitmapset) -> impl Iterator<Item = i32> {
    // SAFETY: the caller's promise.
    let after =
        move |member| Some(unsafe { pg_sys::bms_next_member(set, member) }).filter(|&m| m >= 0);
    std::iter::successors(after(-1), move |&member| after(member))
}

/// The pointer in an `internal` argument.
pub fn pointer<T>(internal: pgrx::Internal) -> *mut T {
    internal.unwrap().map_or(std::ptr::null_mut(), Datum::cast_mut_ptr)
}

pub fn list_of<T>(pointers: impl IntoIterator<Item = *mut T>) -> *mut List {
    // SAFETY: `lappend` only stores the pointer, and NIL is a valid list to start from.
    let append = |list, pointer: *mut T| unsafe { pg_sys::lappend(list, pointer.cast()) };
    pointers.into_iter().fold(std::ptr::null_mut(), append)
}

/// A zeroed `T` in the current memory context, with its tag set.
///
/// # Safety
/// `T` starts with the node type of `tag`.
pub unsafe fn make<T>(tag: NodeTag) -> *mut T {
    // SAFETY: the allocation is large enough, and every node starts with its tag.
    unsafe {
        let node = pg_sys::palloc0(size_of::<T>());
        *node.cast() = tag;
        node.cast()
    }
}

/// A node type that an [`Expr`] can be viewed as.
///
/// # Safety
/// `TAG` is this struct's tag.
pub unsafe trait Tagged {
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
    BoolExpr = T_BoolExpr,
    Const = T_Const,
    CurrentOfExpr = T_CurrentOfExpr,
    FuncExpr = T_FuncExpr,
    NullTest = T_NullTest,
    OpExpr = T_OpExpr,
    RelabelType = T_RelabelType,
    RowCompareExpr = T_RowCompareExpr,
    ScalarArrayOpExpr = T_ScalarArrayOpExpr
);

/// A valid expression tree. It lives as long as the plan, and must not be kept longer.
#[derive(Clone, Copy)]
pub struct Expr(*mut pg_sys::Node);

/// A function and its arguments, whether written as a call or as an operator.
pub struct Call {
    pub function: Oid,
    pub args: Vec<Expr>,
}

impl Expr {
    /// # Safety
    /// `node` is a valid expression of the query being planned or run.
    pub unsafe fn new<T>(node: *mut T) -> Self {
        Self(node.cast())
    }

    /// # Safety
    /// `list` is NIL or a list of valid expressions.
    pub unsafe fn list(list: *mut List) -> Vec<Self> {
        // SAFETY: the caller's promise.
        unsafe { items(list).map(Self).collect() }
    }

    pub fn boolean(value: bool) -> Self {
        // SAFETY: this makes a fresh constant.
        Self(unsafe { pg_sys::makeBoolConst(value, false) })
    }

    /// # Safety
    /// `args` have the types that `function` takes.
    pub unsafe fn calling(function: Oid, args: &[Self]) -> Self {
        let args = list_of(args.iter().map(|arg| arg.0));
        let (none, form) = (Oid::INVALID, pg_sys::CoercionForm::COERCE_EXPLICIT_CALL);
        // SAFETY: the caller's promise.
        unsafe {
            let result = pg_sys::get_func_rettype(function);
            Self::new(pg_sys::makeFuncExpr(function, result, args, none, none, form))
        }
    }

    /// # Safety
    /// `value` has this type, which is passed by value.
    pub unsafe fn by_value(type_oid: Oid, value: Datum) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let length = pg_sys::get_typlen(type_oid).into();
            Self::new(pg_sys::makeConst(type_oid, -1, Oid::INVALID, length, value, false, true))
        }
    }

    /// # Safety
    /// `operator` takes these operands, needs no collation, and gives a boolean.
    pub unsafe fn comparing(operator: Oid, left: Self, right: Self) -> Self {
        let (left, right, none) = (left.as_ptr(), right.as_ptr(), Oid::INVALID);
        // SAFETY: the caller's promise.
        unsafe {
            let node =
                pg_sys::make_opclause(operator, pg_sys::BOOLOID, false, left, right, none, none);
            pg_sys::set_opfuncid(node.cast());
            Self::new(node)
        }
    }

    /// An AND or an OR of any number of clauses.
    pub fn joined(kind: pg_sys::BoolExprType::Type, operands: Vec<Self>) -> Self {
        match operands[..] {
            [] => Self::boolean(kind == pg_sys::BoolExprType::AND_EXPR),
            [only] => only,
            // SAFETY: this makes a fresh node over valid ones.
            _ => unsafe {
                Self::new(pg_sys::makeBoolExpr(kind, list_of(operands.iter().map(|e| e.0)), -1))
            },
        }
    }

    pub fn as_ptr<T>(self) -> *mut T {
        self.0.cast()
    }

    pub fn view<T: Tagged>(&self) -> Option<&T> {
        // SAFETY: the node is valid, and its tag says what it is.
        unsafe { ((*self.0).type_ == T::TAG).then(|| &*self.0.cast()) }
    }

    /// The value of a constant, itself `None` for NULL.
    pub fn constant(self) -> Option<Option<Datum>> {
        self.view::<pg_sys::Const>().map(|node| (!node.constisnull).then_some(node.constvalue))
    }

    pub fn call(self) -> Option<Call> {
        // SAFETY: the children of a valid node are valid.
        unsafe {
            let (function, args) = match self.view::<pg_sys::OpExpr>() {
                Some(operator) => (pg_sys::get_opcode(operator.opno), operator.args),
                None => self.view::<pg_sys::FuncExpr>().map(|call| (call.funcid, call.args))?,
            };
            Some(Call { function, args: Self::list(args) })
        }
    }

    /// The operator and arguments of `left OP ANY (array)`.
    pub fn any_call(self) -> Option<Call> {
        let any = self.view::<pg_sys::ScalarArrayOpExpr>().filter(|any| any.useOr)?;
        // SAFETY: the children of a valid node are valid.
        unsafe { Some(Call { function: pg_sys::get_opcode(any.opno), args: Self::list(any.args) }) }
    }

    /// The operands, if this is that kind of AND, OR or NOT.
    pub fn operands(self, kind: pg_sys::BoolExprType::Type) -> Option<Vec<Self>> {
        let node = self.view::<pg_sys::BoolExpr>().filter(|node| node.boolop == kind)?;
        // SAFETY: the children of a valid node are valid.
        Some(unsafe { Self::list(node.args) })
    }

    /// Whether both compute the same value, looking through casts that change no bits.
    pub fn same_as(self, other: Self) -> bool {
        // SAFETY: both trees are valid.
        unsafe { pg_sys::equal(self.unlabelled().as_ptr(), other.unlabelled().as_ptr()) }
    }

    fn unlabelled(self) -> Self {
        self.view::<pg_sys::RelabelType>().map_or(self, |cast| Self(cast.arg.cast()).unlabelled())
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

    /// Its type, or what that is a domain over.
    pub fn base_type(self) -> Oid {
        // SAFETY: the tree is valid.
        unsafe { pg_sys::getBaseType(pg_sys::exprType(self.0)) }
    }
}

/// Packs a value for `custom_private`, where PostgreSQL can copy it and send it to workers.
pub fn pack(value: &impl Serialize) -> *mut List {
    let bytes = postcard::to_allocvec(value).ok().into_datum().expect("plain data serialises");
    // SAFETY: the constant describes a `bytea`, which is in the current memory context.
    let constant =
        unsafe { pg_sys::makeConst(pg_sys::BYTEAOID, -1, Oid::INVALID, -1, bytes, false, false) };
    list_of([constant])
}

/// # Safety
/// `list` was made by [`pack`], or is a copy of one that was.
pub unsafe fn unpack<T: DeserializeOwned>(list: *mut List) -> T {
    // SAFETY: `pack` stored one constant with a plain `bytea`.
    let bytes = unsafe {
        let constant = items::<pg_sys::Const>(list).next().expect("one packed constant");
        pgrx::varlena::varlena_to_byte_slice((*constant).constvalue.cast_mut_ptr())
    };
    postcard::from_bytes(bytes).expect("the plan was packed by this library")
}
