//! What the shaders of linear algebra are told of their elements.

use std::sync::{Arc, LazyLock};

use isobit_core::Program;
use isobit_core::ir::Typed;
use isobit_core::trace::function;
use isobit_gpu::Element;
use minijinja::Value;

/// A program with each arithmetic operation on `f64`s. The expression compiler writes those that a program names.
pub fn f64_palette() -> &'static Arc<Program> {
    static PALETTE: LazyLock<Arc<Program>> = LazyLock::new(|| {
        let all = |x| {
            Typed::F64_ARITHMETIC
                .into_iter()
                .fold(x, |x, op| op.of(&[x; 3][..op.signature().0.len()]))
        };
        function(all).expect("it is a short program")
    });
    &PALETTE
}

/// The parameters of element.wgsl.
pub fn describe_element(element: Element) -> [(&'static str, Value); 3] {
    [
        ("FLOAT", element.is_float().into()),
        ("COMPLEX", element.is_complex().into()),
        ("WIDE", (element.uses_f64() || element == Element::U64).into()),
    ]
}
