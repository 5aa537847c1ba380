//! The CUDA sources of isobit, as text for NVRTC. Internal to isobit.

macro_rules! files {
    ($($path:literal)*) => { &[$(($path, include_str!(concat!("../", $path)))),*] };
}

/// The path and text of each file. The `.cu` files hold entry points.
pub const FILES: &[(&str, &str)] = files! {
    "common/common.cuh" "common/load.cuh" "common/look_back.cuh" "common/ops.cuh" "common/philox.cuh"
    "common/source.cuh" "common/walk.cuh"
    "map/interpret.cu" "map/join.cu" "map/map.cu" "map/scatter.cu" "map/tiles.cu" "map/transpose.cu"
    "map/many.cu" "map/row.cuh" "map/row_sum.cuh" "map/rows.cu" "map/scatter_in_order.cu"
    "fold/exact.cuh" "fold/fold.cuh" "fold/lanes.cu" "fold/lines.cuh" "fold/merge.cuh"
    "fold/reduce.cu" "fold/round_lanes.cu" "fold/rounding.cuh" "fold/scan.cu" "fold/scan_line.cu"
    "fold/compensated.cuh" "fold/limbs.cuh" "fold/rounds.cuh" "fold/share.cuh" "fold/stream.cu"
    "fold/scan_compensated.cuh" "fold/scan_floats.cu" "fold/scan_tile.cuh" "fold/scan_wide.cuh" "fold/scan_window.cuh"
    "fold/digits.cuh" "fold/expansion.cuh" "fold/long_sum.cu" "fold/products.cu"
    "group/collect.cu" "group/deposit.cu" "group/deposit.cuh" "group/segments.cu" "group/share.cuh" "group/sums.cuh"
    "group/expansions.cu" "group/strays.cuh" "group/totals.cuh" "group/windows.cu"
    "order/select.cu"
    "order/order.cuh" "order/sort.cu" "order/sort_rows.cu" "order/sort_tiles.cu" "order/tile.cuh"
    "index/find.cu" "index/find_few.cu" "index/mark.cu" "index/pattern.cuh" "index/positions.cu"
    "linalg/operand.cuh" "linalg/tile.cuh" "linalg/matmul.cu" "linalg/add_blocks.cu"
    "linalg/element.cuh" "linalg/strided.cuh" "linalg/direct.cu" "linalg/thin.cu"
    "linalg/warp_tile.cuh" "linalg/stages.cuh" "linalg/matmul_any.cu" "linalg/update_any.cu"
    "linalg/doubt.cuh" "linalg/exact.cu"
    "linalg/line.cuh" "linalg/measure.cu" "linalg/estimate.cuh" "linalg/estimate.cu"
    "linalg/chunks.cu" "linalg/dot.cuh" "linalg/decide.cu" "linalg/settle.cu"
    "linalg/field.cuh" "linalg/factor_small.cu" "linalg/substitute_small.cu" "linalg/reflect.cu"
    "linalg/mailbox.cuh" "linalg/pivot.cu" "linalg/triangle.cu" "linalg/update.cu"
    "signal/columns.cuh" "signal/prime.cu" "signal/rounds.cu"
    "runtime/read.cu"
    "classic/heap.cu" "classic/ladder.cu" "classic/texture.cu" "classic/tree.cu"
};
