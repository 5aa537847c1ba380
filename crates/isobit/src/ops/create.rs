//! Making arrays.

use isobit_core::trace::Wide;
use isobit_core::{DType, Result};

use crate::array::{AnyArray, Array, Fused};
use crate::device::Device;
use crate::element::{Class, Element, Summable, bits};
use crate::engine::{Operands, Strided, resolve_axis};
use crate::expr::Value;

/// The elements that `body` makes of the operands' values. Nothing runs yet.
pub(super) fn computed(
    operands: Operands,
    dtype: DType,
    body: &dyn Fn(&[Wide]) -> Value,
) -> Result<AnyArray> {
    operands.compute_parts(dtype, |values, _| body(values).cast(dtype).stored()).map(AnyArray::of)
}

/// Each element's index along `axis`, or with `None` its row-major index, cast to `dtype`.
fn indices(
    device: &Device,
    shape: &[usize],
    axis: Option<isize>,
    dtype: DType,
) -> Result<AnyArray> {
    let operands = Operands::over(device, shape);
    let operands = match axis {
        Some(axis) => operands.coordinate(resolve_axis(axis, shape.len())?)?,
        None => operands.flat_index()?,
    };
    computed(operands, dtype, &|index| Value::new(index[0], DType::U64))
}

fn full(device: &Device, shape: &[usize], bits: [u64; 2], dtype: DType) -> Result<AnyArray> {
    if bits == [0; 2] && dtype != DType::Complex64 {
        return Strided::full(device, shape, dtype, 0).map(AnyArray::new);
    }
    computed(Operands::over(device, shape).flat_index()?, dtype, &|_| Value::param(bits, dtype))?
        .copy()
}

impl Device {
    /// Copies a slice to the device, as an array of one axis.
    #[doc = example!("let a = device.array(&[1.0f32, 2.0, 3.0, 4.0])?.reshape([2, 2])?;", "assert_eq!(a.shape(), [2, 2]);")]
    pub fn array<T: Element>(&self, values: &[T]) -> Result<Array<T>> {
        AnyArray::of_packed(Strided::upload(self, bytemuck::cast_slice(values), T::DTYPE)?)
            .map(Array::new)
    }

    /// An array with `value` everywhere. The shape `[]` gives a scalar.
    #[doc = example!("assert_eq!(device.full([2], 7u8)?.to_vec()?, [7, 7]);")]
    pub fn full<T: Element>(&self, shape: impl AsRef<[usize]>, value: T) -> Result<Array<T>> {
        full(self, shape.as_ref(), bits(value), T::DTYPE).map(Array::new)
    }

    /// An array of zeros.
    #[doc = example!("assert_eq!(device.zeros::<i32>([2])?.to_vec()?, [0, 0]);")]
    pub fn zeros<T: Element>(&self, shape: impl AsRef<[usize]>) -> Result<Array<T>> {
        self.full(shape, T::default())
    }

    /// An array of ones.
    #[doc = example!("assert_eq!(device.ones::<f32>([2])?.to_vec()?, [1.0, 1.0]);")]
    pub fn ones<T: Element>(&self, shape: impl AsRef<[usize]>) -> Result<Array<T>> {
        AnyArray::ones(self, shape, T::DTYPE).map(Array::new)
    }

    /// The `n x n` identity matrix.
    #[doc = example!("assert_eq!(device.eye::<i32>(2)?.to_vec()?, [1, 0, 0, 1]);")]
    pub fn eye<T: Element>(&self, n: usize) -> Result<Array<T>> {
        AnyArray::eye(self, n, T::DTYPE).map(Array::new)
    }

    /// The numbers from 0 to `len - 1`, each [cast](Array::cast) to `T`.
    #[doc = example!("assert_eq!(device.arange::<f32>(3)?.to_vec()?, [0.0, 1.0, 2.0]);")]
    pub fn arange<T: Summable>(&self, len: usize) -> Result<Array<T>> {
        AnyArray::arange(self, len, T::DTYPE).map(Array::new)
    }

    /// Each element's row-major index in `shape`, [cast](Array::cast) to `T`. It takes no memory, and
    /// as an input it tells a closure which element it has.
    #[doc = example!(
        "let a = device.array(&[5, 5, 5])?;",
        "assert_eq!(map((&a, &*device.indices::<i32>(a.shape())?), |a, i| a * i)?.to_vec()?, [0, 5, 10]);"
    )]
    pub fn indices<T: Summable>(&self, shape: impl AsRef<[usize]>) -> Result<Fused<T>> {
        indices(self, shape.as_ref(), None, T::DTYPE).map(Fused::new)
    }

    /// As [`indices`](Self::indices), with each element's index along one axis.
    #[doc = example!("assert_eq!(device.indices_axis::<u32>([2, 2], 0)?.to_vec()?, [0, 0, 1, 1]);")]
    pub fn indices_axis<T: Summable>(
        &self,
        shape: impl AsRef<[usize]>,
        axis: isize,
    ) -> Result<Fused<T>> {
        indices(self, shape.as_ref(), Some(axis), T::DTYPE).map(Fused::new)
    }
}

impl<T: Element> Array<T> {
    /// A square matrix with the elements, in row-major order, on its diagonal and zeros elsewhere.
    #[doc = example!("assert_eq!(device.array(&[5, 6])?.diagflat()?.to_vec()?, [5, 0, 0, 6]);")]
    pub fn diagflat(&self) -> Result<Self> {
        self.any.diagflat().map(Self::new)
    }
}

impl AnyArray {
    /// As [`Device::zeros`].
    pub fn zeros(device: &Device, shape: impl AsRef<[usize]>, dtype: DType) -> Result<Self> {
        full(device, shape.as_ref(), [0; 2], dtype)
    }

    /// As [`Device::ones`].
    pub fn ones(device: &Device, shape: impl AsRef<[usize]>, dtype: DType) -> Result<Self> {
        let operands = Operands::over(device, shape.as_ref()).flat_index()?;
        computed(operands, dtype, &|_| Value::new(1, DType::Bool))?.copy()
    }

    /// As [`Device::eye`].
    pub fn eye(device: &Device, n: usize, dtype: DType) -> Result<Self> {
        let operands = Operands::over(device, &[n, n]).coordinate(0)?.coordinate(1)?;
        computed(operands, dtype, &|x| x[0].equals(x[1]).into())?.copy()
    }

    /// As [`Device::arange`].
    pub fn arange(device: &Device, len: usize, dtype: DType) -> Result<Self> {
        Self::indices(device, [len], None, dtype)?.copy()
    }

    /// As [`Device::indices_axis`], or with `None` as [`Device::indices`].
    pub fn indices(
        device: &Device,
        shape: impl AsRef<[usize]>,
        axis: Option<isize>,
        dtype: DType,
    ) -> Result<Self> {
        Class::Summable.require("indices", dtype)?;
        indices(device, shape.as_ref(), axis, dtype)
    }

    /// As [`Array::diagflat`].
    pub fn diagflat(&self) -> Result<Self> {
        let operands =
            Operands::over(self.device(), &[self.len(); 2]).coordinate(0)?.coordinate(1)?;
        computed(operands.elements(&self.in_memory()?.flatten()?.elements)?, self.dtype(), &|x| {
            let element = Value::next(&mut x[2..].iter().copied(), self.dtype());
            Value::select(x[0].equals(x[1]), element, element.zero())
        })?
        .copy()
    }
}
