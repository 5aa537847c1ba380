//! Making arrays.

use isobit_core::trace::Wide;
use isobit_core::{DType, Result};

use crate::element::bits;
use crate::expr::cast;
use crate::lazy::Operands;
use crate::raw::Raw;
use crate::{Array, Device, Element, Summable};

impl Device {
    /// Copies a slice to the device, as an array of one axis.
    #[doc = example!("let a = device.array(&[1.0f32, 2.0, 3.0, 4.0])?.reshape([2, 2])?;", "assert_eq!(a.shape(), [2, 2]);")]
    pub fn array<T: Element>(&self, values: &[T]) -> Result<Array<T>> {
        Raw::upload(self, bytemuck::cast_slice(values), T::DTYPE).map(Array::new)
    }

    /// An array with `value` everywhere. The shape `[]` gives a scalar.
    #[doc = example!("assert_eq!(device.full([2], 7u8)?.to_vec()?, [7, 7]);")]
    pub fn full<T: Element>(&self, shape: impl AsRef<[usize]>, value: T) -> Result<Array<T>> {
        Raw::full(self, shape.as_ref(), T::DTYPE, bits(value)).map(Array::new)
    }

    /// An array of zeros.
    #[doc = example!("assert_eq!(device.zeros::<i32>([2])?.to_vec()?, [0, 0]);")]
    pub fn zeros<T: Element>(&self, shape: impl AsRef<[usize]>) -> Result<Array<T>> {
        self.full(shape, T::default())
    }

    /// An array of ones.
    #[doc = example!("assert_eq!(device.ones::<f32>([2])?.to_vec()?, [1.0, 1.0]);")]
    pub fn ones<T: Element>(&self, shape: impl AsRef<[usize]>) -> Result<Array<T>> {
        let one = |_: &[Wide], _: &[_]| cast(1.into(), DType::Bool, T::DTYPE);
        let operands = Operands::over(self, shape.as_ref()).flat_index()?;
        operands.compute(T::DTYPE, one)?.store().map(Array::new)
    }

    /// The `n x n` identity matrix.
    #[doc = example!("assert_eq!(device.eye::<i32>(2)?.to_vec()?, [1, 0, 0, 1]);")]
    pub fn eye<T: Element>(&self, n: usize) -> Result<Array<T>> {
        let operands = Operands::over(self, &[n, n]).coordinate(0)?.coordinate(1)?;
        let value = |x: &[Wide], _: &[_]| cast(x[0].equals(x[1]).into(), DType::Bool, T::DTYPE);
        operands.compute(T::DTYPE, value)?.store().map(Array::new)
    }

    /// The numbers from 0 to `len - 1`, each [cast](Array::cast) to `T`.
    #[doc = example!("assert_eq!(device.arange::<f32>(3)?.to_vec()?, [0.0, 1.0, 2.0]);")]
    pub fn arange<T: Summable>(&self, len: usize) -> Result<Array<T>> {
        let number = |x: &[Wide], _: &[_]| cast(x[0], DType::U64, T::DTYPE);
        Operands::over(self, &[len])
            .flat_index()?
            .compute(T::DTYPE, number)?
            .store()
            .map(Array::new)
    }
}

impl<T: Element> Array<T> {
    /// A square matrix with the elements, in row-major order, on its diagonal and zeros elsewhere.
    #[doc = example!("assert_eq!(device.array(&[5, 6])?.diagflat()?.to_vec()?, [5, 0, 0, 6]);")]
    pub fn diagflat(&self) -> Result<Self> {
        let operands =
            Operands::over(self.device(), &[self.len(); 2]).coordinate(0)?.coordinate(1)?;
        let value = |x: &[Wide], _: &[_]| Wide::select(x[0].equals(x[1]), x[2], 0);
        operands.input(&self.raw.flatten()?)?.compute(T::DTYPE, value)?.store().map(Self::new)
    }
}
