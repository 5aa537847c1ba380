//! Turns a kernel's description into a cubin. A driver refuses PTX newer than itself, but runs
//! the machine code of any minor version.

use isobit_core::{Program, Width};
use isobit_gpu::Kernel;
use isobit_gpu::emit::{self, ELEMENTARY, Language};
use isobit_kernels::FILES;
use xxhash_rust::xxh3::Xxh3;

use crate::disk_cache::DiskCache;
use crate::driver::Hardware;
use crate::nvrtc::Nvrtc;

/// A program with more steps is called, not inlined at each of a kernel's dozens of uses.
const LONG_PROGRAM: usize = 100;

pub struct Compiler {
    nvrtc: Nvrtc,
    options: Vec<String>,
    cache: DiskCache,
}

impl Compiler {
    pub fn new(hardware: &Hardware) -> Result<Self, String> {
        let options = vec![
            format!("--gpu-architecture=sm_{}", hardware.arch),
            format!("-DFAST_F64={}", u32::from(hardware.fast_f64)),
            "--std=c++17".into(),
            "--fmad=false".into(),
            "--device-as-default-execution-space".into(),
        ];
        Ok(Self {
            nvrtc: Nvrtc::find(hardware.cuda_major)?,
            options,
            cache: DiskCache::from_environment(),
        })
    }

    pub fn describe(&self) -> String {
        format!("NVRTC {}.{}", self.nvrtc.version.0, self.nvrtc.version.1)
    }

    /// The machine code of the kernel's whole file, or the compiler's log.
    pub fn compile(&self, kernel: &Kernel) -> Result<Vec<u8>, String> {
        let mut options = self.options.clone();
        options.extend(kernel.constants.iter().map(|(name, value)| format!("-D{name}={value}")));
        let generated = kernel.program.as_ref().map(|program| {
            (shape_header(program), program_header(program, kernel.finish.as_deref()))
        });
        let mut headers = FILES.to_vec();
        if let Some((shape, program)) = &generated {
            headers.extend([("shape.cuh", shape.as_str()), ("program.cuh", program.as_str())]);
        }
        let source = format!("#include \"{}.cu\"", kernel.file);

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

/// `evaluate`, `finish`, and the integer expansions that they call.
fn program_header(program: &Program, finish: Option<&Program>) -> String {
    let body = |program| emit::body(program, Language::Cuda);
    let function = |head: &str, input: &str, program, result: &str| {
        let body = body(program);
        format!(
            "{head} {{\n  const uint2 x[1] = {{{input}}};\n  const uint4 r = [&] {{\n{body}\n  }}();\n  return {result};\n}}\n"
        )
    };
    let mut text = String::new();
    for (op, name) in ELEMENTARY {
        if [program].into_iter().chain(finish).any(|program| emit::uses(program, op))
            && let Some(expansion) = op.expansion()
        {
            text += &function(
                &format!("__device__ __noinline__ u32 {name}(u32 a)"),
                "split(a)",
                expansion,
                "r.x",
            );
        }
    }
    if let Some(finish) = finish {
        text += &function("DEVICE uint2 finish(u64 a)", "split(a)", finish, "make_uint2(r.x, r.y)");
    }
    let linkage =
        if program.nodes().len() > LONG_PROGRAM { "__device__ __noinline__" } else { "DEVICE" };
    text + &format!(
        "{linkage} uint4 evaluate(const Source& source, const Elements x) {{\n{}\n}}\n",
        body(program)
    )
}
