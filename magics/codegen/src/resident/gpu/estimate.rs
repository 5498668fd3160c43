//! Estimates the time of statements in one work-group, and as launches. Times are in cycles of an H100.

use itertools::Itertools;
use syclab_lang::ir::{Access, Assign, Buffer, Expr, Node, Reduce, Statement, Target};

use super::layout::{Layout, Touch};
use super::phases::{Phase, Sync};
use crate::fused::gpu::issue_slots;
use crate::fused::{AXES, Tap};
use crate::passes::{cost, own_loads};
use crate::reduce::LANES;
use crate::schedule::expected_turns;

/// The least that a strided statement takes.
const STATEMENT: f64 = 300.0;
/// Folding a value from each work-item.
const FOLD: f64 = 500.0;
const BARRIER: f64 = 20.0;
/// The operations that find an element of a member from its subscripts.
const LOOK_UP: f64 = 10.0;
const LAUNCH: f64 = 4500.0;
/// A turn that is fused with others takes its share of the launch, which is large in 3D, where few turns fit in one. Then
/// it waits for each statement and each operation in turn, since small grids leave most of the device idle.
const FUSED_TURN: [f64; 2] = [300.0, 2300.0];
const FUSED_STATEMENT: f64 = 100.0;
const FUSED_OPERATION: f64 = 15.0;
const READ_BACK: f64 = 25_000.0;

pub fn points(statement: &Statement) -> usize {
    match statement {
        Statement::Assign(Assign { extents, .. }) | Statement::Reduce(Reduce { extents, .. }) => {
            extents.iter().product()
        }
        _ => 1,
    }
}

/// The registers, or the banks of local memory, for one element.
pub fn words(buffer: &Buffer) -> usize {
    buffer.dtype.bytes().div_ceil(4)
}

/// Each statement in the order of the text, with how often it runs in one run of the body.
pub fn runs(body: &[Statement]) -> Vec<(&Statement, f64)> {
    let mut found = Vec::new();
    for statement in body {
        let turns = if let Statement::Loop(repeat) = statement { expected_turns(repeat) } else { 1.0 };
        found.push((statement, 1.0));
        found.extend(statement.bodies().flat_map(|body| runs(body)).map(|(inner, runs)| (inner, turns * runs)));
    }
    found
}

/// What the estimates need of a statement, whatever the layout.
pub struct Item {
    pub statement: Statement,
    pub runs: f64,
    pub loads: Vec<Access>,
    /// The operations for one element, and a scheduler's cycles for those other than loads.
    operations: f64,
    pub slots: f64,
}

impl Item {
    pub fn new(statement: &Statement, runs: f64) -> Self {
        let (expressions, mut count) = (statement.expressions(), 0);
        let mut as_tap = |node: &Expr| {
            count += 1;
            matches!(**node, Node::Load(_)).then(|| Tap { stage: count, offset: [0; AXES] }.expr(node.dtype()))
        };
        let slots = expressions.iter().map(|expr| issue_slots(&expr.rewrite(&mut as_tap))).sum();
        let operations = expressions.into_iter().map(cost).sum::<usize>() as f64;
        Self { statement: statement.clone(), runs, loads: own_loads(statement), operations, slots }
    }

    /// The buffer of each distinct load and store.
    pub fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.statement.written().into_iter().chain(self.loads.iter().map(|load| &load.buffer))
    }

    /// For one run. `local` is the buffers in local memory, members aside.
    pub fn cycles(&self, phase: &Phase, layout: &Layout, local: &[Buffer]) -> f64 {
        let sub_groups = (layout.items() / LANES) as f64;
        let syncs = phase.before.iter().chain(&phase.after).map(|sync| match sync {
            Sync::Barrier if phase.pieces.is_some() => BARRIER + sub_groups,
            Sync::Barrier => 0.0,
            Sync::Publish(buffer, _) => layout.member(*buffer).map_or(0.0, |m| words(&m.buffer) as f64) * sub_groups,
        });
        syncs.sum::<f64>()
            + if phase.pieces.is_some() { self.owned(phase, layout) } else { self.strided(layout, local) }
    }

    fn strided(&self, layout: &Layout, local: &[Buffer]) -> f64 {
        if let Statement::Swap(..) = self.statement {
            return 0.0;
        }
        let is_member = |buffer: &Buffer| layout.member(buffer.id).is_some();
        let price = |buffer: &Buffer| words(buffer) as f64 * if local.contains(buffer) { 1.0 } else { 2.0 };
        let operations = self.operations + LOOK_UP * self.buffers().filter(|buffer| is_member(buffer)).count() as f64;
        let waiting = if self.buffers().next().is_none() { operations } else { STATEMENT };
        let row = self.buffers().map(price).sum::<f64>().max(2.0 + operations / 2.5);
        // A work-group that was sized for its blocks may have too few sub-groups to hide the wait for each element.
        let row = if layout.members.is_empty() {
            row
        } else {
            row.max((40.0 + 2.0 * operations) * LANES as f64 / layout.items() as f64)
        };
        waiting + points(&self.statement).div_ceil(LANES) as f64 * row
    }

    fn owned(&self, phase: &Phase, layout: &Layout) -> f64 {
        let (pieces, sub_groups) = (phase.pieces.as_deref().unwrap_or_default(), layout.items() / LANES);
        let (fixed, looked_up): (Vec<&Touch>, _) = phase.reads.iter().partition(|touch| touch.distance.is_some());
        let (mut slots, mut traffic) = (pieces.len() as f64 * self.slots + 2.0 * looked_up.len() as f64, 0.0);
        for touch in fixed.into_iter().unique().chain(looked_up).chain(&phase.writes) {
            match layout.member(touch.buffer) {
                Some(member) if member.is_held && touch.is_own() => {}
                member => {
                    slots += 1.0;
                    traffic += member.map_or(4.0, |member| words(&member.buffer) as f64) * sub_groups as f64;
                }
            }
        }
        let (choices, extra) = match &self.statement {
            Statement::Assign(assign) => {
                let partial = pieces.iter().filter(|piece| piece.owners != piece.inside).count();
                (partial * words(&assign.target.buffer), if phase.waits_to_write { BARRIER } else { 0.0 })
            }
            _ => (6 * pieces.len(), FOLD),
        };
        let working = (slots + choices as f64) * (sub_groups.div_ceil(4) as f64 * 0.85 + 0.45);
        extra + working.max(traffic) + 0.35 * working.min(traffic)
    }
}

/// One run of the statements on the other schedules.
pub fn launched(body: &[Statement]) -> f64 {
    let is_straight = |statement: &Statement| match statement {
        Statement::Set(..) => own_loads(statement).is_empty(),
        _ => matches!(statement, Statement::Assign(_) | Statement::Swap(..)),
    };
    let is_fused = body.iter().all(is_straight);
    let is_deep =
        body.iter().any(|statement| matches!(statement, Statement::Assign(assign) if assign.extents.len() > 2));
    let one = |statement: &Statement| match statement {
        Statement::Assign(assign) if is_fused => FUSED_STATEMENT + FUSED_OPERATION * cost(&assign.value) as f64,
        Statement::Assign(_) => LAUNCH,
        Statement::Reduce(Reduce { target: Target::Buffer(_), .. }) => LAUNCH,
        Statement::Reduce(_) => LAUNCH + READ_BACK,
        Statement::Swap(..) => 0.0,
        // A loop of element statements is one launch either way, and may have a work-item for each turn.
        Statement::Loop(inner) if runs(&inner.body).iter().all(|&(statement, _)| points(statement) == 1) => {
            let one = |(statement, runs)| runs * Item::new(statement, runs).strided(&Layout::default(), &[]);
            LAUNCH
                + runs(&inner.body).into_iter().map(one).sum::<f64>()
                    * if inner.independent { 1.0 } else { expected_turns(inner) }
        }
        Statement::Loop(inner) => expected_turns(inner) * launched(&inner.body),
        _ if !own_loads(statement).is_empty() => READ_BACK,
        _ => statement.bodies().map(|body| launched(body)).sum(),
    };
    let has_launch = is_fused && body.iter().any(|statement| matches!(statement, Statement::Assign(_)));
    body.iter().map(one).sum::<f64>() + if has_launch { FUSED_TURN[usize::from(is_deep)] } else { 0.0 }
}
