//! The CPU backend of isobit: rayon for threads, and SIMD chosen at run time.
//!
//! It is internal to isobit and has no stable interface: use that crate's `Device::cpu`.
//!
//! Work is done when it is asked for, so there is never anything to wait for. The classic GPU
//! algorithms have no meaning here: a job that names one gets the same result the usual way.
//!
//! Any thread may be in any floating-point mode, so each task that does float arithmetic runs it
//! under `float_mode::with_default`.

mod finish;
mod fold;
mod fourier;
mod group;
mod interpret;
mod join;
mod lines;
mod long_sum;
mod map;
mod matmul;
mod memory;
mod nth;
mod partial;
mod products;
mod rearrange;
mod reduce;
mod rows;
mod scalar;
mod scan;
mod scatter;
mod scratch;
mod select;
mod slices;
mod solve;
mod sort;
mod staging;
mod store;
mod tasks;
mod tile;
mod tiling;
mod top_k;
mod transpose;
mod walk;

use std::sync::Arc;

use isobit_core::job::{
    Axis, ComplexMatmul, Factor, Find, Join, MapMany, MapRows, Matmul, Positions, Reduce, Scan,
    Scatter, Slices, Sort, SortAny, Sorted, Substitute, TopK, Update,
};
use isobit_core::job::{
    FactorAny, LongSum, MatmulAny, MatmulParts, Products, Reflect, SubstituteAny,
};
use isobit_core::job::{Fourier, ReduceSegments, ScatterSum, Select, Transformed};
use isobit_core::job::{LaneSums, RoundLanes, SumInLanes};
use isobit_core::{
    Activity, Backend, Buffer, Checked, DType, DeviceInfo, DeviceKind, Result, Source, Usage, Width,
};
use memory::Heap;
pub use memory::{address, borrow};
pub use rayon::current_num_threads as threads;
pub use reduce::exact_sum;

/// The host's processor as a device. It uses rayon's current thread pool.
#[derive(Debug)]
pub struct CpuBackend {
    info: DeviceInfo,
    heap: Arc<Heap>,
    activity: Activity,
}

impl CpuBackend {
    /// The heap, for a primitive that is about to run.
    fn launch(&self) -> &Arc<Heap> {
        self.activity.note_launch();
        &self.heap
    }
}

impl Default for CpuBackend {
    fn default() -> Self {
        let name = std::fs::read_to_string("/proc/cpuinfo").ok().and_then(|text| {
            let line = text.lines().find(|line| line.starts_with("model name"))?;
            Some(line.split_once(':')?.1.trim().to_owned())
        });
        let name = name.unwrap_or_else(|| std::env::consts::ARCH.to_owned());
        let mut info = DeviceInfo::new("cpu", name, DeviceKind::Cpu);
        info.detail = format!("{} threads", rayon::current_num_threads());
        info.max_array_bytes = isize::MAX as u64;
        Self { info, heap: Arc::default(), activity: Activity::default() }
    }
}

impl Backend for CpuBackend {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn alloc(&self, bytes: usize) -> Result<Buffer> {
        self.heap.alloc(bytes)
    }

    fn upload(&self, data: &[u8]) -> Result<Buffer> {
        self.heap.overwrite(data.len(), |out: &mut [u8]| out.copy_from_slice(data))
    }

    fn download(&self, buffer: &Buffer, offset: usize, out: &mut [u8]) -> Result<()> {
        self.activity.note_wait();
        buffer.must_hold(offset.saturating_add(out.len()), 1)?;
        out.copy_from_slice(&memory::view(buffer)?[offset..][..out.len()]);
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        self.activity.note_wait();
        Ok(())
    }

    fn map(&self, source: &Source<'_>, width: Width) -> Result<Buffer> {
        map::map(self.launch(), source, width)
    }

    fn scatter(&self, job: &Checked<Scatter<'_>>, target: &mut Buffer) -> Result<()> {
        self.launch();
        scatter::scatter(job, target)
    }

    fn reduce(&self, job: &Checked<Reduce<'_>>) -> Result<Buffer> {
        reduce::reduce(self.launch(), job)
    }

    fn scan(&self, job: &Checked<Scan<'_>>) -> Result<Buffer> {
        scan::scan(self.launch(), job)
    }

    fn sort(&self, job: &Checked<Sort<'_>>) -> Result<Sorted> {
        sort::sort(self.launch(), job)
    }

    fn mark(&self, source: &Source<'_>) -> Result<Buffer> {
        select::mark(self.launch(), source)
    }

    fn find(&self, job: &Checked<Find<'_>>) -> Result<Buffer> {
        select::find(self.launch(), job)
    }

    fn positions(&self, job: &Checked<Positions<'_>>) -> Result<Buffer> {
        select::positions(self.launch(), job)
    }

    fn list_marks(
        &self,
        marks: &Buffer,
        words: usize,
        width: Width,
    ) -> Result<Option<(Buffer, usize)>> {
        self.activity.note_wait();
        select::list_marks(self.launch(), marks, words, width).map(Some)
    }

    fn matmul(&self, job: &Checked<Matmul<'_>>) -> Result<Buffer> {
        matmul::matmul::<f32>(self.launch(), job)
    }

    fn complex_matmul(&self, job: &Checked<ComplexMatmul<'_>>) -> Result<Option<Buffer>> {
        Ok(matmul::complex_matmul(&self.heap, &job.product)?
            .inspect(|_| self.activity.note_launch()))
    }

    fn factor(&self, job: &Checked<Factor>, matrix: &mut Buffer) -> Result<Buffer> {
        solve::factor(self.launch(), job, 1, DType::F32, matrix)
    }

    fn substitute(&self, job: &Checked<Substitute<'_>>, sides: &mut Buffer) -> Result<()> {
        self.launch();
        solve::substitute(job, 1, DType::F32, sides)
    }

    fn matmul_any(&self, job: &Checked<MatmulAny<'_>>) -> Result<Option<Buffer>> {
        Ok(matmul::matmul_any(&self.heap, job)?.inspect(|_| self.activity.note_launch()))
    }

    fn matmul_parts(&self, job: &Checked<MatmulParts<'_>>) -> Result<Option<[Buffer; 2]>> {
        Ok(matmul::matmul_parts(&self.heap, job)?.inspect(|_| self.activity.note_launch()))
    }

    fn factor_any(
        &self,
        job: &Checked<FactorAny>,
        matrices: &mut Buffer,
    ) -> Result<Option<Buffer>> {
        solve::factor(self.launch(), &job.each, job.batch, job.dtype, matrices).map(Some)
    }

    fn reflect(&self, job: &Checked<Reflect>, panels: &mut Buffer) -> Result<Option<Buffer>> {
        solve::reflect(self.launch(), job, panels).map(Some)
    }

    fn fourier(&self, job: &Checked<Fourier<'_>>) -> Result<Option<Transformed>> {
        fourier::run(self.launch(), job)
    }

    fn substitute_any(&self, job: &Checked<SubstituteAny<'_>>, sides: &mut Buffer) -> Result<bool> {
        self.launch();
        solve::substitute(&job.each, job.batch, job.dtype, sides).map(|()| true)
    }

    fn products(&self, job: &Checked<Products<'_>>) -> Result<Option<Buffer>> {
        Ok(products::run(&self.heap, job)?.inspect(|_| self.activity.note_launch()))
    }

    fn map_many(&self, job: &Checked<MapMany<'_>>) -> Result<Option<Vec<Buffer>>> {
        map::map_many(self.launch(), job).map(Some)
    }

    fn map_rows(&self, job: &Checked<MapRows<'_>>) -> Result<Option<Vec<Buffer>>> {
        Ok(rows::map_rows(&self.heap, job)?.inspect(|_| self.activity.note_launch()))
    }

    fn long_sum(&self, job: &Checked<LongSum<'_>>) -> Result<Option<Buffer>> {
        long_sum::run(self.launch(), job).map(Some)
    }

    fn complex_dot(&self, job: &Checked<LongSum<'_>>) -> Result<Option<Buffer>> {
        job.has_products().then(|| reduce::complex_dot(self.launch(), job)).transpose()
    }

    fn sum_in_lanes(&self, job: &Checked<SumInLanes<'_>>) -> Result<Option<LaneSums>> {
        partial::sum(self.launch(), job)
    }

    fn round_lanes(&self, job: &Checked<RoundLanes<'_>>) -> Result<Option<Buffer>> {
        partial::round(self.launch(), job)
    }

    fn reduce_segments(
        &self,
        job: &Checked<ReduceSegments<'_>>,
        results: &mut Buffer,
    ) -> Result<bool> {
        self.launch();
        group::reduce_segments(job, results).map(|()| true)
    }

    fn scatter_sum(&self, job: &Checked<ScatterSum<'_>>, target: &mut Buffer) -> Result<bool> {
        let is_done = group::scatter_sum(job, target)?;
        if is_done {
            self.activity.note_launch();
        }
        Ok(is_done)
    }

    fn select(&self, job: &Checked<Select<'_>>) -> Result<Option<Buffer>> {
        /// Shorter rows are sorted as fast, and in less memory than their results take.
        const SHORTEST: usize = 12;
        (job.len >= SHORTEST).then(|| nth::select(self.launch(), job)).transpose()
    }

    fn has_halves(&self) -> bool {
        true
    }

    fn averages_in_integers(&self, axis: Axis) -> bool {
        /// With fewer elements, the further primitives cost more than they save.
        const FEWEST_ELEMENTS: usize = 1 << 12;
        axis.lines() * axis.len >= FEWEST_ELEMENTS
    }

    fn update(&self, job: &Checked<Update<'_>>, target: &mut Buffer) -> Result<bool> {
        self.launch();
        map::update(job, target).map(|()| true)
    }

    fn scatter_in_order(&self, job: &Checked<Scatter<'_>>, target: &mut Buffer) -> Result<bool> {
        if job.source.len() > Scatter::MAX_IN_ORDER {
            return Ok(false);
        }
        self.scatter(job, target).map(|()| true)
    }

    fn scatter_alike(&self, job: &Checked<Scatter<'_>>, target: &mut Buffer) -> Result<bool> {
        self.scatter(job, target).map(|()| true)
    }

    fn sort_any(&self, job: &Checked<SortAny<'_>>) -> Result<Option<Sorted>> {
        let sort = if job.width == Width::Pair { sort::sort_pairs } else { sort::sort };
        sort(self.launch(), &job.sort).map(Some)
    }

    fn join(&self, job: &Checked<Join<'_>>) -> Result<Option<Buffer>> {
        join::join(self.launch(), job).map(Some)
    }

    fn take_slices(
        &self,
        job: &Checked<Slices<'_>>,
        array: &Buffer,
        width: Width,
    ) -> Result<Option<Buffer>> {
        Ok(slices::take(&self.heap, job, array, width)?.inspect(|_| self.activity.note_launch()))
    }

    fn fill_slices(
        &self,
        job: &Checked<Slices<'_>>,
        array: &mut Buffer,
        width: Width,
        bits: u64,
    ) -> Result<bool> {
        let is_done = slices::fill(job, array, width, bits)?;
        if is_done {
            self.activity.note_launch();
        }
        Ok(is_done)
    }

    fn top_k(&self, job: &Checked<TopK<'_>>) -> Result<Option<Sorted>> {
        Ok(top_k::top_k(&self.heap, job)?.inspect(|_| self.activity.note_launch()))
    }

    fn usage(&self) -> Usage {
        self.activity.added_to(self.heap.usage())
    }

    fn release_pool(&self) -> Result<()> {
        self.heap.release();
        Ok(())
    }
}
