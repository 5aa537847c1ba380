//! Elements that are computed where they are used.

use std::fmt;
use std::ops::Deref;

use isobit_core::Result;

use super::any::AnyArray;
use super::typed::Array;
use crate::element::Element;

/// Elements that [`fuse`](crate::fuse) has described. They are computed afresh each time they are used.
///
/// It dereferences to an [`Array`], so it has every method that reads one and goes wherever one is
/// read; in a tuple or a list of references, such as that of `concatenate`, write `&*fused`. Maps,
/// row closures, reductions, scans, `nonzero` and views run its steps in their own kernel. Other
/// operations, such as sorts and products, store it first.
#[doc = example!(
    "let a = device.array(&[3.0f32, 1.0])?;",
    "let doubled = fuse(&a, |a| a * 2.0)?;",
    "assert_eq!(map((&*doubled, &a), |d, a| d + a)?.to_vec()?, [9.0, 3.0]); // one kernel",
    "assert_eq!(a.matmul(&doubled)?.item()?, 20.0);"
)]
#[derive(Clone)]
pub struct Fused<T>(Array<T>);

impl<T: Element> Fused<T> {
    pub(crate) fn new(described: AnyArray) -> Self {
        Self(Array::new(described))
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    /// Computes and stores the elements.
    #[doc = example!("assert_eq!(fuse(&device.array(&[1, 2])?, |a| a * a)?.to_array()?.to_vec()?, [1, 4]);")]
    pub fn to_array(&self) -> Result<Array<T>> {
        self.0.copy()
    }
}

impl<T> Deref for Fused<T> {
    type Target = Array<T>;

    fn deref(&self) -> &Array<T> {
        &self.0
    }
}

impl<T: Element> fmt::Debug for Fused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fused<{}>({:?}, {})", T::DTYPE, self.shape(), self.device())
    }
}
