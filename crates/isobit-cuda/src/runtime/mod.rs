//! The device itself: its memory, its queue of work, and launches.

pub mod bind;
pub mod driver;
pub mod foreign;
pub mod launch;
pub mod memory;
pub mod transfer;
