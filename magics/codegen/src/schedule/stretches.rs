//! Statements outside any loop, as loops of one turn. The faster schedules can then take the turns of a loop that the
//! evaluator runs one by one.

use std::sync::Arc;

use itertools::Itertools;
use syclab_lang::ir::{DType, Expr, Loop, Program, Statement};

use super::{Planner, Repeat, Task, Way, work};
use crate::Limits;
use crate::ids::{Ids, Labels};

/// The array statements that a stretch must have.
const FEWEST: usize = 3;

fn is_straight(statement: &Statement) -> bool {
    !statement.any(&|inner| matches!(inner, Statement::Loop(_) | Statement::Upload(..)))
}

/// As `tasks`, with each long stretch as a loop.
pub fn tasks_in_stretches(program: &Program, limits: &Limits) -> Vec<Task> {
    let mut planner = Planner::new(program, &program.kept_buffers, limits);
    let (mut live, mut backwards) = (planner.liveness.at_end(), Vec::new());
    let chunks = program.body.chunk_by(|a, b| is_straight(a) && is_straight(b)).collect_vec();
    for (number, body) in chunks.into_iter().enumerate().rev() {
        // A failure ends the program inside the stretch.
        let (after, lines) =
            (&live | &planner.liveness.at_end(), body.iter().filter_map(Statement::line).collect_vec());
        let tasks = planner.body(body, live.clone());
        planner.liveness.before_all(body, &mut live);
        if lines.len() < FEWEST {
            backwards.push(tasks);
            continue;
        }
        let source = Loop {
            label: Labels::Stretches.label(number),
            counter: Ids::Stretches.var(0, DType::I64),
            turns: Some(Expr::int(1)),
            independent: false,
            body: body.into(),
            line: lines[0],
        };
        let (way, live_between) = (Way::Tasks(tasks), after.clone());
        let repeat =
            Repeat { source, way, early: None, live_after: after, live_between, is_counted: true, work: work(body) };
        backwards.push(vec![Task::Loop(Arc::new(repeat))]);
    }
    super::with_early_turns(backwards.into_iter().rev().flatten().collect(), program, limits)
}

impl Repeat {
    pub fn is_stretch(&self) -> bool {
        Labels::Stretches.has(self.source.label)
    }
}
