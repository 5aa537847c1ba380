//! Reading an array at a computed index, from inside a closure.

use isobit_core::trace::{self, Wide, Word};
use isobit_core::{DType, Error, Width};

use crate::array::{AnyArray, Array};
use crate::element::{Element, Integer};
use crate::engine::{Operands, position_on};
use crate::expr::{Expr, Value};

/// Seals [`Coordinates`], and does its work.
pub trait Sealed {
    /// Each index in 64 bits, where a negative one is past any length.
    fn places(self) -> Vec<Wide>;
}

/// The index of an element: an integer [`Expr`] for a vector, or an array of one for each axis. It is
/// sealed.
pub trait Coordinates: Sealed {}

impl<I: Integer> Coordinates for Expr<I> {}
impl<I: Integer> Sealed for Expr<I> {
    fn places(self) -> Vec<Wide> {
        [self].places()
    }
}

impl<I: Integer, const N: usize> Coordinates for [Expr<I>; N] {}
impl<I: Integer, const N: usize> Sealed for [Expr<I>; N] {
    fn places(self) -> Vec<Wide> {
        self.iter().map(|index| index.value.cast(DType::U64).bits).collect()
    }
}

/// The element of `array` at these places, or zero outside it.
pub fn look_up(array: &AnyArray, places: &[Wide]) -> Value {
    Value::next(&mut (0..2).map(|number| look_up_part(&array.part(number), places)), array.dtype())
}

fn look_up_part(array: &AnyArray, places: &[Wide]) -> Wide {
    if places.len() != array.rank() {
        let (shape, given) = (array.shape(), places.len());
        let why = format!("at needs an index for each axis of shape {shape:?}, not {given}");
        trace::fail(Error::InvalidArgument(why));
        return 0.into();
    }
    let Some((table, layout)) = Operands::capture(array.stored()) else { return 0.into() };
    let mut position = Wide::param(layout.offset() as u64, Width::Pair);
    let mut is_inside = Word::from(1);
    for (axis, (&place, &len)) in places.iter().zip(layout.shape()).enumerate() {
        position = position_on(&layout, axis, position, place);
        is_inside = is_inside & place.less(Wide::param(len as u64, Width::Pair));
    }
    table.get(Wide::select(is_inside, position, u64::MAX))
}

impl<T: Element> Array<T> {
    /// Inside a closure, the element at a computed index. Outside the array it is zero, and a negative
    /// index is outside.
    ///
    /// The closure captures this array, which need not match its inputs' shape. A view is read in
    /// place, and a `Fused` is stored at each call.
    #[doc = example!(
        "let signal = device.array(&[1, 2, 4])?;",
        "let smooth = map(&device.indices::<i32>([3])?, |i| signal.at(i - 1) + signal.at(i + 1))?;",
        "assert_eq!(smooth.to_vec()?, [2, 5, 2]);"
    )]
    pub fn at(&self, index: impl Coordinates) -> Expr<T> {
        Expr::new(look_up(&self.any, &index.places()))
    }
}
