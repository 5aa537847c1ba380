//! Dispatches of scan.wgsl.

use isobit_core::job::{Axis, Fold, Scan};
use isobit_core::{Backend, Buffer, Result, Width};
use isobit_gpu::Kernel;
use isobit_gpu::fold::scan_items;

use crate::WgpuBackend;
use crate::ops::folding::{Folding, Folds};
use crate::ops::single_pass::scan_line;

/// One workgroup scans a shorter line in a single dispatch.
const LONG_LINE: usize = 8192;
/// The threads of an exact scan wait for each other often. On an H100, `cumsum/2^28` takes a fifth longer with 256.
const EXACT_THREADS: usize = 64;

pub fn scan(gpu: &WgpuBackend, job: &Scan<'_>) -> Result<Buffer> {
    let Axis { outer, len, inner } = job.axis;
    if job.axis.lines() == 1 && len > LONG_LINE && job.fold != Fold::SumF32 {
        return scan_line(gpu, job);
    }
    let folds = Folds { kinds: &[job.fold], divisors: &[], are_scanned: true };
    let folding = Folding::new(gpu, job.source, job.axis, &folds, job.width)?;
    let out = gpu.alloc(job.source.len() * job.width.bytes())?;
    let kernel = folding.kernel().finishing(job.finish);
    if folding.is_split() {
        folding.reduce(gpu, kernel.clone(), false, &out)?;
    }

    let is_exact = job.fold == Fold::SumF32;
    let in_fours = inner == 1 && (outer == 1 || len.is_multiple_of(4));
    let holds_words = job.width == Width::Word && job.source.program().result_words() == 1;
    let scanning = |lanes: usize| {
        // The exact scan does much for each tile, so it takes long ones. SwiftShader would compile those for minutes.
        let items =
            if is_exact && !gpu.is_software() { scan_items(len.div_ceil(lanes)) } else { 4 };
        let trades = inner == 1 && holds_words && !(in_fours && items == 4);
        Kernel { file: "fold/scan", entry: "scan", ..kernel }
            .with("FOURS", in_fours)
            .with("TRADES", trades)
            .with("ITEMS", items)
    };
    folding.for_each_span(gpu, if is_exact { EXACT_THREADS } else { 256 }, scanning, &out)?;
    Ok(out)
}
