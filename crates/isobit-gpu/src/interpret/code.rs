//! A program as instructions for the interpreter's kernel.
//!
//! An instruction is four words. The first holds the operation in bits 0 to 4, a flag for each
//! argument in bits 5 to 7, and the target register from bit 8 up. The others are the arguments: a
//! value where the flag is set, and otherwise a register.
//!
//! An operation on `f64`s takes several. [`HOLD`] keeps a pair of words in the thread, for each argument but the last.
//! [`ON_F64`] has the last, and the operation's number. It gives the result's low word, and [`HIGH_WORD`] the other.

use std::ops::Range;
use std::sync::Arc;

use isobit_core::{Node, Op, Program};

use super::words::{Item, Words};

/// As an argument, the result of the instruction before, which is still in the thread. As a target,
/// it says that nothing else needs the result.
pub const PREVIOUS: u32 = 0xFF_FFFF;
/// The operations that follow those of [`Op`].
pub const HOLD: u32 = 28;
pub const ON_F64: u32 = 29;
pub const HIGH_WORD: u32 = 30;
/// The most instructions of one operation on `f64`s.
const LONGEST_OPERATION: usize = 4;
/// The most instructions in one launch. It keeps a launch far from a driver's watchdog, and from
/// lavapipe's limit on the rounds of a loop.
const LONGEST_RUN: usize = 1024;

/// One launch.
#[derive(Debug, PartialEq, Eq)]
pub enum Stage {
    /// Copies a word of an input's elements to a register.
    Load { input: usize, word: u32, register: u32 },
    /// Copies a word of a table's elements, at the positions in two registers, to a register.
    Gather { table: usize, word: u32, position: [u32; 2], register: u32 },
    /// Runs these instructions.
    Run(Range<usize>),
}

/// Where the value of a step is.
#[derive(Clone, Copy)]
enum Place {
    Immediate(u32),
    Register(u32),
    Previous,
    /// An input is loaded only when it is first read, so that few are held at once.
    Unloaded {
        input: u32,
        word: u32,
    },
}

/// An assembled program.
#[derive(Default)]
pub struct Code {
    pub instructions: Vec<[u32; 4]>,
    pub stages: Vec<Stage>,
    /// How many registers an element needs.
    pub registers: u32,
    /// The registers that hold the result's words at the end.
    pub results: Vec<u32>,
    free: Vec<u32>,
}

impl Code {
    /// Assembles a program.
    pub fn new(program: &Arc<Program>, params: &[u32]) -> Self {
        let mut code = Self::default();
        let Words { items, results, mut last_reads } = Words::of(program);
        let mut places = Vec::with_capacity(items.len());
        // The last step that made an instruction, while its result is still in the thread.
        let mut previous = None;
        for (step, item) in items.iter().enumerate() {
            let op = match *item {
                Item::Word(Node::Op(op, _)) => op,
                Item::Word(Node::Gather { table, word, position }) => {
                    let register = code.gather(table as usize, word, position, &mut places);
                    code.release(&position, step, &mut last_reads, &places);
                    places.push(Place::Register(register));
                    previous = None;
                    continue;
                }
                Item::Word(leaf) => {
                    places.push(place_of(leaf, params));
                    continue;
                }
                Item::LowWord { number, .. } => {
                    let registers = code.on_f64(number, item.arguments(), &mut places);
                    code.release(item.arguments(), step, &mut last_reads, &places);
                    places.extend(registers.map(Place::Register));
                    previous = None;
                    continue;
                }
                Item::HighWord => continue,
            };
            let reads = item.arguments();
            for &read in reads {
                code.load(&mut places[read as usize]);
            }
            if !code.run_has_room() {
                previous = None;
            }
            let place = |&read: &u32| match previous {
                Some(last) if last == read => Place::Previous,
                _ => places[read as usize],
            };
            let arguments: Vec<Place> = reads.iter().map(place).collect();
            if previous.is_some_and(|last: u32| last_reads[last as usize] == step) {
                code.discard_last_result();
            }
            code.release(reads, step, &mut last_reads, &places);
            places.push(Place::Register(code.push(op as u32, &arguments)));
            previous = Some(step as u32);
        }
        for step in results {
            let place = &mut places[step as usize];
            code.load(place);
            let register = code.push(Op::Or as u32, &[*place, Place::Immediate(0)]);
            code.results.push(register);
        }
        code
    }

    fn allocate(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| {
            self.registers += 1;
            self.registers - 1
        })
    }

    /// Frees the register of each of `reads` that `step` is the last to read.
    fn release(&mut self, reads: &[u32], step: usize, last_reads: &mut [usize], places: &[Place]) {
        for &read in reads {
            if last_reads[read as usize] == step
                && let Place::Register(register) = places[read as usize]
            {
                last_reads[read as usize] = usize::MAX;
                self.free.push(register);
            }
        }
    }

    /// Reads a table at the position that two steps give, and gives the register of the result.
    fn gather(&mut self, table: usize, word: u32, position: [u32; 2], places: &mut [Place]) -> u32 {
        let position = position.map(|read| {
            self.load(&mut places[read as usize]);
            self.push(Op::Or as u32, &[places[read as usize], Place::Immediate(0)])
        });
        let register = self.allocate();
        self.stages.push(Stage::Gather { table, word, position, register });
        self.free.extend(position);
        register
    }

    /// Runs an operation on the `f64`s whose words these steps give, and gives the registers of its result.
    fn on_f64(&mut self, number: u32, reads: &[u32], places: &mut [Place]) -> [u32; 2] {
        reads.iter().for_each(|&read| self.load(&mut places[read as usize]));
        // What the thread holds lasts only for one launch.
        if !matches!(self.stages.last(), Some(Stage::Run(run)) if run.len() + LONGEST_OPERATION <= LONGEST_RUN)
        {
            let at = self.instructions.len();
            self.stages.push(Stage::Run(at..at));
        }
        let (pairs, _) = reads.as_chunks::<2>();
        let (&[low, high], earlier) = pairs.split_last().expect("an operation has an argument");
        for pair in earlier {
            let unused = self.push(HOLD, &pair.map(|read| places[read as usize]));
            self.discard_last_result();
            self.free.push(unused);
        }
        let arguments = [places[low as usize], places[high as usize], Place::Immediate(number)];
        [self.push(ON_F64, &arguments), self.push(HIGH_WORD, &[])]
    }

    /// Puts an input in a register, unless it is in one.
    fn load(&mut self, place: &mut Place) {
        if let Place::Unloaded { input, word } = *place {
            let register = self.allocate();
            self.stages.push(Stage::Load { input: input as usize, word, register });
            *place = Place::Register(register);
        }
    }

    /// Whether the next instruction runs in the same launch as the last.
    fn run_has_room(&self) -> bool {
        matches!(self.stages.last(), Some(Stage::Run(run)) if run.len() < LONGEST_RUN)
    }

    /// Keeps the last instruction from storing its result.
    fn discard_last_result(&mut self) {
        if let Some(last) = self.instructions.last_mut() {
            last[0] |= PREVIOUS << 8;
        }
    }

    /// Adds an instruction, and gives the register of its result.
    fn push(&mut self, op: u32, arguments: &[Place]) -> u32 {
        let target = self.allocate();
        let mut instruction = [op | target << 8, PREVIOUS, PREVIOUS, PREVIOUS];
        for (number, argument) in arguments.iter().enumerate() {
            match *argument {
                Place::Immediate(value) => {
                    instruction[0] |= 1 << (5 + number);
                    instruction[1 + number] = value;
                }
                Place::Register(register) => instruction[1 + number] = register,
                Place::Previous => {}
                Place::Unloaded { .. } => unreachable!("an input is loaded before it is read"),
            }
        }
        let at = self.instructions.len();
        if !self.run_has_room() {
            self.stages.push(Stage::Run(at..at));
        }
        if let Some(Stage::Run(run)) = self.stages.last_mut() {
            run.end += 1;
        }
        self.instructions.push(instruction);
        target
    }
}

/// The place of a step that computes nothing.
fn place_of(leaf: Node, params: &[u32]) -> Place {
    match leaf {
        Node::Const(value) => Place::Immediate(value),
        Node::Param(index) => Place::Immediate(params[index as usize]),
        Node::Input { input, word } => Place::Unloaded { input, word },
        Node::Op(..) | Node::Gather { .. } => unreachable!("it is a leaf"),
    }
}
