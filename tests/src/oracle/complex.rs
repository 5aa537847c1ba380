//! The complex functions by their textbook formulas, in floats of 320 bits. They serve parts that are not 0, and
//! from 2^-60 to 2^60 in size.

use isobit::AnyArray;

use super::precise::Big;

#[derive(Clone)]
pub struct Complex(pub Big, pub Big);

impl Complex {
    pub fn of([real, imag]: [f64; 2]) -> Self {
        Self(real.into(), imag.into())
    }

    pub fn abs(&self) -> Big {
        self.0.hypot(&self.1)
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self(&self.0 + &other.0, &self.1 + &other.1)
    }

    pub fn scaled(&self, factor: impl Into<Big>) -> Self {
        let factor = factor.into();
        Self(&self.0 * &factor, &self.1 * &factor)
    }

    fn shifted(&self, term: f64) -> Self {
        Self(&self.0 + term, self.1.clone())
    }

    pub fn times(&self, other: &Self) -> Self {
        Self(&self.0 * &other.0 - &self.1 * &other.1, &self.0 * &other.1 + &self.1 * &other.0)
    }

    pub fn over(&self, other: &Self) -> Self {
        self.times(&Self(other.0.clone(), -&other.1))
            .scaled(Big::from(1.0) / (&other.0 * &other.0 + &other.1 * &other.1))
    }

    /// This times `i`, or with a `sign` of -1 over it.
    fn turned(&self, sign: f64) -> Self {
        Self(&self.1 * -sign, &self.0 * sign)
    }

    pub fn exp(&self) -> Self {
        Self(self.1.cos(), self.1.sin()).scaled(self.0.exp())
    }

    pub fn log(&self) -> Self {
        Self(self.abs().log(), self.1.atan2(&self.0))
    }

    fn sqrt(&self) -> Self {
        self.log().scaled(0.5).exp()
    }

    fn sinh(&self) -> Self {
        Self(self.0.sinh() * self.1.cos(), self.0.cosh() * self.1.sin())
    }

    fn cosh(&self) -> Self {
        Self(self.0.cosh() * self.1.cos(), self.0.sinh() * self.1.sin())
    }

    fn tanh(&self) -> Self {
        self.sinh().over(&self.cosh())
    }

    fn asinh(&self) -> Self {
        self.plus(&self.times(self).shifted(1.0).sqrt()).log()
    }

    fn acosh(&self) -> Self {
        self.plus(&self.shifted(1.0).sqrt().times(&self.shifted(-1.0).sqrt())).log()
    }

    fn atanh(&self) -> Self {
        self.shifted(1.0).log().plus(&self.scaled(-1.0).shifted(1.0).log().scaled(-1.0)).scaled(0.5)
    }
}

pub struct Function {
    pub name: &'static str,
    pub on_device: fn(&AnyArray) -> isobit::Result<AnyArray>,
    pub exact: fn(&Complex) -> Complex,
}

macro_rules! table {
    ($($name:ident = |$z:ident| $exact:expr;)*) => {
        [$(Function { name: stringify!($name), on_device: AnyArray::$name, exact: |$z| $exact }),*]
    };
}

pub static FUNCTIONS: [Function; 19] = table! {
    sqrt = |z| z.sqrt();
    exp = |z| z.exp();
    expm1 = |z| z.exp().shifted(-1.0);
    log = |z| z.log();
    log1p = |z| z.shifted(1.0).log();
    log2 = |z| z.log().scaled(Big::from(1.0) / Big::log_2());
    log10 = |z| z.log().scaled(Big::from(1.0) / Big::from(10.0).log());
    sin = |z| z.turned(1.0).sinh().turned(-1.0);
    cos = |z| z.turned(1.0).cosh();
    tan = |z| z.turned(1.0).tanh().turned(-1.0);
    sinh = |z| z.sinh();
    cosh = |z| z.cosh();
    tanh = |z| z.tanh();
    asin = |z| z.turned(1.0).asinh().turned(-1.0);
    acos = |z| z.acosh().turned(if z.1.is_negative() { 1.0 } else { -1.0 });
    atan = |z| z.turned(1.0).atanh().turned(-1.0);
    asinh = |z| z.asinh();
    acosh = |z| z.acosh();
    atanh = |z| z.atanh();
};
