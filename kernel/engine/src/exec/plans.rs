//! Recent programs with their plans, and when a better schedule is worth its price.
//!
//! Compiling one takes from a tenth of a second to several, and on a small CPU that time is taken from the loop. So it
//! starts only if the loop will go on long enough to gain, or if programs of the same form keep coming.

use std::cell::{Cell, OnceCell};
use std::hash::{BuildHasher, Hash};
use std::rc::Rc;
use std::sync::Arc;

use std::time::Duration;

use rustc_hash::{FxBuildHasher, FxHashMap};
use syclab_codegen::schedule::{self, Choice, Faster, Repeat, Task};
use syclab_codegen::{Limits, passes};
use syclab_lang::ir::{Program, Statement};

use super::Schedule;
use super::choices::Choices;
use super::search::{Findings, Search};

/// A form on which this many seconds have gone is taken to be one that will be run again.
const HABIT: f64 = 0.15;

/// The search is waited for this long, which is enough for most resident loops.
const QUICK_SEARCH: Duration = Duration::from_millis(2);

const MOST_PLANS: usize = 64;
const MOST_FORMS: usize = 1024;

/// A program with more data than this is not kept.
const MOST_UPLOADED: usize = 1 << 16;

#[derive(Default)]
pub struct Plans {
    /// Each with the hash of its program. The last is the most recent.
    recent: Vec<(u64, Rc<Planned>)>,
    /// By the hash of the plain routines, which other parameters and counts of turns leave the same.
    forms: FxHashMap<u64, Rc<Cell<f64>>>,
    cells: u64,
}

/// A renumbered program, ready to run.
pub struct Planned {
    pub program: Program,
    pub schedule: Schedule,
    pub limits: Limits,
    pub tasks: Vec<Task>,
    choices: OnceCell<Choices>,
    search: OnceCell<Search>,
    /// What its loops should take on the plain schedule.
    seconds: f64,
    runs: Cell<u64>,
    /// The last cell that ran it.
    cell: Cell<Option<u64>>,
    /// Whether the statements outside its loops may change over too. That is for a program that one cell runs again.
    has_stretches: bool,
    /// The seconds that have gone on programs of its form.
    spent: Rc<Cell<f64>>,
    findings: Findings,
}

impl Plans {
    pub fn begin_cell(&mut self) {
        self.cells += 1;
    }

    pub fn of(&mut self, program: Program, schedule: Schedule, limits: Limits) -> Rc<Planned> {
        let key = hash((&program.body, &program.kept_buffers, &program.kept_vars));
        let is_same = |(known_key, known): &(u64, Rc<Planned>)| {
            *known_key == key
                && (known.schedule, &known.limits, &known.program.body) == (schedule, &limits, &program.body)
                && (&known.program.kept_buffers, &known.program.kept_vars)
                    == (&program.kept_buffers, &program.kept_vars)
        };
        let planned = match self.recent.iter().position(is_same).map(|place| self.recent.remove(place).1) {
            Some(known) if known.has_stretches || known.cell.get() != Some(self.cells) => known,
            known => Rc::new(self.plan(program, schedule, limits, known.is_some())),
        };
        planned.cell.set(Some(self.cells));
        let uploads =
            planned.program.body.iter().map(|it| if let Statement::Upload(_, bytes) = it { bytes.len() } else { 0 });
        if uploads.sum::<usize>() <= MOST_UPLOADED {
            self.recent.push((key, planned.clone()));
            self.recent.drain(..self.recent.len().saturating_sub(MOST_PLANS));
        }
        planned
    }

    fn plan(&mut self, program: Program, schedule: Schedule, limits: Limits, has_stretches: bool) -> Planned {
        let skewed =
            (schedule != Schedule::Plain && !limits.is_gpu).then(|| passes::skew_sweeps(&program, &limits)).flatten();
        let to_tasks = if has_stretches { schedule::tasks_in_stretches } else { schedule::tasks };
        let tasks = to_tasks(skewed.as_ref().unwrap_or(&program), &limits);
        let loops = tasks.iter().filter(|task| matches!(task, Task::Loop(_)));
        let seconds = loops.map(|task| schedule::seconds(std::slice::from_ref(task), &limits)).sum();
        if self.forms.len() > MOST_FORMS {
            self.forms.clear();
        }
        let routines = schedule::routines(&tasks).into_iter().map(|routine| (&routine.code.name, &routine.range));
        let spent = self.forms.entry(hash(routines.collect::<Vec<_>>())).or_default().clone();
        let is_kin = |other: &&Rc<Planned>| {
            Rc::ptr_eq(&other.spent, &spent)
                && (&other.limits, &other.program.kept_buffers) == (&limits, &program.kept_buffers)
        };
        let findings = self
            .recent
            .iter()
            .map(|(_, other)| other)
            .rfind(is_kin)
            .map(|other| other.findings.clone())
            .unwrap_or_default();
        Planned {
            program,
            schedule,
            limits,
            tasks,
            choices: OnceCell::new(),
            seconds,
            runs: Cell::new(0),
            cell: Cell::new(None),
            has_stretches,
            search: OnceCell::new(),
            spent,
            findings,
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

impl Planned {
    /// The better schedules, if they have been planned.
    pub fn choices(&self) -> Option<&Choices> {
        self.choices.get()
    }

    pub fn choice(&self, repeat: &Arc<Repeat>) -> Option<&Choice> {
        self.choices()?.of(repeat)
    }

    pub fn faster(&self, repeat: &Arc<Repeat>) -> Option<&Faster> {
        self.choice(repeat)?.faster.as_ref()
    }

    /// The seconds that the loops should take on the plain schedule, before any has been timed. It errs low.
    pub fn guessed_seconds(&self) -> f64 {
        self.seconds / 2.0
    }

    /// The better schedules, if they are worth compiling for a run with `left` seconds to go on the plain one.
    pub fn consider(&self, left: f64) -> Option<&Choices> {
        let (is_free, is_best) = (self.is_compiling_free(), self.schedule == Schedule::Best);
        let is_habit = self.spent.get() > if is_free { HABIT / 5.0 } else { HABIT };
        let is_forced = is_best || is_habit && (self.seconds.max(left) > self.findings.owed() || self.runs.get() > 0);
        let is_wanted = is_forced || left > if is_free { 0.03 } else { 0.3 };
        let mut patience = Duration::ZERO;
        if is_wanted && self.schedule != Schedule::Plain && self.seconds > 0.0 && (is_best || !self.findings.is_busy())
        {
            self.search.get_or_init(|| {
                patience = if is_best { Duration::MAX } else { QUICK_SEARCH };
                self.findings.search(self.tasks.clone(), self.program.kept_buffers.clone(), self.limits.clone())
            });
        }
        if let Some(choices) = self.search.get().and_then(|search| search.wait(patience)) {
            self.choices.get_or_init(|| choices);
        }
        self.choices().filter(|choices| is_forced || is_free || left > 2.0 * choices.seconds_to_compile())
    }

    /// With cores to spare, or the loop on another device, the compiler takes nothing from the loop.
    fn is_compiling_free(&self) -> bool {
        self.limits.is_gpu || self.limits.compute_units >= 8
    }

    /// The earlier runs, which justify compiling for left-over turns. Where compiling is free, any number.
    pub fn runs_to_go_by(&self) -> u64 {
        if self.is_compiling_free() { u64::MAX } else { self.runs.get() }
    }

    /// Counts a run that took this long.
    pub fn count_run(&self, elapsed: f64) {
        self.runs.set(self.runs.get() + 1);
        if self.seconds > 0.0 {
            // Nothing waits for a stretch, so its time has to be guessed.
            let stretches = self.tasks.iter().filter(|task| matches!(task, Task::Loop(repeat) if repeat.is_stretch()));
            let guess = stretches.map(|task| schedule::seconds(std::slice::from_ref(task), &self.limits)).sum();
            self.spent.set(self.spent.get() + elapsed.max(guess));
            self.findings.count_run(elapsed.max(guess));
        }
    }
}
