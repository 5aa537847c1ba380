//! Sorting.

use std::cmp::Ordering;

use isobit_core::job::{KeyOrder, Payload, Sort, Sorted};
use isobit_core::{Result, Width};

use crate::memory;

fn compare(order: KeyOrder, a: u32, b: u32) -> Ordering {
    match order {
        KeyOrder::Unsigned => a.cmp(&b),
        KeyOrder::Signed => (a as i32).cmp(&(b as i32)),
        KeyOrder::Float => {
            let a = f32::from_bits(a);
            let b = f32::from_bits(b);
            a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
        }
    }
}

pub fn sort(job: &Sort<'_>) -> Result<Sorted> {
    let &Sort { keys, payload, rows, len, order, descending, key_bytes: _, heap: _ } = job;
    let keys = memory::bytes(keys)?;
    let key = |index: usize| memory::load(keys, index, Width::Word) as u32;
    let mut indices: Vec<usize> = (0..rows * len).collect();
    for row in indices.chunks_mut(len) {
        row.sort_by(|&a, &b| {
            let ascending = compare(order, key(a), key(b));
            if descending { ascending.reverse() } else { ascending }
        });
    }
    let arrange = |words: &[u8]| {
        let arranged = indices.iter().map(|&index| memory::load(words, index, Width::Word));
        memory::from_elements(arranged, Width::Word)
    };
    let payload = match payload {
        Payload::None => None,
        Payload::Index => {
            let within_rows = indices.iter().map(|index| (index % len) as u64);
            Some(memory::from_elements(within_rows, Width::Word))
        }
        Payload::Values(values) => Some(arrange(memory::bytes(values)?)),
    };
    Ok(Sorted { keys: arrange(keys), payload })
}
