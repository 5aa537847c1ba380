//! Products of matrices, factorisations and linear systems.

use super::Table;

pub static PRODUCTS: Table = operations! { |draw|
    matmul[T: f32](a: T = draw.left_factor(T)?, b: T = draw.right_factor(&a)?) => a.matmul(b);
    matmul_complex[T: Complex32](a: T = draw.left_factor(T)?, b: T = draw.right_factor(&a)?)
        => a.matmul(b);
};

pub static SOLVERS: Table = operations! { |draw|
    lu[](a: f32 = draw.square()?) => a.lu();
    lu_solve[](a: f32 = draw.square()?, b: f32 = draw.right_sides(&a)?) => a.lu()?.solve(b);
    solve[](a: f32 = draw.square()?, b: f32 = draw.right_sides(&a)?) => a.solve(b);
    inv[](a: f32 = draw.square()?) => a.inv();
    cholesky[](a: f32 = draw.positive_definite()?) => a.cholesky();
    solve_triangular[](
        a: f32 = draw.square()?,
        b: f32 = draw.right_sides(&a)?,
        half = draw.triangle(),
    ) => a.solve_triangular(b, half);
};
