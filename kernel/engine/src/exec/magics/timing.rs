//! `%%time` and `%%timeit`: how long a cell took, with compiling apart, and how that compares with the device's memory.

use std::time::Instant;

use itertools::Itertools;
use syclab_codegen::schedule::Traffic;
use syclab_lang::ir::BufferId;
use syclab_runtime::{self as runtime, Queue, Usm};

use super::count;
use crate::CellError;
use crate::exec::{Executor, Schedule, Table};

/// Large enough to leave the caches behind.
const COPIED_BYTES: u64 = 192 << 20;

/// One run of a cell.
#[derive(Clone, Copy, Default)]
pub struct Timing {
    pub compile_seconds: f64,
    pub run_seconds: f64,
    launches: u64,
    traffic: Traffic,
}

/// A run that has begun.
pub struct Stopwatch {
    started: Instant,
    before: Timing,
}

/// A copy of every array, and the memory that each had.
pub struct Saved {
    table: Table,
    copies: Vec<(BufferId, runtime::Buffer)>,
}

impl Executor {
    pub fn start_timing(&mut self) -> Result<Stopwatch, CellError> {
        self.with_queue(|_, queue| queue.wait())?;
        Ok(Stopwatch { before: self.totals(0.0), started: Instant::now() })
    }

    pub fn stop_timing(&mut self, Stopwatch { started, before }: Stopwatch) -> Result<Timing, CellError> {
        self.wait()?;
        let after = self.totals(started.elapsed().as_secs_f64());
        let compile_seconds = after.compile_seconds - before.compile_seconds;
        let (cells, bytes) = (after.traffic.cells - before.traffic.cells, after.traffic.bytes - before.traffic.bytes);
        Ok(Timing {
            compile_seconds,
            run_seconds: after.run_seconds - compile_seconds,
            launches: after.launches - before.launches,
            traffic: Traffic { cells, bytes },
        })
    }

    fn totals(&self, run_seconds: f64) -> Timing {
        let record = &self.record;
        Timing {
            compile_seconds: record.compiling.as_secs_f64(),
            run_seconds,
            launches: record.launches,
            traffic: record.traffic,
        }
    }

    /// The report on one run or several. Their compile times are added, and the median run stands for them.
    pub fn report(&mut self, timings: &[Timing]) -> Result<String, CellError> {
        let runs = timings.iter().sorted_by(|a, b| a.run_seconds.total_cmp(&b.run_seconds)).collect_vec();
        let Timing { run_seconds, launches, traffic, .. } = *runs[(runs.len() - 1) / 2];
        let compile_seconds: f64 = timings.iter().map(|timing| timing.compile_seconds).sum();
        let mut text = format!("compile {}, run {}", duration(compile_seconds), duration(run_seconds));
        if let [fastest, .., slowest] = runs[..] {
            let [fastest, slowest] = [fastest, slowest].map(|timing| duration(timing.run_seconds));
            text += &format!(" (median of {} runs, from {fastest} to {slowest})", runs.len());
        }
        text += &format!(", {}\n", count(launches, "launch", "launches"));
        if traffic.cells > 0.0 {
            let [cells, bytes] = [traffic.cells, traffic.bytes].map(|amount| figure(amount / run_seconds / 1e9));
            text += &format!("{cells} Gcell/s, {bytes} GB/s counting a pass over memory for each statement");
            text.extend(self.copy_rate()?.map(|rate| format!("; the device copies at {} GB/s", figure(rate / 1e9))));
            text += "\n";
        }
        Ok(text)
    }

    /// In bytes read and written a second. It is measured once for a device, if there is memory to do it with.
    fn copy_rate(&mut self) -> Result<Option<f64>, CellError> {
        let device = self.device()?.id();
        if self.copy_rate.as_ref().is_none_or(|(measured_on, _)| *measured_on != device) {
            self.copy_rate = self.with_queue(|_, queue| measure_copying(queue))?.map(|rate| (device, rate));
        }
        Ok(self.copy_rate.as_ref().map(|&(_, rate)| rate))
    }

    /// While it holds, each loop waits for its best schedule, so that repeated runs are alike. It gives the old setting.
    pub fn settle_schedule(&mut self) -> Schedule {
        let settled = if self.schedule == Schedule::Auto { Schedule::Best } else { self.schedule };
        std::mem::replace(&mut self.schedule, settled)
    }

    pub fn set_schedule(&mut self, schedule: Schedule) {
        self.schedule = schedule;
    }

    pub fn save_arrays(&mut self) -> Result<Saved, CellError> {
        let table = self.table();
        let copy = |queue: &Queue, memory: &runtime::Buffer| {
            let copy = queue.alloc(memory.bytes(), Usm::Device)?;
            queue.copy(memory, 0..memory.bytes(), &copy, 0).map(|()| copy)
        };
        let copies = self.with_queue(|_, queue| {
            let whole = table.iter().filter(|(_, memory)| !memory.is_lost());
            whole.map(|(&buffer, memory)| Ok((buffer, copy(queue, memory)?))).collect()
        })?;
        self.history.mark();
        Ok(Saved { table, copies })
    }

    /// Puts every array back as it was, and forgets the programs that have run since.
    pub fn restore_arrays(&mut self, saved: &Saved) -> Result<(), CellError> {
        self.restore(saved.table.clone());
        // Each run stands for a cell of its own.
        self.plans.begin_cell();
        self.history.return_to_mark();
        self.record.programs.clear();
        self.with_queue(|_, queue| {
            saved
                .copies
                .iter()
                .try_for_each(|(buffer, copy)| queue.copy(copy, 0..copy.bytes(), &saved.table[buffer], 0))
        })
    }
}

fn measure_copying(queue: &Queue) -> runtime::Result<Option<f64>> {
    let (Ok(from), Ok(to)) = (queue.alloc(COPIED_BYTES, Usm::Device), queue.alloc(COPIED_BYTES, Usm::Device)) else {
        return Ok(None);
    };
    // Untouched pages would all be one page of zeros, in the cache.
    queue.fill(&from, 0..COPIED_BYTES, &[1])?;
    let mut best = f64::INFINITY;
    for _ in 0..3 {
        queue.wait()?;
        let started = Instant::now();
        (0..2).try_for_each(|_| queue.copy(&from, 0..COPIED_BYTES, &to, 0))?;
        queue.wait()?;
        best = best.min(started.elapsed().as_secs_f64() / 2.0);
    }
    Ok(Some(2.0 * COPIED_BYTES as f64 / best))
}

pub(super) fn duration(seconds: f64) -> String {
    match seconds {
        ..=0.0 => "0 s".into(),
        ..1e-3 => format!("{} µs", figure(seconds * 1e6)),
        ..1.0 => format!("{} ms", figure(seconds * 1e3)),
        _ => format!("{} s", figure(seconds)),
    }
}

/// To three significant digits, or all those before the point.
fn figure(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 9.0) as usize)
}
