//! Whatever is written over a B-tree's pages, a search of it ends, with its rows or with a report.
#![no_main]

#[allow(dead_code)] // The tests also change the tree.
#[path = "../../tests/simulated_tree/mod.rs"]
mod simulated_tree;

libfuzzer_sys::fuzz_target!(|edits: &[u8]| {
    simulated_tree::damage::File::edited(edits).search();
});
