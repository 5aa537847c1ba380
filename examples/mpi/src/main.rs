//! Each rank sums its shard on its own device, and `MPI_Allreduce` merges the exact sums. The
//! result has the same bits for any number of ranks.
//!
//! `cargo build --release --features cuda,wgpu && mpirun -n 3 target/release/isobit-mpi-example`

use isobit::{Device, ExactSum};
use mpi::collective::SystemOperation;
use mpi::traits::{Communicator, CommunicatorCollectives};

const LEN: u32 = 1_000_003;

/// Whole numbers of up to 56 bits, so that any rounding on the way would show.
fn element(i: u32) -> f32 {
    let bits = i.wrapping_mul(0x9E37_79B1);
    (i64::from(bits as i32 >> 8) << (bits % 33)) as f32
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let universe = mpi::initialize().ok_or("MPI was already started")?;
    let world = universe.world();
    let shard: Vec<f32> =
        (world.rank() as u32..LEN).step_by(world.size() as usize).map(element).collect();

    let own = Device::auto()?.array(&shard)?.exact_sum()?.to_lanes();
    let mut lanes = [0; ExactSum::LANES];
    world.all_reduce_into(&own[..], &mut lanes[..], SystemOperation::sum());
    let total = ExactSum::from_lanes(&lanes)?;

    let by_integers: i128 = (0..LEN).map(|i| element(i) as i128).sum();
    assert_eq!(total.to_f32(), by_integers as f32);
    println!(
        "{} terms sum to {:e} ({:#010x})",
        total.count(),
        total.to_f32(),
        total.to_f32().to_bits()
    );
    Ok(())
}
