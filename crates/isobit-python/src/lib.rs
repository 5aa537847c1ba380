//! `isobit._native`: the operations of `AnyArray`, for the Python package in `python/`.
//!
//! That package gives them the names, defaults and type promotion of the array API standard. `_native.pyi` has the
//! signature of each item here.

mod array;
mod call;
mod device;
mod dlpack;
mod dtype;
mod elementwise;
mod holders;
mod neighbours;
mod operations;
mod options;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("MAX_RANK", isobit::MAX_RANK)?;
    module.add("DTYPES", dtype::all(module.py())?)?;
    module.add_class::<array::Elements>()?;
    module.add_class::<device::Device>()?;
    module.add_class::<dtype::DType>()?;
    module.add_class::<elementwise::Function>()?;
    module.add_class::<holders::Groups>()?;
    module.add_class::<holders::Segments>()?;
    module.add_class::<holders::Sparse>()?;
    module.add_class::<holders::Stream>()?;
    module.add_function(wrap_pyfunction!(array::set_array_class, module)?)?;
    module.add_function(wrap_pyfunction!(call::note_fork, module)?)?;
    module.add_function(wrap_pyfunction!(device::all_devices, module)?)?;
    module.add_function(wrap_pyfunction!(dlpack::export, module)?)?;
    module.add_function(wrap_pyfunction!(dlpack::import_capsule, module)?)?;
    module.add_function(wrap_pyfunction!(elementwise::cast, module)?)?;
    module.add_function(wrap_pyfunction!(elementwise::run_traced, module)?)?;
    module.add_function(wrap_pyfunction!(elementwise::trace, module)?)?;
    operations::register(module)
}
