//! Times the exact all-reduce, and the exact sum of a shard of 8 rows, beside a plain `MPI_Allreduce` of `f32`s. Each starts and
//! ends on the device.
//!
//! `mpirun -n 4 all_reduce [ELEMENTS...]`

use std::error::Error;
use std::time::Instant;

use isobit::{Array, Generator, PartialSums};
use isobit_mpi::mpi::collective::SystemOperation;
use isobit_mpi::mpi::traits::CommunicatorCollectives;
use isobit_mpi::{Over, Ranks, mpi};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const ROUNDS: usize = 7;

fn main() -> Outcome {
    let universe = mpi::initialize().ok_or("MPI was already started")?;
    let (world, ranks) = (universe.world(), Ranks::new(&universe.world()));
    let device = ranks.device()?;
    let lens =
        std::env::args().skip(1).map(|word| word.parse()).collect::<Result<Vec<usize>, _>>()?;

    // The median of the milliseconds until all ranks have their result.
    let time = |call: &dyn Fn() -> Outcome<Array<f32>>| -> Outcome<f64> {
        let mut times = Vec::new();
        for _ in 0..ROUNDS {
            world.barrier();
            let start = Instant::now();
            call()?;
            device.synchronize()?;
            world.barrier();
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
        times.sort_by(f64::total_cmp);
        Ok(times[ROUNDS / 2])
    };
    let plain = |x: &Array<f32>| -> Outcome<Array<f32>> {
        let mut sums = vec![0.0; x.len()];
        world.all_reduce_into(&x.to_vec()?[..], &mut sums[..], SystemOperation::sum());
        Ok(device.array(&sums)?)
    };

    for len in if lens.is_empty() { vec![1 << 10, 1 << 22] } else { lens } {
        let mut generator = Generator { stream: ranks.rank() as u64, ..Generator::new(1) };
        let rows = generator.normal::<f32>(&device, [8, len])?;
        let gradient = rows.sum_axis(0)?;
        let times = [
            time(&|| plain(&gradient))?,
            time(&|| Ok(ranks.all_reduce(&gradient)?))?,
            time(&|| plain(&rows.sum_axis(0)?))?,
            time(&|| Ok(ranks.sum(&rows, Over::Rows)?))?,
        ];
        let own = PartialSums::along(rows.as_any(), 0)?.extent().clone();
        let lanes =
            (1..ranks.count()).try_fold(own.clone(), |all, _| all.merge(&own))?.lane_count();
        if ranks.rank() == 0 {
            let [plain, exact, plain_sum, exact_sum] = times;
            println!("{len} elements on {} ranks of {device}, in ms:", ranks.count());
            println!("  all-reduce: plain {plain:.3}, exact {exact:.3}");
            println!(
                "  sum of rows: plain {plain_sum:.3}, exact {exact_sum:.3} with {} bytes an element",
                8 * lanes
            );
        }
    }
    Ok(())
}
