//! A fusion on a GPU: each work-group sweeps one tile, with every stage's window in registers.
//!
//! ```text
//!                 lane 0   lane 1        lane 31      A work-item holds a block of `rows` × `columns` points
//!  sub-group 0  | # # # # | # # # # | … | # # # # |   of each slice. Neighbours along the sweep are its own older
//!               | # # # # | # # # # | … | # # # # |   slices; along the last axis they come by shuffles, and along
//!  sub-group 1  | # # # # | # # # # | … | # # # # |   the middle one through local memory. A swept 2D grid has
//!               | # # # # | # # # # | … | # # # # |   one sub-group to a work-group, and no barrier.
//! ```
//!
//! A sweep takes some steps to fill its windows. A small 2D grid is therefore quicker flat, as a single slice.
//!
//! `block` lists what a work-item holds and `step` prices it, `shape` picks the sizes, and `emit` and `transfer` write
//! the routine. Where every stage is of bytes, `words` offers the same fusion with four points to a register.
//! `division` writes float divisions with no branch in each.

mod block;
pub mod division;
mod emit;
mod shape;
mod step;
mod totals;
mod transfer;
mod words;

pub use shape::allowed_registers;
pub use step::issue_slots;

use super::Emitter;

pub const EMITTER: Emitter = Emitter {
    cost: |fusion, limits| Some(shape::choose(fusion, limits)?.seconds),
    emit: |fusion, limits| emit::routine(fusion, &shape::choose(fusion, limits).expect("it has a cost"), limits),
    depths: &[1, 2, 3, 4, 6, 8, 10, 12, 16, 24],
    most_flat: 4 << 20,
    arithmetic: |_, _| 0.0,
    launch_seconds: shape::LAUNCH_SECONDS,
    reply_seconds: 20e-6,
    bandwidth: shape::bandwidth,
};
