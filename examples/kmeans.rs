//! Clusters a table on every device. The centroids have the same bits on each, and for any order of the rows.

use std::error::Error;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use isobit::{Array, DType, Device, OutOfRange, fuse, lexsort, map, npy, s};
use isobit_text::Table;
use xxhash_rust::xxh3::xxh3_64;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MOST_ROUNDS: usize = 1000;

/// Clusters the rows of a table by Lloyd's algorithm.
#[derive(Parser)]
struct Options {
    /// A table of text or a .npy file, with a row for each point [default: four made-up clouds]
    table: Option<PathBuf>,
    /// The number of clusters
    #[arg(short, default_value_t = 4)]
    k: usize,
    /// A table of the centroids to start from [default: distinct rows, evenly spaced in sorted order]
    #[arg(long, value_name = "FILE", conflicts_with = "k")]
    start: Option<PathBuf>,
    /// The columns of a text to take, by name or by number from 0
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    columns: Vec<String>,
}

struct Clusters {
    centroids: Array<f64>,
    sizes: Array<u64>,
    rounds: usize,
}

/// A matrix of finite numbers, on the CPU.
fn read(path: &Path, columns: &[String]) -> Result<Array<f64>> {
    let named = |why: String| format!("{}: {why}", path.display());
    let points = if path.extension().is_some_and(|extension| extension == "npy") {
        npy::Reader::open(path)?.read_any(&Device::cpu())?.cast(DType::F64)?.downcast()?
    } else {
        let file = File::open(path).map_err(|error| named(error.to_string()))?;
        let options = isobit_text::Options { columns: columns.to_vec(), ..Default::default() };
        let mut table = Table::open(file, DType::F64, &options).map_err(named)?;
        let values = table.read::<f64>(usize::MAX).map_err(named)?;
        table.notes().into_iter().for_each(|note| eprintln!("note: {}", named(note)));
        Device::cpu().array(&values)?.reshape(table.shape())?
    };
    let points = if points.rank() == 1 { points.expand_dims(1)? } else { points };
    if points.rank() != 2 || points.is_empty() {
        return Err(named(format!(
            "it has shape {:?}, and must be a table with rows",
            points.shape()
        ))
        .into());
    }
    match points.to_vec()?.iter().position(|x| !x.is_finite()) {
        Some(place) => {
            Err(named(format!("point {} is not finite", place / points.shape()[1] + 1)).into())
        }
        None => Ok(points),
    }
}

/// Points around the corners of a square.
fn clouds(count: usize) -> Result<Array<f64>> {
    let points = map(&Device::cpu().indices::<u32>([count, 2])?, |i| {
        let corner = ((i / 2) >> (i % 2)) % 2;
        let scatter = (i * i).cast::<f64>().sin() * i.cast::<f64>().cos();
        corner.cast::<f64>() * 1.5 + scatter
    })?;
    Ok(points)
}

/// `k` distinct rows that do not depend on the order of the table.
fn first_centroids(points: &Array<f64>, k: usize) -> Result<Array<f64>> {
    // Adding +0 leaves one kind of zero, so that rows which tie have the same bits.
    let points = (points + 0.0)?;
    let columns = (0..points.shape()[1])
        .map(|column| points.slice(s![.., column]))
        .collect::<isobit::Result<Vec<_>>>()?;
    let sorted = points.take_axis(&lexsort(columns.iter().rev().map(Array::as_any))?, 0)?;
    let differs = sorted.slice(s![1..])?.not_equal(&sorted.slice(s![..-1])?)?.any_axis(1)?;
    let distinct = isobit::concatenate(
        [&sorted.slice(s![..1])?, &sorted.slice(s![1..])?.compress(&differs, 0)?],
        0,
    )?;
    let count = distinct.shape()[0];
    if !(1..=count).contains(&k) {
        return Err(
            format!("k must be from 1 to the number of distinct points, which is {count}").into()
        );
    }
    let chosen = Vec::from_iter((0..k).map(|cluster| ((2 * cluster + 1) * count / (2 * k)) as u64));
    Ok(distinct.take_axis(&points.device().array(&chosen)?, 0)?)
}

/// The number of the centroid that is nearest to each point.
fn nearest(points: &Array<f64>, centroids: &Array<f64>) -> isobit::Result<Array<u32>> {
    let squares = fuse((&points.expand_dims(1)?, centroids), |point, centroid| {
        (point - centroid) * (point - centroid)
    })?;
    squares.sum_axis(2)?.argmin_axis(1)
}

/// It stops when no point changes its cluster. A cluster with no points keeps its centroid.
fn cluster(points: &Array<f64>, start: &Array<f64>) -> Result<Clusters> {
    let mut centroids = start.clone();
    let mut labels = nearest(points, &centroids)?;
    for rounds in 1..=MOST_ROUNDS {
        // These sums are exact, so the order of the points cannot show in them.
        let mut sums = points.device().zeros::<f64>(start.shape())?;
        sums.add_at_axis_with(&labels, points, 0, OutOfRange::Skip)?;
        let sizes = labels.bincount_with(start.shape()[0], OutOfRange::Skip)?;
        centroids = map((&sums, &sizes.expand_dims(1)?, &centroids), |sum, size, old| {
            size.equal(0).select(old, sum / size.cast::<f64>())
        })?;
        let last_labels = std::mem::replace(&mut labels, nearest(points, &centroids)?);
        if labels.equal(&last_labels)?.all()?.item()? {
            return Ok(Clusters { centroids, sizes, rounds });
        }
    }
    Err(format!("the clusters did not settle in {MOST_ROUNDS} rounds").into())
}

/// Whether all devices agree.
fn run(points: &Array<f64>, start: &Array<f64>) -> Result<bool> {
    let (mut digests, mut found) = (Vec::new(), None);
    for device in Device::all() {
        let Ok(device) = device.inspect_err(|error| println!("skipped: {error}")) else { continue };
        let clusters = cluster(&points.to_device(&device)?, &start.to_device(&device)?)?;
        let digest = xxh3_64(&clusters.centroids.as_any().to_bytes()?);
        println!("{device}: {} rounds, digest {digest:016x}", clusters.rounds);
        digests.push(digest);
        found = Some(clusters);
    }
    let Clusters { centroids, sizes, .. } = found.ok_or("there is no device")?;
    for (size, centroid) in sizes.to_vec()?.iter().zip(centroids.to_vec()?.chunks(start.shape()[1]))
    {
        println!("{size} points around {centroid:?}");
    }
    Ok(digests.iter().all(|&digest| digest == digests[0]))
}

fn run_with(options: &Options) -> Result<bool> {
    let points = options
        .table
        .as_ref()
        .map_or_else(|| clouds(20_000), |path| read(path, &options.columns))?;
    let Some(path) = &options.start else {
        return run(&points, &first_centroids(&points, options.k)?);
    };
    let (start, width) = (read(path, &[])?, points.shape()[1]);
    // A text with one line is read as a column.
    let start = if start.shape() == [width, 1] { start.t() } else { start };
    if start.shape()[1] != width {
        return Err(
            format!("the start has {} columns, and the table {width}", start.shape()[1]).into()
        );
    }
    run(&points, &start)
}

fn main() -> ExitCode {
    let agreement = run_with(&Options::parse()).inspect_err(|error| eprintln!("error: {error}"));
    agreement.map_or(2, |agree| u8::from(!agree)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_of_the_rows_changes_no_bit() -> Result<()> {
        let points = clouds(20_000)?;
        let order = points.device().arange::<f64>(20_000)?.tan()?.argsort()?;
        let centroids = |points: &Array<f64>| -> Result<Vec<u8>> {
            Ok(cluster(points, &first_centroids(points, 5)?)?.centroids.as_any().to_bytes()?)
        };
        assert_eq!(centroids(&points)?, centroids(&points.take_axis(&order, 0)?)?);
        Ok(())
    }

    #[test]
    fn every_device_agrees() -> Result<()> {
        let points = clouds(400)?;
        assert!(run(&points, &first_centroids(&points, 4)?)?);
        Ok(())
    }

    #[test]
    fn a_table_is_clustered_at_its_means() -> Result<()> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, "x;y\r\n0;1\r\n10;10\r\n0;2\r\n11;10\r\n0;1\r\n0;2\r\n")?;
        let points = read(file.path(), &[])?;
        let found = cluster(&points, &first_centroids(&points, 2)?)?;
        assert_eq!(
            (found.centroids.to_vec()?, found.sizes.to_vec()?),
            (vec![0.0, 1.5, 10.5, 10.0], vec![4, 2])
        );
        assert!(
            first_centroids(&points, 5)
                .is_err_and(|error| error.to_string().contains("which is 4"))
        );
        Ok(())
    }
}
