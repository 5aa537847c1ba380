//! `isobit run`.

#[macro_use]
mod table;

mod call;
mod conversion;
mod elementwise;
mod flags;
mod grouping;
mod indexing;
mod linalg;
mod ordering;
mod random;
mod reductions;
mod rows;
mod search;
mod shaping;
mod signal;
mod sparse;
mod stream;
pub mod usage;

use std::cell::OnceCell;
use std::path::PathBuf;

pub use call::Call;
pub use flags::Flags;
use table::Op;

use crate::DeviceOption;
use crate::input::Files;
use crate::output::Output;
use crate::print;
use crate::report::Result;

#[derive(clap::Args)]
pub struct Options {
    /// The operation, by NumPy's name; --help lists them
    op: String,
    /// Text, .npy, .npz, .safetensors or .mtx files, - for standard input, or numbers. FILE:NAME picks an
    /// array or a column
    #[arg(value_name = "FILE", required = true, allow_negative_numbers = true)]
    operands: Vec<PathBuf>,
    /// Write the result to this .npy, .npz, .safetensors or .csv file, and print nothing
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Compress the .npz file that is written
    #[arg(long, requires = "output")]
    compress: bool,
    #[command(flatten)]
    device: DeviceOption,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(options: &Options) -> Result<()> {
    let Options { op: name, operands, flags, .. } = options;
    let op = usage::find(name, operands.len(), flags)?;
    let output = options.output.as_ref();
    let output = output.map(|path| Output::new(path, options.compress, operands)).transpose()?;
    let files = Files::new(&flags.text);
    let device = options.device.open()?;
    let kept_sparse = OnceCell::new();
    let result =
        Call { op, name, operands, flags, files, device, kept: None, kept_sparse }.run()?;
    output.map_or_else(|| print::array(&result), |output| output.write(&result))
}
