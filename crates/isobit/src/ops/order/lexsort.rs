//! Sorting by several keys.

use isobit_core::{Error, Result};

use super::options::Sort;
use super::words::{Payload, sort};
use crate::array::{AnyArray, Array};
use crate::element::Class;
use crate::engine::{Strided, gather_along, mismatch};

/// The indices along the last axis that sort by several keys of one shape, which may differ in type. As in NumPy, the
/// last key decides first, and each earlier one breaks the ties that are left. It is stable.
#[doc = example!(
    "let (days, months) = (device.array(&[9u8, 30, 2])?, device.array(&[5, 4, 5])?);",
    "assert_eq!(lexsort([days.as_any(), months.as_any()])?.to_vec()?, [1, 2, 0]);"
)]
pub fn lexsort<'a>(keys: impl IntoIterator<Item = &'a AnyArray>) -> Result<Array<u32>> {
    let mut order: Option<Strided> = None;
    for key in keys {
        let key = key.of_class("lexsort", Class::Ordered)?.stored()?;
        let sorted = match &order {
            None => sort(&key, Payload::Indices, Sort::ascending())?,
            Some(order) if order.shape() != key.shape() => {
                return Err(mismatch("lexsort", order.shape(), key.shape()));
            }
            Some(order) => {
                let moved = gather_along(&key, order, key.rank() - 1)?;
                sort(&moved, Payload::Values(order), Sort::ascending())?
            }
        };
        order = Some(sorted.1);
    }
    let none = || Error::InvalidArgument("lexsort needs at least one key".into());
    order.map(|order| Array::new(AnyArray::new(order))).ok_or_else(none)
}
