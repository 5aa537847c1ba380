//! The CUDA sources of isobit, as text for NVRTC. Internal to isobit.

macro_rules! files {
    ($($path:literal)*) => { &[$(($path, include_str!(concat!("../", $path)))),*] };
}

/// The path and text of each file. The `.cu` files hold entry points.
pub const FILES: &[(&str, &str)] = files! {
    "common.cuh" "ops.cuh" "source.cuh" "fold.cuh" "exact.cuh" "lines.cuh" "order.cuh" "pattern.cuh"
    "map.cu" "scatter.cu" "transpose.cu" "reduce.cu" "scan.cu" "scan_line.cu" "sort.cu" "sort_rows.cu"
    "mark.cu" "find.cu" "positions.cu" "matmul.cu" "add_blocks.cu" "factor.cu" "read.cu" "interpret.cu"
    "classic/ladder.cu" "classic/tree.cu" "classic/heap.cu" "classic/texture.cu"
};
