//! The fused schedule: a run of statements, or several turns of a loop, as one launch over overlapping tiles.
//!
//! `plan` finds the runs. For each, `analyse` gives a `Fusion`, which knows no device: `grid` lays the arrays on one
//! grid, `record` makes a stage of each statement, and `draft` simplifies the stages. `late` sets aside what must wait for
//! the launch's reductions, such as `guards`. An emitter writes the routine.

mod analyse;
mod bounds;
mod branches;
mod cpu;
mod draft;
mod fusion;
pub mod gpu;
mod grid;
pub mod guards;
mod late;
mod plan;
mod record;
mod region;
#[cfg(test)]
mod tests;

pub use analyse::{Misfit, Run, fuse};
pub use bounds::narrow;
pub use cpu::EMITTER as CPU;
pub use fusion::{Destination, Field, Fold, Formula, Fusion, Source, Stage, StageId, Store, Tap, coordinate};
pub use plan::{Emitter, Planner};
pub use region::{AXES, LAST, MIDDLE, Point, Region, SWEEP};
