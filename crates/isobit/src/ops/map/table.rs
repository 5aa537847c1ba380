//! The macro that writes an elementwise function once, for `Elementwise`, `Expr`, `AnyArray` and `Array`.

/// The run-time value of a type in a table, where `$own` is that of the receiver.
macro_rules! dtype {
    (T, $own:expr) => {
        $own
    };
    (F, $own:expr) => {
        $own.part()
    };
    (Magnitude, $own:expr) => {
        $own.part()
    };
    (Complex, $own:expr) => {
        if $own.part() == crate::DType::F64 {
            crate::DType::Complex64
        } else {
            crate::DType::Complex32
        }
    };
    ($type:ident, $own:expr) => {
        <$type as crate::Element>::DTYPE
    };
}

/// The static type that has this name in a table.
macro_rules! element {
    (Magnitude) => { T::Magnitude };
    (Complex) => { crate::Complex<F> };
    ($type:ident) => { $type };
}

/// A group names the trait and the name of its types, and their run-time class. An entry is a function on values,
/// then what `AnyArray` does with complex numbers if it takes them too, and then an example: the input, the
/// arguments and the result.
macro_rules! functions {
    ($(impl $bound:ident $type:ident in $class:expr => { $($entries:tt)* })*) => {
        $(functions!(@each $bound $type $class => { $($entries)* });)*

        /// The functions of this file.
        pub(super) fn all() -> Vec<&'static super::Elementwise> {
            [$(&functions!(@list $($entries)*)[..]),*].concat()
        }
    };
    (@list $(
        $(#[$doc:meta])*
        fn $name:ident $arguments:tt -> $out:ident = $body:expr $(, or $complex:path)?;
        $input:literal, $call:literal => $output:literal
    )*) => {
        [$(super::Elementwise::$name()),*]
    };
    (@each $bound:ident $type:ident $class:expr => { $(
        $(#[$doc:meta])*
        fn $name:ident($x:ident $(, $arg:ident: $arg_type:ident)*) -> $out:ident = $body:expr $(, or $complex:path)?;
        $input:literal, $call:literal => $output:literal
    )* }) => {$(
        fn $name($x: crate::expr::Value $(, $arg: crate::expr::Value)*) -> crate::expr::Value {
            $body.into()
        }

        functions!(@impl $bound [crate::Expr<element!($type)>] {
            $(#[$doc])*
            pub fn $name(self $(, $arg: impl Into<crate::Expr<$arg_type>>)*) -> crate::Expr<element!($out)> {
                crate::Expr::new($name(self.value $(, $arg.into().value)*))
            }
        });

        impl super::Elementwise {
            #[allow(clippy::wrong_self_convention)]
            fn $name() -> &'static Self {
                fn dtype(op: &'static str, types: &[crate::DType]) -> crate::Result<crate::DType> {
                    let &[own $(, $arg)*] = types else { unreachable!("each argument has a type") };
                    $(if !crate::element::Class::FLOAT.has(own) {
                        // Naming the complex steps gives this branch only to the functions that have them.
                        let _ = $complex;
                        return super::complex::result_type(op, types);
                    })?
                    $class.require(op, own)?;
                    $(crate::element::require_type(op, dtype!($arg_type, own), $arg)?;)*
                    Ok(dtype!($out, own))
                }

                fn steps(values: &[crate::expr::Value]) -> crate::expr::Value {
                    let &[x $(, $arg)*] = values else { unreachable!("each argument has a value") };
                    $(if x.is_complex() {
                        return $complex(values);
                    })?
                    $name(x $(, $arg)*)
                }

                const ARITY: usize = [stringify!($x) $(, stringify!($arg))*].len();
                static FUNCTION: super::Elementwise =
                    super::Elementwise::new(stringify!($name), ARITY, dtype, steps);
                &FUNCTION
            }
        }

        impl crate::AnyArray {
            $(#[$doc])*
            pub fn $name(&self $(, $arg: impl crate::AnyOperand)*) -> crate::Result<Self> {
                super::Elementwise::$name().run(&[crate::AnyOperand::argument(self) $(, $arg.argument())*])
            }
        }

        functions!(@impl $bound [crate::Array<element!($type)>] {
            $(#[$doc])*
            #[doc = example!(
                concat!("let a = device.array(&", $input, ")?;"),
                concat!("assert_eq!(a.", stringify!($name), $call, "?.to_vec()?, ", $output, ");")
            )]
            pub fn $name(&self $(, $arg: impl crate::Operand<$arg_type>)*) -> crate::Result<crate::Array<element!($out)>> {
                self.any.$name($($arg),*).map(crate::Array::new)
            }
        });
    )*};
    (@impl Float $holder:tt $methods:tt) => {
        for_floats!(impl $holder $methods);
    };
    (@impl $bound:ident [$holder:ty] { $($method:tt)* }) => {
        impl<T: crate::$bound> $holder { $($method)* }
    };
}
