//! The body of a random closure.

use isobit::{DType, iterate};

use super::draw::scalar;
use super::table::{ExprOperation, FUNCTIONS_IN_CLOSURES, ONLY_IN_CLOSURES, OPERATORS_IN_CLOSURES};
use super::table::{ROW_REDUCTIONS, pick};
use super::value::{AnyExpr, Drawn};
use crate::data::Random;

/// How deep loops may be nested.
const MAX_DEPTH: usize = 2;

/// The call that a closure is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Map,
    MapRows,
    ReduceRows,
}

/// What must be known of a closure before it is traced.
#[derive(Debug)]
pub struct Body {
    pub kind: Kind,
    /// A vector or a matrix to read with `at`.
    pub table: Option<Drawn>,
}

#[derive(Clone, Copy)]
struct Value {
    expr: AnyExpr,
    /// Its line in the listing.
    number: usize,
}

/// A closure that is being traced. Each operation takes the latest value, so that none is dead, and
/// any earlier ones or scalars.
pub struct Trace<'a> {
    body: &'a Body,
    /// Chooses the operations and their operands.
    plan: Random,
    /// Chooses the scalars, which need no new kernel.
    random: Random,
    /// The values that the next operation may take.
    values: Vec<Value>,
    /// The inputs that no operation has taken yet.
    unused: Vec<Value>,
    /// The number of loops that are open.
    depth: usize,
    /// A line for each value.
    pub listing: Vec<String>,
}

impl<'a> Trace<'a> {
    pub fn new(body: &'a Body, plan: Random, random: Random) -> Self {
        let (values, unused, listing) = (Vec::new(), Vec::new(), Vec::new());
        Self { body, plan, random, values, unused, depth: 0, listing }
    }

    /// Traces random operations that use all of `inputs`, and gives a value of each of `dtypes`.
    pub fn run(&mut self, inputs: &[AnyExpr], dtypes: &[DType]) -> Vec<AnyExpr> {
        for &input in inputs {
            self.unused = self.values.clone();
            self.define(input, "input");
        }
        let lengths: &[usize] =
            if self.body.kind == Kind::Map { &[1, 1, 2, 2, 3, 4, 6, 10] } else { &[0, 0, 1, 2] };
        self.some_steps(lengths);
        if let Some(table) = &self.body.table {
            self.look_up(table);
        }
        while !self.unused.is_empty() {
            self.apply_one_of(OPERATORS_IN_CLOSURES);
        }
        if self.body.kind != Kind::Map {
            self.reduce();
        }
        self.results(dtypes)
    }

    /// The latest value and any others, converted to `dtypes`.
    fn results(&mut self, dtypes: &[DType]) -> Vec<AnyExpr> {
        let latest = self.latest();
        let place_of_latest = self.plan.below(dtypes.len());
        let mut results = Vec::new();
        let mut names = String::new();
        for &dtype in dtypes {
            let value = if results.len() == place_of_latest {
                latest
            } else {
                self.plan.pick(&self.values)
            };
            let value = self.converted(value, dtype);
            names += &format!(" v{}", value.number);
            results.push(value.expr);
        }
        self.listing.push(format!("gives{names}"));
        results
    }

    /// Runs elementwise operations and loops. Their number is one of `lengths`.
    fn some_steps(&mut self, lengths: &[usize]) {
        for _ in 0..self.plan.pick(lengths) {
            match self.plan.below(16) {
                0 if self.depth < MAX_DEPTH => self.repeat(),
                0..=2 => self.apply_one_of(ONLY_IN_CLOSURES),
                3..=9 => self.apply_one_of(FUNCTIONS_IN_CLOSURES),
                _ => self.apply_one_of(OPERATORS_IN_CLOSURES),
            }
        }
    }

    /// Reduces the row a few times. A reduction mostly depends on the one before it.
    fn reduce(&mut self) {
        let mut reduced = Vec::new();
        for _ in 0..self.plan.pick(&[1, 1, 2, 2, 3, 5]) {
            let element = self.latest();
            self.apply_one_of(ROW_REDUCTIONS);
            reduced.push(self.latest());
            if self.plan.one_in(4) {
                self.values.push(element);
            } else {
                self.unused.push(element);
                self.apply_one_of(OPERATORS_IN_CLOSURES);
            }
            self.some_steps(&[0, 0, 1, 2]);
        }
        // These results must be the same all along a row, and those of `map_rows` may be.
        if self.body.kind == Kind::ReduceRows || self.plan.one_in(8) {
            self.values = reduced;
            self.some_steps(&[0, 1, 2]);
            if let Some(table) = &self.body.table {
                self.look_up(table);
            }
        }
    }

    /// A loop whose state has each width, and two values of one type that a round may exchange.
    fn repeat(&mut self) {
        const STATE: [DType; 4] = [DType::F32, DType::F32, DType::I64, DType::U8];
        let typed =
            |x: &[AnyExpr]| (x[0].of::<f32>(), x[1].of::<f32>(), x[2].of::<i64>(), x[3].of::<u8>());
        let rounds = self.plan.pick(&[0, 1, 2, 3, 3, 5]);
        let first = typed(&self.results(&STATE));
        let outside = self.values.len();
        self.depth += 1;
        let (a, b, c, d) = iterate(rounds, first, |(a, b, c, d), round| {
            self.define(round.into(), &format!("round(of {rounds})"));
            self.define_state([a.into(), b.into(), c.into(), d.into()], "state");
            self.some_steps(&[1, 2, 3]);
            typed(&self.results(&STATE))
        });
        self.depth -= 1;
        // The values of a round have no meaning after the loop.
        self.values.truncate(outside);
        self.define_state([a.into(), b.into(), c.into(), d.into()], "iterate");
    }

    /// Defines the parts of a loop's state, so that any of them may be the latest value.
    fn define_state(&mut self, state: [AnyExpr; 4], name: &str) {
        let start = self.plan.below(state.len());
        for step in 0..state.len() {
            let part = (start + step) % state.len();
            self.define(state[part], &format!("{name}(part {part})"));
        }
    }

    /// Reads `table` at an index that is often inside it, and combines that with the latest value.
    fn look_up(&mut self, table: &Drawn) {
        let (row, col) = (self.latest(), self.plan.pick(&self.values));
        let shape = table.shape();
        let element = if let &[rows, cols] = shape {
            let row = row.expr.cast(DType::I64).of::<i64>() % (rows as i64 + 1);
            let col = col.expr.cast(DType::I64).of::<i64>() % (cols as i64 + 1);
            typed!(T: Widths = table.dtype(), AnyExpr::from(table.of::<T>().at([row, col])))
        } else {
            let index = row.expr.cast(DType::U32).of::<u32>() % (shape[0] as u32 + 1);
            typed!(T: Element = table.dtype(), AnyExpr::from(table.of::<T>().at(index)))
        };
        self.define(
            element,
            &format!("at(v{}, v{}, each modulo a length plus 1)", row.number, col.number),
        );
        self.unused.push(row);
        self.apply_one_of(OPERATORS_IN_CLOSURES);
    }

    fn apply_one_of(&mut self, table: &'static [ExprOperation]) {
        let ExprOperation { name, signature, call } = pick(table, &mut self.plan);
        let latest = self.latest();
        let chosen = self.dtype(signature.choices);
        let place_of_latest = if self.plan.one_in(4) { signature.arguments.len() - 1 } else { 0 };
        let mut arguments = Vec::new();
        let mut names = Vec::new();
        for dtype in signature.arguments {
            let dtype = dtype.unwrap_or(chosen);
            let value =
                if arguments.len() == place_of_latest { latest } else { self.partner(dtype) };
            let value = self.converted(value, dtype);
            arguments.push(value.expr);
            names.push(format!("v{}", value.number));
        }
        self.define(call(chosen, &arguments), &format!("{name}({})", names.join(", ")));
    }

    /// It is mostly the type of the latest value, since a cast loses bits.
    fn dtype(&mut self, choices: &[DType]) -> DType {
        let latest = self.latest().expr.dtype();
        if choices.contains(&latest) && !self.plan.one_in(4) {
            return latest;
        }
        self.plan.pick(choices)
    }

    /// A value that is not used yet, a scalar of `dtype`, or any earlier value.
    fn partner(&mut self, dtype: DType) -> Value {
        // A loop's body may be dead, so the inputs are kept for the operations outside it.
        if self.depth == 0
            && let Some(value) = self.unused.pop()
        {
            return value;
        }
        if self.plan.one_in(2) {
            return self.plan.pick(&self.values);
        }
        let scalar = scalar(&mut self.random, dtype);
        self.define(AnyExpr::constant(scalar), &format!("{scalar:?}"))
    }

    fn latest(&self) -> Value {
        self.values[self.values.len() - 1]
    }

    fn converted(&mut self, value: Value, dtype: DType) -> Value {
        if value.expr.dtype() == dtype {
            return value;
        }
        self.define(value.expr.cast(dtype), &format!("cast(v{})", value.number))
    }

    fn define(&mut self, expr: AnyExpr, definition: &str) -> Value {
        let value = Value { expr, number: self.listing.len() };
        let indent = "  ".repeat(self.depth);
        self.listing.push(format!("{indent}v{}: {} = {definition}", value.number, expr.dtype()));
        self.values.push(value);
        value
    }
}
