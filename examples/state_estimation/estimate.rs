//! Weighted least squares by Gauss-Newton steps, with the removal of bad data.

use std::f64::consts::TAU;

use isobit::{Array, Device, Expr, Result, fuse, map, s};

use crate::case::Case;
use crate::network::{Network, State};
use crate::precision::Precision;

/// Voltmeters err by this share of what power meters do.
const VOLTMETER_NOISE: f64 = 0.4;
/// In standard deviations: the planted error, and the residual above which a measurement is bad.
const PLANTED: f64 = 40.0;
const SUSPECT: f64 = 5.0;

#[derive(Debug)]
pub struct Estimate<F: Precision> {
    /// For each bus: per unit, and degrees.
    pub voltages: Vec<[F; 2]>,
    pub steps: usize,
    pub converged: bool,
    pub planted: Option<usize>,
    pub dropped: Vec<usize>,
    /// The largest gap, per unit, between a load and the injection that the true voltages give.
    pub load_mismatch: F,
}

/// Seeded normal noise, by the Box-Muller transform.
fn noise<F: Precision>(device: &Device, len: usize) -> Result<Array<F>> {
    let uniform = |i: Expr<u32>| {
        let bits = (i + 1) * 0x9E37_79B1;
        let bits = (bits ^ (bits >> 15)) * 0x846C_A68B;
        (((bits ^ (bits >> 16)) >> 8) + 1).cast::<F>() / F::from_f64(16_777_216.0)
    };
    map(&device.arange::<u32>(len)?, |i| {
        (uniform(i * 2).log() * F::from_f64(-2.0)).sqrt()
            * (uniform(i * 2 + 1) * F::from_f64(TAU)).cos()
    })
}

struct Problem<F: Precision> {
    network: Network<F>,
    measured: Array<F>,
    /// In proportion to one over each standard deviation, and 0 for a dropped measurement.
    weights: Array<F>,
    /// The columns of the Jacobian but that of the reference bus's angle.
    unknowns: Array<u32>,
}

impl<F: Precision> Problem<F> {
    /// The weighted Jacobian and residuals.
    fn linearise(&self, state: &State<F>) -> Result<(Array<F>, Array<F>)> {
        let jacobian = (self.network.jacobian(state)?.take_axis(&self.unknowns, 1)?
            * self.weights.expand_dims(1)?)?;
        Ok((
            jacobian,
            map((&self.measured, &self.network.measure(state)?, &self.weights), |z, h, w| {
                (z - h) * w
            })?,
        ))
    }

    /// Takes one step, and gives its size.
    fn step(&self, state: &mut State<F>) -> Result<F> {
        let ((h, residuals), n) = (self.linearise(state)?, state.size.len());
        let mut step = h.device().zeros::<F>([2 * n])?;
        step.put(&self.unknowns, h.t().matmul(&h)?.solve(&h.t().matmul(&residuals)?)?)?;
        state.angle.add_assign(step.slice(s![..n])?)?;
        state.size.add_assign(step.slice(s![n..])?)?;
        fuse(&step, Expr::abs)?.max()?.item()
    }

    /// The measurement with the largest normalised residual, if that is suspect.
    fn worst(&self, state: &State<F>, sigma: F) -> Result<Option<usize>> {
        let (h, residuals) = self.linearise(state)?;
        let leverage =
            fuse((&h.t(), &h.t().matmul(&h)?.solve(&h.t())?), |h, x| h * x)?.sum_axis(0)?;
        let scores = map((&residuals, &leverage), |r, leverage| {
            r.abs() / (-leverage + F::one()).maximum(F::from_f64(1e-3)).sqrt()
        })?;
        let (score, index) = scores.top_k(1)?;
        Ok((score.item()? > F::from_f64(SUSPECT) * sigma).then_some(index.item()? as usize))
    }
}

fn load_mismatch<F: Precision>(
    case: &Case<F>,
    network: &Network<F>,
    truth: &State<F>,
) -> Result<F> {
    let injections = network.power(truth)?.to_vec()?;
    let gaps = case
        .buses
        .iter()
        .zip(injections)
        .filter_map(|(bus, injection)| Some((injection + bus.load?).norm()));
    Ok(gaps.fold(F::zero(), F::max))
}

pub fn estimate<F: Precision>(device: &Device, case: &Case<F>, sigma: F) -> Result<Estimate<F>> {
    let (n, network) = (case.buses.len(), Network::new(device, case)?);
    let given = device
        .array(&case.buses.iter().flat_map(|bus| bus.voltage).collect::<Vec<_>>())?
        .reshape([n, 2])?;
    let truth =
        State { size: given.slice(s![.., 0])?, angle: given.slice(s![.., 1])?.to_radians()? };
    let (exact, load_mismatch) = (network.measure(&truth)?, load_mismatch(case, &network, &truth)?);
    let mut weights = device.ones::<F>([exact.len()])?;
    weights.assign(s![exact.len() - n..], F::from_f64(1.0 / VOLTMETER_NOISE))?;
    let mut measured =
        map((&exact, &noise::<F>(device, exact.len())?, &weights), |z, noise, w| {
            z + noise * sigma / w
        })?;
    // The first branch's active power.
    let (planted, sigma) =
        ((sigma > F::zero()).then_some(n), sigma.max(F::from_f64(F::LEAST_NOISE)));
    if let Some(meter) = planted {
        measured.assign(s![meter], (exact.slice(s![meter])? + F::from_f64(PLANTED) * sigma)?)?;
    }
    let unknowns = device.arange::<u64>(2 * n)?.not_equal(case.reference as u64)?.nonzero()?;
    let mut problem = Problem { network, measured, weights, unknowns };

    let mut state = State {
        size: device.ones([n])?,
        angle: truth.angle.slice(s![case.reference])?.broadcast_to([n])?,
    };
    let (mut steps, mut dropped, mut last) = (0, Vec::new(), f64::INFINITY);
    let converged = loop {
        // Steps stop shrinking where rounding takes over.
        let size: f64 = problem.step(&mut state)?.into();
        let settled = size < F::LAST_STEP || (size < 100.0 * F::LAST_STEP && size > last / 2.0);
        (steps, last) = (steps + 1, size);
        if steps == 60 || size.is_nan() {
            break false;
        }
        if settled {
            let Some(bad) = planted.map_or(Ok(None), |_| problem.worst(&state, sigma))? else {
                break true;
            };
            problem.weights.assign(s![bad], F::zero())?;
            dropped.push(bad);
            last = f64::INFINITY;
        }
    };
    let voltages = state
        .size
        .to_vec()?
        .into_iter()
        .zip(state.angle.to_degrees()?.to_vec()?)
        .map(Into::into)
        .collect();
    Ok(Estimate { voltages, steps, converged, planted, dropped, load_mismatch })
}
