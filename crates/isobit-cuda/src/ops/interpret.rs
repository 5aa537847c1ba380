//! Launches of interpret.cu.

use isobit_core::{Program, Result};
use isobit_gpu::emit::{self, Machine};
use isobit_gpu::interpret::{Interpreter, Run, THREADS};

use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::Grid;

/// A program of more instructions is interpreted. NVRTC takes about 1 s for 2,000, and 3.5 s for
/// 4,000, but only once, as kernels are cached on disk.
const LONGEST_PROGRAM: usize = 8_000;

arguments! {
    struct InterpretArguments {
        code: Address,
        first: u64,
        end: u64,
        registers: Address,
        elements: u64,
    }
}

impl Interpreter for CudaBackend {
    fn relative_length(&self, program: &Program) -> f64 {
        emit::instructions(program, Machine::Cuda) as f64 / LONGEST_PROGRAM as f64
    }

    fn interpret(&self, run: &Run<'_>) -> Result<()> {
        let arguments = InterpretArguments {
            code: self.address(run.code)?,
            first: run.instructions.start as u64,
            end: run.instructions.end as u64,
            registers: self.address(run.registers)?,
            elements: run.elements as u64,
        };
        // SAFETY: only isobit-gpu makes a run, with room for every register that its code names.
        unsafe { self.launch(run.kernel, Grid::covering(run.elements, THREADS), None, &arguments) }
    }
}
