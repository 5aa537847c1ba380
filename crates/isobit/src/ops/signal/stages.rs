//! Running the stages of a transform, in as few passes over memory as the backend needs.

use isobit_core::job::{Axis, Finish, Fourier, Stage};
use isobit_core::{DType, Result};

use super::composed;
use super::tables::{complex_of, twiddles};
use crate::array::AnyArray;
use crate::engine::{Elements, Operands, Strided};
use crate::expr::Value;

/// Lines on their way through a transform.
pub struct Partial {
    /// Real or complex floats. Only their row-major order counts, and not their shape.
    pub elements: AnyArray,
    pub axis: Axis,
    /// Whether they stand for their conjugates.
    pub conjugates: bool,
}

impl Partial {
    /// The lines along an axis.
    pub fn new(elements: AnyArray, along: usize, conjugates: bool) -> Self {
        let shape = elements.shape();
        let [outer, inner] =
            [&shape[..along], &shape[along + 1..]].map(|axes| axes.iter().product());
        Self { axis: Axis { outer, len: shape[along], inner }, elements, conjugates }
    }

    /// Offers the stages to the backend. It gives the results, and how many stages they have been through.
    fn offer(
        &self,
        stages: &[Stage],
        table: &Strided,
        finish: Finish,
    ) -> Result<Option<(AnyArray, usize)>> {
        let Self { elements, axis, conjugates } = self;
        let (device, dtype) = (elements.device(), elements.dtype());
        let part = dtype.part();
        let operands = Operands::over(device, elements.shape()).elements(&elements.elements)?;
        let bound =
            operands.recurring("parts", &[dtype as usize]).bind_all(&[part; 2], &|values| {
                let element = Value::next(&mut values.iter().copied(), dtype);
                element.parts().map(|part| part.bits).to_vec()
            })?;
        let (source, table) = (&bound.source()?, &*table.buffer);
        let (axis, conjugates) = (*axis, *conjugates);
        let job = Fourier { source, conjugates, axis, part, stages, table, finish }.check()?;
        let Some(done) = device.run("fourier", source.len(), |on| on.fourier(&job))? else {
            return Ok(None);
        };

        let Finish { kept, is_real, .. } = job.finish_after(done.stages);
        let dtype = if is_real { part } else { complex_of(part) };
        let array = |(buffer, stored): (_, DType)| {
            Strided::new(device, buffer, &[axis.outer, kept, axis.inner], stored)
        };
        let parts = done.buffers.into_iter().zip(Elements::stored_types(dtype)).map(array);
        let mut parts = parts.collect::<Result<Vec<_>>>()?.into_iter();
        Ok(Some((AnyArray::of(Elements::of_stored(&mut parts, dtype)), done.stages)))
    }

    /// Takes all stages of the length. The result is a packed `outer x kept x inner` block.
    pub fn through_stages(mut self, finish: Finish) -> Result<AnyArray> {
        let (Axis { outer, len, inner }, part) = (self.axis, self.elements.dtype().part());
        let all = Stage::all(len);
        if all.is_empty() {
            return composed::finish(
                &self.elements.reshape([outer, len, inner])?,
                self.conjugates,
                finish,
            );
        }
        let table = twiddles(self.elements.device(), len, &all, part)?;
        let mut left = &all[..];
        let mut is_packed = false;
        while let [next, later @ ..] = left {
            match self.offer(left, &table.stored()?, finish)? {
                Some((finished, taken)) if taken == left.len() => return Ok(finished),
                Some((elements, taken)) => {
                    self = Self { elements, conjugates: false, ..self };
                    left = &left[taken..];
                }
                None if is_packed => {
                    self.elements = composed::stage(&self.elements, *next, &table)?;
                    left = later;
                }
                None => {
                    let packed = composed::packed(&self.elements, self.conjugates)?;
                    self = Self {
                        elements: packed.reshape([outer, len, inner])?,
                        conjugates: false,
                        ..self
                    };
                }
            }
            is_packed = true;
        }
        composed::finish(&self.elements, false, finish)
    }
}
