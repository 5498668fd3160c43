//! Keeps the host just ahead of the device, so that the queue is never empty and never long.
//!
//! Work is sent in batches of a few tens of milliseconds, each ending in a fence. Before a batch is begun, the one
//! before last must have finished. So an interrupt finds little work that cannot be taken back.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use syclab_runtime::{Fence, Queue, Result};

const BATCH: Duration = Duration::from_millis(20);

/// A turn that goes on this long after an interrupt is cut short.
const PATIENCE: Duration = Duration::from_millis(400);

pub struct Pace<'a> {
    queue: &'a Queue,
    interrupt: &'a AtomicBool,
    interrupted_at: Option<Instant>,
    /// Whether routines have been told to give up.
    stop_raised: bool,
    /// The estimated seconds of the batch so far, and those that make a batch, as timing has corrected them.
    sent: f64,
    batch: f64,
    previous: Option<Fence>,
    last_wait: Instant,
}

impl<'a> Pace<'a> {
    pub fn new(queue: &'a Queue, interrupt: &'a AtomicBool) -> Self {
        let (batch, last_wait) = (BATCH.as_secs_f64() / 4.0, Instant::now());
        Self { queue, interrupt, interrupted_at: None, stop_raised: false, sent: 0.0, batch, previous: None, last_wait }
    }

    pub fn is_interrupted(&mut self) -> bool {
        if self.interrupt.load(Ordering::Relaxed) {
            self.interrupted_at.get_or_insert_with(Instant::now);
        }
        self.interrupted_at.is_some()
    }

    /// Whether the current turn must be given up.
    pub fn is_overdue(&mut self) -> bool {
        self.is_interrupted() && self.interrupted_at.is_some_and(|then| then.elapsed() > PATIENCE)
    }

    /// For a turn that must follow the interrupt, to store what a long launch has left unstored.
    pub fn renew_patience(&mut self) {
        self.interrupted_at = Some(Instant::now());
    }

    pub fn has_raised_stop(&self) -> bool {
        self.stop_raised
    }

    /// The estimated seconds of the work that has been sent since the last fence.
    pub fn unfinished(&self) -> f64 {
        self.sent
    }

    /// Counts work that has been sent, by its estimated seconds, and waits if the host is too far ahead.
    pub fn count(&mut self, seconds: f64) -> Result<()> {
        self.sent += seconds;
        if self.sent < self.batch {
            return Ok(());
        }
        let fence = self.queue.fence()?;
        // After a statement that is several batches long, the gap that waiting for it leaves does not matter.
        let awaited = if self.sent > 4.0 * self.batch { Some(fence) } else { self.previous };
        if let Some(awaited) = awaited {
            while !self.queue.wait_for(awaited, BATCH)? {
                self.is_interrupted();
            }
            let correction = BATCH.as_secs_f64() / self.last_wait.elapsed().as_secs_f64().max(1e-6);
            self.batch = (self.sent * correction).min(2.0 * self.batch);
            self.last_wait = Instant::now();
        }
        (self.sent, self.previous) = (0.0, Some(fence));
        Ok(())
    }

    /// Waits for all that has been sent. Routines that look at the stop flag end when the turn is overdue.
    pub fn drain(&mut self) -> Result<()> {
        let fence = self.queue.fence()?;
        while !self.queue.wait_for(fence, BATCH)? {
            if self.is_overdue() {
                self.stop_raised = true;
                self.queue.set_stop(true);
            }
        }
        (self.sent, self.previous, self.last_wait) = (0.0, None, Instant::now());
        Ok(())
    }
}

impl Drop for Pace<'_> {
    fn drop(&mut self) {
        self.queue.set_stop(false);
    }
}
