//! Splits statements into runs that are worth fusing, and picks how many turns of a loop go into one launch.
//!
//! The choices rest on estimates of time, which the emitter for the device makes. Nothing is tried out.

use std::collections::BTreeSet;

use itertools::Itertools;
use syclab_lang::ir::{Assign, BufferId, Statement};

use super::analyse::{Misfit, Run, fuse};
use super::fusion::{Fold, Fusion};
use super::{guards, late};
use crate::copies::{self, Kept};
use crate::ids::COMPLETION;
use crate::passes::{Liveness, Place, buffers_among, has_load, loads};
use crate::reduce;
use crate::routine::{Plan, Refusal, Routine, Step};
use crate::target::Limits;

/// The longest run that is analysed, counting each turn's statements. It bounds the time to plan and to compile.
const MOST_STATEMENTS: usize = 400;

/// The most bytes that the turns of one launch leave in bands.
const MOST_BAND_BYTES: f64 = 128e6;

/// About this many turns of a loop are taken to be left when a trial starts. Those of its last trial are run twice.
const TURNS_AHEAD: f64 = 100.0;

/// How one kind of device runs a fusion.
pub struct Emitter {
    /// The estimated seconds of a launch, or nothing if the fusion is too large.
    pub cost: fn(&Fusion, &Limits) -> Option<f64>,
    /// For a fusion that has a cost.
    pub emit: fn(&Fusion, &Limits) -> Routine,
    /// The numbers of turns to a launch that are considered, rising. Each is an analysis of that many turns.
    pub depths: &'static [u64],
    /// A 2D grid of up to this many points is also tried flat.
    pub most_flat: i64,
    /// The seconds that any launch takes.
    pub launch_seconds: f64,
    /// The seconds that the device stands idle when the host reads a result.
    pub reply_seconds: f64,
    /// The seconds of arithmetic that the plain schedule adds to a statement's traffic.
    pub arithmetic: fn(&Assign, &Limits) -> f64,
    /// The bytes a second that the plain schedule moves.
    pub bandwidth: fn(&Limits) -> f64,
}

/// The seconds for each turn, the turns in a launch, and their fusion.
type Priced = (f64, u64, Fusion);

pub struct Planner<'a> {
    emitter: &'a Emitter,
    limits: &'a Limits,
}

impl<'a> Planner<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        Self { emitter: if limits.is_gpu { &super::gpu::EMITTER } else { &super::CPU }, limits }
    }

    /// Fuses whole turns, as many as are quickest, up to the count in `run`.
    pub fn block_in_time(&self, run: Run) -> Option<Plan> {
        let (seconds, turns, fusion) = self.best_layout(run, |run| self.best_depth(run))?;
        let (unless, is_trial) = (fusion.unless.clone(), fusion.is_trial);
        let steps = self.gains(seconds, run.statements).then(|| self.steps(fusion, run.statements, turns))?;
        Some(Plan { turns, unless, steps, is_trial, seconds })
    }

    /// The seconds to copy so many bytes.
    pub fn copying(&self, bytes: usize) -> f64 {
        self.emitter.launch_seconds + 2.0 * bytes as f64 / (self.emitter.bandwidth)(self.limits)
    }

    /// What `plan` gives for the run swept, or flat if that is quicker.
    fn best_layout(&self, run: Run, plan: impl Fn(Run) -> Option<Priced>) -> Option<Priced> {
        let swept = plan(run)?;
        let [rows, middle, columns] = swept.2.extents;
        if rows == 1 || middle > 1 || rows * columns > self.emitter.most_flat {
            return Some(swept);
        }
        // Tests get each layout for half of their sizes.
        let is_better = |flat: &Priced| if self.limits.tiny_tiles { columns % 2 == 0 } else { flat.0 < swept.0 };
        plan(Run { is_flat: true, ..run }).filter(is_better).or(Some(swept))
    }

    fn best_depth(&self, run: Run) -> Option<Priced> {
        let (counter, most) = run.turns?;
        let most = if self.limits.tiny_tiles { most.min(3) } else { most };
        let size = run.statements.iter().filter(|statement| !matches!(statement, Statement::Set(..))).count();
        let mut best: Option<Priced> = None;
        // All the turns at once are worth a try, since any left over need a routine of their own.
        let depths = self.emitter.depths.iter().map(|&depth| depth.min(most)).dedup();
        for depth in depths.filter(|&depth| depth > 0 && depth as usize * size <= MOST_STATEMENTS) {
            let run = Run { turns: Some((counter, depth)), ..run };
            let Ok(fusion) = fuse(run) else { break };
            let Some(cost) = self.cost(&fusion).filter(|_| depth == 1 || fusion.band_bytes() <= MOST_BAND_BYTES) else {
                break;
            };
            let cost = cost * (1.0 / depth as f64 + if fusion.is_trial { 1.0 / TURNS_AHEAD } else { 0.0 });
            // A deeper launch takes longer to compile, so it has to gain something.
            match best.as_ref().map(|&(least, ..)| cost / least) {
                Some(ratio) if ratio > 1.25 && !self.limits.tiny_tiles => break,
                Some(ratio) if ratio > if depth == most { 1.02 } else { 0.98 } && !self.limits.tiny_tiles => {}
                _ => best = Some((cost, depth, fusion)),
            }
        }
        best
    }

    /// Fuses the longest runs that fit, and leaves the statements between them as they are.
    pub fn split(&self, whole: Run) -> Result<Plan, Refusal> {
        let (body, live_after) = (&whole.statements.iter().chain(whole.coda).cloned().collect_vec(), whole.live);
        let mut liveness = Liveness::keeping(live_after.iter().map(|&buffer| Place::Buffer(buffer)).collect());
        let mut places = liveness.at_end();
        let mut lives = vec![live_after.clone()];
        for statement in body.iter().rev() {
            liveness.before(statement, &mut places);
            lives.push(buffers_among(&places));
        }
        lives.reverse();

        let (mut steps, mut seconds, mut start, mut refusal) = (Vec::new(), 0.0, 0, None);
        while start < body.len() {
            let found = self.longest_run(&body[start..], &lives[start..], whole.followers, &mut refusal);
            let length = found.as_ref().map_or(1, |&(length, ..)| length);
            seconds += found.as_ref().map_or_else(|| self.plain_seconds(&body[start]), |&(_, seconds, _)| seconds);
            match found {
                Some((.., fusion)) => steps.extend(self.steps(fusion, &body[start..start + length], 1)),
                None => steps.push(Step::Statement(body[start].clone())),
            }
            start += length;
        }
        match steps.iter().any(|step| matches!(step, Step::Launch(_))) {
            true => Ok(Plan { turns: 1, unless: Vec::new(), steps, is_trial: false, seconds }),
            false => Err(refusal.unwrap_or_else(|| "fusing would save no pass over memory".into())),
        }
    }

    /// The longest run from the first statement that is worth fusing. `lives[n]` is what is live after `n` statements.
    fn longest_run(
        &self,
        body: &[Statement],
        lives: &[BTreeSet<BufferId>],
        followers: &[&[Statement]],
        refusal: &mut Option<Refusal>,
    ) -> Option<(usize, f64, Fusion)> {
        let is_straight = |statement: &&Statement| {
            matches!(statement, Statement::Assign(_) | Statement::Reduce(_) | Statement::Set(..) | Statement::Swap(..))
        };
        let mut length = body.iter().take(MOST_STATEMENTS).take_while(is_straight).count();
        loop {
            let statements = &body[..length];
            if statements.iter().filter_map(Statement::line).count() < 2 || !matches!(body[0], Statement::Assign(_)) {
                return None;
            }
            // What a guard abandons is run again, so only its reads count.
            let rest = || body[length..].iter().filter(|it| guards::test_of(it).is_none_or(has_load));
            let next = followers.iter().map(|follower| rest().chain(*follower).cloned().collect_vec()).collect_vec();
            let followers = &next.iter().map(Vec::as_slice).collect_vec();
            let run = Run { followers, ..Run::new(statements, &lives[length]) };
            length = match fuse(run) {
                Ok(fusion) => match self.best_layout(run, |laid| self.once(laid, (!laid.is_flat).then_some(&fusion))) {
                    Some((cost, _, fusion)) => return self.gains(cost, statements).then_some((length, cost, fusion)),
                    None => length * 2 / 3,
                },
                Err(Misfit { at, reason }) => {
                    let subject = body[at].line().map_or("a statement".into(), |line| format!("line {line}"));
                    refusal.get_or_insert(format!("{subject} {reason}"));
                    at
                }
            };
        }
    }

    /// One turn of a run, with swaps for its copies if that is quicker. `fused` is the run as it stands, if known.
    fn once(&self, run: Run, fused: Option<&Fusion>) -> Option<Priced> {
        let swapped = copies::swap_instead(run.statements, &|buffer| buffer.shape.to_vec(), Kept::All);
        let with_swaps = (swapped != run.statements).then(|| fuse(Run { statements: &swapped, ..run }).ok()).flatten();
        let fusions = fused.cloned().or_else(|| fuse(run).ok()).into_iter().chain(with_swaps);
        fusions.filter_map(|fusion| Some((self.cost(&fusion)?, 1, fusion))).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// Of its launch, and of bringing the results of its folds to the host.
    fn cost(&self, fusion: &Fusion) -> Option<f64> {
        let Emitter { cost, launch_seconds, reply_seconds, bandwidth, .. } = self.emitter;
        let series = fusion.folds().unique_by(|(_, fold)| fold.series);
        let each = |(_, fold): (_, Fold)| reply_seconds + launch_seconds * if fold.band.is_some() { 2.0 } else { 1.0 };
        let totalling = series.map(each).sum::<f64>() + fusion.band_bytes() / bandwidth(self.limits);
        Some(cost(fusion, self.limits).filter(|_| !fusion.stores.is_empty())? + totalling)
    }

    /// Whether `seconds` is less than a launch for each statement would take.
    fn gains(&self, seconds: f64, statements: &[Statement]) -> bool {
        self.limits.tiny_tiles || seconds < statements.iter().map(|statement| self.plain_seconds(statement)).sum()
    }

    fn plain_seconds(&self, statement: &Statement) -> f64 {
        let (assign, totalling) = match statement {
            Statement::Assign(assign) => (assign, 0.0),
            Statement::Reduce(reduce) => {
                (&reduce::as_assignment(reduce), self.emitter.launch_seconds + self.emitter.reply_seconds)
            }
            _ => return 0.0,
        };
        let read = loads(&assign.value).into_iter().map(|access| access.buffer).unique();
        let points = assign.extents.iter().product::<usize>();
        let bytes = read.chain(statement.written().into_iter().cloned()).map(|buffer| {
            // A strided or sparse statement still moves whole cache lines.
            let touched = if 8 * points >= buffer.elements() { 2 * points } else { points };
            touched.min(buffer.elements()) * buffer.dtype.bytes()
        });
        // On a GPU, even the loads that its cache serves run at under four times the speed of memory.
        let loaded: usize = loads(&assign.value).iter().map(|access| points * access.buffer.dtype.bytes()).sum();
        let bytes = bytes.sum::<usize>().max(if self.limits.is_gpu { loaded * 2 / 7 } else { 0 });
        let working = (self.emitter.arithmetic)(assign, self.limits);
        let moving = bytes as f64 / (self.emitter.bandwidth)(self.limits);
        // One statement streams through memory, so most of its arithmetic is done while it waits.
        self.emitter.launch_seconds + working.max(moving) + 0.4 * working.min(moving) + totalling
    }

    fn steps(&self, fusion: Fusion, statements: &[Statement], turns: u64) -> Vec<Step> {
        let mut routine = (self.emitter.emit)(&fusion, self.limits);
        let lines = statements.iter().filter_map(Statement::line).collect_vec();
        let count = |n: u64, noun: &str| format!("{n} {noun}{}", if n == 1 { "" } else { "s" });
        let (fused, blocked) = (count(lines.len() as u64, "statement"), count(turns, "step"));
        routine.summary = format!("fuses {fused}, {blocked} a launch, {}", routine.summary);
        routine.lines = lines.into_iter().sorted().dedup().collect();
        let totals = late::totalled(fusion.folds().map(|(_, fold)| fold), &routine.buffers().collect_vec());
        let after = Step::Statement(Statement::Block(COMPLETION, [totals, fusion.after].concat()));
        fusion.before.into_iter().map(Step::Statement).chain([Step::Launch(routine), after]).collect()
    }
}
