//! Fetching weights by name, and arranging them as the kernels want them.

use isobit::{Array, Device, Error, Result, concatenate, map};

use crate::data;

/// What layer normalisation adds to the variance.
const EPSILON: f32 = 1e-12;

/// A linear layer.
pub struct Dense {
    /// This is row-major `[inputs, outputs]`: the transpose of what a model's file holds.
    pub weight: Array<f32>,
    pub bias: Array<f32>,
}

/// A layer normalisation.
pub struct Norm {
    weight: Array<f32>,
    bias: Array<f32>,
}

impl Norm {
    /// Normalises each row. The steps of a `Fused` input run in the same kernel.
    pub fn apply(&self, input: &Array<f32>) -> Result<Array<f32>> {
        input.layer_norm(&self.weight, &self.bias, EPSILON)
    }
}

/// Gives the weight with this name, which should have this shape.
type Source<'a> = dyn FnMut(&str, &[usize]) -> Result<Array<f32>> + 'a;

/// Fetches weights, and checks their shapes.
pub struct Loader<'a>(pub &'a mut Source<'a>);

impl Loader<'_> {
    pub fn array(&mut self, name: &str, shape: &[usize]) -> Result<Array<f32>> {
        let array = (self.0)(name, shape)?;
        let found = array.shape();
        if found != shape {
            let why =
                format!("the weight {name} has shape {found:?}, but the model needs {shape:?}");
            return Err(Error::InvalidArgument(why));
        }
        Ok(array)
    }

    /// One layer that gives the outputs of all the named layers, side by side.
    pub fn dense(&mut self, names: &[String], inputs: usize, outputs: usize) -> Result<Dense> {
        let (mut weights, mut biases) = (Vec::new(), Vec::new());
        for name in names {
            weights.push(self.array(&format!("{name}.weight"), &[outputs, inputs])?);
            biases.push(self.array(&format!("{name}.bias"), &[outputs])?);
        }
        let weight = concatenate(&weights, 0)?.t().copy()?;
        Ok(Dense { weight, bias: concatenate(&biases, 0)? })
    }

    pub fn norm(&mut self, name: &str, width: usize) -> Result<Norm> {
        let weight = self.array(&format!("{name}.weight"), &[width])?;
        let bias = self.array(&format!("{name}.bias"), &[width])?;
        Ok(Norm { weight, bias })
    }
}

/// A random weight that depends only on its name and shape.
///
/// It is uniform within `1 / sqrt(n)` of 0, where `n` is the length of the last axis. The weight of a
/// normalisation lies around 1 instead.
pub fn seeded_weight(device: &Device, name: &str, shape: &[usize]) -> Result<Array<f32>> {
    let seed =
        name.bytes().fold(0u32, |seed, byte| seed.wrapping_mul(31).wrapping_add(byte.into()));
    let spread = 1.0 / (*shape.last().unwrap_or(&1) as f32).sqrt();
    let centre = if name.ends_with("LayerNorm.weight") { 1.0 } else { 0.0 };
    map(&data::uniform(device, shape, seed)?, |x| x.fma(spread, centre))
}
