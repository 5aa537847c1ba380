//! Turns a kernel's description into a cubin. A driver refuses PTX newer than itself, but runs
//! the machine code of any minor version.

use isobit_core::{Program, Width};
use isobit_gpu::Kernel;
use isobit_gpu::emit::{self, ELEMENTARY, Language};
use isobit_gpu::enums::ENUMS;
use isobit_kernels::FILES;
use xxhash_rust::xxh3::Xxh3;

use crate::codegen::disk_cache::DiskCache;
use crate::codegen::nvrtc::Nvrtc;

/// A program with more steps or more instructions is called, not inlined at each of a kernel's
/// dozens of uses.
const LONG_PROGRAM: usize = 100;
const LONG_INLINED: usize = 1000;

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
    cache: DiskCache,
}

impl Compiler {
    pub fn new(target: Target) -> Result<Self, String> {
        let (nvrtc, arch) = Nvrtc::find(target.cuda_major, target.arch)?;
        let mut options = vec![
            format!("--gpu-architecture=sm_{arch}"),
            format!("-DFAST_F64={}", u32::from(target.fast_f64)),
            "--std=c++17".into(),
            "--fmad=false".into(),
            "--device-as-default-execution-space".into(),
        ];
        options.extend(ENUMS.iter().map(|(name, value)| format!("-D{name}={value}")));
        Ok(Self { nvrtc, options, cache: DiskCache::from_environment() })
    }

    pub fn describe(&self) -> String {
        format!("NVRTC {}.{}", self.nvrtc.version.0, self.nvrtc.version.1)
    }

    /// The machine code of the kernel's whole file with `checks` at its end, or the compiler's log.
    pub fn compile(&self, kernel: &Kernel, checks: &str) -> Result<Vec<u8>, String> {
        let mut options = self.options.clone();
        options.extend(kernel.constants.iter().map(|(name, value)| format!("-D{name}={value}")));
        let finish = kernel.finish.as_deref();
        let generated = kernel.program.as_ref().map(|program| {
            [
                ("expansions.cuh", expansions_header(program, finish)),
                ("shape.cuh", shape_header(program)),
                ("program.cuh", program_header(program, finish)),
            ]
        });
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

/// The counts and widths of a program's operands.
fn shape_header(program: &Program) -> String {
    let widths = |name: &str, widths: Vec<Option<Width>>| {
        let bytes: String =
            widths.iter().map(|width| format!("{}, ", width.map_or(0, Width::bytes))).collect();
        format!(
            "DEVICE u32 {name}(u32 i) {{ constexpr u32 BYTES[] = {{{bytes}0}}; return BYTES[i]; }}"
        )
    };
    format!(
        "constexpr u32 INPUTS = {}, TABLES = {}, PARAMS = {}, RESULT_WORDS = {};\n{}\n{}\n",
        program.inputs().len(),
        program.tables().len(),
        program.params(),
        program.results().len(),
        widths("input_bytes", program.inputs().to_vec()),
        widths("table_bytes", program.tables().iter().copied().map(Some).collect()),
    )
}

/// A function of one value `a`, whose `result` is an expression in the program's four words `r`.
fn function(head: &str, program: &Program, result: &str) -> String {
    let body = emit::body(program, Language::Cuda);
    format!(
        "{head} {{\n  const uint2 x[1] = {{split(a)}};\n  const uint4 r = [&] {{\n{body}\n  }}();\n  return {result};\n}}\n"
    )
}

/// The integer expansions that the two programs call.
fn expansions_header(program: &Program, finish: Option<&Program>) -> String {
    let mut text = String::new();
    for (op, name) in ELEMENTARY {
        if [program].into_iter().chain(finish).any(|program| emit::uses(program, op))
            && let Some(expansion) = op.expansion()
        {
            text +=
                &function(&format!("__device__ __noinline__ u32 {name}(u32 a)"), expansion, "r.x");
        }
    }
    text
}

/// `finish` and `evaluate`.
fn program_header(program: &Program, finish: Option<&Program>) -> String {
    let finish =
        finish.map(|finish| function("DEVICE uint2 finish(u64 a)", finish, "make_uint2(r.x, r.y)"));
    let is_long = program.nodes().len() > LONG_PROGRAM
        || emit::instructions(program, Language::Cuda) > LONG_INLINED;
    let linkage = if is_long { "__device__ __noinline__" } else { "DEVICE" };
    format!(
        "{}{linkage} uint4 evaluate(const Source& source, const Elements x) {{\n{}\n}}\n",
        finish.unwrap_or_default(),
        emit::body(program, Language::Cuda)
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codegen::arguments::{Address, arguments, layout_checks};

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
        assert_eq!(log(layout_checks::<Right>(None)), "");
        assert!(log(layout_checks::<Short>(None)).contains("Arguments has another size"));
        assert!(log(layout_checks::<Swapped>(None)).contains("words has another place"));
        assert!(log(layout_checks::<Narrow>(None)).contains("len has another place or size"));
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
