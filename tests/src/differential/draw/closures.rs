//! Random closures, their inputs, and the `Fused` arrays that they make.

use isobit::{AnyArray, Array, Complex32, DType, Element, Expr, Fused, Result, fuse};

use super::Draw;
use super::shapes::extent;
use crate::data::Random;
use crate::differential::trace::{Body, Kind, Trace};
use crate::differential::types::is_typed;
use crate::differential::value::{AnyExpr, Drawn};

const WIDTHS: &[DType] = dtypes!(Widths);

/// The results of a closure that has several.
type Many = (Expr<f32>, Expr<u8>, Expr<i64>, Expr<Complex32>);

/// An input of each of [`WIDTHS`].
#[derive(Debug)]
pub struct Mixed(Vec<Drawn>);

impl Mixed {
    pub fn typed(&self) -> (Array<u8>, Array<f32>, Array<i64>) {
        (self.0[0].of(), self.0[1].of(), self.0[2].of())
    }

    /// The shape of an input that has the most axes.
    pub fn shape(&self) -> &[usize] {
        self.0.iter().max_by_key(|input| input.rank()).map_or(&[], |input| input.shape())
    }
}

fn untyped<T: Element>(fused: Result<Fused<T>>) -> Result<AnyArray> {
    Ok(fused?.as_any().clone())
}

/// A `Fused` whose elements are those of `array`.
pub fn unchanged(array: &Drawn) -> Result<AnyArray> {
    fuse_pair(array, array, &mut |inputs| inputs[0])
}

fn fuse_pair(
    a: &Drawn,
    b: &Drawn,
    body: &mut dyn FnMut(&[AnyExpr]) -> AnyExpr,
) -> Result<AnyArray> {
    typed!(T: Element = a.dtype(), {
        untyped(fuse((&a.of::<T>(), &b.of::<T>()), |a, b| body(&[a.into(), b.into()]).of::<T>()))
    })
}

impl Draw {
    /// Prepares a closure. Its table is drawn here, before the trace is open.
    pub fn body(&mut self, kind: Kind) -> Result<Body> {
        let (choices, rank): (&[DType], usize) = match self.plan.below(12) {
            0 | 1 => (dtypes!(Element), 1),
            2 => (WIDTHS, 2),
            _ => return Ok(Body { kind, table: None }),
        };
        let dtype = self.plan.pick(choices);
        let shape = [self.length_or_zero(self.scale.order), self.length(self.scale.order)];
        Ok(Body { kind, table: Some(self.shaped(dtype, &shape[..rank])?) })
    }

    /// Traces random operations that use all of `inputs`, and gives a value of `dtype`.
    pub fn trace(&mut self, body: &Body, inputs: &[AnyExpr], dtype: DType) -> AnyExpr {
        self.trace_each(body, inputs, &[dtype])[0]
    }

    /// As `trace`, with several results.
    pub fn trace_many(&mut self, body: &Body, inputs: &[AnyExpr]) -> Many {
        let results =
            self.trace_each(body, inputs, &[DType::F32, DType::U8, DType::I64, DType::Complex32]);
        (results[0].of(), results[1].of(), results[2].of(), results[3].of())
    }

    fn trace_each(&mut self, body: &Body, inputs: &[AnyExpr], dtypes: &[DType]) -> Vec<AnyExpr> {
        let mut trace = Trace::new(body, Random(self.plan.bits()), Random(self.random.bits()));
        let results = trace.run(inputs, dtypes);
        self.notes.append(&mut trace.listing);
        results
    }

    /// Inputs of each width that broadcast together, or now and then do not.
    pub fn mixed(&mut self) -> Result<Mixed> {
        let first = self.operand(DType::F32)?;
        let bytes = self.partner(&first, DType::U8)?;
        let pairs = self.broadcastable(DType::I64, first.shape())?;
        Ok(Mixed(vec![bytes, first, pairs]))
    }

    /// A `Fused` of any shape.
    pub fn fused_operand(&mut self, dtype: DType) -> Result<Drawn> {
        let first = self.operand(dtype)?;
        self.fused(first)
    }

    /// A random closure over `first` and other arrays. It has the type and the shape of `first`.
    pub(super) fn fused(&mut self, first: Drawn) -> Result<Drawn> {
        if !is_typed(first.dtype()) {
            return Ok(first);
        }
        let body = self.body(Kind::Map)?;
        let fused = match self.plan.below(8) {
            0 | 1 if first.dtype() == DType::F32 => self.fused_list(first, &body)?,
            2..=5 if WIDTHS.contains(&first.dtype()) => self.fused_mix(first, &body)?,
            _ => self.fused_pair(first, &body)?,
        };
        self.note("its closure", &body);
        Ok(Drawn::new(fused, "fused by the closure above".into()))
    }

    fn fused_pair(&mut self, first: Drawn, body: &Body) -> Result<AnyArray> {
        let dtype = first.dtype();
        let second = self.further_input(dtype, first.shape())?;
        self.note("inputs", &(&first, &second));
        fuse_pair(&first, &second, &mut |inputs| self.trace(body, inputs, dtype))
    }

    fn fused_mix(&mut self, first: Drawn, body: &Body) -> Result<AnyArray> {
        let dtype = first.dtype();
        let mut inputs = Mixed(Vec::new());
        for &width in WIDTHS {
            let input = if width == dtype {
                first.clone()
            } else {
                self.further_input(width, first.shape())?
            };
            inputs.0.push(input);
        }
        self.note("inputs", &inputs);
        let (a, b, c) = inputs.typed();
        typed!(T: Widths = dtype, {
            untyped(fuse((&a, &b, &c), |a, b, c| self.trace(body, &[a.into(), b.into(), c.into()], dtype).of::<T>()))
        })
    }

    /// A closure over a slice of arrays, which may be more than a kernel can bind.
    fn fused_list(&mut self, first: Drawn, body: &Body) -> Result<AnyArray> {
        let many = 4 + self.plan.below(28);
        let wanted = self.plan.pick(&[1, 3, many]);
        let count = wanted.min(4 * self.scale.elements / extent(first.shape()));
        self.note("input", &first);
        let mut inputs = vec![first.of::<f32>()];
        for _ in 1..count {
            let input = self.further_input(DType::F32, first.shape())?;
            self.note("input", &input);
            inputs.push(input.of());
        }
        untyped(fuse(&inputs, |inputs| {
            let inputs: Vec<AnyExpr> = inputs.iter().map(|&input| input.into()).collect();
            self.trace(body, &inputs, DType::F32).of::<f32>()
        }))
    }

    /// An array that broadcasts to `shape`, or the indices of its elements.
    fn further_input(&mut self, dtype: DType, shape: &[usize]) -> Result<Drawn> {
        let shape = self.narrower_shape(shape);
        if dtype == DType::Bool || !self.plan.one_in(6) {
            return self.unfused(dtype, &shape);
        }
        let along_one = !shape.is_empty() && self.random.one_in(2);
        let axis = if along_one { Some(self.random.below(shape.len()) as isize) } else { None };
        let indices = AnyArray::indices(&self.device, &shape[..], axis, dtype)?;
        Ok(Drawn::new(indices, format!("indices along {axis:?}")))
    }
}
