//! The parity suite of isobit. Each case is written once and runs on any [`Device`], including one
//! made by [`Device::from_backend`].
//!
//! A case compares the device's results, bit for bit, with a naive oracle that shares no code with
//! any backend. A digest of those results must also equal the one in `digests.txt`. That pins the
//! recipes, which the oracle can only bound, and keeps every release's bits.
//!
//! ```
//! let device = isobit::Device::cpu();
//! for case in isobit_parity::cases().filter(|case| case.size() == isobit_parity::Size::Quick) {
//!     assert_eq!(case.run(&device), Ok(()), "{}", case.name());
//! }
//! ```
//!
//! [`run_chain`] is the differential test: it compares random chains of operations with the CPU.

mod cases;
mod check;
mod data;
mod differential;
mod oracle;

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use check::Check;
pub use differential::{Chain, run_chain};
use isobit::Device;

/// How long a case takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Size {
    /// About a second. Together, these reach every tuned kernel.
    Quick,
    /// Seconds.
    Normal,
    /// Minutes, or many GiB: for a real GPU.
    Heavy,
}

/// Why a case failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure(String);

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Failure {}

impl From<isobit::Error> for Failure {
    fn from(error: isobit::Error) -> Self {
        Self(format!("unexpected error: {error}"))
    }
}

type Outcome<T = ()> = Result<T, Failure>;

fn panic_message(panic: &dyn Any) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or(panic.downcast_ref().copied()).unwrap_or("it panicked")
}

/// One test.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    name: &'static str,
    size: Size,
    body: fn(&mut Check) -> Outcome,
}

/// Every case.
pub fn cases() -> impl Iterator<Item = Case> {
    cases::ALL.iter().copied().flatten().copied()
}

impl Case {
    /// Its name, such as `sort/short_rows`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// How long it takes.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Checks `device` against the oracle and the committed digest.
    pub fn run(&self, device: &Device) -> Result<(), Failure> {
        let mut check = Check::new(device, self.name);
        catch_unwind(AssertUnwindSafe(|| (self.body)(&mut check)))
            .unwrap_or_else(|panic| Err(Failure(panic_message(&*panic).into())))?;
        let Some(line) = check.digest().map(|digest| format!("{digest:016x} {}", self.name)) else {
            return Ok(());
        };
        if include_str!("../digests.txt").lines().any(|committed| committed == line) {
            return Ok(());
        }
        Err(Failure(format!(
            "the results are not the released ones; digests.txt lacks the line\n{line}"
        )))
    }
}
