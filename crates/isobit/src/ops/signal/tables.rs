//! The constants of transforms, which a device keeps.

use isobit_core::job::Stage;
use isobit_core::recipe::root_of_unity;
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Layout, Result, float_mode};

use crate::array::AnyArray;
use crate::device::Device;
use crate::engine::{Elements, Strided};
use crate::expr::Value;
use crate::ops::linalg::composed::elimination::with_term;
use crate::ops::map::look_up;

/// The complex type with parts of this float type.
pub fn complex_of(part: DType) -> DType {
    if part == DType::F64 { DType::Complex64 } else { DType::Complex32 }
}

/// The product of two complex numbers, in the steps of a stage.
pub fn times(a: Value, b: Value) -> Value {
    with_term(a.zero(), a, b)
}

/// The vector of `len` elements that the device has kept under `key`, or else the packed one that `make` gives.
pub fn kept(
    device: &Device,
    key: (&'static str, usize, DType),
    len: usize,
    make: &dyn Fn() -> Result<AnyArray>,
) -> Result<AnyArray> {
    let dtype = key.2;
    let stored_types = Elements::stored_types(dtype);
    let Some(buffers) = device.tables().get(key) else {
        let made = make()?;
        let buffer = |part: usize| Ok(made.part(part).stored()?.buffer);
        device.tables().keep(key, (0..stored_types.len()).map(buffer).collect::<Result<_>>()?);
        return Ok(made);
    };
    let layout = Layout::contiguous(&[len])?;
    let view =
        |(buffer, dtype)| Strided { device: device.clone(), buffer, layout: layout.clone(), dtype };
    let mut parts = buffers.into_iter().zip(stored_types).map(view);
    Ok(AnyArray::of(Elements::of_stored(&mut parts, dtype)))
}

/// A vector of floats of type `part`, with the two parts of each of `roots` side by side.
fn upload(device: &Device, roots: &[[f64; 2]], part: DType) -> Result<AnyArray> {
    let doubles = roots.as_flattened();
    if part == DType::F64 {
        return AnyArray::from_bytes(device, bytemuck::cast_slice(doubles), part);
    }
    let singles: Vec<f32> =
        float_mode::with_default(|| doubles.iter().map(|&value| value as f32).collect());
    AnyArray::from_bytes(device, bytemuck::cast_slice(&singles), part)
}

/// Inside a closure, an entry of a table whose parts lie side by side.
pub fn root(roots: &AnyArray, place: Word) -> Value {
    let part = |number: u32| look_up(roots, &[Wide::from(place << 1 | number)]);
    Value::complex(part(0), part(1))
}

/// The [table](Stage::table) of a length, which has these stages.
pub fn twiddles(device: &Device, len: usize, stages: &[Stage], part: DType) -> Result<AnyArray> {
    let entries = stages.last().map_or(0, Stage::end);
    let make = || upload(device, &Stage::table(stages, part), part);
    kept(device, ("twiddles", len, part), 2 * entries, &make)
}

/// The roots of unity of one order. Each is a coarse one times a fine one, so that the table is short.
pub struct Roots {
    table: AnyArray,
    fine_count: usize,
}

impl Roots {
    pub fn new(device: &Device, order: usize, part: DType) -> Result<Self> {
        let fine_count = order.min(Stage::FINE);
        let make = || {
            let powers = (0..fine_count).chain((0..order).step_by(Stage::FINE));
            let of_power = |power: usize| root_of_unity(power as u64, order as u64, part);
            upload(device, &Vec::from_iter(powers.map(of_power)), part)
        };
        let entries = fine_count + order.div_ceil(Stage::FINE);
        Ok(Self { table: kept(device, ("roots", order, part), 2 * entries, &make)?, fine_count })
    }

    /// Inside a closure, `exp(-2 pi i power / order)`. The power is below the order.
    pub fn at(&self, power: Word) -> Value {
        let coarse = Word::param(self.fine_count as u32) + (power >> Stage::FINE.ilog2());
        let fine = power & (Stage::FINE as u32 - 1);
        times(root(&self.table, coarse), root(&self.table, fine))
    }
}
