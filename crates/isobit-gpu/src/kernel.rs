//! What names a compiled kernel.

use std::sync::Arc;

use arrayvec::ArrayVec;
use isobit_core::Program;
use isobit_core::job::Output;

/// Everything that decides a kernel's code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// The source file, without its extension.
    pub file: &'static str,
    /// The entry point.
    pub entry: &'static str,
    /// Compile-time constants.
    pub constants: ArrayVec<(&'static str, u32), 18>,
    /// The program of the kernel's source, if it has one.
    pub program: Option<Arc<Program>>,
    /// The function applied to its results, if it has one.
    pub finish: Option<Arc<Program>>,
    /// What it stores of the program's result, if it has several outputs.
    pub outputs: Vec<Output>,
}

impl Kernel {
    /// An entry point of a file, with no constants.
    #[inline]
    pub fn new(file: &'static str, entry: &'static str) -> Self {
        Self {
            file,
            entry,
            constants: ArrayVec::new(),
            program: None,
            finish: None,
            outputs: Vec::new(),
        }
    }

    /// Adds a constant.
    #[inline]
    pub fn with(mut self, name: &'static str, value: impl Into<u32>) -> Self {
        self.constants.push((name, value.into()));
        self
    }

    /// The value of a constant, if it has one.
    pub fn constant(&self, name: &str) -> Option<u32> {
        self.constants.iter().find(|constant| constant.0 == name).map(|constant| constant.1)
    }

    /// Sets the function applied to results.
    pub fn finishing(self, finish: &Arc<Program>) -> Self {
        Self { finish: Some(finish.clone()), ..self }
    }

    /// Sets the outputs.
    pub fn storing(self, outputs: &[Output]) -> Self {
        Self { outputs: outputs.to_vec(), ..self }
    }

    /// Says which outputs of a row closure have a value for each element.
    pub fn varying(self, varying: &[bool]) -> Self {
        let bits = varying.iter().rev().fold(0, |bits, &varies| bits << 1 | u32::from(varies));
        self.with("VARYING", bits)
    }

    /// Whether a row closure's output has a value for each element. The job decides that, since a
    /// lowering can make a value the same all along its row.
    pub fn output_varies(&self, output: usize) -> bool {
        self.constant("VARYING").is_some_and(|bits| bits >> output & 1 == 1)
    }

    /// Whether it runs a row closure, and so has no function of one element.
    pub fn folds_rows(&self) -> bool {
        self.constant("LANES").is_some()
    }

    /// Another entry point of the same file, with the same constants.
    pub fn entry(&self, entry: &'static str) -> Self {
        Self { entry, ..self.clone() }
    }
}
