//! The CUDA backend of isobit. It needs no toolkit to build: the driver and NVRTC are loaded at
//! run time, and each kernel is compiled on first use and cached on disk.
//!
//! It is internal to isobit and has no stable interface: use that crate's `cuda` feature.
//!
//! All work goes to one stream. The kernels are in `isobit-kernels`. `ops` launches them through
//! `runtime`, which has `codegen` compile them.

mod codegen;
mod ops;
mod runtime;

use std::sync::{Arc, OnceLock};

pub use cudarc;
use cudarc::driver::CudaStream;
use isobit_core::job::{
    Axis, ComplexMatmul, Factor, FactorAny, Find, Fourier, Join, Ladder, LaneSums, LongSum,
    MapMany, MapRows, Matmul, MatmulAny, MatmulParts, Positions, Products, Reduce, ReduceSegments,
    Reflect, RoundLanes, Scan, Scatter, ScatterSum, Select, Settle, Sort, SortAny, Sorted,
    StreamRows, Substitute, SubstituteAny, SumInLanes, Terms, Transformed, Update,
};
use isobit_core::{
    Activity, Backend, Buffer, Checked, DeviceInfo, DeviceKind, Error, Fallbacks, Result, Source,
    Usage, Width,
};
use isobit_gpu::interpret::{self as long, Interpreter};
use isobit_gpu::launcher::MAX_OUTPUTS;
use isobit_gpu::{
    KernelCache, Pool, fourier, group, index, line_products, long_sum, reflect, select, settle,
};

use crate::codegen::compile::{Compiler, Target};
use crate::ops::{classic, find, fold, join, lanes, linalg, map, order, scan, stream};
use crate::runtime::driver::{self, Driver, Hardware};
use crate::runtime::{foreign, launch, memory, transfer};

/// An NVIDIA GPU, of compute capability 7.5 or later.
pub struct CudaBackend {
    info: DeviceInfo,
    hardware: Hardware,
    /// `None` in a backend that only compiles.
    driver: Option<Arc<Driver>>,
    compiler: Compiler,
    kernels: KernelCache<launch::Loaded>,
    pool: Arc<Pool<memory::Block>>,
    /// Counters that a reduction's blocks take turns on. They are 0 between launches.
    tickets: memory::Block,
    /// Whether the tensor cores' `f64` sums are chains of `fma`, once a product has asked.
    cores_chain: OnceLock<bool>,
    staging: transfer::StagingPool,
    activity: Activity,
}

impl CudaBackend {
    /// How many GPUs the driver sees, or why there is no driver.
    pub fn count() -> Result<usize> {
        driver::device_count()
    }

    /// Opens GPU number `ordinal` on a stream of its own.
    pub fn open(ordinal: usize, fallbacks: Fallbacks) -> Result<Self> {
        let driver = Driver::open(ordinal)?;
        Self::new(driver.hardware()?, Some(Arc::new(driver)), fallbacks)
    }

    /// Works on a stream of the caller's, and so in its context.
    pub fn on_stream(stream: Arc<CudaStream>, fallbacks: Fallbacks) -> Result<Self> {
        // CU_STREAM_PER_THREAD, which is another stream on each thread.
        if stream.cu_stream().addr() == 2 {
            let why =
                "the per-thread stream cannot keep a device's work in order: make a new stream";
            return Err(Error::InvalidArgument(why.into()));
        }
        let driver = Driver { id: format!("cuda:{}", stream.context().ordinal()), stream };
        Self::new(driver.hardware()?, Some(Arc::new(driver)), fallbacks)
    }

    /// The stream that all work goes to.
    pub fn stream(&self) -> Result<&Arc<CudaStream>> {
        let none = || Error::Unsupported { device: self.info.id.clone(), op: "a stream" };
        self.driver.as_ref().map(|driver| &driver.stream).ok_or_else(none)
    }

    /// A backend that plans every launch and compiles its kernel for `sm_<arch>`, but runs nothing
    /// and downloads zeros. It checks the kernels where there is no GPU.
    #[doc(hidden)]
    pub fn compile_only(arch: u32, fallbacks: Fallbacks) -> Result<Self> {
        Self::new(Hardware::typical(arch), None, fallbacks)
    }

    /// The file and entry point of each kernel that is kept.
    #[doc(hidden)]
    pub fn kernels_built(&self) -> Vec<(&'static str, &'static str)> {
        self.kernels.entries()
    }

    fn for_groups(&self) -> group::Capacity {
        group::Capacity {
            cell_words: 2,
            has_fast_f64: self.hardware.fast_f64,
            splits_spans: true,
            spares_shared_memory: false,
            cache_bytes: self.hardware.cache_bytes,
        }
    }

    /// Whether a row closure can be one kernel.
    fn compiles_rows(&self, source: &Source<'_>, outputs: usize) -> bool {
        outputs <= MAX_OUTPUTS && !self.interprets(source) && !self.stores_before_folding(source)
    }

    fn new(
        mut hardware: Hardware,
        driver: Option<Arc<Driver>>,
        fallbacks: Fallbacks,
    ) -> Result<Self> {
        let id = driver.as_ref().map_or("cuda", |driver| &driver.id);
        let unavailable = |reason| Error::Unavailable { device: id.to_owned(), reason };
        if hardware.arch < 75 {
            let reason = format!("it is sm_{}, and isobit needs sm_75 or later", hardware.arch);
            return Err(unavailable(reason));
        }
        hardware.restrict(fallbacks);
        let Hardware { arch, cuda_major, fast_f64, .. } = hardware;
        let compiler = Compiler::new(Target { arch, cuda_major, fast_f64 }).map_err(unavailable)?;
        let mut info = DeviceInfo::new(id, &hardware.name, DeviceKind::Gpu);
        info.max_array_bytes = hardware.memory as u64;
        info.detail = format!("sm_{}, {}", hardware.arch, compiler.describe());
        Ok(Self {
            info,
            pool: Pool::new(hardware.memory, !fallbacks.no_pool),
            tickets: memory::Block::zeroed(driver.as_ref(), 4 * fold::TICKETS)?,
            hardware,
            driver,
            compiler,
            kernels: KernelCache::new(fallbacks),
            cores_chain: OnceLock::new(),
            staging: transfer::StagingPool::default(),
            activity: Activity::default(),
        })
    }
}

impl Backend for CudaBackend {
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
        self.driver.as_ref().map_or(Ok(()), |driver| driver.synchronize())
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
        if job.tree {
            return classic::tree(self, job);
        }
        stream::reduce(self, job)?.map_or_else(|| fold::reduce(self, job), Ok)
    }

    fn scan(&self, job: &Checked<Scan<'_>>) -> Result<Buffer> {
        if self.stores_before_folding(job.source) {
            return long::scan(self, job);
        }
        scan::scan(self, job)
    }

    fn sort(&self, job: &Checked<Sort<'_>>) -> Result<Sorted> {
        if job.heap { classic::heap(self, job) } else { order::sort(self, job, Width::Word) }
    }

    fn sort_any(&self, job: &Checked<SortAny<'_>>) -> Result<Option<Sorted>> {
        order::sort(self, &job.sort, job.width).map(Some)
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

    fn positions(&self, job: &Checked<Positions<'_>>) -> Result<Buffer> {
        index::positions(self, job)
    }

    fn matmul(&self, job: &Checked<Matmul<'_>>) -> Result<Buffer> {
        linalg::matmul(self, job)
    }

    fn complex_matmul(&self, job: &Checked<ComplexMatmul<'_>>) -> Result<Option<Buffer>> {
        linalg::complex_matmul(self, job)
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

    fn matmul_parts(&self, job: &Checked<MatmulParts<'_>>) -> Result<Option<[Buffer; 2]>> {
        linalg::matmul_parts(self, job)
    }

    fn is_fast_at(&self, terms: Terms) -> bool {
        match terms {
            Terms::F64 | Terms::F32InF64 => self.hardware.fast_f64,
            Terms::U32 | Terms::U64 | Terms::I8x4 | Terms::U8x4 => true,
            Terms::ExactF32 => false,
        }
    }

    fn settle(&self, job: &Checked<Settle<'_>>, product: &mut Buffer) -> Result<bool> {
        settle::run(self, &job.product, product, settle::Limits::of_cuda(self.hardware.fast_f64))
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
        let is_compiled = job.outputs.len() <= MAX_OUTPUTS && !self.interprets(job.source);
        is_compiled.then(|| map::map_many(self, job)).transpose()
    }

    fn map_rows(&self, job: &Checked<MapRows<'_>>) -> Result<Option<Vec<Buffer>>> {
        if !self.compiles_rows(job.source, job.outputs.len()) {
            return Ok(None);
        }
        map::map_rows(self, job)
    }

    fn stream_rows(&self, job: &Checked<StreamRows<'_>>) -> Result<Option<Vec<Buffer>>> {
        if !self.compiles_rows(job.source, job.outputs.len()) {
            return Ok(None);
        }
        stream::rows(self, job)
    }

    fn streams(&self, axis: Axis) -> bool {
        stream::prefers(self, axis)
    }

    fn sums_as_rows(&self, axis: Axis, _width: Width) -> bool {
        !self.hardware.fast_f64 && isobit_gpu::fold::has_short_lines(axis)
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

    fn join(&self, job: &Checked<Join<'_>>) -> Result<Option<Buffer>> {
        join::join(self, job).map(Some)
    }

    fn find_few(
        &self,
        job: &Checked<Find<'_>>,
        most: usize,
        width: Width,
    ) -> Result<Option<[Buffer; 2]>> {
        find::few(self, job, most, width).map(Some)
    }

    fn sum_in_lanes(&self, job: &Checked<SumInLanes<'_>>) -> Result<Option<LaneSums>> {
        if self.stores_before_folding(job.source) {
            return Ok(None);
        }
        lanes::sum_in_lanes(self, job)
    }

    fn round_lanes(&self, job: &Checked<RoundLanes<'_>>) -> Result<Option<Buffer>> {
        lanes::round_lanes(self, job).map(Some)
    }

    fn long_sum(&self, job: &Checked<LongSum<'_>>) -> Result<Option<Buffer>> {
        let capacity = long_sum::Capacity {
            threads: 1024 * self.hardware.multiprocessors,
            longest_walk: 1 << 20,
            has_fast_f64: self.hardware.fast_f64,
        };
        long_sum::run(self, job, capacity).map(Some)
    }

    fn products(&self, job: &Checked<Products<'_>>) -> Result<Option<Buffer>> {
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
        group::reduce_segments(self, job, results, self.for_groups()).map(|()| true)
    }

    fn scatter_sum(&self, job: &Checked<ScatterSum<'_>>, target: &mut Buffer) -> Result<bool> {
        if self.stores_before_folding(job.source) {
            return Ok(false);
        }
        group::scatter_sum(self, job, target, self.for_groups())
    }

    fn select(&self, job: &Checked<Select<'_>>) -> Result<Option<Buffer>> {
        select::run(self, job)
    }

    fn fourier(&self, job: &Checked<Fourier<'_>>) -> Result<Option<Transformed>> {
        let capacity = fourier::Capacity {
            tile_bytes: 32 << 10,
            trust: fourier::Trust::Full,
            needs_even_rounds: false,
        };
        fourier::run(self, job, capacity).map(Some)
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
        // Freeing memory that was borrowed and then lent retires it again.
        while foreign::free_retired() {}
        self.pool.release();
        self.staging.release();
        self.kernels.shrink();
        Ok(())
    }
}
