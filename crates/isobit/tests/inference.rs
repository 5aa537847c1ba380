//! Programs that compile only while the compiler can infer a type from isobit's signatures.

use isobit::{Device, Result, fuse, map};

#[test]
fn a_tuple_of_inputs_shows_that_its_members_are_arrays() -> Result<()> {
    let product = |a, b| -> Result<_> {
        let product = map((a, b), |a, b| a * b)?;
        Ok((product.to_vec()?, a.len()))
    };
    let a = Device::cpu().array(&[2.0f32, 3.0])?;
    let doubled = fuse(&a, |a| a * 2.0)?;
    assert_eq!(product(&a, &*doubled)?, (vec![8.0, 18.0], 2));
    Ok(())
}

#[test]
fn a_slice_of_fused_inputs_shows_the_type_of_its_elements() -> Result<()> {
    let a = Device::cpu().array(&[2.0f32, 3.0])?;
    let terms = [fuse(&a, |a| a * 2.0)?, fuse(&a, |a| a + 1.0)?];
    let difference = map(&terms[..], |terms| terms[0] - terms[1])?;
    assert_eq!(difference.to_vec()?, [1.0, 2.0]);
    Ok(())
}
