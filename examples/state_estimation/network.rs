//! What the meters of a grid read for given voltages.
//!
//! A power meter sits at each bus and at the first end of each branch. The measurements are their
//! active parts, their reactive parts, and then each bus's voltage magnitude.

use isobit::{Array, Complex, Device, Result, concatenate, map};

use crate::case::Case;
use crate::precision::Precision;

/// The magnitude and the angle, in radians, of each bus's voltage.
#[derive(Clone)]
pub struct State<F: Precision> {
    pub size: Array<F>,
    pub angle: Array<F>,
}

pub struct Network<F: Precision> {
    /// The current through each meter for a unit voltage at each bus.
    admittance: Array<Complex<F>>,
    /// The bus of each meter.
    terminals: Array<u32>,
}

impl<F: Precision> Network<F> {
    pub fn new(device: &Device, case: &Case<F>) -> Result<Self> {
        let (n, meters) = (case.buses.len(), case.buses.len() + case.branches.len());
        let mut y = vec![Complex::default(); meters * n];
        case.buses.iter().enumerate().for_each(|(i, bus)| y[i * n + i] = bus.shunt);
        for (meter, branch) in (n..).zip(&case.branches) {
            let ([from, to], series) = (branch.ends, branch.impedance.inv());
            let own = series + Complex::new(F::zero(), branch.charging / F::from_f64(2.0));
            for row in [from, meter] {
                y[row * n + from] += own / branch.ratio.norm_sqr();
                y[row * n + to] -= series / branch.ratio.conj();
            }
            y[to * n + from] -= series / branch.ratio;
            y[to * n + to] += own;
        }
        let terminals: Vec<u32> = (0..n)
            .chain(case.branches.iter().map(|branch| branch.ends[0]))
            .map(|i| i as u32)
            .collect();
        Ok(Self {
            admittance: device.array(&y)?.reshape([meters, n])?,
            terminals: device.array(&terminals)?,
        })
    }

    /// Each bus's share of the power at each meter.
    fn shares(&self, state: &State<F>) -> Result<Array<Complex<F>>> {
        let voltage = map((&state.size, &state.angle), |size, angle| {
            angle.cos().complex(angle.sin()) * size
        })?;
        let at_meter = voltage.take(&self.terminals)?.expand_dims(1)?;
        map((&at_meter, &self.admittance, &voltage), |at_meter, y, v| at_meter * (y * v).conj())
    }

    /// The complex power at each meter. The first are the injections at the buses.
    pub fn power(&self, state: &State<F>) -> Result<Array<Complex<F>>> {
        self.shares(state)?.sum_axis(1)
    }

    pub fn measure(&self, state: &State<F>) -> Result<Array<F>> {
        let power = self.power(state)?;
        concatenate([&power.real()?, &power.imag()?, &state.size], 0)
    }

    /// The derivative of each measurement by each angle, and then by each magnitude.
    pub fn jacobian(&self, state: &State<F>) -> Result<Array<F>> {
        let (shares, device, n) = (self.shares(state)?, state.size.device(), state.size.len());
        let is_own = self.terminals.expand_dims(1)?.equal(device.arange::<u32>(n)?)?;
        let own = is_own.select(shares.sum_axis(1)?.expand_dims(1)?, Complex::<F>::default())?;
        let by_angle = map((&own, &shares), |own, share| (own - share) * Complex::<F>::i())?;
        let by_size = map((&own, &shares, &state.size), |own, share, size| (own + share) / size)?;
        let power = concatenate([&by_angle, &by_size], 1)?;
        let sizes = concatenate([&device.zeros([n, n])?, &device.eye(n)?], 1)?;
        concatenate([&power.real()?, &power.imag()?, &sizes], 0)
    }
}
