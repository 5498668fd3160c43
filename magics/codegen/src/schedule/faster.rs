//! Asks the resident and fused schedules for a better way through a loop.

use std::collections::BTreeSet;

use itertools::Itertools;
use syclab_lang::ir::{Buffer, BufferId, Expr, Statement};

use super::trials::Trial;
use super::{Planner, Repeat, Task, routines};
use crate::fused::{self, Run, guards};
use crate::passes::{self, Liveness, Place, buffers_among};
use crate::plain::Command;
use crate::serial::Sliced;
use crate::{Argument, Limits, Plan, Refusal, Routine, Step, resident};

/// At most this many plans are made for the turns that the first leaves over.
const MOST_REMAINDERS: usize = 2;

/// A trial of single turns must take less than this share of the time of full ones, and copy no more bytes than this.
const WORTH_TRYING: f64 = 0.85;
const MOST_COPIED: usize = 256 << 20;

#[derive(Debug)]
pub enum Faster {
    Resident(Box<Sliced>),
    /// Longest first.
    Fused(Vec<Stride>),
}

/// Tasks that stand for some whole turns.
#[derive(Debug)]
pub struct Stride {
    pub turns: u64,
    /// They leave unstored what the next turn overwrites, so there must be one.
    pub needs_follower: bool,
    /// It cannot be taken while one of these tests is true.
    pub unless: Vec<Expr>,
    /// If it is run on trial, the buffers to put back should its tasks leave or fail.
    pub protected: Option<Vec<Buffer>>,
    pub tasks: Vec<Task>,
}

#[derive(Debug)]
pub struct Choice {
    pub faster: Option<Faster>,
    /// Each schedule that does not apply, by name.
    pub refusals: Vec<(&'static str, Refusal)>,
}

impl Faster {
    /// Its routines, in sets that are of use only whole. The set that gains most is first.
    pub fn routine_sets(&self) -> Vec<Vec<&Routine>> {
        match self {
            Self::Resident(sliced) => vec![vec![&sliced.routine]],
            Self::Fused(strides) => strides.iter().map(|stride| routines(&stride.tasks)).collect(),
        }
    }
}

/// `kept` is the program's kept buffers.
pub fn choose(repeat: &Repeat, kept: &BTreeSet<BufferId>, limits: &Limits) -> Choice {
    let is_grouped = |statement: &Statement| matches!(statement, Statement::Assign(assign) if assign.groups.is_some());
    let has_groups = repeat.source.body.iter().any(|statement| statement.any(&is_grouped));
    let resident = match (has_groups, limits.tiny_tiles) {
        (true, _) => Err("a statement has work-groups of its own".into()),
        (_, true) => Err("SYCLAB_TINY_TILES asks for tiles".into()),
        _ => resident::plan(&repeat.source, &repeat.live_after, limits),
    };
    let mut refusals = match resident {
        Ok(sliced) => return Choice { faster: Some(Faster::Resident(Box::new(sliced))), refusals: Vec::new() },
        Err(refusal) => vec![("resident", refusal)],
    };
    let strider = Strider { repeat, kept, limits, planner: fused::Planner::new(limits), trial: Trial::of(repeat) };
    let strides = strider.strides().map_err(|refusal| refusals.push(("fused", refusal)));
    Choice { faster: strides.ok().map(Faster::Fused), refusals }
}

struct Strider<'a> {
    repeat: &'a Repeat,
    kept: &'a BTreeSet<BufferId>,
    limits: &'a Limits,
    planner: fused::Planner<'a>,
    trial: Trial,
}

impl Strider<'_> {
    fn strides(&self) -> Result<Vec<Stride>, Refusal> {
        let turns = self.repeat.source.turns.as_ref().and_then(Expr::scalar);
        match turns.map_or(u64::from(u16::MAX), |count| count.integer().max(1) as u64) {
            total if self.repeat.leaves() => self.until_left(total),
            1 => Ok(vec![self.counted_stride(self.repeat, 1, &[])?]),
            total => self.counted(total),
        }
    }

    fn counted(&self, total: u64) -> Result<Vec<Stride>, Refusal> {
        let (repeat, light) = (self.repeat, self.repeat.early.as_deref().unwrap_or(self.repeat));
        let followers = [&light.source.body[..], &repeat.source.body[..]];
        let first = self.counted_stride(light, total - 1, &followers)?;
        let mut left = (total - 1) % first.turns + 1;
        let mut strides = vec![first];
        // The last turn is the full body's. Where the two bodies differ, it is therefore a stride of its own.
        let last_alone = u64::from(repeat.early.is_some());
        for _ in 0..MOST_REMAINDERS {
            let followers = if repeat.early.is_some() { &followers[..] } else { &[] };
            let next = (left > last_alone).then(|| self.counted_stride(light, left - last_alone, followers));
            let Some(Ok(next)) = next else { break };
            left = (left - last_alone) % next.turns + last_alone;
            strides.push(next);
        }
        if repeat.early.is_some() {
            strides.extend(self.counted_stride(repeat, 1, &[]).ok());
        }
        Ok(strides)
    }

    fn counted_stride(&self, of: &Repeat, most: u64, followers: &[&[Statement]]) -> Result<Stride, Refusal> {
        let (body, live) = (guards::guarded(&of.source.body), buffers_among(&of.live_between));
        let (turns, protected) = (Some((of.source.counter, most)), &self.trial.needed);
        let blocked = self.planner.block_in_time(Run { turns, followers, protected, ..Run::new(&body, &live) });
        let plan =
            blocked.map_or_else(|| self.planner.split(Run { followers, ..Run::new(&of.source.body, &live) }), Ok)?;
        Ok(self.stride(plan, of, !followers.is_empty()))
    }

    /// For a loop that any turn may leave: trials while it goes on, and then turns that store everything.
    fn until_left(&self, total: u64) -> Result<Vec<Stride>, Refusal> {
        let repeat = self.repeat;
        let live = buffers_among(&(&repeat.live_between | &repeat.live_after));
        let full = self.planner.split(Run::new(&repeat.source.body, &live));
        let gains = |plan: &Plan| {
            self.limits.tiny_tiles || full.as_ref().ok().is_none_or(|full| plan.seconds < WORTH_TRYING * full.seconds)
        };
        let first = self.blocked_on_trial(total - 1).or_else(|| self.split_on_trial()).filter(gains);
        let shorter =
            first.as_ref().filter(|first| first.turns > 4).and_then(|first| self.blocked_on_trial(first.turns / 3));
        let trials = first.into_iter().chain(shorter.filter(gains)).map(|plan| self.stride(plan, repeat, true));
        let mut strides = trials.collect_vec();
        match full {
            Ok(full) => strides.push(self.stride(full, repeat, false)),
            Err(refusal) if strides.is_empty() => return Err(refusal),
            Err(_) => {}
        }
        Ok(strides)
    }

    fn blocked_on_trial(&self, most: u64) -> Option<Plan> {
        let Trial { body, ahead, follower, needed } = &self.trial;
        let (turns, coda) = (Some((self.repeat.source.counter, most)), ahead.as_ref());
        let run = Run { turns, coda, followers: &[follower], protected: needed, ..Run::new(body, needed) };
        self.planner.block_in_time(run)
    }

    /// One turn in several launches, which store only what the next turn needs.
    fn split_on_trial(&self) -> Option<Plan> {
        let Trial { body, ahead, follower, needed } = &self.trial;
        let run = (!body.iter().any(Statement::has_loop)).then(|| Run::new(body, needed))?;
        let plan = self.planner.split(Run { coda: ahead.as_ref(), followers: &[follower], ..run }).ok()?;
        let copied = self.trial.protected().into_iter().filter(|buffer| is_first_written_in_place(buffer, &plan.steps));
        let copied = copied.map(|buffer| buffer.bytes()).collect_vec();
        let seconds = plan.seconds + copied.iter().map(|&bytes| self.planner.copying(bytes)).sum::<f64>();
        (copied.iter().sum::<usize>() <= MOST_COPIED).then_some(Plan { is_trial: true, seconds, ..plan })
    }

    fn stride(&self, plan: Plan, of: &Repeat, needs_follower: bool) -> Stride {
        let (tasks, protected) =
            (tasks(&plan, of, self.kept, self.limits), plan.is_trial.then(|| self.trial.protected()));
        Stride { turns: plan.turns, needs_follower, unless: plan.unless, protected, tasks }
    }
}

fn is_first_written_in_place(buffer: &Buffer, steps: &[Step]) -> bool {
    let in_place = |step: &Step| match step {
        Step::Launch(routine) => routine.arguments.iter().find_map(|argument| match argument {
            Argument::Write(own) | Argument::Spare(own) if own == buffer => {
                Some(matches!(argument, Argument::Write(_)))
            }
            _ => None,
        }),
        Step::Statement(statement) => {
            let mut found = None;
            statement.visit(&mut |inner| {
                found = found.or(inner.written().contains(&buffer).then_some(!matches!(inner, Statement::Swap(..))));
            });
            found
        }
    };
    steps.iter().find_map(in_place).unwrap_or(false)
}

impl Repeat {
    /// Whether a turn can end other than by reaching the end of the body, or by failing.
    pub fn leaves(&self) -> bool {
        let (mut inner_labels, mut leaves) = (Vec::new(), false);
        for statement in &self.source.body {
            statement.visit(&mut |inner| match inner {
                Statement::Loop(repeat) => inner_labels.push(repeat.label),
                Statement::Block(label, _) => inner_labels.push(*label),
                Statement::Leave(label) => leaves |= !inner_labels.contains(label),
                _ => {}
            });
        }
        leaves
    }
}

fn tasks(plan: &Plan, repeat: &Repeat, kept: &BTreeSet<BufferId>, limits: &Limits) -> Vec<Task> {
    let mut planner = Planner { limits, liveness: Liveness::keeping(repeat.live_after.clone()), kept };
    let (launches, others): (Vec<_>, Vec<_>) = plan.steps.iter().partition_map(|step| match step {
        Step::Launch(routine) => itertools::Either::Left(routine),
        Step::Statement(statement) => itertools::Either::Right(statement.clone()),
    });
    let work = (repeat.work * plan.turns as f64 - super::work(&others)).max(0.0) / launches.len() as f64;
    let mut live = repeat.live_between.clone();
    let backwards = plan.steps.iter().rev().map(|step| match step {
        Step::Statement(statement) => planner.backwards_over(statement, &mut live),
        Step::Launch(routine) => {
            let line = routine.lines.last().copied().unwrap_or(repeat.source.line);
            let mut tasks = vec![Task::Commands { commands: vec![Command::Launch(routine.clone())], line, work }];
            tasks.extend(planner.frees(routine.buffers().cloned(), &live));
            live.extend(routine.buffers().map(|buffer| Place::Buffer(buffer.id)));
            live.extend(routine.values().flat_map(passes::reads));
            tasks
        }
    });
    backwards.collect_vec().into_iter().rev().flatten().collect()
}

impl Routine {
    fn values(&self) -> impl Iterator<Item = &Expr> {
        self.arguments
            .iter()
            .filter_map(|argument| if let Argument::Value(value) = argument { Some(value) } else { None })
    }
}
