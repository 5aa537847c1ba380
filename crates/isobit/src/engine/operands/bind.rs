//! Tracing a closure over its operands, or finding the trace that has been kept.

use isobit_core::trace::{Signature, Traced, Wide};
use isobit_core::{Result, Size};

use super::{Captured, Operands, Value, WordBody, table_width};
use crate::engine::kept::{Key, kept_or};
use crate::engine::lazy::{Bound, Input, Memory};

impl Operands {
    /// `key` with all else that decides a closure's trace.
    fn completed(&self, mut key: Key, row_len: Option<usize>) -> Key {
        let bytes = |memory: &Memory| memory.size.bytes();
        key.add_list(row_len.into_iter());
        key.add_list(self.inputs.iter().map(|input| input.memory.as_ref().map_or(0, bytes)));
        key.add_list(self.tables.iter().map(bytes));
        key.add_list(self.visible_tables.iter().copied());
        for value in &self.values {
            match value {
                Value::Input(input) => key.add_list([0, *input].into_iter()),
                Value::Bytes(input) => key.add_list([1, *input].into_iter()),
                Value::Fused { traced, inputs, tables } => {
                    key.add_list([2].into_iter());
                    key.add_list(inputs.iter().copied());
                    key.add_list(tables.iter().copied());
                    key.add_trace(traced);
                }
            }
        }
        key
    }

    /// Traces `body`, and adds the tables that it captures.
    fn trace(&mut self, row_len: Option<usize>, body: WordBody<'_>) -> Result<Traced> {
        fn pick<T: Copy>(all: &[T], places: &[usize]) -> Vec<T> {
            places.iter().map(|&place| all[place]).collect()
        }
        let Self { device, values, visible_tables, inputs, tables, .. } = self;
        let width = |input: &Input| input.memory.as_ref().map(|memory| memory.size.width());
        let signature = Signature {
            inputs: inputs.iter().map(width).collect(),
            tables: tables.iter().map(|table| table_width(table.size)).collect(),
            row_len,
        };
        let (mut traced, captured) = signature.trace(|x, all_tables| {
            let value = |value: &Value| match value {
                Value::Input(input) => x[*input],
                Value::Bytes(input) => (x[*input].low | x[input + 1].low << 8).into(),
                Value::Fused { traced, inputs, tables } => {
                    let words = traced.replay(&pick(x, inputs), &pick(all_tables, tables));
                    Wide::new(words[0], words.get(1).copied().unwrap_or(0.into()))
                }
            };
            let table =
                |&place: &usize| all_tables[place].with_halves(tables[place].size == Size::Half);
            body(
                &values.iter().map(value).collect::<Vec<_>>(),
                &visible_tables.iter().map(table).collect::<Vec<_>>(),
            )
        })?;
        let is_half = |input: usize| {
            inputs[input].memory.as_ref().is_some_and(|memory| memory.size == Size::Half)
        };
        traced.program = traced.program.with_halves(is_half);
        for owner in captured.into_iter().filter_map(|owner| owner.downcast::<Captured>().ok()) {
            device.must_be(&owner.0)?;
            tables.push(owner.1);
        }
        Ok(traced)
    }

    /// Binds `body`, which may fold rows of `row_len` elements if that is given.
    pub(in crate::engine) fn bind(
        mut self,
        row_len: Option<usize>,
        body: WordBody<'_>,
    ) -> Result<Bound> {
        let traced = match self.key.take() {
            Some(key) => kept_or(self.completed(key, row_len), || self.trace(row_len, body))?,
            None => self.trace(row_len, body)?,
        };
        let Self { device, inputs, tables, .. } = self;
        Ok(Bound { device, inputs, tables, traced })
    }
}
