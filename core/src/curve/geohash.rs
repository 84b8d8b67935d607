//! Geohashes: a key's leading bits, five to a character.

use crate::{Error, Key, Result};

const ALPHABET: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";

/// The first `chars` characters. A thirteenth has four bits and a zero.
pub fn encode(key: Key, chars: u32) -> String {
    (0..chars.min(13)).map(|i| char::from(ALPHABET[(key.0 << (5 * i) >> 59) as usize])).collect()
}

/// The leading bits that `text` spells, and how many it has room for, which may be above 64.
pub(crate) fn prefix(text: &str) -> Option<(Key, usize)> {
    let mut bits = 0;
    for (i, letter) in text.bytes().enumerate() {
        let digit = ALPHABET.iter().position(|&known| known == letter.to_ascii_lowercase())?;
        if i < 13 {
            bits |= (digit as u64) << 59 >> (5 * i);
        }
    }
    Some((Key(bits), 5 * text.len()))
}

/// The key at the centre of a geohash's cell.
pub fn decode(text: &str) -> Result<Key> {
    let (first, bits) = prefix(text.trim()).filter(|&(_, bits)| bits > 0).ok_or_else(|| {
        Error::syntax("geohash", text, "A geohash has digits and letters other than a, i, l and o.")
    })?;
    Ok(Key(first.0 | if bits < 64 { 3 << 62 >> bits } else { 0 }))
}
