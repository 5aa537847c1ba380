//! A program as steps that each give a word, with its `f64` arithmetic kept whole.

use std::sync::Arc;

use isobit_core::ir::{Step, Typed};
use isobit_core::lower::lower;
use isobit_core::{Node, Program};

use crate::emit::is_f64_arithmetic;

/// One step. It names earlier ones by their index.
pub enum Item {
    Word(Node),
    /// The low word of the operation that has this number among [`Typed::F64_ARITHMETIC`].
    LowWord {
        number: u32,
        words: Vec<u32>,
    },
    /// The high word of the operation just before.
    HighWord,
}

impl Item {
    pub fn arguments(&self) -> &[u32] {
        match self {
            Self::Word(node) => node.arguments(),
            Self::LowWord { words, .. } => words,
            Self::HighWord => &[],
        }
    }
}

pub struct Words {
    pub items: Vec<Item>,
    pub results: Vec<u32>,
    /// For each item, the last that reads it. A result has `usize::MAX`.
    pub last_reads: Vec<usize>,
}

impl Words {
    pub fn of(program: &Arc<Program>) -> Self {
        let program =
            lower(program, |step| matches!(*step, Step::Typed(op, _) if is_f64_arithmetic(op)));
        let mut items = Vec::with_capacity(program.steps().len());
        let mut push = |item: Item| {
            items.push(item);
            items.len() as u32 - 1
        };
        // The items that give the low and high words of each step.
        let mut made: Vec<[u32; 2]> = Vec::with_capacity(program.steps().len());
        for step in program.steps() {
            let low = |step: u32| made[step as usize][0];
            made.push(match *step {
                Step::Word(Node::Op(op, arguments)) => {
                    [push(Item::Word(Node::Op(op, arguments.map(low)))); 2]
                }
                Step::Word(Node::Gather { table, word, position }) => {
                    [push(Item::Word(Node::Gather { table, word, position: position.map(low) })); 2]
                }
                Step::Word(leaf) => [push(Item::Word(leaf)); 2],
                Step::Constant(bits) => {
                    [bits, bits >> 32].map(|word| push(Item::Word(Node::Const(word as u32))))
                }
                Step::Typed(Typed::Join, [a, b, _]) => [low(a), low(b)],
                Step::Typed(Typed::Low, [pair, ..]) => [low(pair); 2],
                Step::Typed(Typed::High, [pair, ..]) => [made[pair as usize][1]; 2],
                Step::Typed(op, _) => {
                    let number = Typed::F64_ARITHMETIC.iter().position(|&other| other == op);
                    let number = number.expect("the others have been lowered") as u32;
                    let words =
                        step.arguments().iter().flat_map(|&pair| made[pair as usize]).collect();
                    [push(Item::LowWord { number, words }), push(Item::HighWord)]
                }
                _ => unreachable!("loops are unrolled, and only a row kernel has folds"),
            });
        }

        let results: Vec<u32> =
            program.result_steps().iter().map(|&step| made[step as usize][0]).collect();
        let mut last_reads = vec![0; items.len()];
        for (index, item) in items.iter().enumerate() {
            item.arguments().iter().for_each(|&read| last_reads[read as usize] = index);
        }
        results.iter().for_each(|&result| last_reads[result as usize] = usize::MAX);
        Self { items, results, last_reads }
    }
}
