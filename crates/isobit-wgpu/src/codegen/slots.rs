//! The storage bindings of a source.

use isobit_core::Program;

/// Which binding holds each operand of a program. Each table has its own; inputs share if they must.
pub struct Slots {
    pub inputs: usize,
    tables: usize,
}

impl Slots {
    pub fn new(program: &Program, bindings: usize) -> Self {
        let tables = program.tables().len();
        Self { inputs: program.inputs().len().min(bindings.saturating_sub(tables).max(1)), tables }
    }

    pub fn of_input(&self, input: usize) -> usize {
        input % self.inputs
    }

    pub fn of_table(&self, table: usize) -> usize {
        self.inputs + table
    }

    pub fn count(&self) -> usize {
        self.inputs + self.tables
    }
}
