//! Runs each interop example where its backend is present.

mod cuda_interop;
mod wgpu_interop;

use libtest_mimic::{Arguments, Completion, Trial};

fn main() {
    let trial = |name: &'static str, example: fn() -> Result<(), Box<dyn std::error::Error>>| {
        Trial::ignorable_test(name, move || match isobit::Device::open(name) {
            Ok(_) => Ok(example().map(|()| Completion::Completed)?),
            Err(error) => Ok(Completion::ignored_with(error)),
        })
    };
    libtest_mimic::run(
        &Arguments::from_args(),
        vec![trial("cuda", cuda_interop::main), trial("wgpu", wgpu_interop::main)],
    )
    .exit()
}
