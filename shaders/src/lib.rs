//! The WGSL sources of isobit. Internal to isobit.
//!
//! WGSL has no preprocessor, so the files are Jinja templates: a line that starts with `#` is a
//! statement, and `${...}` is a value. `@bind` stands for the next free binding. A name that
//! is not defined is an error, except as an item of a list, so compare with `==` and not `in`.
//! Names such as `FOLD_ADD` come from `isobit_gpu::enums`.

macro_rules! files {
    ($($path:literal)*) => { &[$(($path, include_str!(concat!("../", $path, ".wgsl")))),*] };
}

/// The path, without its extension, and the text of each file.
pub const FILES: &[(&str, &str)] = files! {
    "common" "float" "elementary" "ops" "source" "store" "fold" "exact" "lines" "order" "block_sum"
    "probe" "map" "scatter" "transpose" "reduce" "scan" "sort" "sort_rows"
    "mark" "pattern" "find" "positions" "matmul" "factor" "interpret" "serial"
    "classic/ladder" "classic/tree" "classic/heap" "classic/texture"
};
