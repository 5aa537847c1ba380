//! Products of matrices, factorisations and linear systems.

use super::Table;

pub static PRODUCTS: Table = operations! { |draw|
    matmul[T: f32](a = draw.left_factor(T)?, b = draw.right_factor(&a)?) => a.matmul(&b);
    tensordot[T: f32](a = draw.operand_within(T, draw.scale.order)?, axis = draw.axis(a.shape()))
        => a.tensordot(&a, [axis], [axis]);
    matmul_complex[T: Complex32](a = draw.left_factor(T)?, b = draw.right_factor(&a)?) => a.matmul(&b);
    matmul_any[T: Number](a = draw.left_factor(T)?, b = draw.right_factor(&a)?) => a.matmul(&b);
    matmul_exact[T: UpToSingle](a = draw.left_factor(T)?, b = draw.right_factor(&a)?) => a.matmul_exact(&b);
    matmul_widening[T: Byte](a = draw.left_factor(T)?, b = draw.right_factor(&a)?) => a.matmul_widening(&b);
};

pub static SOLVERS: Table = operations! { |draw|
    lu[](a = draw.square()?) => a.lu();
    lu_solve[](a = draw.square()?, b = draw.right_sides(&a)?)
        => a.lu()?.solve(&b);
    solve[](a = draw.square()?, b = draw.right_sides(&a)?) => a.solve(&b);
    inv[](a = draw.square()?) => a.inv();
    cholesky[](a = draw.positive_definite()?) => a.cholesky();
    solve_triangular[](a = draw.square()?, b = draw.right_sides(&a)?, half = draw.triangle())
        => a.solve_triangular(&b, half);
    lu_batch[T: Inexact](a = draw.squares(T)?) => a.lu();
    solve_batch[T: Inexact](a = draw.squares(T)?, b = draw.right_sides(&a)?) => a.solve(&b);
    lu_with_status[T: Inexact](a = draw.squares(T)?) => a.lu_with_status();
    solve_with_status[T: Inexact](a = draw.squares(T)?, b = draw.right_sides(&a)?) => a.solve_with_status(&b);
    inv_with_status[T: Inexact](a = draw.squares(T)?) => a.inv_with_status();
    cholesky_with_status[T: Inexact](a = draw.squares(T)?) => a.cholesky_with_status();
    solve_triangular_with_status[T: Inexact](a = draw.squares(T)?, b = draw.right_sides(&a)?, half = draw.triangle())
        => a.solve_triangular_with_status(&b, half);
    qr[T: Inexact](a = draw.oblongs(T)?) => a.qr();
    lstsq[T: Inexact](a = draw.oblongs(T)?, b = draw.right_sides(&a)?) => a.lstsq(&b);
    det[T: Inexact](a = draw.squares(T)?) => a.det();
    slogdet[T: Inexact](a = draw.squares(T)?) => a.slogdet();
};
