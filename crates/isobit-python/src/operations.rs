//! A Python function for each operation of `AnyArray` that is not elementwise.

use isobit::{AnyArray, AnyCsr, Ddof, Error, Triangle};
use pyo3::prelude::*;

use crate::array::{Array, Elements, IntoObject};
use crate::call::call;
use crate::device::On;
use crate::dtype::{Type, scalar};
use crate::holders::{Groups, Segments, Sparse, Stream};
use crate::options::{Axes, Count, Mode, Norm, Part, Shape, Side, order, slices, transform};

/// Defines functions whose bodies run without the GIL. Names in brackets are methods that take the same arguments,
/// and the body calls each as `method`.
macro_rules! operations {
    ($([$($name:ident)*] $arguments:tt = |$method:pat_param| $body:expr;)*) => {
        $($(operations!(@one $name $arguments = { let $method = AnyArray::$name; $body });)*)*

        fn register_families(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $($(module.add_function(wrap_pyfunction!($name, module)?)?;)*)*
            Ok(())
        }
    };
    ($($name:ident $arguments:tt = $body:expr;)*) => {
        $(operations!(@one $name $arguments = $body);)*

        pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $(module.add_function(wrap_pyfunction!($name, module)?)?;)*
            module.add_function(wrap_pyfunction!(full, module)?)?;
            register_families(module)
        }
    };
    (@one $name:ident ($($argument:ident: $type:ty),*) = $body:expr) => {
        #[pyfunction]
        #[pyo3(signature = ($($argument),*))]
        fn $name(py: Python<'_>, $($argument: $type),*) -> PyResult<Py<PyAny>> {
            call(py, move || $body)?.into_object(py)
        }
    };
}

operations! {
    [copy diagonal nonzero_by_axis unique group_by inv det slogdet cholesky qr](x: Array) = |method| method(&x);
    [reshape broadcast_to tile](x: Array, shape: Shape) = |method| method(&x, shape);
    [flip squeeze fftshift ifftshift](x: Array, axes: Axes) = |method| method(&x, axes);
    [tril triu expand_dims softmax log_softmax](x: Array, number: isize) = |method| method(&x, number);
    [cumsum cumprod cummax cummin](x: Array, axis: isize) = |method| method(&x, Some(axis));
    [sum mean prod min max any all count_nonzero nansum nanmean nanmin nanmax norm median logsumexp]
        (x: Array, axes: Axes, keep: bool) = |method| method(&x, axes.keeping(keep));
    [argmin argmax](x: Array, axes: Axes, keep: bool) =
        |method| method(&x, axes.keeping(keep), isobit::DType::U64);
    [sort argsort](x: Array, axis: isize, descending: bool) = |method| method(&x, order(axis, descending));
    [matmul matmul_exact matmul_widening solve lstsq isin extract histogram](x: Array, other: Array) =
        |method| method(&x, &other);
    [compress repeat_each](x: Array, other: Array, axis: isize) = |method| method(&x, &other, axis);
    [concatenate stack](arrays: Vec<Array>, axis: isize) =
        |method| method(arrays.iter().map(|array| &array.0), axis);
    [put add_at min_at max_at](x: &Elements, indices: Array, values: Array, axis: Option<isize>, mode: Mode) =
        |method| x.write(|x| method(x, &indices, &values.0, axis, mode.0));
    [segment_sum segment_mean segment_argmin segment_argmax segment_cumsum](x: Array, segments: &Segments) =
        |method| method(&x, &segments.0);
    [segment_min segment_max](x: Array, segments: &Segments, start: Option<Array>) =
        |method| method(&x, &segments.0, start.as_deref());
    [segment_sort segment_argsort](x: Array, segments: &Segments, descending: bool) =
        |method| method(&x, &segments.0, order(0, descending));
    [group_sum group_mean group_min group_max](x: Array, groups: &Groups) = |method| method(&x, &groups.0);
    [fft ifft rfft irfft](x: Array, axes: Axes, lengths: Option<Shape>, norm: Norm) =
        |method| method(&x, transform(axes, lengths, norm));
    [fftfreq rfftfreq](device: On, len: Count, spacing: f64, dtype: Type) =
        |method| method(&device.0, len.0, spacing, dtype.0);
    [random_bits random_uniform random_normal](stream: &Stream, device: On, shape: Shape, dtype: Type) =
        |method| stream.draw(|generator| method(&device.0, generator, shape, dtype.0));
}

operations! {
    from_bytes(device: On, bytes: &[u8], dtype: Type) = AnyArray::from_bytes(&device.0, bytes, dtype.0);
    to_device(x: Array, device: On) = x.to_device(&device.0);
    indices(device: On, shape: Shape, axis: Option<isize>) =
        AnyArray::indices(&device.0, shape, axis, isobit::DType::I64);
    integer_range(device: On, start: i128, stop: i128, step: i128, dtype: Type) =
        range_of(&device.0, [start, stop, step], dtype.0);
    float_range(device: On, start: f64, stop: f64, step: f64, dtype: Type) =
        AnyArray::arange_by(&device.0, start, stop, step, dtype.0);
    linspace(device: On, start: f64, stop: f64, len: Count, has_stop: bool, dtype: Type) =
        AnyArray::linspace(&device.0, start, stop, len.0, has_stop, dtype.0);

    permute(x: Array, axes: Vec<isize>) = x.permute(axes);
    slice(x: Array, parts: Vec<Part>) = x.slice(slices(&parts));
    assign(x: &Elements, parts: Vec<Part>, values: Array) = x.write(|x| x.assign(slices(&parts), &values.0));
    assign_where(x: &Elements, mask: Array, values: Array) =
        x.write(|x| mask.select(&values.0, &*x).map(|new| *x = new));
    take(x: Array, indices: Array, axis: Option<isize>) = x.take(&indices, axis, None);
    take_along_axis(x: Array, indices: Array, axis: isize) = x.take_along_axis(&indices, axis, None);
    repeat(x: Array, count: Count, axis: Option<isize>) = x.repeat(count.0, axis);
    roll(x: Array, shift: isize, axis: Option<isize>) = x.roll(shift, axis);
    diff(x: Array, order: Count, axis: isize) = x.diff(order.0, axis);

    variance(x: Array, ddof: Count, axes: Axes, keep: bool) = x.var(Ddof(ddof.0), axes.keeping(keep));
    deviation(x: Array, ddof: Count, axes: Axes, keep: bool) = x.std(Ddof(ddof.0), axes.keeping(keep));
    quantile(x: Array, q: f64, axes: Axes, keep: bool) = x.quantile(q, axes.keeping(keep));
    top_k(x: Array, k: Count, axis: isize) = x.top_k(k.0, axis);
    searchsorted(x: Array, values: Array, side: Side) = x.searchsorted(&values, side.0);
    lexsort(keys: Vec<Array>) = isobit::lexsort(keys.iter().map(|key| &key.0)).map(AnyArray::from);
    unique_all(x: Array) = x.unique_all().map(|all| vec![all.values, all.indices, all.inverse, all.counts]);
    bincount(x: Array, min_len: Count) = x.bincount(min_len.0);
    bincount_weighted(x: Array, weights: Array, min_len: Count) = x.bincount_weighted(&weights, min_len.0);
    histogram_weighted(x: Array, edges: Array, weights: Array) = x.histogram_weighted(&edges, &weights);
    group_counts(groups: &Groups) = groups.0.counts().map(AnyArray::from);

    layer_norm(x: Array, weight: Array, bias: Array, epsilon: f32) = x.layer_norm(&weight.0, &bias.0, epsilon);
    rms_norm(x: Array, weight: Array, epsilon: f32) = x.rms_norm(&weight.0, epsilon);
    vecdot(x: Array, other: Array) = x.vecdot(&other, -1);
    tensordot(x: Array, other: Array, axes: Vec<isize>, other_axes: Vec<isize>) =
        x.tensordot(&other, axes, other_axes);
    lu(x: Array) = x.lu().and_then(|lu| Ok(vec![lu.rows().clone().into(), lu.l()?, lu.u()?]));
    solve_triangular(x: Array, b: Array, lower: bool) =
        x.solve_triangular(&b, if lower { Triangle::Lower } else { Triangle::Upper });

    sparse_from_triplets(shape: (Count, Count), rows: Array, columns: Array, values: Array) =
        AnyCsr::from_triplets([shape.0.0, shape.1.0], &rows, &columns, &values);
    sparse_from_parts(shape: (Count, Count), offsets: Array, columns: Array, values: Array) =
        AnyCsr::from_parts([shape.0.0, shape.1.0], &offsets, &columns, &values);
    sparse_parts(matrix: &Sparse) =
        Ok(vec![matrix.0.rows().offsets().into(), matrix.0.columns().into(), matrix.0.values()]);
    sparse_cast(matrix: &Sparse, dtype: Type) = matrix.0.cast(dtype.0);
    sparse_transpose(matrix: &Sparse) = matrix.0.transpose();
    sparse_to_dense(matrix: &Sparse) = matrix.0.to_dense();
    sparse_matmul(matrix: &Sparse, dense: Array) = matrix.0.matmul(&dense);

    random_integers(stream: &Stream, device: On, shape: Shape, low: i128, high: i128, dtype: Type) =
        stream.draw(|generator| AnyArray::random_integers(&device.0, generator, shape, low..high, dtype.0));
    random_permutation(stream: &Stream, device: On, len: Count) =
        stream.draw(|generator| AnyArray::random_permutation(&device.0, generator, len.0));
}

#[pyfunction]
fn full(device: On, shape: Shape, value: &Bound<'_, PyAny>, dtype: Type) -> PyResult<Py<PyAny>> {
    let (py, value) = (value.py(), scalar(value, dtype.0)?);
    call(py, move || value.full(&device.0, &shape.0))?.into_object(py)
}

/// The range with this start, stop and step, in the first type of 64 bits that holds all three.
fn range_of(
    device: &isobit::Device,
    range: [i128; 3],
    dtype: isobit::DType,
) -> isobit::Result<AnyArray> {
    match (range.map(i64::try_from), range.map(u64::try_from)) {
        ([Ok(start), Ok(stop), Ok(step)], _) => {
            AnyArray::arange_by(device, start, stop, step, dtype)
        }
        (_, [Ok(start), Ok(stop), Ok(step)]) => {
            AnyArray::arange_by(device, start, stop, step, dtype)
        }
        _ => Err(Error::InvalidArgument(format!("no integer of 64 bits holds all of {range:?}"))),
    }
}
