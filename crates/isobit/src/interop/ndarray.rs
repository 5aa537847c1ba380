//! Conversions from and to `ndarray`.

use ndarray::{ArrayD, ArrayRef, Dimension};

use crate::{Array, Device, Element, Error, Result};

impl Device {
    /// Copies an `ndarray` array or view to the device.
    #[doc = example!(
        "let host = ndarray::arr2(&[[1, 2], [3, 4]]);",
        "assert_eq!(device.array_from_ndarray(&host.t())?.to_vec()?, [1, 3, 2, 4]);"
    )]
    pub fn array_from_ndarray<T: Element, D: Dimension>(
        &self,
        host: &ArrayRef<T, D>,
    ) -> Result<Array<T>> {
        match host.as_slice() {
            Some(values) => self.array(values),
            None => self.array(&host.iter().copied().collect::<Vec<T>>()),
        }?
        .reshape(host.shape())
    }
}

impl<T: Element> Array<T> {
    /// Waits for the elements, and copies them to an `ndarray` array.
    #[doc = example!("assert_eq!(device.eye::<u8>(2)?.to_ndarray()?, ndarray::Array2::<u8>::eye(2).into_dyn());")]
    pub fn to_ndarray(&self) -> Result<ArrayD<T>> {
        ArrayD::from_shape_vec(self.shape(), self.to_vec()?)
            .map_err(|error| Error::InvalidArgument(error.to_string()))
    }
}
