//! The wgpu backend of isobit, for Vulkan, Metal and DX12. It needs neither subgroups nor 64-bit
//! types, and trusts the adapter's float unit only as far as a probe at start-up confirms it.
//!
//! It is internal to isobit and has no stable interface: use that crate's `wgpu` feature.
//!
//! The shaders are in `isobit-shaders`. `ops` dispatches them through `runtime`, which has `codegen`
//! render them.

mod codegen;
mod ops;
mod pretend;
mod runtime;

use std::sync::Arc;

use isobit_core::job::{
    Axis, Factor, FactorAny, Find, Fourier, Join, Ladder, LongSum, MapMany, MapRows, Matmul,
    MatmulAny, Positions, Products, Reduce, ReduceMany, ReduceSegments, Reflect, Scan, Scatter,
    ScatterSum, Select, Settle, Sort, SortAny, Sorted, Substitute, SubstituteAny, Terms,
    Transformed, Update,
};
use isobit_core::{
    Activity, Backend, Buffer, Checked, DeviceInfo, DeviceKind, Error, Fallbacks, Result, Source,
    Usage, Width, float_mode,
};
use isobit_gpu::interpret::{self as long, Interpreter};
use isobit_gpu::tiles::Tiles;
use isobit_gpu::{
    KernelCache, Pool, group, index, line_products, long_sum, outputs, reflect, select, settle,
};
pub use wgpu;
#[doc(hidden)]
pub use {
    codegen::render::Binding, codegen::render::Shader, codegen::tiers::Tiers, pretend::Pretence,
};

use crate::codegen::render;
use crate::ops::{
    classic, fourier, join, linalg, map, order, probe, product_probe, reduce, scan, single_pass,
};
use crate::runtime::launch::MAX_ELEMENTS;
use crate::runtime::{adapter, health, memory, pace, pipeline, queue, serial, transfer};

const FOR_GROUPS: group::Capacity = group::Capacity {
    cell_words: 1,
    has_fast_f64: false,
    splits_spans: false,
    spares_shared_memory: true,
    cache_bytes: 0,
};

/// A wgpu device.
pub struct WgpuBackend {
    info: DeviceInfo,
    limits: wgpu::Limits,
    tiers: Tiers,
    products: product_probe::Verdicts,
    /// Whether subgroups can be used, and always have 32 threads.
    warps: bool,
    /// Whether it is under the `baseline` fallback, in which single passes are made to take theirs.
    is_baseline: bool,
    /// Whether shaders may go through FXC.
    dx12: bool,
    queue: queue::Queue,
    pace: pace::Pace,
    compiler: render::Compiler,
    kernels: KernelCache<pipeline::Pipeline>,
    pool: Arc<Pool<wgpu::Buffer>>,
    staging: transfer::Staging,
    activity: Activity,
}

impl WgpuBackend {
    /// The kind of each adapter, real GPUs first, or why there is none.
    pub fn list() -> Result<Vec<DeviceKind>> {
        Ok(float_mode::with_default(adapter::all)?.iter().map(adapter::kind).collect())
    }

    /// Opens adapter number `ordinal` of [`list`](Self::list), with all of its limits.
    pub fn open(ordinal: usize, fallbacks: Fallbacks) -> Result<Self> {
        let id = format!("wgpu:{ordinal}");
        // A software adapter's threads inherit the floating-point mode.
        let (adapter, device, queue) = float_mode::with_default(|| adapter::open(&id, ordinal))?;
        let backend = Self::new(id, &adapter, device, queue, fallbacks)?;
        backend.queue.watch_device();
        Ok(backend)
    }

    /// Works on a device of the caller's, which keeps its own error handlers.
    pub fn on_device(
        adapter: &wgpu::Adapter,
        device: wgpu::Device,
        queue: wgpu::Queue,
        fallbacks: Fallbacks,
    ) -> Result<Self> {
        Self::new("wgpu".into(), adapter, device, queue, fallbacks)
    }

    fn new(
        id: String,
        adapter: &wgpu::Adapter,
        device: wgpu::Device,
        queue: wgpu::Queue,
        fallbacks: Fallbacks,
    ) -> Result<Self> {
        let limits = adapter::usable_limits(&id, device.limits(), fallbacks)?;
        let about = adapter.get_info();
        let has_f64 = device.features().contains(wgpu::Features::SHADER_F64);
        let has_int64 = device.features().contains(wgpu::Features::SHADER_INT64);
        let sizes = [about.subgroup_min_size, about.subgroup_max_size];
        let warps = device.features().contains(adapter::SUBGROUPS)
            && sizes == [32; 2]
            && !fallbacks.baseline;
        let kind = adapter::kind(adapter);
        let mut info = DeviceInfo::new(&id, about.name, kind);
        info.max_array_bytes = memory::largest_array(&limits);
        let mut backend = Self {
            pool: Pool::new(info.max_array_bytes as usize, !fallbacks.no_pool),
            info,
            limits,
            warps,
            is_baseline: fallbacks.baseline,
            dx12: about.backend == wgpu::Backend::Dx12,
            tiers: Tiers::default(),
            products: product_probe::Verdicts::default(),
            queue: queue::Queue::new(health::Watched::new(id, device, queue, kind)),
            pace: pace::Pace::new(kind, fallbacks),
            compiler: render::Compiler::default(),
            kernels: KernelCache::new(fallbacks),
            staging: transfer::Staging::default(),
            activity: Activity::default(),
        };
        // Vulkan and DX12 report a GPU's lost work themselves, and counting costs a little time.
        let reports_losses = matches!(about.backend, wgpu::Backend::Vulkan | wgpu::Backend::Dx12);
        if !reports_losses || kind != DeviceKind::Gpu || fallbacks.baseline {
            let counter = pipeline::build(&backend, &serial::kernel())?;
            let create = || serial::Serial::new(&backend.queue.device, counter.raw);
            backend.queue.serial = Some(backend.queue.guarded(0, create)?);
        }
        if !fallbacks.integer {
            // Elsewhere the type is often emulated, and FXC has none.
            backend.tiers.int64 = has_int64 && about.backend == wgpu::Backend::Vulkan;
            let try_f64 = has_f64 && !fallbacks.no_f64;
            backend.tiers = float_mode::with_default(|| probe::run(&backend, try_f64))?;
        }
        backend.info.detail =
            format!("{}, {} {}, {}", about.backend, about.driver, about.driver_info, backend.tiers);
        backend.pool.release();
        Ok(backend)
    }

    /// The device and queue that all work goes to.
    pub fn device(&self) -> (&wgpu::Device, &wgpu::Queue) {
        (&self.queue.device, &self.queue.raw)
    }

    fn compiles_slowly(&self) -> bool {
        self.is_software() || self.dx12
    }

    fn is_software(&self) -> bool {
        self.info.kind == DeviceKind::Software
    }
}

impl Backend for WgpuBackend {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn alloc(&self, bytes: usize) -> Result<Buffer> {
        memory::alloc(self, bytes)
    }

    fn upload(&self, data: &[u8]) -> Result<Buffer> {
        transfer::upload(self, data)
    }

    fn download(&self, buffer: &Buffer, offset: usize, out: &mut [u8]) -> Result<()> {
        self.activity.note_wait();
        transfer::download(self, buffer, offset, out)
    }

    fn synchronize(&self) -> Result<()> {
        self.activity.note_wait();
        transfer::synchronize(self)
    }

    fn map(&self, source: &Source<'_>, width: Width) -> Result<Buffer> {
        if self.interprets(source) {
            return long::map(self, source, width);
        }
        map::map(self, source, width)
    }

    fn scatter(&self, job: &Checked<Scatter<'_>>, target: &mut Buffer) -> Result<()> {
        map::scatter(self, job, target)
    }

    fn reduce(&self, job: &Checked<Reduce<'_>>) -> Result<Buffer> {
        if self.stores_before_folding(job.source) {
            return long::reduce(self, job);
        }
        if job.tree { classic::tree(self, job) } else { reduce::reduce(self, job) }
    }

    fn scan(&self, job: &Checked<Scan<'_>>) -> Result<Buffer> {
        if self.stores_before_folding(job.source) {
            return long::scan(self, job);
        }
        scan::scan(self, job)
    }

    fn sort(&self, job: &Checked<Sort<'_>>) -> Result<Sorted> {
        if job.heap { classic::heap(self, job) } else { order::sort(self, job) }
    }

    fn mark(&self, source: &Source<'_>) -> Result<Buffer> {
        if self.stores_before_folding(source) {
            return long::mark(self, source);
        }
        index::mark(self, source)
    }

    fn find(&self, job: &Checked<Find<'_>>) -> Result<Buffer> {
        match job.texture_run {
            Some(run) => classic::texture(self, job, run as usize),
            None => index::find(self, job),
        }
    }

    fn find_few(
        &self,
        job: &Checked<Find<'_>>,
        most: usize,
        width: Width,
    ) -> Result<Option<[Buffer; 2]>> {
        // lavapipe ends a thread's loops after 65,535 rounds, which a long pattern and many fallbacks could pass.
        let may_run_long = self.is_software() && job.pattern.len() > 4;
        (!may_run_long).then(|| single_pass::find_few(self, job, most, width)).transpose()
    }

    fn positions(&self, job: &Checked<Positions<'_>>) -> Result<Buffer> {
        Error::limit(
            "the number of bits on wgpu",
            32 * job.words,
            MAX_ELEMENTS,
            "work in smaller pieces",
        )?;
        index::positions(self, job)
    }

    fn matmul(&self, job: &Checked<Matmul<'_>>) -> Result<Buffer> {
        linalg::matmul(self, job)
    }

    fn factor(&self, job: &Checked<Factor>, matrix: &mut Buffer) -> Result<Buffer> {
        linalg::factor(self, job, matrix)
    }

    fn substitute(&self, job: &Checked<Substitute<'_>>, sides: &mut Buffer) -> Result<()> {
        linalg::substitute(self, job, sides)
    }

    fn matmul_any(&self, job: &Checked<MatmulAny<'_>>) -> Result<Option<Buffer>> {
        linalg::matmul_any(self, job)
    }

    fn is_fast_at(&self, terms: Terms) -> bool {
        match terms {
            // A software adapter that is told to fall back takes the way of the GPUs that are, so that it is tested.
            Terms::F64 | Terms::F32InF64 if self.is_software() => self.is_baseline,
            Terms::F64 | Terms::F32InF64 => self.tiers.exact_f64 && self.tiers.full_rate_f64,
            Terms::U32 | Terms::U64 | Terms::I8x4 | Terms::U8x4 => true,
            Terms::ExactF32 => false,
        }
    }

    fn settle(&self, job: &Checked<Settle<'_>>, product: &mut Buffer) -> Result<bool> {
        // lavapipe ends a thread's loops after 65,535 rounds, and longer ones could outlast a GPU's watchdog.
        let threads = self.limits.max_compute_invocations_per_workgroup.min(512) as usize;
        let limits = settle::Limits { rounds: 60_000, threads, tries_doubles: false };
        settle::run(self, &job.product, product, limits)
    }

    fn factor_any(
        &self,
        job: &Checked<FactorAny>,
        matrices: &mut Buffer,
    ) -> Result<Option<Buffer>> {
        linalg::factor_any(self, job, matrices).map(Some)
    }

    fn substitute_any(&self, job: &Checked<SubstituteAny<'_>>, sides: &mut Buffer) -> Result<bool> {
        linalg::substitute_any(self, job, sides).map(|()| true)
    }

    fn reflect(&self, job: &Checked<Reflect>, panels: &mut Buffer) -> Result<Option<Buffer>> {
        reflect::run(self, job, panels).map(Some)
    }

    fn ladder(&self, job: &Checked<Ladder<'_>>) -> Result<Option<Buffer>> {
        classic::ladder(self, job).map(Some)
    }

    fn map_many(&self, job: &Checked<MapMany<'_>>) -> Result<Option<Vec<Buffer>>> {
        let is_compiled =
            self.can_store(job.source, job.outputs.len()) && !self.interprets(job.source);
        // Transposed halves are stored sooner as words, for which `map` has tiles.
        let suits = is_compiled && Tiles::of_halves(job).is_none();
        suits.then(|| outputs::map_many(self, job)).transpose()
    }

    fn map_rows(&self, job: &Checked<MapRows<'_>>) -> Result<Option<Vec<Buffer>>> {
        if !self.can_store(job.source, job.outputs.len())
            || self.interprets(job.source)
            || self.stores_before_folding(job.source)
        {
            return Ok(None);
        }
        map::map_rows(self, job)
    }

    fn reduce_many(&self, job: &Checked<ReduceMany<'_>>) -> Result<Option<Buffer>> {
        if self.stores_before_folding(job.source) {
            return Ok(None);
        }
        reduce::reduce_many(self, job)
    }

    fn streams(&self, axis: Axis) -> bool {
        map::is_too_long_to_hold(axis)
    }

    fn sums_as_rows(&self, axis: Axis, width: Width) -> bool {
        // In the integer tier, a row's sum has no fast first try.
        self.tiers.hardware && map::sums_faster_than_bins(axis, width)
    }

    fn sort_any(&self, job: &Checked<SortAny<'_>>) -> Result<Option<Sorted>> {
        // A workgroup for each shorter row would be mostly idle.
        let is_long = job.sort.len > Sort::MAX_ROW;
        is_long.then(|| order::radix_sort(self, &job.sort, job.width)).transpose()
    }

    fn join(&self, job: &Checked<Join<'_>>) -> Result<Option<Buffer>> {
        join::join(self, job)
    }

    fn update(&self, job: &Checked<Update<'_>>, target: &mut Buffer) -> Result<bool> {
        if self.interprets(job.source) {
            return Ok(false);
        }
        map::update(self, job, target).map(|()| true)
    }

    fn scatter_in_order(&self, job: &Checked<Scatter<'_>>, target: &mut Buffer) -> Result<bool> {
        index::scatter_in_order(self, job, target)
    }

    fn scatter_alike(&self, job: &Checked<Scatter<'_>>, target: &mut Buffer) -> Result<bool> {
        map::scatter(self, job, target).map(|()| true)
    }

    fn long_sum(&self, job: &Checked<LongSum<'_>>) -> Result<Option<Buffer>> {
        // lavapipe ends a thread's loops after 65,535 rounds.
        let threads = if self.is_software() { 1 << 11 } else { 1 << 17 };
        let capacity = long_sum::Capacity { threads, longest_walk: 2048, has_fast_f64: false };
        long_sum::run(self, job, capacity).map(Some)
    }

    fn products(&self, job: &Checked<Products<'_>>) -> Result<Option<Buffer>> {
        Error::limit(
            "the number of elements on wgpu",
            job.axis.lines() * job.axis.len,
            MAX_ELEMENTS,
            "work in smaller pieces",
        )?;
        line_products::run(self, job)
    }

    fn reduce_segments(
        &self,
        job: &Checked<ReduceSegments<'_>>,
        results: &mut Buffer,
    ) -> Result<bool> {
        if self.stores_before_folding(job.source) {
            return Ok(false);
        }
        group::reduce_segments(self, job, results, FOR_GROUPS).map(|()| true)
    }

    fn scatter_sum(&self, job: &Checked<ScatterSum<'_>>, target: &mut Buffer) -> Result<bool> {
        if self.stores_before_folding(job.source) {
            return Ok(false);
        }
        group::scatter_sum(self, job, target, FOR_GROUPS)
    }

    fn select(&self, job: &Checked<Select<'_>>) -> Result<Option<Buffer>> {
        select::run(self, job)
    }

    fn fourier(&self, job: &Checked<Fourier<'_>>) -> Result<Option<Transformed>> {
        fourier::run(self, job)
    }

    fn has_halves(&self) -> bool {
        true
    }

    fn usage(&self) -> Usage {
        let mut usage = self.activity.added_to(self.pool.usage());
        usage.kernels = self.kernels.built();
        usage.staging_bytes = self.staging.bytes();
        usage
    }

    fn release_pool(&self) -> Result<()> {
        self.pool.release();
        self.staging.release();
        self.kernels.shrink();
        self.queue.free_dropped()
    }
}
