//! Every hand-written declaration of a C function.
//!
//! pgrx lacks some of them. It has the others, but puts a guard round each call, which takes time.
//! Any of these that can raise an error must be called under
//! [`intact`](super::error::intact), or from a frame that has no guard and owns nothing.

use std::ffi::{c_char, c_int};

use pgrx::pg_sys::{self, Datum};

unsafe extern "C-unwind" {
    // utils/elog.h and miscadmin.h
    pub fn errstart(level: c_int, domain: *const c_char) -> bool;
    pub fn errcode(code: c_int) -> c_int;
    pub fn errmsg_internal(format: *const c_char, ...) -> c_int;
    pub fn errdetail_internal(format: *const c_char, ...) -> c_int;
    pub fn errhint(format: *const c_char, ...) -> c_int;
    pub fn errfinish(file: *const c_char, line: c_int, function: *const c_char);
    pub fn FlushErrorState();
    pub fn ReThrowError(error: *mut pg_sys::ErrorData) -> !;
    pub fn ProcessInterrupts();

    // utils/inval.h
    pub fn CacheRegisterSyscacheCallback(
        cache: c_int,
        callback: extern "C-unwind" fn(Datum, c_int, u32),
        argument: Datum,
    );

    // utils/datum.h
    pub fn datumCopy(datum: Datum, by_value: bool, length: c_int) -> Datum;
    pub fn datumGetSize(datum: Datum, by_value: bool, length: c_int) -> usize;

    // fmgr.h
    pub fn FunctionCall2Coll(
        function: *mut pg_sys::FmgrInfo,
        collation: pg_sys::Oid,
        left: Datum,
        right: Datum,
    ) -> Datum;

    // catalog/partition.h
    pub fn get_partition_ancestors(partition: pg_sys::Oid) -> *mut pg_sys::List;

    // executor/executor.h
    pub fn standard_ExecutorStart(query: *mut pg_sys::QueryDesc, flags: c_int);
    pub fn ExecScan(
        node: *mut pg_sys::ScanState,
        next: pg_sys::ExecScanAccessMtd,
        recheck: pg_sys::ExecScanRecheckMtd,
    ) -> *mut pg_sys::TupleTableSlot;

    // access/genam.h and access/visibilitymap.h
    pub fn index_getnext_tid(
        scan: pg_sys::IndexScanDesc,
        direction: pg_sys::ScanDirection::Type,
    ) -> pg_sys::ItemPointer;
    pub fn visibilitymap_get_status(
        table: pg_sys::Relation,
        block: pg_sys::BlockNumber,
        map: *mut pg_sys::Buffer,
    ) -> u8;

    // storage/bufmgr.h
    pub fn ReadBuffer(relation: pg_sys::Relation, block: pg_sys::BlockNumber) -> pg_sys::Buffer;
    pub fn LockBuffer(buffer: pg_sys::Buffer, mode: c_int);
    pub fn ReleaseBuffer(buffer: pg_sys::Buffer);
    pub fn BufferGetBlockNumber(buffer: pg_sys::Buffer) -> pg_sys::BlockNumber;

    // access/nbtree.h. The first two are never called: only their addresses are compared.
    pub fn btgettuple();
    pub fn btinsert();
    #[cfg(any(feature = "pg14", feature = "pg15"))]
    pub fn _bt_getroot(index: pg_sys::Relation, lock: c_int) -> pg_sys::Buffer;
    #[cfg(not(any(feature = "pg14", feature = "pg15")))]
    pub fn _bt_getroot(
        index: pg_sys::Relation,
        table: pg_sys::Relation,
        lock: c_int,
    ) -> pg_sys::Buffer;
    pub fn _bt_metaversion(
        index: pg_sys::Relation,
        is_version_4: *mut bool,
        may_deduplicate: *mut bool,
    );

    // storage/predicate.h
    pub fn PredicateLockPage(
        table: pg_sys::Relation,
        block: pg_sys::BlockNumber,
        snapshot: pg_sys::Snapshot,
    );
}

#[cfg(target_env = "gnu")]
unsafe extern "C" {
    // glibc's malloc.h
    pub safe fn malloc_trim(keep: usize) -> c_int;
}
