//! The device itself: its memory, its queue of work, and launches.

pub mod adapter;
pub mod binder;
pub mod health;
pub mod launch;
pub mod memory;
pub mod pace;
pub mod pipeline;
pub mod queue;
pub mod serial;
pub mod transfer;
pub mod turn;
