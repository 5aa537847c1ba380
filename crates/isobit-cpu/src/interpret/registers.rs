//! Dropping the instructions that no result needs, and giving the rest their registers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use isobit_core::{Op, Size};

use super::instruction::{Action, Instruction};
use super::narrow::{mask_of, needs_only};
use super::translate::Translation;

/// How many of a program's scalars keep a register, which is filled once. Later ones are filled for
/// each block, and give their registers up like any other instruction.
const RESIDENT_SCALARS: usize = 256;
/// The same for steady values.
const MOST_STEADY: usize = 32;

/// An instruction whose arguments are registers.
#[derive(Clone, Copy)]
pub struct Placed {
    pub instruction: Instruction,
    /// The register that it writes.
    pub target: u32,
    /// Whether its first argument is a pair.
    pub reads_pair: bool,
    /// Whether the caller reads its value.
    pub is_result: bool,
}

/// A program that is ready to run.
#[derive(Clone)]
pub struct Code {
    /// The scalars that are filled once.
    pub prologue: Vec<Placed>,
    pub body: Vec<Placed>,
    /// The instruction that gives each wanted result.
    pub results: Vec<Placed>,
    pub registers: usize,
    /// The size of the elements in its registers, where that is under a word.
    pub narrow: Option<Size>,
}

/// The last read of a result, which is the caller's.
const BY_CALLER: u32 = u32::MAX;

/// How the value of an instruction is needed.
#[derive(Clone, Copy, Default)]
struct Need {
    /// The last instruction that needs it, if any does. A read in a later loop needs it until that loop's end.
    last_read: Option<u32>,
    /// Whether any reader takes a value for each element, and not one for each row.
    is_by_element: bool,
}

fn needs(Translation { instructions, results, .. }: &Translation) -> Vec<Need> {
    let mut needs = vec![Need::default(); instructions.len()];
    for &result in results {
        needs[result as usize] = Need { last_read: Some(BY_CALLER), is_by_element: true };
    }
    // The first and last instruction of each loop around the one in hand, the outermost first.
    let mut loops: Vec<(u32, u32)> = Vec::new();
    for (number, instruction) in (0..instructions.len() as u32).zip(instructions).rev() {
        match instruction.action {
            Action::End(_) => loops.push((instruction.arguments[0], number)),
            Action::Loop => drop(loops.pop()),
            _ => {}
        }
        if matches!(instruction.action, Action::End(_) | Action::Assign) {
            needs[number as usize].last_read = Some(number);
        }
        if needs[number as usize].last_read.is_none() {
            continue;
        }
        let reads_elements = !instruction.per_row
            || matches!(
                instruction.action,
                Action::Fold(..) | Action::MaskedMax(_) | Action::ScaledSquares(_)
            );
        for &read in instruction.reads() {
            let entered = loops.iter().find(|&&(head, _)| read <= head);
            let last = Some(entered.map_or(number, |&(_, end)| end));
            let need = &mut needs[read as usize];
            need.last_read = last.max(need.last_read);
            need.is_by_element |= reads_elements;
        }
    }
    needs
}

impl Code {
    /// Its registers are `narrow` if they can be.
    pub fn new(translation: &Translation, mut narrow: Option<Size>) -> Self {
        let instructions = &translation.instructions;
        let needs = needs(translation);
        let needed = needs.iter().filter(|need| need.last_read.is_some()).count();
        let (mut prologue, mut body) = (Vec::new(), Vec::with_capacity(needed));
        let mut register_of = vec![0; instructions.len()];
        let (mut registers, mut steady, mut free) = (0, 0, Vec::new());
        // The registers in use, each with the instruction after which it is free. The earliest is on top.
        let mut busy = BinaryHeap::new();
        let first_result = instructions[translation.results[0] as usize];
        narrow = narrow.filter(|&size| first_result.possible_bits() <= mask_of(size));

        for (number, need) in needs.into_iter().enumerate() {
            let Some(last_read) = need.last_read else { continue };
            let mut instruction = instructions[number];
            narrow = narrow.filter(|&size| needs_only(size, &instruction, instructions));
            let reads_pair = instructions[instruction.arguments[0] as usize].is_pair;
            instruction.arguments = instruction.arguments.map(|read| register_of[read as usize]);
            let is_scalar = matches!(instruction.action, Action::Scalar(_));
            instruction.per_row |= is_scalar && !need.is_by_element;
            let is_resident = is_scalar && prologue.len() < RESIDENT_SCALARS;
            // A steady value keeps its register from one block to the next.
            instruction.is_steady &= !is_scalar && steady < MOST_STEADY;
            steady += usize::from(instruction.is_steady);
            let keeps_register = is_resident || instruction.is_steady;

            let target = if matches!(instruction.action, Action::Assign | Action::End(_)) {
                instruction.arguments[0]
            } else {
                let reused = if keeps_register { None } else { free.pop() };
                let target = reused.unwrap_or(registers);
                registers += u32::from(reused.is_none());
                if !keeps_register {
                    busy.push(Reverse((last_read, target)));
                }
                target
            };
            register_of[number] = target;
            let list = if is_resident { &mut prologue } else { &mut body };
            list.push(Placed {
                instruction,
                target,
                reads_pair,
                is_result: last_read == BY_CALLER,
            });

            while let Some(&Reverse((last_read, freed))) = busy.peek()
                && last_read as usize <= number
            {
                busy.pop();
                free.push(freed);
            }
        }

        let placed = |&number: &u32| Placed {
            instruction: instructions[number as usize],
            target: register_of[number as usize],
            reads_pair: false,
            is_result: true,
        };
        let results = translation.results.iter().map(placed).collect();
        let mut code = Self { prologue, body, results, registers: registers as usize, narrow };
        // A narrow register keeps only the low bits anyway.
        if narrow.is_some() && code.last_scalar(Op::And) == narrow.map(mask_of) {
            code.drop_last_step();
        }
        code
    }

    /// The scalar of the step that makes the one result, if that is `op` with a scalar.
    pub fn last_scalar(&self, op: Op) -> Option<u32> {
        match self.body.last()?.instruction {
            Instruction { action: Action::WordScalar(last, scalar), per_row: false, .. }
                if last == op && self.results.len() == 1 && self.ends_in_result() =>
            {
                Some(scalar)
            }
            _ => None,
        }
    }

    /// Leaves out the step that [`last_scalar`](Self::last_scalar) found. Its argument becomes the result.
    pub fn drop_last_step(&mut self) {
        let register = self.body.pop().expect("there is a last step").instruction.arguments[0];
        self.results[0].target = register;
        if let Some(writer) = self.body.iter_mut().rfind(|placed| placed.target == register) {
            writer.is_result = true;
        }
    }

    /// Whether the last instruction, which is outside any loop, makes the first result.
    pub fn ends_in_result(&self) -> bool {
        self.body.last().is_some_and(|last| {
            last.target == self.results[0].target
                && !matches!(last.instruction.action, Action::End(_))
        })
    }
}
