//! Rewrites a recorded program into one that does less, whatever the device and the schedule.
//!
//! Every pass leaves each kept buffer and variable the same, bit for bit, and events in their order.

mod cost;
mod counters;
mod dependence;
mod effects;
mod inline;
mod invariants;
mod liveness;
mod nests;
mod numbering;
mod repeats;
mod short_reductions;
mod subscripts;
#[cfg(test)]
mod tests;
mod wavefront;

use syclab_lang::ir::{Program, Statement};

pub use cost::{cost, own_cost};
pub use effects::{
    Place, Places, buffers_among, change_loads, expressions_mut, has_load, loads, own_loads, reads, writes,
};
pub use liveness::Liveness;
pub use numbering::{FIRST_BUFFER, Numbering, renumber};
pub use subscripts::{range, simplify};
pub use wavefront::skew_sweeps;

type Pass = fn(Program) -> Program;

/// These bring loops and reductions into the form of array statements.
const RESHAPING: &[Pass] = &[
    short_reductions::unroll_short_reductions,
    counters::spread_counters,
    invariants::hoist_invariants, // Before inlining, while each operation is a statement of its own.
    inline::inline_single_uses,   // Before nests: an array that lasts for one turn would tie the turns together.
    nests::flatten_nests,
];

const MERGING: &[Pass] = &[
    inline::inline_single_uses,
    inline::inline_cheap_values,
    subscripts::simplify_subscripts,
    repeats::share_reductions, // After inlining, which shows that they read the same arrays.
];

pub fn optimise(program: Program) -> Program {
    apply(MERGING, apply(RESHAPING, program))
}

fn apply(passes: &[Pass], program: Program) -> Program {
    passes.iter().fold(program, |program, pass| pass(program))
}

/// The final loop of an optimised program, alone, for the turns that another turn of the full body follows: it
/// does not keep the buffers that every turn writes before it reads them. `None` if there are no such buffers.
///
/// A failure in such a turn leaves those buffers stale.
pub fn early_turns(program: &Program) -> Option<Program> {
    let last @ Statement::Loop(repeat) = program.body.last()? else { return None };
    let kept = Liveness::new(program).at_end();
    let mut needed = kept.clone();
    Liveness::keeping(Places::new())
        .inside(repeat.label, kept, |liveness| liveness.before_all(&repeat.body, &mut needed));
    // A buffer that is overwritten in the last turn only must still be kept by a turn that leaves the loop.
    let leaves = last.any(&|statement| *statement == Statement::Leave(repeat.label));
    if leaves || program.kept_buffers.iter().all(|&buffer| needed.contains(&Place::Buffer(buffer))) {
        return None;
    }

    let vars = effects::vars_among(&needed);
    let kept_vars = vars.filter(|&var| var != repeat.counter).chain(program.kept_vars.iter().copied()).collect();
    let lighter = apply(MERGING, Program { body: vec![last.clone()], kept_buffers: buffers_among(&needed), kept_vars });
    (!lighter.body.is_empty()).then_some(lighter)
}
