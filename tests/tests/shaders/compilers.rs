//! The compilers of other platforms, and the shaders that each can never be given.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use naga::back::hlsl::ShaderModel;
use xxhash_rust::xxh3::xxh3_64;

use crate::coverage::Covered;
use crate::translate::{to_hlsl, to_msl};

/// The workgroup memory that Metal and DX12 offer.
const WORKGROUP_BYTES: u32 = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    /// naga's translation to MSL. Apple's compiler, which would come next, needs macOS.
    Msl,
    /// The WGSL front end of Dawn and Chrome.
    Tint,
    /// What DX12 uses where `dxcompiler.dll` is found.
    Dxc,
    /// What DX12 uses otherwise.
    Fxc,
}

/// The folder that `cargo xtask portability` has put the compilers in.
fn tools() -> Option<PathBuf> {
    env::var_os("ISOBIT_SHADER_TOOLS").map(PathBuf::from)
}

impl Compiler {
    pub fn is_installed(self) -> bool {
        self == Self::Msl || tools().is_some()
    }

    /// Whether this compiler has all that the shader needs. What it lacks, wgpu never offers on
    /// its platform. That includes our use of subgroups, which asks for the subgroup barrier that
    /// only Vulkan and Metal have.
    pub fn can_meet(self, covered: &Covered) -> bool {
        let has_f64 = covered.shader.text.contains("enable wgpu_f64;");
        let has_64_bits = has_f64 || covered.shader.text.contains("u64(");
        let reads_f64_bits = covered.shader.text.contains("bitcast<f64>");
        let has_subgroups = covered.shader.kernel.constant("SUBGROUPS") == Some(1);
        let fits = covered.workgroup_bytes <= WORKGROUP_BYTES;
        match self {
            Self::Msl => !has_f64,
            Self::Tint => !has_64_bits && !has_subgroups,
            Self::Dxc => fits && !reads_f64_bits,
            Self::Fxc => fits && !has_64_bits && !has_subgroups,
        }
    }

    /// What [`can_meet`](Self::can_meet) rules out, in words.
    pub fn exemptions(self) -> &'static str {
        match self {
            Self::Msl => "f64",
            Self::Tint => "a 64-bit type, or subgroups",
            Self::Dxc => {
                "the bits of an f64, which only Vulkan is asked for, or over 32 KiB of workgroup memory"
            }
            Self::Fxc => "a 64-bit type, subgroups, or over 32 KiB of workgroup memory",
        }
    }

    /// A number that grows as the time to compile the shader does. FXC inlines every call, and
    /// takes about the square of what that gives.
    pub fn cost(self, covered: &Covered) -> usize {
        match self {
            Self::Fxc => covered.statements.pow(2) + covered.shader.text.len(),
            Self::Msl | Self::Tint | Self::Dxc => covered.shader.text.len(),
        }
    }

    /// Compiles one shader. The error names it, and quotes the compiler.
    pub fn compile(self, covered: &Covered) -> Result<(), String> {
        let kernel = &covered.shader.kernel;
        self.try_to_compile(covered).map_err(|error| {
            format!("{}::{} with {:?}:\n{error}", kernel.file, kernel.entry, kernel.constants)
        })
    }

    fn try_to_compile(self, covered: &Covered) -> Result<(), Box<dyn Error>> {
        let shader = &covered.shader;
        let model = match self {
            // The version of macOS 11, and the newest.
            Self::Msl => return to_msl(shader, (2, 3)).and(to_msl(shader, (4, 0))).map(drop),
            Self::Tint => None,
            Self::Dxc => Some(ShaderModel::V6_0),
            Self::Fxc => Some(ShaderModel::V5_1),
        };
        let tools = tools().ok_or("the compilers are not installed")?;
        let hash = xxh3_64(shader.text.as_bytes());
        let name = format!("{}-{hash:016x}-{self:?}", shader.kernel.entry).to_lowercase();
        let file = tools.join("shaders").join(name);
        let Some(model) = model else {
            let file = file.with_extension("wgsl");
            fs::write(&file, &shader.text)?;
            return run(Command::new("node").arg(tools.join("tint.mjs")).arg(&file), &file);
        };
        let (text, entry) = to_hlsl(shader, model)?;
        let file = file.with_extension("hlsl");
        fs::write(&file, text)?;
        let mut wine = Command::new("wine");
        wine.arg(tools.join("hlsl.exe")).arg(&file).arg(entry);
        run(wine.arg(format!("cs_{}", model.to_str())), &file)
    }
}

fn run(command: &mut Command, file: &Path) -> Result<(), Box<dyn Error>> {
    // Wine's server inherits the streams and lingers, so reading from a pipe would wait for it.
    let log = file.with_extension("log");
    let status = command.stdout(Stdio::null()).stderr(fs::File::create(&log)?).status()?;
    if status.success() {
        return Ok(());
    }
    Err(format!("{} ({status})\n{}", file.display(), fs::read_to_string(log)?).into())
}
