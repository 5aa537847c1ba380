//! A particle-mesh simulation of gravity in a periodic square. It is chaotic, and still ends on the same bits on every
//! device.

use std::error::Error;
use std::f32::consts::TAU;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use isobit::{
    Array, Device, DeviceKind, Expr, Fft, Generator, OutOfRange, Result, fuse, map, map_many,
};
use xxhash_rust::xxh3::xxh3_64;

/// Lengths are in cells, the mean density is 1, and the Laplacian of the potential is the density less its mean.
const TIME_STEP: f32 = 0.05;
/// The deviation of each starting velocity, in sides of the square.
const SPEED: f32 = 0.02;

/// Simulates particles that attract each other, on every device.
#[derive(Parser)]
struct Options {
    /// The number of steps
    #[arg(long, default_value_t = 1000)]
    steps: usize,
    /// The cells along each side of the mesh. There is a particle for each cell
    #[arg(long, default_value_t = 256, value_parser = clap::value_parser!(u32).range(2..=8192))]
    side: u32,
    /// The seed of the start
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Run on software adapters too, which takes far longer
    #[arg(long)]
    software: bool,
    /// Where the picture of the density is written
    #[arg(short, long, default_value = "density.png")]
    output: PathBuf,
}

/// The row and column of each particle, and their rates of change.
#[derive(Clone)]
struct Particles {
    places: [Array<f32>; 2],
    velocities: [Array<f32>; 2],
}

struct Mesh {
    side: u32,
    /// What turns a term of the density's spectrum into that of the potential.
    response: Array<f32>,
}

/// One of the four cells that a particle's mass is shared between: its row, its column, and its share.
type Corner = ([Expr<u32>; 2], Expr<f32>);

impl Mesh {
    fn new(device: &Device, side: u32) -> Result<Self> {
        let down = device.fftfreq(side as usize, 1.0f32)?.expand_dims(1)?;
        let across = device.rfftfreq(side as usize, 1.0f32)?;
        let response = map((&down, &across), |down, across| {
            let square = (down * down + across * across) * (TAU * TAU);
            square.equal(0.0).select(0.0, -1.0 / square)
        })?;
        Ok(Self { side, response })
    }

    fn draw(&self, seed: u64) -> Result<Particles> {
        let (device, count) = (self.response.device(), [(self.side * self.side) as usize]);
        let mut generator = Generator::new(seed);
        let mut place = || &generator.uniform::<f32>(device, count)? * self.side as f32;
        let places = [place()?, place()?];
        let mut velocity = || &generator.normal::<f32>(device, count)? * (SPEED * self.side as f32);
        Ok(Particles { places, velocities: [velocity()?, velocity()?] })
    }

    /// The cloud-in-cell scheme. Bits 1 and 0 of `number` choose the further cell along each axis.
    fn corner(&self, place: [Expr<f32>; 2], number: Expr<u32>) -> Corner {
        let [row, column] =
            [(place[0], number >> 1), (place[1], number & 1)].map(|(place, further)| {
                let fraction = place - place.floor();
                let cell = (place.cast::<u32>() + further) % self.side;
                (cell, further.equal(1).select(fraction, 1.0 - fraction))
            });
        ([row.0, column.0], row.1 * column.1)
    }

    /// The sums are exact, so the order in which the particles arrive cannot show in them.
    fn density(&self, particles: &Particles) -> Result<Array<f32>> {
        let (device, side) = (self.response.device(), self.side as usize);
        let [rows, columns] = &particles.places;
        let numbers = device.indices::<u32>([4, 1])?;
        let (cells, shares) = map_many((rows, columns, &*numbers), |row, column, number| {
            let ([row, column], share) = self.corner([row, column], number);
            (row * self.side + column, share)
        })?;
        let mut density = device.zeros::<f32>([side * side])?;
        density.add_at_with(&cells, &shares, OutOfRange::Skip)?;
        density.reshape([side, side])
    }

    fn potential(&self, density: &Array<f32>) -> Result<Array<f32>> {
        let spectrum = density.rfft_with(Fft::along(..))?;
        (&spectrum * &self.response)?.irfft_with(Fft::along(..).lengths(density.shape()))
    }

    /// The slope of the potential along an axis at a particle, by central differences at its corners.
    fn slope(&self, potential: &Array<f32>, place: [Expr<f32>; 2], axis: usize) -> Expr<f32> {
        (0..4).fold(0.0.into(), |sum, number: u32| {
            let (cell, share) = self.corner(place, number.into());
            let [after, before] = [1, self.side - 1].map(|offset| {
                let mut neighbour = cell;
                neighbour[axis] = (cell[axis] + offset) % self.side;
                potential.at(neighbour)
            });
            (after - before).fma(share * 0.5, sum)
        })
    }

    /// A kick and a drift. Nothing here waits for the device.
    fn step(&self, particles: &Particles) -> Result<Particles> {
        let potential = self.potential(&self.density(particles)?)?;
        let Particles { places: [rows, columns], velocities } = particles;
        let side = self.side as f32;
        let along = |axis: usize| {
            map_many((rows, columns, &velocities[axis]), |row, column, velocity| {
                let velocity = velocity - self.slope(&potential, [row, column], axis) * TIME_STEP;
                let place = [row, column][axis] + velocity * TIME_STEP;
                (place - (place / side).floor() * side, velocity)
            })
        };
        let ((rows, down), (columns, across)) = (along(0)?, along(1)?);
        Ok(Particles { places: [rows, columns], velocities: [down, across] })
    }

    fn run(&self, start: Particles, steps: usize) -> Result<Particles> {
        (0..steps).try_fold(start, |particles, _| self.step(&particles))
    }
}

fn digest(particles: &Particles) -> Result<u64> {
    let all = isobit::concatenate(particles.places.iter().chain(&particles.velocities), 0)?;
    Ok(xxh3_64(&all.as_any().to_bytes()?))
}

/// A PNG file whose brightness is the logarithm of the density.
fn picture(density: &Array<f32>) -> std::result::Result<Vec<u8>, Box<dyn Error>> {
    let logarithms = fuse(density, |density| density.log1p())?;
    let pixels =
        map((&*logarithms, &logarithms.max()?), |own, most| (own / most * 255.0).cast::<u8>())?;
    let (mut file, side) = (Vec::new(), density.shape()[0] as u32);
    png::Encoder::new(&mut file, side, side).write_header()?.write_image_data(&pixels.to_vec()?)?;
    Ok(file)
}

/// Whether all devices agree.
fn run(options: &Options) -> std::result::Result<bool, Box<dyn Error>> {
    let mut digests = Vec::new();
    for device in Device::all() {
        let Ok(device) = device.inspect_err(|error| println!("skipped: {error}")) else { continue };
        if device.info().kind == DeviceKind::Software && !options.software {
            println!("skipped: {device} is a software adapter; --software runs it");
            continue;
        }
        let mesh = Mesh::new(&device, options.side)?;
        let particles = mesh.run(mesh.draw(options.seed)?, options.steps)?;
        let digest = digest(&particles)?;
        println!("{device}: {} steps, digest {digest:016x}", options.steps);
        if digests.is_empty() {
            let written = std::fs::write(&options.output, picture(&mesh.density(&particles)?)?);
            written.map_err(|error| format!("{}: {error}", options.output.display()))?;
        }
        digests.push(digest);
    }
    println!("the density is in {}", options.output.display());
    Ok(digests.iter().all(|&digest| digest == digests[0]))
}

fn main() -> ExitCode {
    let agreement = run(&Options::parse()).inspect_err(|error| eprintln!("error: {error}"));
    agreement.map_or(2, |agree| u8::from(!agree)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_device_agrees_and_a_picture_is_written() -> std::result::Result<(), Box<dyn Error>> {
        let file = tempfile::NamedTempFile::new()?;
        let output = file.path().to_owned();
        assert!(run(&Options { steps: 3, side: 12, seed: 1, software: true, output })?);
        assert!(std::fs::read(&file)?.starts_with(b"\x89PNG"));
        Ok(())
    }

    #[test]
    fn the_potential_of_a_wave_is_that_wave_over_its_squared_wave_number() -> Result<()> {
        let (device, number) = (Device::cpu(), 3.0 * TAU / 20.0);
        let wave = map(&device.indices_axis::<f32>([20, 20], 0)?, |row| (row * number).cos())?;
        let potential = Mesh::new(&device, 20)?.potential(&(&wave + 1.0)?)?;
        let errors = map((&potential, &wave), |got, wave| (got + wave / (number * number)).abs())?;
        assert!(errors.max()?.item()? < 1e-5);
        Ok(())
    }

    #[test]
    fn a_step_keeps_the_mass_and_does_not_wait() -> Result<()> {
        let device = Device::from_backend(isobit_cpu::CpuBackend::default());
        let mesh = Mesh::new(&device, 32)?;
        let particles = mesh.run(mesh.draw(1)?, 20)?;
        assert_eq!(device.usage().waits, 0);
        assert!((mesh.density(&particles)?.mean()?.item()? - 1.0).abs() < 1e-6);
        Ok(())
    }

    #[test]
    fn one_ulp_in_the_start_moves_most_particles_by_over_a_cell() -> Result<()> {
        let mesh = Mesh::new(&Device::cpu(), 32)?;
        let start = mesh.draw(1)?;
        let mut nudged = start.clone();
        let mut rows = start.places[0].to_vec()?;
        rows[0] = rows[0].next_up();
        nudged.places[0] = Device::cpu().array(&rows)?;
        let [first, second] = [mesh.run(start, 1000)?, mesh.run(nudged, 1000)?];
        let moved = map((&first.places[0], &second.places[0]), |a, b| (a - b).abs().greater(1.0))?;
        assert!(moved.count_nonzero()?.item()? > 512);
        Ok(())
    }
}
