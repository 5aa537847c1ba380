//! The parity suite, on the frozen backend.

use std::error::Error;

use isobit::Device;
use isobit_parity::{Case, Failure, Size, cases};

use crate::{frozen_device, path};

/// These reach the lowering of every type and function to the released nodes.
#[test]
fn the_released_cases_pass() -> Result<(), Box<dyn Error>> {
    let device = frozen_device();
    let names = std::fs::read_to_string(path("cases.txt"))?;
    for name in names.lines().filter(|line| !line.starts_with('#')) {
        let case: Case =
            cases().find(|case| case.name() == name).ok_or(format!("{name} is gone"))?;
        assert_eq!(case.run(&device), Ok(()), "{name}");
    }
    Ok(())
}

/// This is how the author of a backend runs the suite, so it takes in the cases added since.
#[test]
fn the_quick_cases_pass() {
    let device = frozen_device();
    let quick: Vec<Case> = cases().filter(|case| case.size() == Size::Quick).collect();
    assert!(!quick.is_empty());
    for case in quick {
        assert_eq!(case.run(&device), Ok(()), "{}", case.name());
    }
}

#[test]
fn sizes_are_ordered() {
    assert!(Size::Quick < Size::Normal && Size::Normal < Size::Heavy);
}

#[test]
fn an_error_becomes_a_failure() {
    let error = Device::open("no such device").unwrap_err();
    let failure: Box<dyn Error> = Failure::from(error.clone()).into();
    assert!(failure.to_string().contains(&error.to_string()));
}
