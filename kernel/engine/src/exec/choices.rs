//! The better schedules that a program's loops could change over to, and the order in which they are compiled.

use std::collections::BTreeSet;
use std::sync::Arc;

use syclab_codegen::schedule::{self, Choice, Faster, Repeat, Task, Way};
use syclab_codegen::{Limits, Routine};
use syclab_lang::ir::BufferId;

use super::routines::Routines;

/// The most loops of one form whose choices are remembered.
const MOST_KNOWN: usize = 32;
/// In this many turns, those that blocking leaves over are under a hundredth.
const LONG_LOOP: f64 = 4096.0;
/// A routine for left-over turns must save its time to compile in this many runs, or wait until there have been so many.
const RUNS_TO_REPAY: u64 = 10;

pub struct Choices {
    /// Outer loops come first.
    loops: Vec<Chosen>,
}

struct Chosen {
    repeat: Arc<Repeat>,
    choice: Arc<Choice>,
    /// What all its turns should take on the plain schedule.
    seconds: f64,
    /// Whether its left-over turns count: it is not long, and runs several times or has run in an earlier program.
    wants_rest: bool,
}

/// The loops that have been planned for programs that keep the same buffers. The last is the most recent.
#[derive(Clone, Default)]
pub struct Known(Vec<(Arc<Repeat>, Arc<Choice>)>);

struct Search<'a> {
    loops: Vec<Chosen>,
    known: &'a mut Known,
    kept: &'a BTreeSet<BufferId>,
    limits: &'a Limits,
}

fn is_alike(a: &Repeat, b: &Repeat) -> bool {
    let has_early_alike = match (&a.early, &b.early) {
        (Some(a), Some(b)) => is_alike(a, b),
        (a, b) => a.is_none() && b.is_none(),
    };
    (&a.source, &a.live_between, &a.live_after) == (&b.source, &b.live_between, &b.live_after) && has_early_alike
}

impl Search<'_> {
    /// `times` is how often the tasks will run.
    fn tasks(&mut self, tasks: &[Task], times: f64) {
        for task in tasks {
            match task {
                Task::If { then, otherwise, .. } => {
                    [then, otherwise].into_iter().for_each(|body| self.tasks(body, times))
                }
                Task::Block(_, body) => self.tasks(body, times),
                Task::Loop(repeat) if matches!(repeat.way, Way::Tasks(_)) => {
                    self.add(repeat, times, times * schedule::seconds(std::slice::from_ref(task), self.limits));
                }
                _ => {}
            }
        }
    }

    fn add(&mut self, repeat: &Arc<Repeat>, times: f64, seconds: f64) {
        // Each stride of an outer loop has its own copy of the loops inside it, and so has each stretch of a loop that
        // leaves some turns to the host.
        let Known(known) = &mut *self.known;
        let found = known.iter().position(|(other, _)| is_alike(other, repeat)).map(|place| known.remove(place).1);
        let is_long = schedule::expected_turns(&repeat.source) >= LONG_LOOP && !repeat.leaves();
        let wants_rest = (found.is_some() || times > 1.0) && !is_long;
        let choice = found.unwrap_or_else(|| Arc::new(schedule::choose(repeat, self.kept, self.limits)));
        known.push((repeat.clone(), choice.clone()));
        self.loops.push(Chosen { repeat: repeat.clone(), choice: choice.clone(), seconds, wants_rest });
        let mut bodies = Vec::new();
        match &choice.faster {
            Some(Faster::Resident(_)) => {}
            Some(Faster::Fused(strides)) => {
                bodies.extend(strides.iter().map(|stride| &stride.tasks[..]).chain(repeat.bodies()));
            }
            None => bodies.extend(repeat.bodies()),
        }
        bodies.into_iter().for_each(|body| self.tasks(body, times * schedule::expected_turns(&repeat.source)));
    }
}

/// About how long a CPU's driver takes.
fn seconds_to_compile(set: &[&Routine]) -> f64 {
    0.1 + 20e-6 * set.iter().map(|routine| routine.code.text.len()).sum::<usize>() as f64
}

impl Chosen {
    /// Whether a set for left-over turns is worth compiling.
    fn repays(&self, rank: usize, set: &[&Routine], runs: u64) -> bool {
        let share = match &self.choice.faster {
            Some(Faster::Fused(strides)) if !self.repeat.leaves() => {
                strides[rank].turns as f64 / schedule::expected_turns(&self.repeat.source)
            }
            _ => 1.0,
        };
        let saved = self.seconds * share * RUNS_TO_REPAY as f64;
        runs >= RUNS_TO_REPAY || (self.wants_rest || runs > 0) && saved > seconds_to_compile(set)
    }
}

impl Choices {
    pub fn find(tasks: &[Task], kept: &BTreeSet<BufferId>, limits: &Limits, known: &mut Known) -> Self {
        let mut search = Search { loops: Vec::new(), known, kept, limits };
        search.tasks(tasks, 1.0);
        let Search { loops, known: Known(known), .. } = search;
        known.drain(..known.len().saturating_sub(MOST_KNOWN));
        Self { loops }
    }

    pub fn of(&self, repeat: &Arc<Repeat>) -> Option<&Choice> {
        self.loops.iter().find(|chosen| Arc::ptr_eq(&chosen.repeat, repeat)).map(|chosen| &*chosen.choice)
    }

    pub fn routines(&self) -> Vec<&Routine> {
        self.sets(u64::MAX).concat()
    }

    /// The sets of routines. Each loop's best comes before any that are for left-over turns, and inner loops, where
    /// most of the time goes, come before those around them. `runs` is how often the program has run before.
    fn sets(&self, runs: u64) -> Vec<Vec<&Routine>> {
        let mut sets = Vec::new();
        for chosen in self.loops.iter().rev() {
            let own = chosen.choice.faster.iter().flat_map(Faster::routine_sets).enumerate();
            let wanted = own.filter(|(rank, set)| *rank == 0 || chosen.repays(*rank, set, runs));
            sets.extend(wanted.map(|(rank, set)| (rank, chosen.seconds, set)));
        }
        let most = sets.iter().map(|&(_, seconds, _)| seconds).fold(0.0, f64::max);
        sets.sort_by_key(|&(rank, seconds, _)| (seconds < most / 10.0, rank > 0));
        sets.into_iter().map(|(.., set)| set).collect()
    }

    /// Of the set that gains most.
    pub fn seconds_to_compile(&self) -> f64 {
        seconds_to_compile(self.sets(0).first().map_or(&[], Vec::as_slice))
    }

    /// Starts the next compilations that there is room for. Tells whether any is left to do.
    pub fn advance(&self, routines: &mut Routines, runs: u64) -> bool {
        routines.collect();
        if routines.is_busy() {
            return true;
        }
        let mut sets = self.sets(runs);
        sets.retain(|set| !set.iter().any(|routine| routines.has_failed(routine)));
        sets.iter().filter(|set| routines.is_busy() || routines.start(set)).count() > 0
    }
}
