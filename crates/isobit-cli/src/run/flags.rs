//! The flags that operations take.

use std::ffi::OsString;
use std::num::ParseFloatError;
use std::str::FromStr;

use isobit::DType;

use crate::input::TextFlags;
use crate::types::parse_dtype;

/// What becomes of an index that is out of range.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// It is an error
    Raise,
    /// It becomes the nearest place; a negative one becomes 0
    Clip,
    /// It is taken modulo the length
    Wrap,
    /// It reads zero, or its write or its count is left out
    Skip,
    /// It is an error, which is found after the work and not before it
    Defer,
}

/// Which direction of a Fourier transform is divided by the length.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Norm {
    /// The inverse one, as with no flag
    Backward,
    /// Both, by the root of the length
    Ortho,
    /// The forward one
    Forward,
}

/// A number, rounded once to each float type.
#[derive(Clone, Copy)]
pub struct Epsilon(pub f32, pub f64);

impl FromStr for Epsilon {
    type Err = ParseFloatError;

    fn from_str(text: &str) -> Result<Self, ParseFloatError> {
        Ok(Self(text.parse()?, text.parse()?))
    }
}

#[derive(clap::Args)]
pub struct Flags {
    /// Convert the data: bool, i8 to i64, u8 to u64, f16, bf16, f32, f64, complex32 or complex128
    #[arg(long, value_parser = parse_dtype)]
    pub dtype: Option<DType>,
    /// The axis to work along, or for a reduction or a transform a list such as 0,2; a negative one counts from the last
    #[arg(long, action = clap::ArgAction::Set, value_delimiter = ',', allow_hyphen_values = true)]
    pub axis: Vec<isize>,
    /// Leave each reduced axis in the result, with a length of 1
    #[arg(long)]
    pub keepdims: bool,
    /// tuned, or a classic one: tree, heap, texture, or a kernel of `isobit reduce`
    #[arg(long, value_name = "NAME")]
    pub algorithm: Option<String>,
    /// Sort from the largest
    #[arg(long)]
    pub descending: bool,
    /// The count that the operation's usage names, such as the k of topk or the ddof of var
    #[arg(short)]
    pub k: Option<usize>,
    /// The bytes that find looks for
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub pattern: Option<OsString>,
    /// What layer_norm and rms_norm add under the square root [default: 1e-5]
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    pub epsilon: Option<Epsilon>,
    /// What becomes of an index that is out of range
    #[arg(long)]
    pub mode: Option<Mode>,
    /// The value that an index out of range reads
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true, conflicts_with = "mode")]
    pub fill: Option<String>,
    /// The seed of random numbers
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Which of the seed's independent streams to draw from [default: 0]
    #[arg(long, value_name = "N")]
    pub stream: Option<u64>,
    /// The word of that stream to start at [default: 0]
    #[arg(long, value_name = "N")]
    pub position: Option<u64>,
    /// The length of a Fourier transform along each of its axes, to which the input is cut or padded
    #[arg(long, value_name = "LIST", action = clap::ArgAction::Set, value_delimiter = ',')]
    pub length: Vec<usize>,
    /// Which direction of a Fourier transform is divided by the length
    #[arg(long, value_name = "NAME")]
    pub norm: Option<Norm>,
    #[command(flatten)]
    pub text: TextFlags,
}

impl Flags {
    /// Each flag that only some operations take, and whether it was given.
    pub fn specific(&self) -> [(&'static str, bool); 14] {
        [
            ("--axis", !self.axis.is_empty()),
            ("--algorithm", self.algorithm.as_deref().is_some_and(|name| name != "tuned")),
            ("--descending", self.descending),
            ("-k", self.k.is_some()),
            ("--pattern", self.pattern.is_some()),
            ("--keepdims", self.keepdims),
            ("--epsilon", self.epsilon.is_some()),
            ("--mode", self.mode.is_some()),
            ("--fill", self.fill.is_some()),
            ("--seed", self.seed.is_some()),
            ("--stream", self.stream.is_some()),
            ("--position", self.position.is_some()),
            ("--length", !self.length.is_empty()),
            ("--norm", self.norm.is_some()),
        ]
    }

    /// One of the flags that were given and mean nothing without an operation, if any was.
    pub fn given(&self) -> Option<&'static str> {
        let dtype = ("--dtype", self.dtype.is_some());
        self.specific().into_iter().chain([dtype]).find(|flag| flag.1).map(|flag| flag.0)
    }
}
