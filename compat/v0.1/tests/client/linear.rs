//! Products and solvers, on inputs for which every step of the recipes is exact.

use isobit::{Array, Complex32, Device, Lu, Result, Triangle};

use crate::{check, matrix};

on_both_backends!(products, factors, triangles);

fn products(device: &Device) -> Result<()> {
    let a = matrix(device, 2, &[1.0f32, 2.0, 3.0, 4.0])?;
    check(a.matmul(&a.t()), &[5.0, 11.0, 11.0, 25.0]);
    check(a.matmul(&device.array(&[1.0, -1.0])?), &[-1.0, -1.0]);
    let z = device.full([1, 1], Complex32::new(1.0, 2.0))?;
    check(z.matmul(&z), &[Complex32::new(-3.0, 4.0)]);

    // Unlike `dot`, the product rounds at each term, and so loses the 1.
    let row = matrix(device, 1, &[1e30f32, 1.0, -1e30])?;
    check(row.matmul(&device.ones([3, 1])?), &[0.0]);
    Ok(())
}

fn factors(device: &Device) -> Result<()> {
    let a = matrix(device, 2, &[1.0f32, 3.0, 2.0, 2.0])?;
    let b = device.array(&[7.0, 6.0])?;
    let lu: Lu = a.lu()?;
    check(lu.l(), &[1.0, 0.0, 0.5, 1.0]);
    check(lu.u(), &[2.0, 2.0, 0.0, 2.0]);
    let rows: &Array<u32> = lu.rows();
    assert_eq!(rows.to_vec()?, [1, 0]);
    check(lu.solve(&b), &[1.0, 2.0]);
    check(a.solve(&b), &[1.0, 2.0]);
    check(a.inv(), &[-0.5, 0.75, 0.5, -0.25]);
    check(matrix(device, 2, &[4.0f32, 2.0, 2.0, 10.0])?.cholesky(), &[2.0, 0.0, 1.0, 3.0]);
    Ok(())
}

fn triangles(device: &Device) -> Result<()> {
    let a = matrix(device, 2, &[2.0f32, 8.0, 1.0, 4.0])?;
    let b = device.array(&[2.0, 9.0])?;
    for half in [Triangle::Lower, Triangle::Upper] {
        let expected = match half {
            Triangle::Lower => [1.0, 2.0],
            Triangle::Upper => [-8.0, 2.25],
        };
        check(a.solve_triangular(&b, half), &expected);
    }
    Ok(())
}
