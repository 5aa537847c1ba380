//! Turns a kernel's description into a cubin. A driver refuses PTX newer than itself, but runs
//! the machine code of any minor version.

use std::sync::Arc;

use isobit_core::Program;
use isobit_gpu::Kernel;
use isobit_gpu::emit::{self, FloatUnit, Language};
use isobit_gpu::enums::ENUMS;
use isobit_kernels::FILES;
use xxhash_rust::xxh3::Xxh3;

use crate::codegen::disk_cache::DiskCache;
use crate::codegen::headers;
use crate::codegen::nvrtc::Nvrtc;

/// The GPU that code is compiled for.
#[derive(Clone, Copy)]
pub struct Target {
    /// The compute capability, such as 90.
    pub arch: u32,
    /// The newest major version of CUDA that its driver runs.
    pub cuda_major: u32,
    /// Whether its `f64` is worth using.
    pub fast_f64: bool,
}

pub struct Compiler {
    nvrtc: Nvrtc,
    options: Vec<String>,
    fast_f64: bool,
    cache: DiskCache,
}

impl Compiler {
    pub fn new(target: Target) -> Result<Self, String> {
        let (nvrtc, arch) = Nvrtc::find(target.cuda_major, target.arch)?;
        let mut options = vec![
            format!("--gpu-architecture=sm_{arch}"),
            "--std=c++17".into(),
            "--fmad=false".into(),
            "--device-as-default-execution-space".into(),
        ];
        options.extend(ENUMS.iter().map(|(name, value)| format!("-D{name}={value}")));
        Ok(Self { nvrtc, options, fast_f64: target.fast_f64, cache: DiskCache::from_environment() })
    }

    pub fn describe(&self) -> String {
        format!("NVRTC {}.{}", self.nvrtc.version.0, self.nvrtc.version.1)
    }

    /// The machine code of the kernel's whole file with `checks` at its end, or the compiler's log.
    pub fn compile(&self, kernel: &Kernel, checks: &str) -> Result<Vec<u8>, String> {
        let mut options = self.options.clone();
        options.extend(kernel.constants.iter().map(|(name, value)| format!("-D{name}={value}")));
        let unit = if self.fast_f64 { FloatUnit::Double } else { FloatUnit::Single };
        let target = emit::Target { language: Language::Cuda, unit, has_f64: true };
        let lowered = |program: &Arc<Program>| emit::lowered(program, target);
        let finish = kernel.finish.as_ref().map(lowered);
        let program = kernel.program.as_ref().map(lowered);
        let generated =
            program.map(|program| headers::all(kernel, &program, finish.as_deref(), target));
        let mut headers = FILES.to_vec();
        headers.extend(generated.iter().flatten().map(|(name, text)| (*name, text.as_str())));
        let source = format!("#include \"{}.cu\"\n{checks}", kernel.file);

        let mut key = Xxh3::new();
        let version = self.describe();
        let texts = headers.iter().map(|header| header.1).chain(options.iter().map(String::as_str));
        for text in texts.chain([source.as_str(), version.as_str()]) {
            key.update(text.as_bytes());
            key.update(&[0]);
        }
        self.cache.get(key.digest128(), || self.nvrtc.compile(&source, &headers, &options))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codegen::arguments::{self, Address, Arguments, arguments};

    fn layout_checks<A: Arguments>() -> String {
        arguments::layout_checks(size_of::<A>(), A::FIELDS, None)
    }

    arguments! { struct Right { words: Address, len: u64, block_totals: Address } }
    arguments! { struct Short { words: Address, len: u64 } }
    arguments! { struct Swapped { len: u64, words: Address, block_totals: Address } }
    arguments! { struct Narrow { words: Address, len: u32, block_totals: Address } }

    #[test]
    #[ignore = "it needs NVRTC; `cargo xtask test` runs it"]
    fn arguments_that_differ_from_the_kernels_do_not_compile() {
        let compiler =
            Compiler::new(Target { arch: 75, cuda_major: u32::MAX, fast_f64: false }).unwrap();
        let kernel =
            Kernel::new("classic/ladder", "ladder").with("THREADS", 32u32).with("RUNG", 0u32);
        let log = |checks: String| compiler.compile(&kernel, &checks).err().unwrap_or_default();
        assert_eq!(log(layout_checks::<Right>()), "");
        assert!(log(layout_checks::<Short>()).contains("Arguments has another size"));
        assert!(log(layout_checks::<Swapped>()).contains("words has another place"));
        assert!(log(layout_checks::<Narrow>()).contains("len has another place or size"));
    }

    #[test]
    fn every_entry_point_takes_the_checked_arguments() {
        let lines = FILES.iter().flat_map(|file| file.1.lines());
        let entries: Vec<_> = lines.filter(|line| line.starts_with("KERNEL(")).collect();
        assert!(!entries.is_empty());
        for entry in entries {
            assert!(entry.ends_with("(ARGUMENTS) {"), "{entry}");
        }
    }

    #[test]
    fn only_read_input_uses_the_read_only_cache() {
        let uses: Vec<_> = FILES.iter().filter(|file| file.1.contains("__ldg(")).collect();
        assert_eq!(Vec::from_iter(uses.iter().map(|file| file.0)), ["common/common.cuh"]);
    }
}
