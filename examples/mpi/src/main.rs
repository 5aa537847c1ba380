//! Shards the rows of a matrix over the ranks, and prints a digest of each operation's result. The lines are the same for any
//! number of ranks on any devices, and with `--one-device`, which uses no collective.
//!
//! `cargo build --release --target-dir target && mpirun -n 3 target/release/isobit-mpi-example MATRIX.npy`

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use isobit::{AnyArray, Array, DType, Ddof, Device, Element, Float, npy, s};
use isobit_mpi::{Over, Ranks, mpi};
use xxhash_rust::xxh3::xxh3_128;

const USAGE: &str = "usage: isobit-mpi-example MATRIX.npy [--one-device]";
/// The places that rows are sent to, and the most that `top_k` takes.
const PLACES: usize = 16;

/// Each operation's name and result.
type Results = Vec<(&'static str, AnyArray)>;

/// Some rows of the matrix, and what the operations need beside them.
struct Input<F> {
    rows: Array<F>,
    /// A place for each row, and the number of each element, by their positions in the whole matrix.
    places: Array<u64>,
    numbers: Array<u64>,
    edges: Array<F>,
    target: Array<F>,
    k: usize,
}

impl<F: Float> Input<F> {
    /// The rows that are the share of one among `count` ranks.
    fn read(device: &Device, path: &Path, rank: usize, count: usize) -> isobit::Result<Self> {
        let matrix = npy::read::<F>(&Device::cpu(), path)?;
        let &[len, columns] = matrix.shape() else {
            let shape = matrix.shape();
            let why = format!("{} has shape {shape:?}, and is no matrix", path.display());
            return Err(isobit::Error::InvalidArgument(why));
        };
        let (start, end) = (len * rank / count, len * (rank + 1) / count);
        let own =
            |per_row: usize| device.arange_by((start * per_row) as u64, (end * per_row) as u64, 1);
        Ok(Self {
            rows: matrix.slice(s![start..end])?.to_device(device)?,
            places: (own(1)? % PLACES as u64)?,
            numbers: own(columns)?.reshape([end - start, columns])?,
            edges: device.linspace(F::from_f64(-4.0), F::from_f64(4.0), PLACES + 1)?,
            target: device.zeros([PLACES, columns])?,
            k: PLACES.min(len * columns),
        })
    }
}

fn named<T: Element>(name: &'static str, array: Array<T>) -> (&'static str, AnyArray) {
    (name, array.into())
}

fn over_ranks<F: Float>(ranks: &Ranks, path: &Path) -> isobit_mpi::Result<Results> {
    let device = ranks.device()?;
    let Input { rows: x, places, numbers, edges, mut target, k } =
        ranks.together(|| Input::<F>::read(&device, path, ranks.rank(), ranks.count()))?;
    let singles = ranks.together(|| x.cast::<f32>())?;
    ranks.add_at(&mut target, &places, &x)?;
    let (top, top_indices) = ranks.top_k(&x, k, Over::All)?;
    let order = ranks.sort_by_key(&x, &numbers)?.1;
    let counts = ranks.together(|| x.greater(F::from_f64(0.0))?.count_nonzero_axis(0))?;
    Ok(vec![
        named("sum", ranks.sum(&x, Over::All)?),
        named("sum_rows", ranks.sum(&x, Over::Rows)?),
        named("mean", ranks.mean(&x, Over::All)?),
        named("mean_rows", ranks.mean(&x, Over::Rows)?),
        named("dot", ranks.dot(&x, &x, Over::All)?),
        named("dot_rows", ranks.dot(&x, &x, Over::Rows)?),
        named("var", ranks.var(&x, Ddof(0), Over::All)?),
        named("var_rows", ranks.var(&x, Ddof(1), Over::Rows)?),
        named("min", ranks.min(&x, Over::All)?),
        named("max_rows", ranks.max(&x, Over::Rows)?),
        named("argmax", ranks.argmax(&x, Over::All)?),
        named("argmin_rows", ranks.argmin(&x, Over::Rows)?),
        named("cumsum", ranks.gather(&ranks.cumsum(&x, Over::All)?)?),
        named("cumsum_rows", ranks.gather(&ranks.cumsum(&x, Over::Rows)?)?),
        named("add_at", target),
        named("bincount", ranks.bincount(&places, 0)?),
        named("histogram", ranks.histogram(&x, &edges)?),
        named("top_k", top),
        named("top_k_indices", top_indices),
        named("sort", ranks.gather(&ranks.sort(&x)?)?),
        named("sort_by_key", ranks.gather(&order)?),
        named("matmul_exact", ranks.matmul_exact(&singles.t(), &singles)?),
        named("all_reduce", ranks.all_reduce(&counts)?),
    ])
}

fn on_one_device<F: Float>(path: &Path) -> isobit::Result<Results> {
    let Input { rows: x, places, numbers, edges, mut target, k } =
        Input::<F>::read(&Device::auto()?, path, 0, 1)?;
    let (flat, singles) = (x.flatten()?, x.cast::<f32>()?);
    target.add_at_axis(&places, &x, 0)?;
    let (top, top_indices) = flat.top_k(k)?;
    Ok(vec![
        named("sum", x.sum()?),
        named("sum_rows", x.sum_axis(0)?),
        named("mean", x.mean()?),
        named("mean_rows", x.mean_axis(0)?),
        named("dot", x.dot(&x)?),
        named("dot_rows", x.vecdot_axes(&x, 0)?),
        named("var", x.var(Ddof(0))?),
        named("var_rows", x.var_axes(Ddof(1), 0)?),
        named("min", x.min()?),
        named("max_rows", x.max_axis(0)?),
        named("argmax", x.argmax()?),
        named("argmin_rows", x.argmin_axis_as::<u64>(0)?),
        named("cumsum", x.cumsum()?),
        named("cumsum_rows", x.cumsum_axis(0)?),
        named("add_at", target),
        named("bincount", places.bincount(0)?),
        named("histogram", x.histogram(&edges)?),
        named("top_k", top),
        named("top_k_indices", top_indices.cast::<u64>()?),
        named("sort", flat.sort()?),
        named("sort_by_key", flat.sort_by_key(&numbers.flatten()?)?.1),
        named("matmul_exact", singles.t().matmul_exact(&singles)?),
        named("all_reduce", x.greater(F::from_f64(0.0))?.count_nonzero_axis(0)?),
    ])
}

/// Doubles are computed as such, and all other numbers as `f32`s.
fn has_doubles(path: &Path) -> isobit::Result<bool> {
    Ok(npy::Reader::open(path)?.dtype() == DType::F64)
}

fn results(ranks: &Ranks) -> Result<Results, Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args_os().skip(1));
    Ok(match &arguments[..] {
        [path] if !path.to_string_lossy().starts_with('-') => {
            let is_wide = ranks.together(|| has_doubles(path.as_ref()))?;
            let run = if is_wide { over_ranks::<f64> } else { over_ranks::<f32> };
            run(ranks, path.as_ref())?
        }
        [path, flag] if flag == "--one-device" => {
            let is_wide = has_doubles(path.as_ref())?;
            let run = if is_wide { on_one_device::<f64> } else { on_one_device::<f32> };
            run(path.as_ref())?
        }
        _ => return Err(USAGE.into()),
    })
}

fn print(results: Results) -> Result<(), Box<dyn Error>> {
    for (name, array) in results {
        println!("{name:14} {:032x}", xxh3_128(&array.to_bytes()?));
    }
    Ok(())
}

fn main() -> ExitCode {
    let universe = mpi::initialize().expect("nothing has started MPI before");
    let ranks = Ranks::new(&universe.world());
    match results(&ranks)
        .and_then(|results| if ranks.rank() == 0 { print(results) } else { Ok(()) })
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            if ranks.rank() == 0 {
                eprintln!("error: {error}");
            }
            ExitCode::FAILURE
        }
    }
}
