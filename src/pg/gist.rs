//! The arguments of GiST's support functions, for a key of 16 bytes that is stored as a `uuid`.

use std::ffi::c_int;
use std::marker::PhantomData;

use pgrx::pg_sys::{self, Datum, GISTENTRY, OffsetNumber, SortSupport};
use pgrx::{PgMemoryContexts, varlena};

use super::datum::{Owned, Stored, internal_argument, stored_as};
use super::error::guard;
use super::memory::array;

pub type KeyBytes = [u8; 16];

// SAFETY: its datum is of the type `uuid`, and it refers to nothing.
unsafe impl Stored for KeyBytes {
    const SQL_NAME: &'static str = "uuid";
    type Memory = Owned;

    #[inline]
    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: a `uuid` points to 16 bytes.
        unsafe { *datum.cast_mut_ptr() }
    }

    fn into_datum(self) -> Datum {
        array(&self).into()
    }
}

/// Exports a strict function as `#[pg_extern]` does, but with no guard round it. It is for one that
/// runs for every entry of a page, where the guard would cost more than the work.
///
/// A panic would end the backend, so whatever can panic or raise an error goes in [`guarded`].
macro_rules! unguarded_extern {
    (
        $(#[$doc:meta])*
        fn $name:ident($call:ident: FunctionCallInfo, $($argument:ident: Sql<$type:ty>,)*)
        -> $result:ty $body:block
    ) => {
        $(#[$doc])*
        #[inline]
        fn $name($call: FunctionCallInfo, $($argument: Sql<$type>,)*) -> $result $body

        const _: () = {
            use pgrx::pg_sys::{Datum, NullableDatum, Pg_finfo_record};
            use $crate::pg::datum::Stored;

            #[unsafe(export_name = concat!("pg_finfo_", stringify!($name), "_wrapper"))]
            extern "C" fn calling_convention() -> &'static Pg_finfo_record {
                &Pg_finfo_record { api_version: 1 }
            }

            #[unsafe(export_name = concat!(stringify!($name), "_wrapper"))]
            unsafe extern "C-unwind" fn wrapper(call: FunctionCallInfo) -> Datum {
                const COUNT: usize = [$(stringify!($argument)),*].len();
                // SAFETY: the function's declaration under `sql/` is strict, and has these types.
                unsafe {
                    let [$($argument),*] = *(&raw const (*call).args).cast::<[NullableDatum; COUNT]>();
                    Stored::into_datum($name(call, $(Sql(Stored::from_datum($argument.value))),*))
                }
            }
        };
    };
}
pub(crate) use unguarded_extern;

/// Runs the part of an [`unguarded_extern`] function that may panic or raise an error.
///
/// # Safety
/// Nothing between here and PostgreSQL's call owns anything that needs dropping.
#[inline]
pub unsafe fn guarded<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the caller's promise.
    unsafe { guard(work) }
}

/// An operator's number in its class.
#[derive(Clone, Copy)]
pub struct Strategy(pub i16);
stored_as!(Strategy, "int2", i32, |n| Strategy(n as i16), |n: Strategy| n.0.into());

/// What can be seen of a scan's operand of variable length without a call into PostgreSQL.
pub enum Glimpse<'a> {
    Plain(&'a [u8]),
    /// Its place in a TOAST table. A scan lies within one transaction, where that names one value.
    OnDisk([u8; size_of::<pg_sys::varatt_external>()]),
    /// It is compressed, or lies elsewhere in memory.
    Hidden,
}

impl Glimpse<'_> {
    /// # Safety
    /// `datum` is a value of variable length that outlasts the result.
    #[inline]
    pub unsafe fn of(datum: Datum) -> Self {
        let value = datum.cast_mut_ptr::<pg_sys::varlena>();
        // SAFETY: a varlena's first bytes say how it is stored, and so how many follow.
        unsafe {
            if varlena::varatt_is_1b_e(value) {
                match u32::from(varlena::vartag_external(value)) {
                    pg_sys::vartag_external::VARTAG_ONDISK => {
                        Self::OnDisk(*value.byte_add(2).cast())
                    }
                    _ => Self::Hidden,
                }
            } else if varlena::varatt_is_1b(value) || varlena::varatt_is_4b_u(value) {
                Self::Plain(varlena::varlena_to_byte_slice(value))
            } else {
                Self::Hidden
            }
        }
    }
}

/// A key of the index, and where it lies.
pub struct Entry<'call>(&'call GISTENTRY);
internal_argument!(Entry);

impl Entry<'_> {
    #[inline]
    pub fn key(&self) -> KeyBytes {
        // SAFETY: GiST deals with NULL keys itself, and the class stores a `uuid`.
        unsafe { KeyBytes::from_datum(self.0.key) }
    }
}

/// An entry that a scan has found on a page.
#[derive(Clone, Copy)]
pub struct ScannedEntry<'call>(&'call GISTENTRY);
internal_argument!(ScannedEntry);

impl ScannedEntry<'_> {
    #[inline]
    pub fn key(&self) -> KeyBytes {
        Entry(self.0).key()
    }

    /// Whether it stands for a row, and not for a lower page.
    #[inline]
    pub fn is_leaf(&self) -> bool {
        // SAFETY: this is `GIST_LEAF`. The scan has locked the page, which ends in GiST's struct.
        let flags = unsafe {
            let special = (*self.0.page.cast::<pg_sys::PageHeaderData>()).pd_special;
            (*self.0.page.byte_add(special.into()).cast::<pg_sys::GISTPageOpaqueData>()).flags
        };
        u32::from(flags) & pg_sys::F_LEAF != 0
    }
}

/// What is about to be stored: a column's value on a leaf, or a finished key on an inner page.
pub struct NewEntry<'call>(&'call GISTENTRY);
internal_argument!(NewEntry);

impl NewEntry<'_> {
    /// The result of a `compress` function. `key_of` is given the column's value, which is not NULL.
    pub fn compress(self, key_of: impl FnOnce(Datum) -> KeyBytes) -> Datum {
        if !self.0.leafkey {
            return std::ptr::from_ref(self.0).into();
        }
        let key = key_of(self.0.key).into_datum();
        array(&[GISTENTRY { key, leafkey: false, ..*self.0 }]).into()
    }
}

/// The keys to unite or to split.
pub struct Entries<'call>(*const pg_sys::GistEntryVector, PhantomData<&'call GISTENTRY>);

internal_argument!(Entries as pointer);

impl Entries<'_> {
    /// # Safety
    /// The entries from `first` on are filled in: 0 in a `union` function, and 1 in a `picksplit`.
    pub unsafe fn keys(&self, first: usize) -> impl Iterator<Item = KeyBytes> {
        // SAFETY: the struct ends in `n` entries, and the caller's promise.
        unsafe {
            let entries = (&raw const (*self.0).vector).cast::<GISTENTRY>();
            (first..(*self.0).n as usize).map(move |i| Entry(&*entries.add(i)).key())
        }
    }
}

/// The place for a result that a function doesn't return. It may hold anything at first.
pub struct Out<'call, T>(&'call mut std::mem::MaybeUninit<T>);
internal_argument!(Out<T>);

impl<T> Out<'_, T> {
    /// Returns the place's address, which some support functions have to return.
    #[inline]
    pub fn set(self, value: T) -> Datum {
        std::ptr::from_mut(self.0.write(value)).into()
    }
}

/// The place for the result of a `picksplit` function.
pub struct Split<'call>(&'call mut pg_sys::GIST_SPLITVEC);
internal_argument!(Split);

/// One of the two pages of a split.
pub struct SplitPage<'a> {
    /// Positions among the keys that were split, from 0.
    pub members: &'a [usize],
    pub key: KeyBytes,
}

impl Split<'_> {
    /// In an index of several columns, GiST itself merges this with the earlier columns' split.
    pub fn set(self, [left, right]: [SplitPage<'_>; 2]) -> Datum {
        let offsets = |page: &SplitPage<'_>| {
            // GiST may append to either list, so each has room for every entry.
            let mut offsets: Vec<_> = page.members.iter().map(|&i| i as OffsetNumber + 1).collect();
            offsets.resize(left.members.len() + right.members.len() + 1, 0);
            array(&offsets)
        };
        let split = self.0;
        (split.spl_left, split.spl_nleft) = (offsets(&left), left.members.len() as c_int);
        (split.spl_right, split.spl_nright) = (offsets(&right), right.members.len() as c_int);
        (split.spl_ldatum, split.spl_rdatum) = (left.key.into_datum(), right.key.into_datum());
        std::ptr::from_mut(split).into()
    }
}

/// The order of a sorted build.
pub trait SortOrder {
    /// Keys sort as these numbers do. It must not panic, since it is called with no guard.
    fn rank(key: KeyBytes) -> u64;
}

/// The argument of a `sortsupport` function.
pub struct Sort<'call>(&'call mut pg_sys::SortSupportData);
internal_argument!(Sort);

impl Sort<'_> {
    /// Where the sort allows it, each rank is worked out once, as the key's abbreviation.
    pub fn by<O: SortOrder>(self) {
        unsafe extern "C-unwind" fn rank<O: SortOrder>(key: Datum, _: SortSupport) -> Datum {
            // SAFETY: the sort passes a key of the index.
            O::rank(unsafe { KeyBytes::from_datum(key) }).into()
        }
        extern "C-unwind" fn compare_ranks(a: Datum, b: Datum, _: SortSupport) -> c_int {
            a.value().cmp(&b.value()) as c_int
        }
        unsafe extern "C-unwind" fn compare_keys<O: SortOrder>(
            a: Datum,
            b: Datum,
            sort: SortSupport,
        ) -> c_int {
            // SAFETY: the sort passes two keys of the index.
            unsafe { compare_ranks(rank::<O>(a, sort), rank::<O>(b, sort), sort) }
        }
        extern "C-unwind" fn never_give_up(_: c_int, _: SortSupport) -> bool {
            false
        }
        let sort = self.0;
        if sort.abbreviate {
            sort.comparator = Some(compare_ranks);
            sort.abbrev_converter = Some(rank::<O>);
            sort.abbrev_abort = Some(never_give_up);
            sort.abbrev_full_comparator = Some(compare_keys::<O>);
        } else {
            sort.comparator = Some(compare_keys::<O>);
        }
    }
}

/// What [`kept_for_scan`] has kept, if it has been called.
///
/// # Safety
/// The same as for that function.
#[inline]
pub unsafe fn already_kept<'call, T>(call: pg_sys::FunctionCallInfo) -> Option<&'call T> {
    // SAFETY: the caller's promise.
    unsafe { (*(*call).flinfo).fn_extra.cast::<T>().as_ref() }
}

/// A value that lasts from one call to the next, until the scan ends.
///
/// # Safety
/// `call` is the running call, and its function keeps nothing else in `fn_extra`. It always gives
/// the same type here, and uses the result only until it returns or calls this again.
#[inline]
pub unsafe fn kept_for_scan<'call, T>(
    call: pg_sys::FunctionCallInfo,
    new: impl FnOnce() -> T,
) -> &'call mut T {
    // SAFETY: the caller's promise. The value is dropped with the context that `fn_extra` is in.
    unsafe {
        let function = (*call).flinfo;
        if (*function).fn_extra.is_null() {
            let mut context = PgMemoryContexts::For((*function).fn_mcxt);
            (*function).fn_extra = context.leak_and_drop_on_delete(new()).cast();
        }
        &mut *(*function).fn_extra.cast()
    }
}
