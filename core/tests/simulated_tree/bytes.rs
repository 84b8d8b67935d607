//! Writes a page as PostgreSQL does on a little-endian machine, though only of 640 bytes.

use super::tenants::Leading;
use super::{Item, Node, Position, State};

pub const PAGE_BYTES: usize = 640;
const TRAILER: usize = PAGE_BYTES - 16;

/// Some rows' entries are marked dead, whether or not a snapshot sees them, as on a standby.
pub fn is_marked_dead(row: u32) -> bool {
    row.is_multiple_of(11)
}

fn tid(block: u32, line: u16) -> Vec<u8> {
    [(block >> 16) as u16, block as u16, line].map(u16::to_le_bytes).concat()
}

/// A tuple's columns up to its key, after the bitmap of NULLs if it has one, and its flag for that.
fn columns(leading: Leading, at: Position) -> (Vec<u8>, u16) {
    let tenant = leading.layouts().iter().map(|_| leading.stored(at.tenant, at.row));
    let key = at.has_key.then(|| (!at.is_null).then(|| at.key.to_bigint().to_le_bytes().to_vec()));
    let values: Vec<_> = tenant.chain(key).collect();
    let nulls =
        (0..).zip(&values).fold(0, |bits, (i, value)| bits | u64::from(value.is_none()) << i);
    let mut bytes = if nulls == 0 { Vec::new() } else { (!nulls).to_le_bytes().to_vec() };
    for value in values.into_iter().flatten() {
        bytes.extend(value);
        bytes.resize(bytes.len().next_multiple_of(8), 0);
    }
    (bytes, if nulls == 0 { 0 } else { 0x8000 })
}

/// `tail` follows the columns, and the header gets the size.
fn tuple(tid: Vec<u8>, flags: u16, (columns, has_nulls): (Vec<u8>, u16), tail: &[u8]) -> Vec<u8> {
    let mut bytes = [&tid, &[0; 2][..], &columns, tail].concat();
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    let info = flags | has_nulls | bytes.len() as u16;
    bytes[6..8].copy_from_slice(&info.to_le_bytes());
    bytes
}

fn pivot(leading: Leading, &Item { position, child }: &Item) -> Vec<u8> {
    let count = leading.layouts().len() as u16 + u16::from(position.has_key);
    let (line, tail) = match position.row {
        0 => (count, Vec::new()),
        row => (0x1000 | count, [vec![0; 2], tid(row, 1)].concat()),
    };
    tuple(tid(child, line), 0x2000, columns(leading, position), &tail)
}

/// A row's number is its block. A lone row has a short text as a later column.
fn entry(leading: Leading, rows: &[Item]) -> Vec<u8> {
    let (first, columns) = (rows[0].position, columns(leading, rows[0].position));
    if rows.len() == 1 {
        return tuple(tid(first.row, 1), 0, columns, b"\x07ok");
    }
    let list: Vec<u8> = rows.iter().flat_map(|item| tid(item.position.row, 1)).collect();
    tuple(tid(8 + columns.0.len() as u32, 0x2000 | rows.len() as u16), 0x2000, columns, &list)
}

pub fn page(leading: Leading, node: &Node) -> Vec<u8> {
    let mut page = vec![0; PAGE_BYTES];
    let (mut lower, mut upper) = (24, TRAILER);
    let mut add = |tuple: Vec<u8>, is_dead: bool| {
        upper -= tuple.len();
        page[upper..][..tuple.len()].copy_from_slice(&tuple);
        let pointer = upper | if is_dead { 3 << 15 } else { 1 << 15 } | tuple.len() << 17;
        page[lower..][..4].copy_from_slice(&(pointer as u32).to_le_bytes());
        lower += 4;
    };
    match (node.state, &node.right) {
        (State::Live, Some(high_key)) => add(pivot(leading, high_key), false),
        // A half-dead page's high key is a dummy with no columns, and a deleted page has none.
        (State::HalfDead, _) => add(tuple(tid(u32::MAX, 0), 0x2000, (Vec::new(), 0), &[]), false),
        _ => {}
    }
    if node.level == 0 {
        let kind = |Item { position: at, .. }: &Item| {
            (at.tenant, at.is_null, at.key, is_marked_dead(at.row))
        };
        for rows in node.items.chunk_by(|a, b| kind(a) == kind(b)) {
            add(entry(leading, rows), is_marked_dead(rows[0].position.row));
        }
    } else {
        add(tuple(tid(node.items[0].child, 0), 0x2000, (Vec::new(), 0), &[]), false);
        node.items[1..].iter().for_each(|item| add(pivot(leading, item), false));
    }
    let state = match node.state {
        State::Live => 0,
        State::HalfDead => 1 << 4,
        State::Deleted => 1 << 2,
    };
    let header = [lower, upper, TRAILER].map(|at| (at as u16).to_le_bytes()).concat();
    page[12..18].copy_from_slice(&header);
    let right = node.right.map_or(0, |link| link.child);
    let trailer = [0, right, node.level, state | u32::from(node.level == 0)];
    page[TRAILER..].copy_from_slice(&trailer.map(u32::to_le_bytes).concat());
    page
}
