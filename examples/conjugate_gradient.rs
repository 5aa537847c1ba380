//! Solves a sparse system in `f64` on every device, and shows that the iterations and the bits agree.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use isobit::{Array, Csr, Device, Error, Result, Side, fuse, map, map_many, matrix_market};
use xxhash_rust::xxh3::xxh3_64;

/// The norm of the residual that is wanted, over that of the right side.
const TOLERANCE: f64 = 1e-12;

/// Solves A x = b by conjugate gradients, scaled by the diagonal. The right side is A times a vector of ones.
#[derive(Parser)]
struct Options {
    /// A symmetric positive definite matrix in a Matrix Market file [default: a Poisson problem]
    matrix: Option<PathBuf>,
    /// The points on a side of the Poisson problem's grid
    #[arg(long, default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..=8192), conflicts_with = "matrix")]
    side: u32,
}

struct Solution {
    x: Array<f64>,
    iterations: usize,
    /// The norm of `b - A x` over that of `b`.
    residual: f64,
}

/// The five-point Laplacian on a square grid, with zeros around it.
fn poisson(device: &Device, side: u32) -> Result<Csr<f64>> {
    let points = (side * side) as usize;
    let (rows, columns, values) = map_many(&device.indices::<u32>([5 * points])?, |entry| {
        let (point, arm) = (entry / 5, entry % 5);
        let x = point % side + arm.equal(1).cast::<u32>() - arm.equal(2).cast::<u32>();
        let y = point / side + arm.equal(3).cast::<u32>() - arm.equal(4).cast::<u32>();
        // An arm that leaves the grid adds 0 to the diagonal.
        let is_inside = x.less(side) & y.less(side);
        let weight = arm.equal(0).select(4.0, -1.0);
        (point, is_inside.select(y * side + x, point), is_inside.select(weight, 0.0))
    })?;
    Csr::from_triplets([points; 2], &rows, &columns, &values)
}

fn diagonal(a: &Csr<f64>) -> Result<Array<f64>> {
    let entries = a.device().arange::<u32>(a.values().len())?;
    let next_rows = a.rows().offsets().searchsorted(&entries, Side::Right)?;
    let on_diagonal = fuse((&a.values(), &a.columns(), &next_rows), |value, column, next_row| {
        (column + 1).equal(next_row).select(value, 0.0)
    })?;
    on_diagonal.segment_sum(a.rows())
}

/// Fails for a matrix that plainly does not suit the method.
fn check(a: &Csr<f64>) -> Result<()> {
    let unfit = |why: &str| Err(Error::InvalidArgument(format!("the matrix {why}")));
    let [rows, columns] = a.shape();
    if rows != columns || rows == 0 {
        return unfit(&format!("has {rows} rows and {columns} columns, and must be square"));
    }
    if !diagonal(a)?.greater(0.0)?.all()?.item()? {
        return unfit("is not positive definite: an element of its diagonal is not positive");
    }
    // Products are exact, so a symmetric matrix and its transpose give the same bits.
    let probe = a.device().arange::<f64>(rows)?.sin()?;
    let (product, of_transpose) = (a.matmul(&probe)?, a.transpose()?.matmul(&probe)?);
    let asymmetry = (&product - &of_transpose)?.norm()?.item()? / product.norm()?.item()?;
    if asymmetry > 1e-8 { unfit("is not symmetric") } else { Ok(()) }
}

/// The scalars stay on the device. The host waits once in each iteration, to test the residual.
fn solve(a: &Csr<f64>) -> Result<Solution> {
    let (device, n) = (a.device(), a.shape()[0]);
    let (b, scale) = (a.matmul(&device.ones([n])?)?, diagonal(a)?);
    let size = b.norm()?;
    let relative = |r: &Array<f64>| (&r.norm()? / &size)?.item();
    let (mut x, mut r) = (device.zeros::<f64>([n])?, b.clone());
    let mut direction = (&r / &scale)?;
    let mut fit = r.dot(&direction)?;
    for iterations in 1..=100 + 20 * n {
        let image = a.matmul(&direction)?;
        let step = (&fit / &direction.dot(&image)?)?;
        (x, r) = map_many((&x, &r, &direction, &image, &step), |x, r, direction, image, step| {
            (step.fma(direction, x), (-step).fma(image, r))
        })?;
        let mut residual = relative(&r)?;
        // The recurrence drifts from the true residual. Where that is still too large, the method starts anew from it.
        let restarts = residual <= TOLERANCE;
        if restarts {
            r = (&b - &a.matmul(&x)?)?;
            residual = relative(&r)?;
        }
        if residual <= TOLERANCE {
            return Ok(Solution { x, iterations, residual });
        } else if !residual.is_finite() {
            break;
        }
        let scaled = (&r / &scale)?;
        let last_fit = std::mem::replace(&mut fit, r.dot(&scaled)?);
        direction = match restarts {
            true => scaled,
            false => map((&scaled, &direction, &fit, &last_fit), |z, p, fit, last_fit| {
                (fit / last_fit).fma(p, z)
            })?,
        };
    }
    let why = "the matrix may be singular, indefinite or too ill-conditioned";
    Err(Error::InvalidArgument(format!("the residual did not fall to {TOLERANCE:e}: {why}")))
}

/// The iterations and the digest of the solution on each device.
fn run(options: &Options) -> Result<Vec<(usize, u64)>> {
    let mut results = Vec::new();
    for device in Device::all() {
        let Ok(device) = device.inspect_err(|error| println!("skipped: {error}")) else { continue };
        let a = match &options.matrix {
            Some(path) => matrix_market::read(&device, path)?,
            None => poisson(&device, options.side)?,
        };
        check(&a)?;
        let Solution { x, iterations, residual } = solve(&a)?;
        let digest = xxh3_64(&x.as_any().to_bytes()?);
        println!(
            "{device}: {} unknowns, {iterations} iterations, residual {residual:.2e}, digest {digest:016x}",
            x.len()
        );
        results.push((iterations, digest));
    }
    Ok(results)
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(results) if results.iter().all(|result| *result == results[0]) => ExitCode::SUCCESS,
        Ok(_) => {
            eprintln!("error: the devices differ");
            ExitCode::from(1)
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_ones_that_made_the_right_side() -> Result<()> {
        let Solution { x, residual, .. } = solve(&poisson(&Device::cpu(), 64)?)?;
        assert!(residual <= TOLERANCE);
        assert!(x.to_vec()?.iter().all(|x| (x - 1.0).abs() < 1e-9));
        Ok(())
    }

    #[test]
    fn every_device_takes_the_same_steps() -> Result<()> {
        let results = run(&Options { matrix: None, side: 12 })?;
        assert!(results[0].0 > 10 && results.iter().all(|result| *result == results[0]));
        Ok(())
    }

    #[test]
    fn an_unfit_matrix_is_refused() -> Result<()> {
        let device = Device::cpu();
        let (rows, columns) = (device.array(&[0, 0, 1, 1])?, device.array(&[0, 1, 0, 1])?);
        for (values, cause) in [
            ([2.0, 1.0, 0.0, 2.0], "not symmetric"),
            ([0.0, 1.0, 1.0, 2.0], "diagonal"),
            ([1.0, -1.0, -1.0, 1.0], "singular"),
        ] {
            let a = Csr::from_triplets([2, 2], &rows, &columns, &device.array(&values)?)?;
            let error = check(&a).and_then(|()| solve(&a)).err().map(|error| error.to_string());
            assert!(error.is_some_and(|error| error.contains(cause)), "{cause}");
        }
        Ok(())
    }
}
