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
    "common/block_sum" "common/common" "common/double" "common/load" "common/float"
    "common/look_back" "common/tickets"
    "common/ops" "common/philox" "common/quick" "common/source" "common/store"
    "map/interpret" "map/join" "map/map" "map/scatter" "map/tiles" "map/transpose"
    "map/many" "map/row" "map/row_sum" "map/rows" "map/scatter_in_order"
    "fold/exact" "fold/fold" "fold/lines" "fold/reduce"
    "fold/rounding" "fold/scan" "fold/scan_floats" "fold/scan_line"
    "fold/scan_tile" "fold/scan_wide" "fold/digits" "fold/long_sum" "fold/products"
    "group/collect" "group/deposit" "group/segments" "group/share" "group/sums" "group/totals"
    "order/select"
    "order/order" "order/sort" "order/sort_rows" "order/sort_tiles" "order/tile"
    "index/find" "index/find_few" "index/mark" "index/matches"
    "index/pattern" "index/positions"
    "linalg/product" "linalg/matmul" "linalg/matvec" "linalg/direct"
    "linalg/element" "linalg/stages" "linalg/matmul_any" "linalg/settle" "linalg/reflect"
    "linalg/field" "linalg/triangle_any" "linalg/update_any" "linalg/factor_small" "linalg/substitute_small"
    "linalg/moderate" "linalg/step" "linalg/factor" "linalg/pivot_column" "linalg/triangle" "linalg/update"
    "signal/columns" "signal/guarded" "signal/prime" "signal/rounds"
    "runtime/clear" "runtime/probe" "runtime/probe_f64" "runtime/serial"
    "classic/heap" "classic/ladder" "classic/texture" "classic/tree"
};
