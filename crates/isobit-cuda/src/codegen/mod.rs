//! Turning a kernel's description into code.

pub mod arguments;
pub mod compile;
pub mod disk_cache;
mod headers;
pub mod nvrtc;
mod stream_header;
