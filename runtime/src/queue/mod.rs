//! The kernel's handle on a device: an in-order queue whose commands run in the worker process.
//!
//! Commands start at once, and there is nothing to flush. A command's failure is reported by the next call that waits.
//! Buffers and routines are named by numbers that this side picks, so they keep their handles when the worker is
//! replaced, after a crash or for another device.

mod buffers;
mod link;
mod recovery;
mod routines;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

pub use buffers::Buffer;
use buffers::{Allowance, Entry};
pub use link::set_worker_program;
use link::{Link, Process};
pub use routines::Routine;

use crate::compiler::NEVER;
use crate::protocol::{BufferId, Command};
use crate::{Compiler, Device, Error, Result};

/// A point in the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fence(u64);

/// Clones are the same queue, and may be used from any thread. The worker ends with the last of them.
#[derive(Clone, Debug)]
pub struct Queue(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    compiler: Compiler,
    /// Held for as long as a call waits for the device.
    state: Mutex<State>,
    /// Never held for long. Taken after `state` where both are.
    current: Mutex<Current>,
}

#[derive(Debug)]
struct State {
    link: Link,
    buffers: BTreeMap<BufferId, Entry>,
    /// Numbers buffers and fences.
    counter: u64,
    live_bytes: u64,
    allowance: Option<Allowance>,
}

#[derive(Debug)]
struct Current {
    process: Arc<Process>,
    device: Arc<Device>,
    stopped: bool,
    stops: u64,
}

impl Current {
    fn of(link: &Link) -> Current {
        Current { process: link.process.clone(), device: link.device.clone(), stopped: false, stops: 0 }
    }
}

/// A panic elsewhere is reported there; the session should still reach its arrays.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A queue that is being opened. Dropping it abandons the attempt.
pub struct Opening {
    thread: Option<JoinHandle<Result<Queue>>>,
    abandoned: Arc<AtomicBool>,
}

impl Opening {
    /// Whether `wait` would return at once. The first start with a toolchain takes some seconds.
    pub fn is_finished(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    pub fn wait(mut self) -> Result<Queue> {
        let joined = self.thread.take().and_then(|thread| thread.join().ok());
        joined.unwrap_or_else(|| Err(Error::Io("cannot start a thread to open the device".into())))
    }
}

impl Drop for Opening {
    fn drop(&mut self) {
        self.abandoned.store(true, std::sync::atomic::Ordering::Relaxed);
    }
}

impl Queue {
    /// Starts a worker on the device that `select` gives for `wanted`.
    pub fn open(compiler: &Compiler, wanted: Option<&str>) -> Result<Queue> {
        Queue::open_unless(compiler, wanted, &NEVER)
    }

    pub fn open_in_background(compiler: &Compiler, wanted: Option<&str>) -> Opening {
        let (compiler, wanted, abandoned) = (compiler.clone(), wanted.map(String::from), Arc::<AtomicBool>::default());
        let cancel = abandoned.clone();
        let thread =
            std::thread::Builder::new().spawn(move || Queue::open_unless(&compiler, wanted.as_deref(), &cancel));
        Opening { thread: thread.ok(), abandoned }
    }

    fn open_unless(compiler: &Compiler, wanted: Option<&str>, cancel: &AtomicBool) -> Result<Queue> {
        let link = Link::start(wanted, cancel)?;
        let current = Mutex::new(Current::of(&link));
        let state = Mutex::new(State { link, buffers: BTreeMap::new(), counter: 0, live_bytes: 0, allowance: None });
        let queue = Queue(Arc::new(Inner { compiler: compiler.clone(), state, current }));
        queue.warm_up();
        Ok(queue)
    }

    pub fn device(&self) -> Arc<Device> {
        lock(&self.0.current).device.clone()
    }

    /// Every device, in the order by which `select` numbers them.
    pub fn devices(&self) -> Vec<Device> {
        self.state().link.ask(&Command::ListDevices).unwrap_or_else(|_| vec![(*self.device()).clone()])
    }

    /// Waits until every command so far has run.
    pub fn wait(&self) -> Result<()> {
        let mut state = self.state();
        state.link.ask::<()>(&Command::Await(None))?;
        state.link.passed = state.counter;
        Ok(())
    }

    pub fn fence(&self) -> Result<Fence> {
        let mut state = self.state();
        state.counter += 1;
        let number = state.counter;
        state.link.send(&Command::Fence(number)).map(|()| Fence(number))
    }

    /// Whether everything before `fence` finished within `timeout`. Commands sent after a wait that timed out reach the
    /// device once it has passed the fence.
    pub fn wait_for(&self, fence: Fence, timeout: Duration) -> Result<bool> {
        self.state().link.wait_for(fence.0, timeout)
    }

    /// Raises the flag of `Arg::StopFlag` at once, from any thread, or lowers it for the commands that follow.
    pub fn set_stop(&self, on: bool) {
        let mut current = lock(&self.0.current);
        if std::mem::replace(&mut current.stopped, on) == on {
            return;
        }
        if on {
            current.stops += 1;
            current.process.raise_stop();
        } else {
            let stops = current.stops;
            drop(current);
            self.state().link.send(&Command::Resume { stops }).ok();
        }
    }

    /// What the worker has printed since the last call: standard output, then standard error.
    pub fn take_output(&self) -> (String, String) {
        self.process().take_output()
    }

    /// `Error::WorkerDied` if it has, with no wait.
    pub fn check_alive(&self) -> Result<()> {
        self.process().check_alive()
    }

    /// Ends the worker, from any thread. A call that is waiting for it gives `Error::WorkerDied`.
    pub fn kill(&self) {
        self.process().death();
    }

    pub fn worker_id(&self) -> u32 {
        self.process().id()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.state)
    }

    fn process(&self) -> Arc<Process> {
        lock(&self.0.current).process.clone()
    }
}
