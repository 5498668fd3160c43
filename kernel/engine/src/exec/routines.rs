//! The routines that are loaded on the device, by name, and the compilations that are under way.
//!
//! Each compilation has a thread, and takes all the routines that were missing when it was asked for.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, LazyLock};
use std::thread::available_parallelism;
use std::time::Duration;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use syclab_codegen::{Argument, Range, Routine, translation_unit};
use syclab_runtime::{self as runtime, Compiler, Device, Error, NdRange, Options, Queue, Result};

/// A CPU's driver keeps over a megabyte for each compilation. Past this many, the one used longest ago is unloaded.
const MOST_MODULES: usize = 64;

#[derive(Default)]
pub struct Routines {
    /// What the routines were compiled with, and the id of the device that they were loaded on.
    setting: Option<(Compiler, Queue, Options, String)>,
    /// Each with the count of programs at its last use.
    loaded: FxHashMap<String, (runtime::Routine, u64)>,
    /// The names that each compilation gave.
    modules: Vec<Vec<String>>,
    jobs: Vec<Job>,
    failed: FxHashMap<String, Error>,
    programs: u64,
}

struct Job {
    names: Vec<String>,
    result: Receiver<Result<Vec<runtime::Routine>>>,
    cancel: Arc<AtomicBool>,
}

impl Drop for Job {
    fn drop(&mut self) {
        self.cancel.store(true, Ordering::Relaxed);
    }
}

pub fn nd_range(range: &Range) -> NdRange {
    NdRange::new(&range.global(), &range.local)
}

impl Routines {
    /// Comes before each program. A change of device or options forgets everything.
    pub fn use_with(&mut self, compiler: &Compiler, queue: &Queue, options: Options) {
        let device = queue.device().id();
        if self.setting.as_ref().is_none_or(|(_, _, known, on)| (*known, on) != (options, &device)) {
            *self = Self { setting: Some((compiler.clone(), queue.clone(), options, device)), ..Self::default() };
        }
        self.programs += 1;
        self.collect();
        // Other failures may have passed, as when a toolchain has been installed.
        self.failed.retain(|_, error| matches!(error, Error::Compile(_)));
        while self.modules.len() > MOST_MODULES {
            let last_use = |names: &Vec<String>| names.iter().map(|name| self.loaded[name].1).max();
            let oldest = self.modules.iter().position_min_by_key(last_use).expect("there are many");
            self.modules.swap_remove(oldest).iter().for_each(|name| drop(self.loaded.remove(name)));
        }
    }

    pub fn get(&mut self, routine: &Routine) -> Option<&runtime::Routine> {
        let (loaded, used) = self.loaded.get_mut(&routine.code.name)?;
        *used = self.programs;
        Some(loaded)
    }

    pub fn info(&self, routine: &Routine) -> Option<&runtime::RoutineInfo> {
        self.loaded.get(&routine.code.name).map(|(loaded, _)| loaded.info())
    }

    pub fn has(&self, routine: &Routine) -> bool {
        self.loaded.contains_key(&routine.code.name)
    }

    pub fn has_failed(&self, routine: &Routine) -> bool {
        self.failed.contains_key(&routine.code.name)
    }

    /// Whether background compilations have their share of the host's cores.
    pub fn is_busy(&self) -> bool {
        static SHARE: LazyLock<usize> = LazyLock::new(|| available_parallelism().map_or(1, |n| n.get().div_ceil(4)));
        self.jobs.len() >= *SHARE
    }

    /// Starts to compile those that nothing has been done about. Tells whether any is not loaded.
    pub fn start(&mut self, routines: &[&Routine]) -> bool {
        let absent = routines.iter().filter(|routine| self.get(routine).is_none()).collect_vec();
        let is_new = |routine: &&&&Routine| !self.has_failed(routine) && self.job_of(routine).is_none();
        let codes =
            absent.iter().filter(is_new).map(|routine| &*routine.code).unique_by(|code| &code.name).collect_vec();
        if let Some((compiler, queue, options, _)) = self.setting.clone().filter(|_| !codes.is_empty()) {
            let names = codes.iter().map(|code| code.name.clone()).collect_vec();
            let (source, (sender, result)) = (translation_unit(codes), channel());
            let job = Job { names: names.clone(), result, cancel: Arc::default() };
            let cancel = job.cancel.clone();
            let build = move || {
                let image = compiler.compile(&source, options, &cancel).map_err(|error| match error {
                    Error::Compile(messages) => Error::Compile(format!("{messages}\n{source}")),
                    other => other,
                })?;
                queue.load(&image, &names.iter().map(String::as_str).collect_vec(), &cancel)
            };
            // If no thread can be had, the sender is dropped, which `finish` reports.
            std::thread::Builder::new().name("compile".into()).spawn(move || sender.send(build())).ok();
            self.jobs.push(job);
        }
        !absent.is_empty()
    }

    /// Takes in the compilations that have ended.
    pub fn collect(&mut self) {
        for place in (0..self.jobs.len()).rev() {
            self.finish(place, Duration::ZERO);
        }
    }

    /// For routines that `start` has had.
    pub fn wait_for<'a>(&mut self, routines: impl Iterator<Item = &'a Routine>, interrupt: &AtomicBool) -> Result<()> {
        for routine in routines {
            while let Some(place) = self.job_of(routine) {
                if interrupt.load(Ordering::Relaxed) {
                    self.jobs.clear();
                    return Err(Error::Cancelled);
                }
                self.finish(place, Duration::from_millis(20));
            }
            if let Some(error) = self.failed.get(&routine.code.name).cloned() {
                // It may be another routine of the same file that is at fault.
                self.failed.clear();
                return Err(error);
            }
        }
        Ok(())
    }

    /// Refuses a launch that the device cannot take.
    pub fn check(&mut self, routine: &Routine, device: &Device) -> Result<()> {
        let local =
            routine.arguments.iter().map(|argument| if let Argument::Local(bytes) = argument { *bytes } else { 0 });
        let check = |loaded: &runtime::Routine| {
            nd_range(&routine.range).check(device, loaded.info(), local.sum::<usize>() as u64)
        };
        self.get(routine).map_or(Ok(()), check)
    }

    fn job_of(&self, routine: &Routine) -> Option<usize> {
        self.jobs.iter().position(|job| job.names.contains(&routine.code.name))
    }

    fn finish(&mut self, place: usize, timeout: Duration) {
        let result = match self.jobs[place].result.recv_timeout(timeout) {
            Err(RecvTimeoutError::Timeout) => return,
            Err(RecvTimeoutError::Disconnected) => Err(Error::Io("cannot start a thread for the compiler".into())),
            Ok(result) => result,
        };
        let names = std::mem::take(&mut self.jobs.remove(place).names).into_iter();
        match result {
            Ok(routines) => {
                self.modules.push(names.clone().collect());
                self.loaded.extend(names.zip(routines.into_iter().map(|routine| (routine, self.programs))));
            }
            Err(error) => self.failed.extend(names.map(|name| (name, error.clone()))),
        }
    }
}
