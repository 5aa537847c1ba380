//! `isobit reduce`: the driver of the classic reduction ladder.

use std::time::Instant;

use isobit::{Error, Ladder, LadderKernel};

use crate::DeviceOption;
use crate::report::{Failure, Result};

const RUNS: u32 = 100;

#[derive(clap::Args)]
pub struct Options {
    /// The number of elements
    #[arg(long, default_value_t = 1 << 24)]
    n: usize,
    /// Threads in a block: a power of two up to 512
    #[arg(long, default_value_t = 256)]
    threads: u32,
    /// 0 register, 1 shared, 2 atomic-warp, 3 atomic-tree, 4 atomic-all, 9 interleaved
    #[arg(long, default_value = "0", value_parser = parse_kernel, allow_negative_numbers = true)]
    kernel: LadderKernel,
    /// The most blocks in a pass
    #[arg(long, default_value_t = 64)]
    maxblocks: usize,
    /// Add the blocks' totals on the host
    #[arg(long)]
    cpufinal: bool,
    /// Go to the host once this few totals remain
    #[arg(long, default_value_t = 1)]
    cputhresh: usize,
    #[command(flatten)]
    device: DeviceOption,
}

fn parse_kernel(text: &str) -> Result<LadderKernel, String> {
    let named =
        |kernel: &&LadderKernel| kernel.name() == text || kernel.number().to_string() == text;
    LadderKernel::ALL.iter().find(named).copied().ok_or_else(|| {
        let valid: Vec<String> = LadderKernel::ALL
            .iter()
            .map(|kernel| format!("{} ({})", kernel.number(), kernel.name()))
            .collect();
        format!("use {}", valid.join(", "))
    })
}

pub fn run(options: &Options) -> Result<()> {
    let &Options { n, threads, kernel, maxblocks, cpufinal, cputhresh, .. } = options;
    let ladder = Ladder::new(kernel)
        .threads(threads)
        .max_blocks(maxblocks)
        .host_finish(cpufinal)
        .host_threshold(cputhresh);
    let ((threads, blocks), device) = (ladder.grid(n)?, options.device.open()?);
    let random = |i: isobit::Expr<u32>| (((i ^ (i >> 13)) * 0x9E37_79B1) >> 24).cast::<i32>();
    let array = isobit::map(&device.arange::<u32>(n)?, random)?;
    let on_host = array.to_vec()?.into_iter().fold(0, i32::wrapping_add);
    let mut total = array.sum_ladder(ladder).map_err(|error| match error {
        Error::TooLarge { what: "the block size", limit, .. } => {
            let valid: Vec<String> =
                (0..=limit.ilog2()).map(|bit| (1 << bit).to_string()).collect();
            Failure::usage(format!(
                "{device} has no block of {threads} threads: use {}",
                valid.join(", ")
            ))
        }
        error => error.into(),
    })?;
    say!(
        "Using {device}: {}\n\n{n} elements\n{threads} threads (max)\n{blocks} blocks\n",
        device.info().name
    );

    device.synchronize()?;
    let start = Instant::now();
    for _ in 0..RUNS {
        total = array.sum_ladder(ladder)?;
    }
    device.synchronize()?;
    let seconds = start.elapsed().as_secs_f64() / f64::from(RUNS);
    let (rate, on_device) = (4e-9 * n as f64 / seconds, total.item()?);
    say!(
        "Reduction, Throughput = {rate:.4} GB/s, Time = {seconds:.5} s, Size = {n} Elements, \
         NumDevsUsed = 1, Workgroup = {threads}"
    );
    verdict(on_device, on_host)
}

fn verdict(on_device: i32, on_host: i32) -> Result<()> {
    say!("\nGPU result = {on_device}\nCPU result = {on_host}\n");
    if on_device != on_host {
        say!("Test failed!");
        return Err(Failure::disagreement("the sums differ"));
    }
    say!("Test passed");
    Ok(())
}

#[test]
fn a_wrong_sum_exits_with_1() {
    assert!(verdict(7, 7).is_ok());
    assert_eq!(verdict(7, 8).unwrap_err().status, 1);
}
