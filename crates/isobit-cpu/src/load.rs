//! Reading the elements of an input.

use isobit_core::{Buffer, Layout, Result, Width};

use crate::memory::view;

#[derive(Clone, Copy)]
pub enum Elements<'a> {
    Bytes(&'a [u8]),
    Words(&'a [u32]),
    Pairs(&'a [u64]),
    Positions,
}

impl<'a> Elements<'a> {
    pub fn new(buffer: Option<&'a Buffer>, width: Option<Width>) -> Result<Self> {
        Ok(match buffer.zip(width) {
            Some((buffer, Width::Byte)) => Self::Bytes(view(buffer)?),
            Some((buffer, Width::Word)) => Self::Words(view(buffer)?),
            Some((buffer, Width::Pair)) => Self::Pairs(view(buffer)?),
            None => Self::Positions,
        })
    }

    #[inline(always)]
    pub fn get(self, position: usize) -> u64 {
        match self {
            Self::Bytes(data) => data.get(position).map_or(0, |&x| x.into()),
            Self::Words(data) => data.get(position).map_or(0, |&x| x.into()),
            Self::Pairs(data) => data.get(position).map_or(0, |&x| x),
            Self::Positions => position as u64,
        }
    }

    /// Reads one word of the elements from row-major index `start` on.
    #[inline(always)]
    pub fn load(self, layout: &Layout, mut start: usize, word: u32, mut out: &mut [u32]) {
        let (row, stride) = layout.axes().next_back().unwrap_or((1, 0));
        while !out.is_empty() {
            let (run, rest) = out.split_at_mut(out.len().min(row - start % row));
            let first = layout.position(start);
            match (self, stride) {
                (Self::Words(data), 1) => run.copy_from_slice(&data[first..][..run.len()]),
                (Self::Bytes(data), 1) => {
                    run.iter_mut().zip(&data[first..]).for_each(|(out, &x)| *out = x.into());
                }
                (Self::Pairs(data), 1) => {
                    for (out, &x) in run.iter_mut().zip(&data[first..]) {
                        *out = (x >> (32 * word)) as u32;
                    }
                }
                (_, 0) => run.fill((self.get(first) >> (32 * word)) as u32),
                _ => {
                    for (i, out) in (0isize..).zip(run.iter_mut()) {
                        let position = first.wrapping_add_signed(i.wrapping_mul(stride));
                        *out = (self.get(position) >> (32 * word)) as u32;
                    }
                }
            }
            start += run.len();
            out = rest;
        }
    }
}
