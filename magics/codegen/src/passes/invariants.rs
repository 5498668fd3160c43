//! Moves costly work that is the same in every turn out of its loop: reductions, and maths functions of arrays.
//!
//! Cheap values stay, since a fused loop computes them faster than it reads them. Those that the moved work needs are
//! done on both sides, and whichever nothing reads is dropped later.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use syclab_lang::ir::{Expr, Loop, Node, Program, Statement};

use super::cost::{CALL, cost};
use super::effects::{Place, Places, extents, reads, writes};
use super::liveness::Liveness;

/// The largest array that is worth holding for as long as a loop runs.
const MOST_BYTES: usize = 128 << 20;

pub fn hoist_invariants(mut program: Program) -> Program {
    let mut liveness = Liveness::new(&program);
    let live = liveness.at_end();
    hoist_in(&mut liveness, &mut program.body, live);
    program
}

fn hoist_in(liveness: &mut Liveness, body: &mut Vec<Statement>, mut live: Places) {
    if body.iter().all(|statement| statement.bodies().next().is_none()) {
        return;
    }
    for mut statement in std::mem::take(body).into_iter().rev() {
        liveness.change_bodies(&mut statement, &live, hoist_in);
        let moved = match &mut statement {
            Statement::Loop(repeat) => take_invariants(liveness.after_turn(repeat, &live), repeat),
            _ => Vec::new(),
        };
        for statement in [statement].into_iter().chain(moved.into_iter().rev()) {
            liveness.before(&statement, &mut live);
            body.push(statement);
        }
    }
    body.reverse();
}

/// A statement that gives its place the same value in every turn.
struct Invariant {
    position: usize,
    inputs: Places,
    is_moved: bool,
}

/// The statements to put before the loop. `live` is what is live between its turns.
fn take_invariants(mut live: Places, repeat: &mut Loop) -> Vec<Statement> {
    live.extend(repeat.turns.iter().flat_map(reads));
    let body = &repeat.body;
    let writers = body.iter().flat_map(writes).chain([Place::Var(repeat.counter)]).counts();
    let mut found: FxHashMap<Place, Invariant> = FxHashMap::default();
    for (position, statement) in body.iter().enumerate() {
        let Some((place, true)) = Place::written_by(statement) else { continue };
        let inputs: Places = statement.expressions().into_iter().flat_map(reads).collect();
        let is_steady = |input: &Place| !writers.contains_key(input) || found.contains_key(input);
        if writers[&place] > 1 || live.contains(&place) || !inputs.iter().all(is_steady) || !is_safe(statement) {
            continue;
        }
        // Work on a moved array takes that array's place as what the loop reads.
        let follows = |input: &Invariant| input.is_moved && extents(&body[input.position]) == extents(statement);
        let is_moved = match statement {
            Statement::Assign(assign) if assign.groups.is_none() && assign.target.buffer.bytes() <= MOST_BYTES => {
                cost(&assign.value) >= CALL || inputs.iter().filter_map(|input| found.get(input)).any(follows)
            }
            _ => matches!(statement, Statement::Reduce(_)),
        };
        found.insert(place, Invariant { position, inputs, is_moved });
    }
    let (mut needed, mut before) = (Places::new(), Vec::new());
    for (place, invariant) in found.iter().sorted_by_key(|(_, invariant)| invariant.position).rev() {
        if invariant.is_moved {
            before.push(repeat.body.remove(invariant.position));
        } else if needed.contains(place) {
            before.push(repeat.body[invariant.position].clone());
        } else {
            continue;
        }
        needed.extend(&invariant.inputs);
    }
    before.reverse();
    before
}

/// Whether it stays inside its arrays even without the checks that come before it in a turn.
fn is_safe(statement: &Statement) -> bool {
    let is_fixed = |subscript: &Expr| reads(subscript).is_empty();
    let may_stray = |node: &Expr| matches!(&**node, Node::Load(access) if !access.at.iter().all(is_fixed));
    !matches!(statement, Statement::Assign(assign) if !assign.target.at.iter().all(is_fixed))
        && !statement.expressions().iter().any(|expr| expr.any(may_stray))
}
