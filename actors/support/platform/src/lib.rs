//! What gm asks of the operating system beyond the standard library. It depends on no other crate of gm's.

pub mod files;
pub mod overlay;
pub mod processes;
