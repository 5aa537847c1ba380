//! Output, and failures with their exit status.

use std::io;

use isobit::Error;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// The exit status where a device failed, is missing or is full.
pub const DEVICE_STATUS: u8 = 3;

#[derive(Debug)]
pub struct Failure {
    /// 0 if the reader of our output has merely left.
    pub status: u8,
    pub message: String,
}

impl Failure {
    pub fn disagreement(message: impl Into<String>) -> Self {
        Self { status: 1, message: message.into() }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self { status: 2, message: message.into() }
    }
}

/// The failure to read the file `name`.
pub fn unreadable(name: &str, reason: impl std::fmt::Display) -> Failure {
    Failure::usage(format!("{name}: {reason}"))
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        use Error::{DeviceFailed, OutOfMemory, Unavailable, Unsupported};
        let device = matches!(
            error,
            Unavailable { .. } | DeviceFailed { .. } | OutOfMemory { .. } | Unsupported { .. }
        );
        Self { status: if device { DEVICE_STATUS } else { 2 }, message: error.to_string() }
    }
}

/// A failure to write to standard output.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        let status = if error.kind() == io::ErrorKind::BrokenPipe { 0 } else { 2 };
        Self { status, message: format!("standard output: {error}") }
    }
}

/// `println!`, which returns a [`Failure`] where that would panic.
macro_rules! say {
    ($($part:tt)*) => { std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($part)*)))? };
}

/// `eprintln!`, which never panics.
macro_rules! note {
    ($($part:tt)*) => {
        drop(std::io::Write::write_fmt(&mut std::io::stderr(), format_args!("{}\n", format_args!($($part)*))))
    };
}

/// Prints rows in aligned columns.
pub fn table(rows: &[Vec<String>]) -> Result<()> {
    let width = |col: usize| {
        rows.iter()
            .filter(|row| col + 1 < row.len())
            .map(|row| row[col].chars().count())
            .max()
            .unwrap_or(0)
    };
    for row in rows {
        let cells: Vec<String> =
            row.iter().enumerate().map(|(col, cell)| format!("{cell:0$}", width(col))).collect();
        say!("{}", cells.join("  ").trim_end());
    }
    Ok(())
}

/// A rate, in GB/s or GFLOP/s.
pub fn throughput(work: isobit_benches::Work, seconds: f64) -> String {
    match work {
        isobit_benches::Work::Bytes(bytes) => format!("{:.2} GB/s", bytes as f64 / seconds / 1e9),
        isobit_benches::Work::Flops(flops) => {
            format!("{:.2} GFLOP/s", flops as f64 / seconds / 1e9)
        }
    }
}
