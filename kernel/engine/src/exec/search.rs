//! Looks for a program's better schedules on a thread of its own, since that may take a fifth of a second.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use syclab_codegen::Limits;
use syclab_codegen::schedule::Task;
use syclab_lang::ir::BufferId;

use super::choices::{Choices, Known};

/// Walks over expressions recurse.
const STACK_BYTES: usize = 64 << 20;

/// What the searches for programs of one form share. One that outlasts its own program still serves the next.
#[derive(Clone, Default)]
pub struct Findings(Arc<Mutex<Shared>>);

#[derive(Default)]
struct Shared {
    known: Known,
    is_busy: bool,
    /// The seconds that the programs have yet to run to be worth another search.
    owed: f64,
}

pub struct Search(Receiver<std::thread::Result<Choices>>);

impl Findings {
    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_busy(&self) -> bool {
        self.lock().is_busy
    }

    pub fn owed(&self) -> f64 {
        self.lock().owed
    }

    pub fn count_run(&self, seconds: f64) {
        self.lock().owed -= seconds;
    }

    /// If no thread can be had, it finds nothing, and the plain schedule goes on.
    pub fn search(&self, tasks: Vec<Task>, kept: BTreeSet<BufferId>, limits: Limits) -> Search {
        let (findings, (sender, found), started) = (self.clone(), channel(), Instant::now());
        let find = move || {
            let mut known = findings.lock().known.clone();
            let choices = catch_unwind(AssertUnwindSafe(|| Choices::find(&tasks, &kept, &limits, &mut known)));
            *findings.lock() = Shared { known, is_busy: false, owed: 2.0 * started.elapsed().as_secs_f64() };
            sender.send(choices).ok();
        };
        // Held meanwhile, so that the thread's own answer comes later.
        let mut shared = self.lock();
        shared.is_busy = std::thread::Builder::new().name("plan".into()).stack_size(STACK_BYTES).spawn(find).is_ok();
        Search(found)
    }
}

impl Search {
    pub fn wait(&self, timeout: Duration) -> Option<Choices> {
        Some(self.0.recv_timeout(timeout).ok()?.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}
