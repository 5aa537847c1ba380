//! What an array holds.

use std::sync::Arc;

use isobit_core::trace::Wide;
use isobit_core::{DType, Error, Layout, MAX_RANK, Result};

use super::lazy::Lazy;
use super::operands::Operands;
use super::shape::Rearrange;
use super::strided::Strided;
use crate::device::Device;

/// An array's elements, or the work that gives them.
#[derive(Clone)]
pub enum Elements {
    Stored(Strided),
    Fused(Lazy),
    /// The real and imaginary parts of `Complex64`s, since a backend's widest element is an `f64`.
    Parts(Box<[Elements; 2]>),
}

fn needs_parts() -> Error {
    Error::InvalidArgument(format!("this operation does not take {}", DType::Complex64))
}

impl Strided {
    /// A view with a row for each element and its like in `other`, if those are neighbours in one buffer.
    pub fn paired_with(&self, other: &Self) -> Result<Option<Self>> {
        let [Some(own), Some(other)] = [self, other].map(|part| part.reshaped_view(&[self.len()]))
        else {
            return Ok(None);
        };
        let (offset, stride) = (own.layout.offset(), own.layout.strides()[0]);
        let are_neighbours = Arc::ptr_eq(&own.buffer, &other.buffer)
            && other.layout.offset() == offset + 1
            && other.layout.strides() == [stride];
        are_neighbours.then(|| own.with_axes([(self.len(), stride), (2, 1)], offset)).transpose()
    }
}

impl Elements {
    /// `Complex64`s with these parts.
    pub fn of_parts(real: Self, imag: Self) -> Self {
        Self::Parts(Box::new([real, imag]))
    }

    /// The elements that `array` holds as the host would. The parts of `Complex64`s are views of it.
    pub fn of_packed(array: Strided) -> Result<Self> {
        if array.dtype != DType::Complex64 {
            return Ok(Self::Stored(array));
        }
        let part = |number: usize| {
            let axes = array.layout.axes().map(|(len, stride)| (len, 2 * stride));
            let view = array.with_axes(axes, 2 * array.layout.offset() + number)?;
            Ok(Self::Stored(Strided { dtype: DType::F64, ..view }))
        };
        Ok(Self::of_parts(part(0)?, part(1)?))
    }

    /// The elements as the host would hold them, once they are [packed](Strided::packed). `Complex64`s come as a
    /// matrix of `f64`s with two columns.
    pub fn interleaved(&self) -> Result<Strided> {
        let Self::Parts(_) = self else { return self.stored() };
        let (mut parts, len) = (self.both_stored()?, self.shape().iter().product());
        if let Some(pairs) = parts[0].paired_with(&parts[1])? {
            return Ok(pairs);
        }
        if self.shape().len() == MAX_RANK {
            parts = [parts[0].flatten()?, parts[1].flatten()?];
        }
        let rank = parts[0].rank();
        let mut operands =
            Operands::over(self.device(), &[parts[0].shape(), &[2]].concat()).coordinate(rank)?;
        for part in &parts {
            operands = operands.input(&part.insert_axis(rank)?)?;
        }
        let both = operands.compute(DType::F64, |x, _| Wide::select(x[0].low, x[2], x[1]))?;
        both.store()?.reshape(&[len, 2])
    }

    fn both_stored(&self) -> Result<[Strided; 2]> {
        Ok([self.part(0).stored()?, self.part(1).stored()?])
    }

    /// Part 0 or 1 of `Complex64`s. Elements of any other type are their own only part.
    pub fn part(&self, number: usize) -> &Self {
        if let Self::Parts(parts) = self { &parts[number] } else { self }
    }

    /// The elements whose parts are what `change` makes of each [part](Self::part) and its number.
    pub fn part_by_part(&self, change: &dyn Fn(&Self, usize) -> Result<Self>) -> Result<Self> {
        let Self::Parts(parts) = self else { return change(self, 0) };
        Ok(Self::of_parts(change(&parts[0], 0)?, change(&parts[1], 1)?))
    }

    /// Each part, to be written.
    pub fn parts_mut(&mut self) -> &mut [Self] {
        match self {
            Self::Parts(parts) => &mut parts[..],
            whole => std::slice::from_mut(whole),
        }
    }

    pub fn device(&self) -> &Device {
        match self {
            Self::Stored(array) => &array.device,
            Self::Fused(lazy) => lazy.device(),
            Self::Parts(parts) => parts[0].device(),
        }
    }

    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Stored(array) => array.shape(),
            Self::Fused(lazy) => lazy.shape(),
            Self::Parts(parts) => parts[0].shape(),
        }
    }

    pub fn dtype(&self) -> DType {
        match self {
            Self::Stored(array) => array.dtype,
            Self::Fused(lazy) => lazy.dtype,
            Self::Parts(_) => DType::Complex64,
        }
    }

    /// Whether no work is left to give them.
    pub fn is_stored(&self) -> bool {
        [0, 1].iter().all(|&number| matches!(self.part(number), Self::Stored(_)))
    }

    /// Whether they are read from memory that another library owns.
    #[cfg(feature = "dlpack")]
    pub fn is_borrowed(&self) -> bool {
        match self {
            Self::Stored(array) => array.buffer.is_borrowed(),
            Self::Fused(lazy) => {
                let inputs = lazy.bound.inputs.iter().filter_map(|input| input.memory.as_ref());
                inputs.chain(&lazy.bound.tables).any(|memory| memory.buffer.is_borrowed())
            }
            Self::Parts(parts) => parts.iter().any(Self::is_borrowed),
        }
    }

    /// The elements of one part in a buffer. Fused ones are computed now.
    pub fn stored(&self) -> Result<Strided> {
        match self {
            Self::Stored(array) => Ok(array.clone()),
            Self::Fused(lazy) => lazy.store(),
            Self::Parts(_) => Err(needs_parts()),
        }
    }

    /// As `stored`, where this keeps the buffer, to be written.
    pub fn stored_mut(&mut self) -> Result<&mut Strided> {
        if !matches!(self, Self::Stored(_)) {
            *self = Self::Stored(self.stored()?);
        }
        let Self::Stored(array) = self else { unreachable!("it has just been stored") };
        Ok(array)
    }

    /// The elements of one part as a program.
    pub fn lazy(&self) -> Result<Lazy> {
        match self {
            Self::Stored(array) => array.lazy(),
            Self::Fused(lazy) => Ok(lazy.clone()),
            Self::Parts(_) => Err(needs_parts()),
        }
    }

    /// The elements in new row-major buffers. One kernel computes both parts.
    pub fn copy(&self) -> Result<Self> {
        if !matches!(self, Self::Parts(_)) {
            return self.lazy()?.store().map(Self::Stored);
        }
        let operands =
            Operands::over(self.device(), self.shape()).elements(self)?.recurring("copy", &[]);
        Ok(Self::of_stored(
            &mut operands.store_many(&[DType::F64; 2], Box::new(<[_]>::to_vec))?.into_iter(),
            self.dtype(),
        ))
    }

    /// The types in which elements of `dtype` are stored: one for each part.
    pub fn stored_types(dtype: DType) -> Vec<DType> {
        if dtype == DType::Complex64 { vec![DType::F64; 2] } else { vec![dtype] }
    }

    /// Elements of `dtype`, from the next array for each of its [`stored_types`](Self::stored_types).
    pub fn of_stored(arrays: &mut dyn Iterator<Item = Strided>, dtype: DType) -> Self {
        let mut next = || Self::Stored(arrays.next().expect("there is an array for each part"));
        if dtype == DType::Complex64 { Self::of_parts(next(), next()) } else { next() }
    }
}

impl Rearrange for Elements {
    fn rearranged(&self, change: &dyn Fn(&Layout) -> Result<Layout>) -> Result<Self> {
        match self {
            Self::Stored(array) => array.rearranged(change).map(Self::Stored),
            Self::Fused(lazy) => lazy.rearranged(change).map(Self::Fused),
            Self::Parts(_) => self.part_by_part(&|part, _| part.rearranged(change)),
        }
    }
}
