//! Turns array programs into schedules and SYCL text.

mod boxes;
mod copies;
pub mod cpp;
pub mod export;
pub mod fused;
mod ids;
pub mod linear;
pub mod passes;
pub mod plain;
pub mod reduce;
pub mod resident;
mod routine;
pub mod schedule;
pub mod serial;
mod target;

pub use ids::COMPLETION;
pub use routine::{Argument, Code, NAME, Plan, Range, Refusal, Routine, Step, temporary, translation_unit};
pub use target::Limits;
