//! Random closures for `map` and `fuse`.

use std::fmt::Debug;

use isobit::{DType, Expr, Result, fuse};

use super::{Draw, values};
use crate::data::Random;
use crate::differential::erased::{AnyArray, AnyExpr, AnyFused, Arrays, Scalar};
use crate::differential::table::{self, Context, FUNCTIONS_IN_CLOSURES, OPERATORS_IN_CLOSURES};

/// A closure that is being traced. Each operation takes the latest value, so that none is dead, and
/// any earlier ones.
pub struct Closure {
    /// Chooses the operations and their operands.
    plan: Random,
    /// Chooses the scalars, which need no new kernel.
    random: Random,
    values: Vec<AnyExpr>,
    /// The inputs that no operation has taken yet.
    unused: Vec<AnyExpr>,
    /// The arguments of the current operation.
    arguments: Vec<String>,
    /// A line for each value.
    listing: Vec<String>,
}

impl Closure {
    pub fn operand(&mut self, dtype: DType) -> Result<AnyExpr> {
        Ok(self.converted(self.latest(), dtype))
    }

    pub fn partner(&mut self, _first: &AnyExpr, dtype: DType) -> Result<AnyExpr> {
        let earlier = self.values[self.plan.below(self.values.len())].clone();
        let value = self.unused.pop().unwrap_or(earlier);
        Ok(self.converted(value, dtype))
    }

    pub fn scalar(&mut self, dtype: DType) -> Scalar {
        values::scalar(&mut self.random, dtype)
    }

    fn latest(&self) -> AnyExpr {
        self.values[self.values.len() - 1].clone()
    }

    fn converted(&mut self, value: AnyExpr, dtype: DType) -> AnyExpr {
        if value.dtype == dtype {
            return value;
        }
        self.define(value.cast(dtype), &format!("cast({value:?})"))
    }

    fn define(&mut self, mut value: AnyExpr, definition: &str) -> AnyExpr {
        value.number = self.values.len();
        self.listing.push(format!("{value:?}: {} = {definition}", value.dtype));
        self.values.push(value.clone());
        value
    }

    fn apply(&mut self, operation: &table::Operation<Self>) {
        let value = (operation.run)(self).expect("no operation on expressions can fail");
        let arguments = std::mem::take(&mut self.arguments).join(", ");
        self.define(value, &format!("{}({arguments})", operation.name));
    }
}

impl Context for Closure {
    type Output = AnyExpr;

    /// It is mostly the type of the latest value, since a cast loses bits.
    fn dtype(&mut self, choices: &[DType]) -> DType {
        let latest = self.latest().dtype;
        if choices.contains(&latest) && !self.plan.one_in(4) {
            return latest;
        }
        self.plan.pick(choices)
    }

    fn note(&mut self, _name: &str, value: &dyn Debug) {
        self.arguments.push(format!("{value:?}"));
    }
}

impl Draw {
    /// Traces random operations that use all of `inputs`, and gives a value of `dtype`.
    pub fn closure(&mut self, inputs: Vec<AnyExpr>, dtype: DType) -> AnyExpr {
        let mut closure = Closure {
            plan: Random(self.plan.bits()),
            random: Random(self.random.bits()),
            values: Vec::new(),
            unused: Vec::new(),
            arguments: Vec::new(),
            listing: Vec::new(),
        };
        for input in inputs {
            closure.define(input, "input");
        }
        closure.unused = closure.values[..closure.values.len() - 1].to_vec();
        for _ in 0..self.plan.pick(&[1, 1, 2, 2, 3, 4, 6, 10]) {
            let table = self.plan.pick(&[FUNCTIONS_IN_CLOSURES, OPERATORS_IN_CLOSURES]);
            closure.apply(table::pick(table, &mut self.plan));
        }
        while !closure.unused.is_empty() {
            // The first form of an operator takes two expressions.
            closure.apply(&self.plan.pick(OPERATORS_IN_CLOSURES)[0]);
        }
        let result = closure.converted(closure.latest(), dtype);
        self.notes.append(&mut closure.listing);
        result
    }

    /// A closure that gives `dtype`, over arrays of that type or of each of the three widths.
    pub fn fused(&mut self, dtype: DType) -> Result<AnyFused> {
        if self.plan.one_in(2) { self.fused_list(dtype) } else { self.fused_tuple(dtype) }
    }

    fn fused_list(&mut self, dtype: DType) -> Result<AnyFused> {
        let many = 4 + self.plan.below(28);
        let count = if self.plan.one_in(12) { many } else { 1 + self.plan.below(3) };
        let mut inputs = vec![self.operand_within(dtype, self.scale.elements / count.div_ceil(4))?];
        for _ in 1..count {
            let shape = self.narrower_shape(&inputs[0].shape);
            inputs.push(self.shaped(dtype, &shape)?);
        }
        self.note_inputs(&inputs);
        let inputs = Arrays(inputs);
        typed!(T: Element = dtype, {
            let body = |inputs: &[Expr<T>]| {
                let inputs = inputs.iter().copied().map(AnyExpr::new).collect();
                self.closure(inputs, dtype).of::<T>()
            };
            fuse(&inputs.of::<T>()[..], body).map(AnyFused::new)
        })
    }

    fn fused_tuple(&mut self, dtype: DType) -> Result<AnyFused> {
        let words = self.operand(DType::F32)?;
        let bytes = self.partner(&words, DType::U8)?;
        let pairs = self.broadcastable(DType::I64, &words.shape)?;
        let inputs = [bytes, pairs, words];
        self.note_inputs(&inputs);
        let inputs = (inputs[0].of::<u8>(), inputs[1].of::<i64>(), inputs[2].of::<f32>());
        typed!(T: Element = dtype, {
            let body = |byte, pair, word| {
                let inputs = vec![AnyExpr::new(byte), AnyExpr::new(pair), AnyExpr::new(word)];
                self.closure(inputs, dtype).of::<T>()
            };
            fuse(inputs, body).map(AnyFused::new)
        })
    }

    fn note_inputs(&mut self, inputs: &[AnyArray]) {
        for (number, input) in inputs.iter().enumerate() {
            self.note(&format!("input {number}"), input);
        }
    }
}
