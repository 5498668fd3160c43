//! Places the barriers, and the copies from registers to local memory, as late as the statements' accesses allow.
//!
//! Nothing is outstanding where control flow branches or joins, so each straight run of statements is taken alone.

use std::collections::BTreeSet;

use itertools::Itertools;
use syclab_lang::ir::{Access, BufferId, Reduce, ReduceOp, Statement, Target};

use super::layout::{Layout, Piece, Touch};
use crate::passes::has_load;

/// What one statement touches, and what must happen round it.
#[derive(Default)]
pub struct Phase {
    /// If each work-item works out its own cells.
    pub pieces: Option<Vec<Piece>>,
    pub reads: Vec<Touch>,
    pub writes: Vec<Touch>,
    pub before: Vec<Sync>,
    /// Whether a barrier comes between the pieces' reads and their writes.
    pub waits_to_write: bool,
    pub after: Vec<Sync>,
}

pub enum Sync {
    Barrier,
    /// Copies a cell from its register to local memory.
    Publish(BufferId, usize),
}

/// Whether the reduction gives one number, which is the same in whatever order its elements are taken.
pub fn is_unordered(reduce: &Reduce) -> bool {
    let is_rounded = reduce.value.dtype().is_float() && matches!(reduce.op, ReduceOp::Sum | ReduceOp::Product);
    matches!(reduce.target, Target::Var(_)) && !is_rounded
}

impl Phase {
    /// With no barriers yet. `loads` are the statement's.
    pub fn new(statement: &Statement, loads: &[Access], layout: &Layout) -> Self {
        let pieces = match statement {
            Statement::Assign(assign) => layout.pieces(&assign.target, &assign.extents),
            Statement::Reduce(reduce) if is_unordered(reduce) => {
                loads.iter().find_map(|anchor| layout.pieces(anchor, &reduce.extents))
            }
            _ => None,
        };
        let parts = pieces.as_ref().map_or(vec![None], |pieces| pieces.iter().map(Some).collect());
        let reads = parts.iter().cartesian_product(loads).map(|(&piece, load)| layout.touch(load, piece)).collect();
        let writes = statement.written().into_iter().cartesian_product(&parts).map(|(buffer, piece)| match piece {
            Some(piece) => Touch::own(buffer.id, piece.cell),
            None => Touch::anywhere(buffer),
        });
        Self { reads, writes: writes.collect(), pieces, ..Self::default() }
    }
}

/// `phases` has one for each statement, in the order of the text.
pub fn synchronise(body: &[Statement], phases: &mut [Phase], layout: &Layout) {
    Outstanding { layout, reads: Vec::new(), writes: Vec::new(), stale: BTreeSet::new() }.body(body, phases, &mut 0);
}

/// The accesses to memory since the last barrier.
struct Outstanding<'a> {
    layout: &'a Layout,
    reads: Vec<Touch>,
    writes: Vec<Touch>,
    /// The public cells whose registers are newer than local memory.
    stale: BTreeSet<(BufferId, usize)>,
}

fn clash(earlier: &[Touch], later: &[Touch]) -> bool {
    earlier.iter().cartesian_product(later).any(|(a, b)| a.overlaps(b) && !(a.is_own() && b.is_own()))
}

impl Outstanding<'_> {
    fn body(&mut self, body: &[Statement], phases: &mut [Phase], next: &mut usize) {
        let mut last = None;
        for statement in body {
            *next += 1;
            match statement {
                Statement::Assign(_) | Statement::Reduce(_) => {
                    self.statement(statement, &mut phases[*last.insert(*next - 1)]);
                }
                Statement::Set(_, value) if !has_load(value) => {}
                _ => {
                    last.take().into_iter().for_each(|last| phases[last].after = self.settle());
                    statement.bodies().for_each(|body| self.body(body, phases, next));
                }
            }
        }
        last.into_iter().for_each(|last| phases[last].after = self.settle());
    }

    fn statement(&mut self, statement: &Statement, phase: &mut Phase) {
        let (reads, writes) = (self.in_memory(&phase.reads), self.in_memory(&phase.writes));
        if clash(&self.stale_cells(), &reads) {
            phase.before = self.publish();
        }
        if phase.pieces.is_some() {
            phase.before.extend(self.access(&reads, &[]));
            phase.waits_to_write = self.access(&[], &writes).is_some();
        } else {
            phase.before.extend(self.access(&reads, &writes));
        }
        for Touch { buffer, cell, .. } in &phase.writes {
            let held = self.layout.member(*buffer).filter(|member| member.is_held);
            self.stale
                .extend(cell.filter(|cell| held.is_some_and(|held| held.public.contains(cell))).map(|c| (*buffer, c)));
        }
        // A reduction ends with a barrier of its own.
        if let Statement::Reduce(_) = statement {
            self.barrier();
        }
    }

    /// Those that another work-item could notice.
    fn in_memory(&self, touches: &[Touch]) -> Vec<Touch> {
        let is_private = |touch: &Touch| {
            let own = self.layout.member(touch.buffer).zip(touch.cell).filter(|_| touch.is_own());
            own.is_some_and(|(member, cell)| member.is_held || !member.public.contains(&cell))
        };
        touches.iter().copied().filter(|touch| !is_private(touch)).unique().collect()
    }

    fn stale_cells(&self) -> Vec<Touch> {
        self.stale.iter().map(|&(buffer, cell)| Touch::own(buffer, cell)).collect()
    }

    /// Notes accesses, and gives the barrier that must come before them.
    fn access(&mut self, reads: &[Touch], writes: &[Touch]) -> Option<Sync> {
        let clashes = clash(&self.writes, reads) || clash(&self.writes, writes) || clash(&self.reads, writes);
        let barrier = clashes.then(|| self.barrier());
        self.reads.extend(reads);
        self.writes.extend(writes);
        barrier
    }

    fn barrier(&mut self) -> Sync {
        self.reads.clear();
        self.writes.clear();
        Sync::Barrier
    }

    fn publish(&mut self) -> Vec<Sync> {
        let barrier = self.access(&[], &self.stale_cells());
        let copies = std::mem::take(&mut self.stale).into_iter().map(|(buffer, cell)| Sync::Publish(buffer, cell));
        barrier.into_iter().chain(copies).collect()
    }

    fn settle(&mut self) -> Vec<Sync> {
        let mut syncs = self.publish();
        syncs.extend((self.reads.len() + self.writes.len() > 0).then(|| self.barrier()));
        syncs
    }
}
