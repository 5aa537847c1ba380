//! Scattering, marking and listing positions.

use isobit_core::job::{Combine, Find, Positions, Scatter};
use isobit_core::{Buffer, Result, Source, Width};

use crate::{memory, program};

pub fn scatter(job: &Scatter<'_>, target: &mut Buffer) -> Result<()> {
    let &Scatter { source, combine, width } = job;
    let target = memory::bytes_mut(target)?;
    for element in program::elements(source)? {
        let position = element as u64 as usize;
        let value = (element >> 64) as u64;
        let old = memory::load(target, position, width);
        let new = match combine {
            Combine::Write => value,
            Combine::Add => old + value,
            Combine::Max => old.max(value),
        };
        memory::store(target, position, width, new);
    }
    Ok(())
}

/// One bit for each of `len` places, 32 to a word.
fn pack(len: usize, is_set: impl Fn(usize) -> bool) -> Buffer {
    let mut words = vec![0; len.div_ceil(32)];
    for place in 0..len {
        words[place / 32] |= u64::from(is_set(place)) << (place % 32);
    }
    memory::from_elements(words, Width::Word)
}

pub fn mark(source: &Source<'_>) -> Result<Buffer> {
    let elements = program::elements(source)?;
    Ok(pack(elements.len(), |place| elements[place] & 1 == 1))
}

pub fn find(job: &Find<'_>) -> Result<Buffer> {
    let &Find { text, len, pattern, texture_run: _ } = job;
    let text = &memory::bytes(text)?[..len];
    Ok(pack(len, |place| text[place..].starts_with(pattern)))
}

pub fn positions(job: &Positions<'_>) -> Result<Buffer> {
    let &Positions { bits, words, ends, count, width } = job;
    let bits = memory::bytes(bits)?;
    let ends = memory::bytes(ends)?;
    let mut found = Vec::new();
    for (tile, bytes) in bits[..4 * words].chunks(4 * Positions::TILE).enumerate() {
        for bit in 0..8 * bytes.len() {
            if bytes[bit / 8] >> (bit % 8) & 1 == 1 {
                found.push((32 * Positions::TILE * tile + bit) as u64);
            }
        }
        // A parallel backend would rely on these counts.
        assert_eq!(memory::load(ends, tile, Width::Pair), found.len() as u64);
    }
    found.truncate(count);
    Ok(memory::from_elements(found, width))
}
