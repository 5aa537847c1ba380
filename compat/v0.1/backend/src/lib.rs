//! A whole backend, written from the documentation of isobit-core 0.1.0.
//!
//! It has only the required methods, and shares no memory and no arithmetic with isobit's own
//! backends. Every job is destructured without `..` and every closed enum is matched without a
//! wildcard, so a new field or variant stops it from compiling.

mod exact;
mod fold;
mod linear;
mod memory;
mod order;
mod program;
mod select;

use std::sync::{Arc, Mutex};

use isobit_core::job::{
    Factor, Find, Matmul, Positions, Reduce, Scan, Scatter, Sort, Sorted, Substitute,
};
use isobit_core::{
    Backend, Buffer, Checked, DeviceInfo, DeviceKind, Program, Result, Source, Width,
};

/// A backend that runs each program one node at a time, on the calling thread.
pub struct Interpreter {
    info: DeviceInfo,
    last_mapped: Mutex<Option<Arc<Program>>>,
}

impl Default for Interpreter {
    fn default() -> Self {
        let mut info = DeviceInfo::new("interpreter", "a frozen backend", DeviceKind::Cpu);
        info.detail = "one thread".into();
        info.max_array_bytes = memory::MAX_BYTES;
        Self { info, last_mapped: Mutex::new(None) }
    }
}

impl Interpreter {
    /// The program of the latest call of `map`. Only a backend is ever given a program.
    pub fn last_mapped(&self) -> Option<Arc<Program>> {
        self.last_mapped.lock().unwrap().clone()
    }
}

impl Backend for Interpreter {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn alloc(&self, bytes: usize) -> Result<Buffer> {
        let mut contents = memory::reserve(bytes)?;
        // The contents may be anything, so a caller that counts on zeros must fail.
        contents.resize(bytes, 0xA5);
        Ok(memory::from_bytes(contents))
    }

    fn upload(&self, data: &[u8]) -> Result<Buffer> {
        Ok(memory::from_bytes(data.to_vec()))
    }

    fn download(&self, buffer: &Buffer, offset: usize, out: &mut [u8]) -> Result<()> {
        let end = offset + out.len();
        buffer.must_hold(end, 1)?;
        out.copy_from_slice(&memory::bytes(buffer)?[offset..end]);
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn map(&self, source: &Source<'_>, width: Width) -> Result<Buffer> {
        *self.last_mapped.lock().unwrap() = Some(source.program().clone());
        let mut bytes = memory::reserve(source.len() * width.bytes())?;
        for element in program::elements(source)? {
            bytes.extend_from_slice(&element.to_le_bytes()[..width.bytes()]);
        }
        Ok(memory::from_bytes(bytes))
    }

    fn scatter(&self, job: &Checked<Scatter<'_>>, target: &mut Buffer) -> Result<()> {
        select::scatter(job, target)
    }

    fn reduce(&self, job: &Checked<Reduce<'_>>) -> Result<Buffer> {
        fold::reduce(job)
    }

    fn scan(&self, job: &Checked<Scan<'_>>) -> Result<Buffer> {
        fold::scan(job)
    }

    fn sort(&self, job: &Checked<Sort<'_>>) -> Result<Sorted> {
        order::sort(job)
    }

    fn mark(&self, source: &Source<'_>) -> Result<Buffer> {
        select::mark(source)
    }

    fn find(&self, job: &Checked<Find<'_>>) -> Result<Buffer> {
        select::find(job)
    }

    fn positions(&self, job: &Checked<Positions<'_>>) -> Result<Buffer> {
        select::positions(job)
    }

    fn matmul(&self, job: &Checked<Matmul<'_>>) -> Result<Buffer> {
        linear::matmul(job)
    }

    fn factor(&self, job: &Checked<Factor>, matrix: &mut Buffer) -> Result<Buffer> {
        linear::factor(job, matrix)
    }

    fn substitute(&self, job: &Checked<Substitute<'_>>, sides: &mut Buffer) -> Result<()> {
        linear::substitute(job, sides)
    }
}
