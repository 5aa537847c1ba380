//! The host's floating-point mode. Internal to isobit.
//!
//! Audio hosts and libraries built with fast math flush subnormals, and interval arithmetic changes
//! the rounding. The mode belongs to a thread, and a new thread inherits it. So all float work on
//! the host runs under [`with_default`], on whichever thread does it.

use std::hint::black_box;

/// Runs `body` in IEEE 754's default mode: rounding to nearest-even, with subnormals and no traps.
/// The thread then gets its own mode back, even after a panic.
///
/// `body` should not wait for rayon, or a task of the user's could run in this mode meanwhile.
#[inline(always)]
pub fn with_default<R>(body: impl FnOnce() -> R) -> R {
    let _restore = Restore::set_default();
    // The compiler takes float arithmetic to be free of side effects. Hiding what goes in and what
    // comes out keeps it from moving any across the changes of mode.
    black_box(black_box(body)())
}

/// The mode to put back, if it was not the default one.
struct Restore(Option<register::Bits>);

impl Restore {
    #[inline(always)]
    fn set_default() -> Self {
        let found = register::read();
        if found & register::MODE == register::DEFAULT {
            return Self(None);
        }
        register::write(register::DEFAULT);
        Self(Some(found))
    }
}

impl Drop for Restore {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(found) = self.0 {
            register::write(found);
        }
    }
}

/// MXCSR.
#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub type Bits = u32;
    /// The six low bits only record which exceptions have occurred.
    pub const MODE: Bits = !0x3F;
    pub const DEFAULT: Bits = 0x1F80;

    #[inline(always)]
    pub fn read() -> Bits {
        let mut bits = 0;
        // SAFETY: the instruction writes four bytes, to a local variable of that size.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags)) };
        bits
    }

    #[inline(always)]
    pub fn write(bits: Bits) {
        // SAFETY: the value is the mode that Rust assumes, or one that this thread had just before.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) };
    }
}

/// FPCR.
#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub type Bits = u64;
    pub const MODE: Bits = Bits::MAX;
    pub const DEFAULT: Bits = 0;

    #[inline(always)]
    pub fn read() -> Bits {
        let bits;
        // SAFETY: any thread may read this register.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nostack, preserves_flags)) };
        bits
    }

    #[inline(always)]
    pub fn write(bits: Bits) {
        // SAFETY: the value is the mode that Rust assumes, or one that this thread had just before.
        unsafe { asm!("msr fpcr, {}", in(reg) bits, options(nostack)) };
    }
}

/// Other processors are taken to be in the default mode.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub type Bits = u32;
    pub const MODE: Bits = Bits::MAX;
    pub const DEFAULT: Bits = 0;

    pub fn read() -> Bits {
        DEFAULT
    }

    pub fn write(_: Bits) {}
}
