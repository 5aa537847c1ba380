//! Fourier transforms.

mod bluestein;
mod composed;
mod frequencies;
mod lines;
mod options;
mod stages;
mod tables;
mod transforms;

pub use options::{Fft, Scaling};
