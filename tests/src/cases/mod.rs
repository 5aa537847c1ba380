//! The cases, by family.

/// Lists a file's cases: a size, a name, and the function if it has another name.
macro_rules! cases {
    ($family:literal: $($size:ident $name:ident $(= $body:expr)?),* $(,)?) => {
        pub const CASES: &[crate::Case] = &[$(crate::Case {
            name: concat!($family, "/", stringify!($name)),
            size: crate::Size::$size,
            body: cases!(@body $name $($body)?),
        }),*];
    };
    (@body $name:ident) => { $name };
    (@body $name:ident $body:expr) => { $body };
}

mod add_at;
mod arithmetic;
mod arrange;
mod axes;
mod bounds;
mod classic;
mod closures;
mod complex;
mod complex_functions;
mod direct;
mod distributions;
mod double;
#[cfg(feature = "f64")]
mod double_closures;
mod double_sums;
mod edge;
mod errors;
mod fast_paths;
mod fourier;
mod functions;
mod fusion;
mod group_by;
mod heavy;
mod in_place;
mod index;
mod kth;
mod layouts;
mod long_lines;
mod loops;
mod matmul;
mod matmul_exact;
mod matmul_tiles;
mod matmul_types;
mod narrow;
mod normalise;
mod partial;
mod plain_sums;
mod products;
mod properties;
mod qr;
mod random;
mod real_functions;
mod reduce;
mod row_sums;
mod rows;
mod scan;
mod segments;
mod select;
mod solve;
mod sort;
mod sparse;
mod systems;
mod tables;
mod transposed;
mod untyped;

pub const ALL: &[&[crate::Case]] = &[
    arithmetic::CASES,
    functions::CASES,
    fast_paths::CASES,
    complex::CASES,
    reduce::CASES,
    scan::CASES,
    sort::CASES,
    select::CASES,
    index::CASES,
    matmul::CASES,
    matmul_exact::CASES,
    matmul_types::CASES,
    matmul_tiles::CASES,
    solve::CASES,
    systems::CASES,
    qr::CASES,
    classic::CASES,
    properties::CASES,
    closures::CASES,
    rows::CASES,
    row_sums::CASES,
    long_lines::CASES,
    layouts::CASES,
    transposed::CASES,
    plain_sums::CASES,
    direct::CASES,
    normalise::CASES,
    fusion::CASES,
    tables::CASES,
    loops::CASES,
    axes::CASES,
    bounds::CASES,
    in_place::CASES,
    untyped::CASES,
    double::CASES,
    double_sums::CASES,
    #[cfg(feature = "f64")]
    double_closures::CASES,
    real_functions::CASES,
    complex_functions::CASES,
    narrow::CASES,
    products::CASES,
    arrange::CASES,
    add_at::CASES,
    segments::CASES,
    group_by::CASES,
    sparse::CASES,
    kth::CASES,
    random::CASES,
    distributions::CASES,
    fourier::CASES,
    partial::CASES,
    edge::CASES,
    errors::CASES,
    heavy::CASES,
];
