//! Sparse matrices in compressed rows.

mod build;
mod product;
mod typed;

pub use build::AnyCsr;
pub use typed::Csr;
