//! Drives one loop: picks the way through each turn or stride, and changes over when a better one has compiled.

use std::sync::Arc;
use std::time::Instant;

use syclab_codegen::Routine;
use syclab_codegen::schedule::{Faster, Repeat, Way};
use syclab_lang::ir::{Expr, Scalar, Stop};
use syclab_runtime::Result;

use super::walk::{Flow, LOOK_AROUND, Walk};

/// Where a loop is.
pub(super) struct Position {
    pub turn: u64,
    pub total: Option<u64>,
    pub is_outermost: bool,
}

impl Position {
    pub fn left(&self) -> u64 {
        self.total.unwrap_or(i64::MAX as u64) - self.turn
    }
}

impl Walk<'_> {
    pub(super) fn repeat(&mut self, repeat: &Arc<Repeat>) -> Result<Flow> {
        let total = repeat.source.turns.as_ref().map(|turns| self.evaluate(turns)).transpose()?;
        let total = total.map(|total| total.integer().max(0) as u64);
        let mut position =
            Position { turn: 0, total, is_outermost: self.outer_turns.is_none() && !repeat.is_stretch() };
        let flow = self.turns(repeat, &mut position);
        self.last_turns.insert(repeat.source.label, position.turn);
        if position.is_outermost {
            self.outer_turns = None;
            self.watch.progress(position.turn, total);
        }
        flow
    }

    fn turns(&mut self, repeat: &Arc<Repeat>, position: &mut Position) -> Result<Flow> {
        // With how many of its sets of routines are known to be loaded, counting from the first.
        let (mut faster, mut ready, mut looked) = (None, 0, None);
        // Whether the last turn left something for the next to store.
        let mut owes_turn = false;
        // A trial that reached `end` has been abandoned. And the loop is likely to end where it did last time.
        let (mut end, last_end) = (u64::MAX, self.last_turns.get(&repeat.source.label).copied().unwrap_or(0));
        while position.left() > 0 {
            let mut left = position.left();
            if position.is_outermost {
                self.outer_turns = Some(position.turn);
                match (self.pace.is_interrupted(), owes_turn) {
                    (true, false) => return Ok(Flow::Stopped(Stop::Interrupted { turns: position.turn })),
                    (true, true) => {
                        self.pace.renew_patience();
                        left = 1;
                    }
                    (false, _) => {}
                }
            } else if let Some(turns) = self.outer_turns.filter(|_| !owes_turn && self.pace.is_overdue()) {
                return Ok(Flow::Stopped(Stop::InterruptedInTurn { turns, line: self.line }));
            }
            self.look_around(position);
            if looked.replace(self.next_look) != Some(self.next_look) {
                faster = self.planned.faster(repeat);
                let sets = faster.map(Faster::routine_sets).unwrap_or_default();
                ready = sets.iter().take_while(|set| set.iter().all(|routine| self.is_usable(routine))).count();
            }
            let (before, mut is_faster) = (position.turn, ready > 0);
            self.last_read = None;
            let flow = match (faster.filter(|_| is_faster), &repeat.way) {
                (Some(Faster::Resident(sliced)), _) | (_, Way::Sliced(sliced)) => {
                    owes_turn = false;
                    self.slice(repeat, sliced, position, left)?
                }
                (_, Way::Tasks(body)) => {
                    let strides = if let Some(Faster::Fused(strides)) = faster { &strides[..ready] } else { &[] };
                    self.values.set(repeat.source.counter, Scalar::I64(position.turn as i64));
                    let stride = strides.iter().find(|stride| {
                        let is_clear = |test: &Expr| self.evaluate(test).is_ok_and(|holds| !holds.is_true());
                        let past = position.turn + stride.turns + u64::from(stride.needs_follower);
                        let may_fail = past >= end || (position.turn + 1..=past).contains(&last_end);
                        past - position.turn <= left
                            && !(may_fail && stride.protected.is_some())
                            && stride.unless.iter().all(is_clear)
                    });
                    is_faster = stride.is_some();
                    let (tasks, turns, owes) = match (stride, repeat.early.as_ref().map(|early| &early.way)) {
                        (Some(stride), _) => (&stride.tasks, stride.turns, stride.needs_follower),
                        (None, Some(Way::Tasks(early))) if left > 1 => (early, 1, true),
                        _ => (body, 1, false),
                    };
                    let flow = match stride.and_then(|stride| stride.protected.as_ref()) {
                        Some(protected) => self.on_trial(tasks, protected)?,
                        None => Some(self.tasks(tasks)?),
                    };
                    let Some(flow) = flow else {
                        end = position.turn + turns + u64::from(owes);
                        continue;
                    };
                    (position.turn, owes_turn) = (position.turn + turns, owes);
                    flow
                }
            };
            self.counts.turns.entry(repeat.source.label).or_default()[usize::from(is_faster)] += position.turn - before;
            if !matches!(flow, Flow::Next) {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    /// Whether it is loaded, and the device can take its launch.
    fn is_usable(&mut self, routine: &Routine) -> bool {
        self.routines.has(routine) && self.routines.check(routine, &self.queue.device()).is_ok()
    }

    /// At the pace so far. A loop with no known end is taken to be a fifth done.
    fn seconds_left(&self) -> f64 {
        // The first turns also pay for touching fresh memory.
        const SETTLED: f64 = 0.06;
        match self.started.elapsed().as_secs_f64() {
            elapsed if self.share_done > 0.0 && elapsed > SETTLED => elapsed * (1.0 / self.share_done - 1.0),
            elapsed if elapsed > SETTLED => 4.0 * elapsed,
            elapsed => elapsed,
        }
    }

    fn look_around(&mut self, position: &Position) {
        let now = Instant::now();
        if position.is_outermost {
            self.share_done = position.total.map_or(0.0, |total| position.turn as f64 / total as f64);
        }
        if self.awaits_routines && now >= self.next_look {
            self.compiling = self.compiling.or_else(|| self.planned.consider(self.seconds_left()));
            let runs = self.planned.runs_to_go_by();
            self.awaits_routines = self.compiling.is_none_or(|choices| choices.advance(self.routines, runs));
            self.next_look = now + LOOK_AROUND;
        }
        if position.is_outermost && now >= self.next_report {
            self.watch.progress(position.turn, position.total);
            self.next_report = now + LOOK_AROUND;
        }
    }
}
