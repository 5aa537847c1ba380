//! The factorisations and solvers of typed arrays. Those of complex numbers stand in a trait, because a second inherent
//! `inv` would keep programs from inferring a float from the first.

use std::marker::PhantomData;

use isobit_core::Result;
use num_complex::Complex;

use super::factor::Triangle;
use super::solve::AnyLu;
use crate::array::{AnyArray, Array};
use crate::element::{Element, Float};

/// The result of [`Array::lu`]: for each matrix `a`, `a.take_axis(rows, 0)` is `l` times `u`.
#[derive(Clone, Debug)]
pub struct Lu<T = f32> {
    any: AnyLu,
    element: PhantomData<T>,
}

impl<T: Element> Lu<T> {
    /// The lower factor, with ones on its diagonal.
    pub fn l(&self) -> Result<Array<T>> {
        self.any.l().map(Array::new)
    }

    /// The upper factor.
    pub fn u(&self) -> Result<Array<T>> {
        self.any.u().map(Array::new)
    }

    /// The row of the original matrix that each row of the product is.
    pub fn rows(&self) -> &Array<u32> {
        self.any.rows()
    }

    /// As [`Array::solve`], with no new factorisation and no wait.
    #[doc = example!(
        "let lu = device.array(&[0.0f32, 2.0, 4.0, 0.0])?.reshape([2, 2])?.lu()?;",
        "assert_eq!(lu.solve(&device.array(&[2.0, 8.0])?)?.to_vec()?, [2.0, 1.0]);"
    )]
    pub fn solve(&self, b: &Array<T>) -> Result<Array<T>> {
        self.any.solve(&b.any).map(Array::new)
    }
}

/// A result of `AnyArray` that gets its static type.
trait WithType<Typed> {
    fn typed(self) -> Typed;
}

impl<T: Element> WithType<Array<T>> for AnyArray {
    fn typed(self) -> Array<T> {
        Array::new(self)
    }
}

impl<T> WithType<Lu<T>> for AnyLu {
    fn typed(self) -> Lu<T> {
        Lu { any: self, element: PhantomData }
    }
}

impl<A, B, First: WithType<A>, Second: WithType<B>> WithType<(A, B)> for (First, Second) {
    fn typed(self) -> (A, B) {
        (self.0.typed(), self.1.typed())
    }
}

/// Seals [`ComplexMatrix`].
pub trait Sealed<F> {}

impl<F> Sealed<F> for Array<Complex<F>> {}

/// Gives each method to real and to complex floats. After `=>` stands the result for complex ones, where it differs.
macro_rules! solvers {
    (@complex $real:ty) => { $real };
    (@complex $real:ty, $complex:ty) => { $complex };
    ($($(#[$doc:meta])* fn $name:ident($($b:ident $(, $half:ident)?)?) -> $out:ty $(=> $complex:ty)?;)*) => {
        for_floats! {
            impl [Array<F>] {$(
                $(#[$doc])*
                pub fn $name(&self $(, $b: &Self $(, $half: Triangle)?)?) -> Result<$out> {
                    self.any.$name($(&$b.any $(, $half)?)?).map(WithType::typed)
                }
            )*}
        }

        /// The factorisations and solvers of an [`Array`] of complex numbers with parts of type `F`. It is sealed.
        ///
        /// LU's pivot is the element with the largest `|re| + |im|`. `cholesky` takes a Hermitian matrix, ignores the
        /// imaginary parts of its diagonal, and gives the `l` whose product with its conjugate transpose that is.
        #[doc = example!(
            "let a = device.full([1, 1], Complex32::new(0.0, 2.0))?;",
            "assert_eq!(a.inv()?.item()?, Complex32::new(0.0, -0.5));",
            "assert_eq!(a.slogdet()?.0.item()?, Complex32::I);"
        )]
        pub trait ComplexMatrix<F>: Sealed<F> + Sized {$(
            #[doc = concat!("As [`Array::", stringify!($name), "`].")]
            fn $name(&self $(, $b: &Self $(, $half: Triangle)?)?) -> Result<solvers!(@complex $out $(, $complex)?)>;
        )*}

        impl<F: Float> ComplexMatrix<F> for Array<Complex<F>>
        where
            Complex<F>: Element,
        {$(
            fn $name(&self $(, $b: &Self $(, $half: Triangle)?)?) -> Result<solvers!(@complex $out $(, $complex)?)> {
                self.any.$name($(&$b.any $(, $half)?)?).map(WithType::typed)
            }
        )*}
    };
}

solvers! {
    /// Factors a square matrix, or each of a batch, with partial pivoting. A matrix has the same bits alone and in a
    /// batch. A pivot of exactly zero is [`Singular`](crate::Error::Singular) or
    /// [`SingularInBatch`](crate::Error::SingularInBatch), so this waits for the device.
    #[doc = example!(
        "let lu = device.array(&[1.0f32, 3.0, 2.0, 4.0])?.reshape([2, 2])?.lu()?;",
        "assert_eq!(lu.rows().to_vec()?, [1, 0]);",
        "assert_eq!(lu.l()?.matmul(&lu.u()?)?.to_vec()?, [2.0, 4.0, 1.0, 3.0]);"
    )]
    fn lu() -> Lu<F> => Lu<Complex<F>>;

    /// As [`lu`](Self::lu), with no wait. In place of an error, each matrix gets a status: 0, or as in LAPACK its first
    /// bad pivot counted from 1. The factors of such a matrix are NaN, and its rows stay in order.
    #[doc = example!(
        "let a = device.array(&[2.0f32, 0.0, 0.0, 1.0, 1.0, 2.0, 2.0, 4.0])?.reshape([2, 2, 2])?;",
        "assert_eq!(a.lu_with_status()?.1.to_vec()?, [0, 2]);"
    )]
    fn lu_with_status() -> (Lu<F>, Array<u32>) => (Lu<Complex<F>>, Array<u32>);

    /// The `x` for which `self.matmul(x)` is `b`, by [`lu`](Self::lu). As in NumPy, `b` is a vector only if it has one
    /// axis. Otherwise it is a matrix, or a batch that broadcasts against this one.
    #[doc = example!(
        "let a = device.array(&[2.0f32, 1.0, 1.0, 3.0])?.reshape([2, 2])?;",
        "assert_eq!(a.solve(&device.array(&[4.0, 7.0])?)?.to_vec()?, [1.0, 2.0]);"
    )]
    fn solve(b) -> Self;

    /// As [`solve`](Self::solve), with no wait, and with the status of [`lu_with_status`](Self::lu_with_status). The
    /// solutions of a singular matrix are NaN.
    #[doc = example!(
        "let a = device.array(&[2.0f32, 0.0])?.reshape([2, 1, 1])?;",
        "let (x, status) = a.solve_with_status(&device.array(&[6.0])?)?;",
        "assert_eq!((x.to_vec()?[0], status.to_vec()?), (3.0, vec![0, 1]));"
    )]
    fn solve_with_status(b) -> (Self, Array<u32>);

    /// The inverse: [`solve`](Self::solve) for the identity.
    #[doc = example!("assert_eq!(device.array(&[2.0f32, 4.0])?.diagflat()?.inv()?.to_vec()?, [0.5, 0.0, 0.0, 0.25]);")]
    fn inv() -> Self;

    /// [`solve_with_status`](Self::solve_with_status) for the identity.
    #[doc = example!("assert_eq!(device.zeros::<f32>([2, 2])?.inv_with_status()?.1.item()?, 1);")]
    fn inv_with_status() -> (Self, Array<u32>);

    /// The lower triangular `l` for which `l.matmul(l.t())` is this matrix, whose upper triangle is not read, or that
    /// of each of a batch. Anything but a positive pivot is [`NotPositiveDefinite`](crate::Error::NotPositiveDefinite)
    /// or [`NotPositiveDefiniteInBatch`](crate::Error::NotPositiveDefiniteInBatch), so this waits.
    #[doc = example!(
        "let a = device.array(&[4.0f32, 2.0, 2.0, 10.0])?.reshape([2, 2])?;",
        "assert_eq!(a.cholesky()?.to_vec()?, [2.0, 0.0, 1.0, 3.0]);"
    )]
    fn cholesky() -> Self;

    /// As [`cholesky`](Self::cholesky), with no wait, and with a status as for
    /// [`lu_with_status`](Self::lu_with_status). The lower triangle of a matrix that has failed is NaN.
    #[doc = example!("assert_eq!(device.array(&[4.0f32, -1.0])?.diagflat()?.cholesky_with_status()?.1.item()?, 2);")]
    fn cholesky_with_status() -> (Self, Array<u32>);

    /// As [`solve`](Self::solve), for the triangular matrix that is one `half` of this one.
    #[doc = example!(
        "let a = device.array(&[2.0f32, 9.0, 1.0, 4.0])?.reshape([2, 2])?;",
        "assert_eq!(a.solve_triangular(&device.array(&[2.0, 9.0])?, Triangle::Lower)?.to_vec()?, [1.0, 2.0]);"
    )]
    fn solve_triangular(b, half) -> Self;

    /// As [`solve_with_status`](Self::solve_with_status), for the triangular matrix that is one `half` of this one.
    #[doc = example!(
        "let a = device.array(&[2.0f32, 0.0])?.diagflat()?;",
        "assert_eq!(a.solve_triangular_with_status(&a, Triangle::Upper)?.1.item()?, 2);"
    )]
    fn solve_triangular_with_status(b, half) -> (Self, Array<u32>);

    /// The determinant of a square matrix, or of each of a batch: the `prod` of the pivots of [`lu`](Self::lu), with
    /// no overflow or underflow on the way. It is 0 where a pivot is, and does not wait.
    #[doc = example!("assert_eq!(device.array(&[1.0f32, 3.0, 2.0, 4.0])?.reshape([2, 2])?.det()?.item()?, -2.0);")]
    fn det() -> Self;

    /// The sign of [`det`](Self::det) and the natural logarithm of its size, which stay in range where that does not.
    /// They are 0 and minus infinity for a singular matrix.
    #[doc = example!(
        "let (sign, logarithm) = device.full([3], -1e30f32)?.diagflat()?.slogdet()?;",
        "assert_eq!((sign.item()?, logarithm.item()?.round()), (-1.0, 207.0));"
    )]
    fn slogdet() -> (Self, Array<F>);

    /// The reduced factors `(q, r)` of an `m x n` matrix, or of each of a batch, by Householder reflections. `q` has
    /// `min(m, n)` orthonormal columns, and `r` is upper triangular. Its diagonal is real, and may be negative, as in
    /// LAPACK. It does not wait.
    #[doc = example!(
        "let (q, r) = device.array(&[3.0f32, 4.0])?.reshape([2, 1])?.qr()?;",
        "assert_eq!((q.to_vec()?[1], r.item()?), (-0.8, -5.0));"
    )]
    fn qr() -> (Self, Self);

    /// The `x` for which `self.matmul(x)` is nearest to `b`, by [`qr`](Self::qr). For a matrix that is wider than it is
    /// tall, it is the solution of the least norm. `b` is as for [`solve`](Self::solve). A matrix that lacks full rank
    /// is [`RankDeficient`](crate::Error::RankDeficient), so this waits for the device. One that is not finite has no
    /// rank, and gives NaNs or infinities.
    #[doc = example!(
        "let a = device.ones::<f32>([4, 1])?;",
        "assert_eq!(a.lstsq(&device.array(&[1.0, 2.0, 3.0, 6.0])?)?.to_vec()?, [3.0]);"
    )]
    fn lstsq(b) -> Self;
}
