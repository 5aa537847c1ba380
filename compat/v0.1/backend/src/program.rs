//! Running a program through its nodes.

use isobit_core::{Node, Op, Operand, Program, Result, Source};

use crate::memory::{self, canonical_bits};

/// The one to four words of each element of `source`, the lowest first.
pub fn elements(source: &Source<'_>) -> Result<Vec<u128>> {
    assert!(!source.is_empty(), "a backend is never given an empty source");
    let program = source.program();
    let mut tables = Vec::new();
    for table in source.tables() {
        tables.push(memory::bytes(table)?);
    }
    let mut machine = Machine::new(program, source.params(), &tables);
    let mut inputs = Vec::new();
    let mut elements = memory::reserve(source.len())?;
    for index in 0..source.len() {
        inputs.clear();
        for (Operand { buffer, layout }, width) in source.operands().iter().zip(program.inputs()) {
            let position = layout.position(index);
            inputs.push(match width {
                Some(width) => memory::load(memory::bytes(buffer.unwrap())?, position, *width),
                None => position as u64,
            });
        }
        elements.push(machine.run(&inputs));
    }
    Ok(elements)
}

/// Runs a program that is a function of one value.
pub fn call(function: &Program, value: u64) -> u64 {
    Machine::new(function, &[], &[]).run(&[value]) as u64
}

struct Machine<'a> {
    program: &'a Program,
    params: &'a [u32],
    tables: &'a [&'a [u8]],
    /// The word that each node gave.
    values: Vec<u32>,
}

impl<'a> Machine<'a> {
    fn new(program: &'a Program, params: &'a [u32], tables: &'a [&'a [u8]]) -> Self {
        assert_eq!(program.params(), params.len());
        Self { program, params, tables, values: Vec::with_capacity(program.nodes().len()) }
    }

    fn run(&mut self, inputs: &[u64]) -> u128 {
        // Emptying the list makes a node that reads a later one panic.
        self.values.clear();
        for &node in self.program.nodes() {
            let value = self.step(node, inputs);
            self.values.push(value);
        }
        let mut result = 0;
        for (word, &node) in self.program.results().iter().enumerate() {
            result |= u128::from(self.values[node as usize]) << (32 * word);
        }
        result
    }

    fn step(&self, node: Node, inputs: &[u64]) -> u32 {
        let value = |node: u32| self.values[node as usize];
        match node {
            Node::Input { input, word } => (inputs[input as usize] >> (32 * word)) as u32,
            Node::Gather { table, word, position: [low, high] } => {
                let position = u64::from(value(high)) << 32 | u64::from(value(low));
                let width = self.program.tables()[table as usize];
                let element = memory::load(self.tables[table as usize], position as usize, width);
                (element >> (32 * word)) as u32
            }
            Node::Param(index) => self.params[index as usize],
            Node::Const(constant) => constant,
            Node::Op(op, [a, b, c]) => operate(op, value(a), value(b), value(c)),
        }
    }
}

fn operate(op: Op, a: u32, b: u32, c: u32) -> u32 {
    let float = f32::from_bits;
    match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::MulHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        Op::Div => a.checked_div(b).unwrap_or(0),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << (b % 32),
        Op::Shr => a >> (b % 32),
        Op::Sar => (a as i32 >> (b % 32)) as u32,
        Op::LeadingZeros => a.leading_zeros(),
        Op::CountOnes => a.count_ones(),
        Op::Eq => (a == b).into(),
        Op::Less => (a < b).into(),
        Op::LessSigned => ((a as i32) < (b as i32)).into(),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Select if a != 0 => b,
        Op::Select => c,
        Op::FloatAdd => canonical_bits(float(a) + float(b)),
        Op::FloatMul => canonical_bits(float(a) * float(b)),
        Op::FloatDiv => canonical_bits(float(a) / float(b)),
        Op::Fma => canonical_bits(float(a).mul_add(float(b), float(c))),
        Op::Sqrt => canonical_bits(float(a).sqrt()),
        Op::Sin | Op::Cos | Op::Exp | Op::Log => call(op.expansion().unwrap(), a.into()) as u32,
    }
}
