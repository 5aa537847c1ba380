//! What names a compiled kernel, and the cache of those that a device has built.

use std::sync::Arc;

use arrayvec::ArrayVec;
use isobit_core::{Program, Result};
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

/// Everything that decides a kernel's code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// The source file, without its extension.
    pub file: &'static str,
    /// The entry point.
    pub entry: &'static str,
    /// Compile-time constants.
    pub constants: ArrayVec<(&'static str, u32), 16>,
    /// The program of the kernel's source, if it has one.
    pub program: Option<Arc<Program>>,
    /// The function applied to its results, if it has one.
    pub finish: Option<Arc<Program>>,
}

impl Kernel {
    /// An entry point of a file, with no constants.
    pub fn new(file: &'static str, entry: &'static str) -> Self {
        Self { file, entry, constants: ArrayVec::new(), program: None, finish: None }
    }

    /// Adds a constant.
    pub fn with(mut self, name: &'static str, value: impl Into<u32>) -> Self {
        self.constants.push((name, value.into()));
        self
    }

    /// Sets the function applied to results.
    pub fn finishing(self, finish: &Arc<Program>) -> Self {
        Self { finish: Some(finish.clone()), ..self }
    }

    /// Another entry point of the same file, with the same constants.
    pub fn entry(&self, entry: &'static str) -> Self {
        Self { entry, ..self.clone() }
    }
}

/// Builds each kernel once. Threads that want different kernels do not wait for each other.
pub struct KernelCache<T> {
    slots: RwLock<FxHashMap<Kernel, Slot<T>>>,
}

type Slot<T> = Arc<Mutex<Option<Arc<T>>>>;

impl<T> Default for KernelCache<T> {
    fn default() -> Self {
        Self { slots: RwLock::default() }
    }
}

impl<T> KernelCache<T> {
    /// The built form of `kernel`. A build that fails is tried again on the next call.
    pub fn get(&self, kernel: &Kernel, build: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let known = self.slots.read().get(kernel).cloned();
        let slot =
            known.unwrap_or_else(|| self.slots.write().entry(kernel.clone()).or_default().clone());
        let mut slot = slot.lock();
        match &*slot {
            Some(built) => Ok(built.clone()),
            None => Ok(slot.insert(Arc::new(build()?)).clone()),
        }
    }

    /// The file and entry point of each kernel asked for so far.
    pub fn entries(&self) -> Vec<(&'static str, &'static str)> {
        self.slots.read().keys().map(|kernel| (kernel.file, kernel.entry)).collect()
    }
}
