//! Products of matrices, factorisations and linear systems.

use isobit::AnyArray;

use super::Table;

pub static PRODUCTS: Table = operations! { |draw|
    matmul[T: f32](a = draw.left_factor(T)?, b = draw.right_factor(&a)?) => a.matmul(&b);
    tensordot[T: f32](a = draw.operand_within(T, draw.scale.order)?, axis = draw.axis(a.shape()))
        => a.tensordot(&a, [axis], [axis]);
    matmul_complex[T: Complex32](a = draw.left_factor(T)?, b = draw.right_factor(&a)?) => a.matmul(&b);
};

pub static SOLVERS: Table = operations! { |draw|
    lu[](a = draw.square()?) => a.of::<f32>().lu();
    lu_solve[](a = draw.square()?, b = draw.right_sides(&a)?)
        => a.of::<f32>().lu()?.solve(&b.of()).map(AnyArray::from);
    solve[](a = draw.square()?, b = draw.right_sides(&a)?) => a.solve(&b);
    inv[](a = draw.square()?) => a.inv();
    cholesky[](a = draw.positive_definite()?) => a.cholesky();
    solve_triangular[](a = draw.square()?, b = draw.right_sides(&a)?, half = draw.triangle())
        => a.solve_triangular(&b, half);
};
