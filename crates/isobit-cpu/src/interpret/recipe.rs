//! The recipe of a function, in the forms that run it on one element and on a block.

use std::sync::{Arc, OnceLock};

use isobit_core::ir::Function;
use isobit_core::{Node, Op, Width};

use super::Compiled;
use crate::tasks::vectorized;

/// A recipe as operations on a list of words, which starts with its two arguments and its constants.
pub struct ScalarRecipe {
    constants: Vec<u32>,
    /// Each appends a word. Its arguments are places in the list.
    operations: Vec<(Op, [u16; 3])>,
    result: usize,
}

impl ScalarRecipe {
    pub fn of(function: Function) -> &'static Self {
        static RECIPES: [OnceLock<ScalarRecipe>; Function::ALL.len()] =
            [const { OnceLock::new() }; Function::ALL.len()];
        RECIPES[function as usize].get_or_init(|| Self::new(function))
    }

    fn new(function: Function) -> Self {
        let nodes = function.recipe().nodes();
        let first_result = 2 + nodes.iter().filter(|node| matches!(node, Node::Const(_))).count();
        let (mut constants, mut operations) = (Vec::new(), Vec::new());
        let mut places: Vec<u16> = Vec::with_capacity(nodes.len());
        for node in nodes {
            let place = match *node {
                Node::Input { word, .. } => word as usize,
                Node::Const(value) => {
                    constants.push(value);
                    2 + constants.len() - 1
                }
                Node::Op(op, arguments) => {
                    operations.push((op, arguments.map(|node| places[node as usize])));
                    first_result + operations.len() - 1
                }
                Node::Param(_) | Node::Gather { .. } => {
                    unreachable!("a recipe reads only its arguments")
                }
            };
            places.push(place.try_into().expect("a recipe is short"));
        }
        let result = places[function.recipe().results()[0] as usize].into();
        Self { constants, operations, result }
    }

    /// As [`Function::apply`]. The thread must be in the default floating-point mode.
    pub fn apply(&self, a: u32, b: u32) -> u32 {
        let mut words = Vec::with_capacity(2 + self.constants.len() + self.operations.len());
        words.extend([a, b].iter().chain(&self.constants));
        let first_result = words.len();
        words.resize(first_result + self.operations.len(), 0);
        vectorized(
            #[inline(always)]
            || {
                let words = &mut words[..];
                for (place, &(op, [a, b, c])) in (first_result..).zip(&self.operations) {
                    words[place] = op.apply(
                        words[usize::from(a)],
                        words[usize::from(b)],
                        words[usize::from(c)],
                    );
                }
            },
        );
        words[self.result]
    }
}

pub fn compiled_recipe(function: Function) -> &'static Compiled<'static> {
    /// A short block keeps down the cost of filling the registers of a recipe's constants.
    const BLOCK: usize = 256;
    static RECIPES: [OnceLock<Compiled<'static>>; Function::ALL.len()] =
        [const { OnceLock::new() }; Function::ALL.len()];
    let recipe = || Arc::new(function.recipe().clone());
    let compile = || Compiled::function(&recipe(), BLOCK, Width::Word).with_block(BLOCK);
    RECIPES[function as usize].get_or_init(compile)
}
