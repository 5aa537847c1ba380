//! Dispatches of interpret.wgsl.

use isobit_core::{Program, Result};
use isobit_gpu::emit;
use isobit_gpu::interpret::{Interpreter, Run, THREADS};

use crate::WgpuBackend;
use crate::runtime::launch::Launch;

/// A program of more instructions is interpreted. NVIDIA's driver takes about 3 s for 16,000, and
/// 10 s for 39,000. FXC takes minutes for 4,500, and SwiftShader may never finish 7,000.
const LONGEST_PROGRAM: usize = 24_000;
const LONGEST_FOR_SLOW_COMPILERS: usize = 3_000;
/// So is one that may run more instructions for an element, since only whole threads can be cut into
/// submissions.
const MOST_WORK: usize = 1 << 25;
/// lavapipe ends a thread's loops after 65,535 rounds in all, and a thread of a map takes four elements.
const MOST_SOFTWARE_ROUNDS: usize = 8_000;
/// The work of interpreting one instruction, with a long operation now and then.
const INSTRUCTION_WORK: usize = 500;

impl Interpreter for WgpuBackend {
    fn relative_length(&self, program: &Program) -> f64 {
        if !self.can_describe(program) {
            return f64::INFINITY;
        }
        let longest =
            if self.compiles_slowly() { LONGEST_FOR_SLOW_COMPILERS } else { LONGEST_PROGRAM };
        let runs_long = emit::work(program, self.tiers.machine()) > MOST_WORK;
        if runs_long || (self.has_few_rounds() && emit::rounds(program) > MOST_SOFTWARE_ROUNDS) {
            return f64::INFINITY;
        }
        emit::instructions(program, self.tiers.machine()) as f64 / longest as f64
    }

    fn has_few_rounds(&self) -> bool {
        self.is_software()
    }

    fn interpret(&self, run: &Run<'_>) -> Result<()> {
        let args = [run.instructions.start, run.instructions.end, run.elements].map(|n| n as u32);
        Launch::new(run.kernel, &[&args], &[Some(run.code), Some(run.registers)])
            .costing(run.elements, run.instructions.len() * INSTRUCTION_WORK)
            .run(self, run.elements.div_ceil(THREADS as usize))
    }
}
