//! Runs array programs on the device: plans them, compiles what is missing, and sends the launches.
//!
//! All that can be refused is tried before a program's first launch, so an error then leaves every buffer as it was.

mod choices;
mod errors;
mod guard;
mod history;
mod magics;
mod memory;
mod pace;
mod plans;
mod record;
mod routines;
mod search;
mod sliced;
mod trial;
mod turns;
mod values;
mod walk;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use syclab_codegen::passes::Numbering;
use syclab_codegen::{Limits, passes, schedule};
use syclab_lang::ir::{Buffer, BufferId, EventId, Outcome, Program, Scalar};
use syclab_runtime::{self as runtime, Compiler, Device, Error, Math, Opening, Options, Queue, Target};

use crate::{CellError, Interrupt};
use history::History;
pub use magics::{Names, Timing};
use memory::Memory;
pub use memory::Table;
use plans::Plans;
pub use record::Handwritten;
use record::{Ran, Record};
use routines::Routines;

/// Hears from a running program.
pub trait Watch {
    fn event(&mut self, event: EventId, values: &[Scalar]);
    /// Called now and then for a top-level loop.
    fn progress(&mut self, done: u64, total: Option<u64>);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Schedule {
    /// Starts on the plain schedule, and changes over when a better one has compiled.
    #[default]
    Auto,
    Plain,
    /// Waits for the better one.
    Best,
}

pub struct Executor {
    interrupt: Interrupt,
    compiler: Compiler,
    opening: Option<Opening>,
    queue: Option<Queue>,
    schedule: Schedule,
    math: Math,
    tiny_tiles: bool,
    /// For tests: gives any device the routines that a GPU would get.
    gpu_shapes: bool,
    memory: Memory,
    plans: Plans,
    routines: Routines,
    record: Record,
    /// That of the last cell that ran a program.
    last_record: Record,
    /// Whether programs are the session's own work, such as that for a picture, and so left out of the record.
    is_aside: bool,
    /// Whether hand-written code may run, so that a dead worker is replaced from the checkpoint.
    is_guarded: bool,
    history: History,
    /// With the id of the device that it was measured on.
    copy_rate: Option<(String, f64)>,
}

impl Executor {
    /// Returns at once. The default device starts in the background.
    pub fn new(interrupt: Interrupt) -> Self {
        let compiler = Compiler::new();
        let is_set = |name| std::env::var_os(name).is_some_and(|value| value == "1");
        Self {
            opening: Some(Queue::open_in_background(&compiler, None)),
            queue: None,
            schedule: Schedule::default(),
            math: Math::default(),
            tiny_tiles: is_set("SYCLAB_TINY_TILES"),
            gpu_shapes: is_set("SYCLAB_GPU_SHAPES"),
            memory: Memory::default(),
            plans: Plans::default(),
            routines: Routines::default(),
            record: Record::default(),
            last_record: Record::default(),
            is_aside: false,
            is_guarded: false,
            history: History::default(),
            copy_rate: None,
            interrupt,
            compiler,
        }
    }

    /// The current device's queue. After a failure to open one, the next call tries again.
    pub fn queue(&mut self) -> Result<Queue, CellError> {
        if let Some(queue) = &self.queue {
            return Ok(queue.clone());
        }
        let opening = self.opening.take().unwrap_or_else(|| Queue::open_in_background(&self.compiler, None));
        self.finish_opening(opening)
    }

    fn finish_opening(&mut self, opening: Opening) -> Result<Queue, CellError> {
        while !opening.is_finished() {
            if self.interrupt.load(Ordering::Relaxed) {
                return Err(self.explain_error(Error::Cancelled));
            }
            std::thread::sleep(Duration::from_micros(500));
        }
        let queue = opening.wait().map_err(|error| self.explain_error(error))?;
        Ok(self.queue.insert(queue).clone())
    }

    pub fn device(&mut self) -> Result<Arc<Device>, CellError> {
        Ok(self.queue()?.device())
    }

    /// Changes device, and the arrays move along. On failure nothing has changed.
    pub fn select_device(&mut self, wanted: &str) -> Result<(), CellError> {
        // With no array to move, there is no reason to wait for the default device, which may not even work.
        self.opening.take_if(|opening| !opening.is_finished());
        if self.queue.is_none() && (self.opening.is_none() || self.queue().is_err()) {
            return self.finish_opening(Queue::open_in_background(&self.compiler, Some(wanted))).map(drop);
        }
        self.memory.empty_pool();
        self.with_queue(|this, queue| queue.switch(wanted, &this.interrupt))
    }

    pub fn compiler(&self) -> &Compiler {
        &self.compiler
    }

    /// How to compile for the current device, with the session's settings.
    pub fn options(&mut self) -> Result<Options, CellError> {
        Ok(Options { target: self.device()?.target, math: self.math, full_sycl: false })
    }

    pub fn run(&mut self, program: Program, watch: &mut dyn Watch) -> Result<Outcome, CellError> {
        let mentioned: Vec<Buffer> = program.body.iter().flat_map(schedule::buffers).collect();
        let program = passes::optimise(program);
        let fresh = mentioned.iter().map(|buffer| buffer.id).filter(|&buffer| !self.holds(buffer)).collect();
        let outcome = self.with_queue(|this, queue| {
            let (renumbered, numbering) = passes::renumber(&program);
            this.memory.rename(numbering.buffers());
            let outcome = catch_unwind(AssertUnwindSafe(|| this.run_renumbered(queue, renumbered, &numbering, watch)));
            // Even after a panic, or the session would lose these arrays.
            this.memory.rename(numbering.buffers().map(|(old, new)| (new, old)));
            this.memory.release_temporaries();
            outcome.unwrap_or_else(|panic| resume_unwind(panic))
        });
        // A program that was refused will be recorded again, or not at all: its inputs stay.
        for buffer in mentioned.iter().filter(|buffer| outcome.is_ok() && !program.kept_buffers.contains(&buffer.id)) {
            self.memory.release(buffer.id);
        }
        match &outcome {
            Ok(Outcome { stop: None, .. }) => self.history.ran(program, fresh),
            Ok(_) => self.history.changed_outside(history::written(&program)),
            Err(_) => {}
        }
        outcome
    }

    /// Leaves the programs that follow out of what `%source`, `%explain` and `%%time` tell of, or takes them in again.
    pub fn set_aside(&mut self, is_aside: bool) {
        self.is_aside = is_aside;
    }

    pub fn record_handwritten(&mut self, cell: Handwritten) {
        if !self.record.handwritten.iter().any(|known| known.source == cell.source) {
            self.record.handwritten.push(cell);
        }
    }

    fn run_renumbered(
        &mut self,
        queue: &Queue,
        program: Program,
        numbering: &Numbering,
        watch: &mut dyn Watch,
    ) -> runtime::Result<Outcome> {
        let device = queue.device();
        let options = Options { target: device.target, math: self.math, full_sycl: false };
        self.routines.use_with(&self.compiler, queue, options);
        let planned = self.plans.of(program, self.schedule, self.limits(&device));

        let started = Instant::now();
        let plain = schedule::routines(&planned.tasks);
        let compiles = self.routines.start(&plain);
        // The search for better schedules goes on while the compiler runs.
        let awaited = planned.consider(planned.guessed_seconds()).filter(|_| self.schedule == Schedule::Best);
        let awaited = awaited.map(|choices| choices.routines()).unwrap_or_default();
        let compiles = self.routines.start(&awaited) || compiles;
        self.routines.wait_for(plain.iter().chain(&awaited).copied(), &self.interrupt)?;
        if compiles && !self.is_aside {
            self.record.compiling += started.elapsed();
        }
        for routine in &plain {
            self.routines.check(routine, &device)?;
        }
        self.memory.prepare(queue, &planned.program, &planned.tasks)?;

        let (outcome, counts) = walk::Walk::new(self, queue, &planned, numbering, watch).program()?;
        if !self.is_aside {
            self.record.add(Ran { planned, buffers: numbering.buffers().collect(), counts, times: 1 });
        }
        Ok(outcome)
    }

    /// The buffer's memory, for code that may write it. It is given some if it has none.
    pub fn memory(&mut self, buffer: &Buffer) -> Result<runtime::Buffer, CellError> {
        self.history.changed_outside(vec![buffer.id]);
        self.memory_to_read(buffer)
    }

    pub fn memory_to_read(&mut self, buffer: &Buffer) -> Result<runtime::Buffer, CellError> {
        self.with_queue(|this, queue| this.memory.of(queue, buffer).cloned())
    }

    /// Which memory each buffer has now. Holding it keeps that memory from being freed, but not from being written.
    pub fn table(&self) -> Table {
        self.memory.table()
    }

    /// Gives the buffers the memory that they had, and forgets those made since.
    pub fn restore(&mut self, table: Table) {
        self.memory.restore(table);
    }

    pub fn read(&mut self, buffer: &Buffer) -> Result<Vec<u8>, CellError> {
        let mut bytes = Vec::new();
        if buffer.bytes() == 0 {
            return Ok(bytes);
        }
        if !self.holds(buffer.id) {
            return Err(CellError::new(
                "RuntimeError",
                "this array was never computed; run the cell that makes it again",
            ));
        }
        bytes.try_reserve_exact(buffer.bytes()).map_err(|_| {
            let size = runtime::human_bytes(buffer.bytes() as u64);
            CellError::new("MemoryError", format!("there is no room on the host for a copy of {size}"))
        })?;
        bytes.resize(buffer.bytes(), 0);
        self.with_queue(|this, queue| queue.read(this.memory.of(queue, buffer)?, 0, &mut bytes))?;
        Ok(bytes)
    }

    pub fn write(&mut self, buffer: &Buffer, bytes: &[u8]) -> Result<(), CellError> {
        let memory = self.memory(buffer)?;
        self.with_queue(|_, queue| queue.write(&memory, 0, bytes))
    }

    pub fn release(&mut self, buffer: BufferId) {
        self.memory.release(buffer);
    }

    pub fn holds(&self, buffer: BufferId) -> bool {
        self.memory.held(buffer).is_some()
    }

    /// Whether the buffer's contents went with a worker that died.
    pub fn is_lost(&self, buffer: BufferId) -> bool {
        self.memory.held(buffer).is_some_and(runtime::Buffer::is_lost)
    }

    /// Refuses a buffer that could never fit on the device.
    pub fn reserve(&mut self, buffer: &Buffer) -> Result<(), CellError> {
        /// Any device has room for this, so there is no need to wait for one to start.
        const SMALL: u64 = 64 << 20;
        let wanted = buffer.shape.iter().fold(buffer.dtype.bytes() as u64, |bytes, &n| bytes.saturating_mul(n as u64));
        if wanted <= SMALL {
            return Ok(());
        }
        let device = self.device()?;
        if wanted <= device.global_memory {
            return Ok(());
        }
        let [wanted, all] = [wanted, device.global_memory].map(runtime::human_bytes);
        let advice = "Use a smaller array, or float32";
        Err(CellError::new(
            "MemoryError",
            format!("cannot allocate {wanted}: {} has {all} in all. {advice}", device.name),
        ))
    }

    /// Waits for all that has been sent to the device.
    pub fn wait(&mut self) -> Result<(), CellError> {
        if self.queue.is_none() { Ok(()) } else { self.with_queue(|_, queue| queue.wait()) }
    }

    /// Starts the record that `%source`, `%explain` and `%%time` read.
    pub fn begin_cell(&mut self) {
        let record = std::mem::take(&mut self.record);
        if !record.is_empty() {
            self.last_record = record;
        }
        self.is_aside = false;
        self.history.begin_cell();
        self.plans.begin_cell();
    }

    /// Gives back the memory that the cell's temporaries and dropped arrays had.
    pub fn end_cell(&mut self) {
        self.memory.trim_pool();
    }

    fn with_queue<T>(&mut self, work: impl FnOnce(&mut Self, &Queue) -> runtime::Result<T>) -> Result<T, CellError> {
        let queue = self.queue()?;
        work(self, &queue).map_err(|error| self.explain_error(error))
    }

    fn limits(&self, device: &Device) -> Limits {
        Limits {
            is_gpu: device.is_gpu() || self.gpu_shapes,
            is_nvidia: device.target != Target::Spirv,
            has_fp64: device.has("fp64"),
            compute_units: device.compute_units.max(1) as usize,
            max_work_group: device.max_work_group_size as usize,
            max_groups: device.max_work_groups,
            sub_group_sizes: device.sub_group_sizes.iter().map(|&size| size as usize).collect(),
            vector_bytes: 4 * device.native_float_width.max(1) as usize,
            local_bytes: device.local_memory as usize,
            cache_bytes: device.cache_size as usize,
            tiny_tiles: self.tiny_tiles,
            is_export: false,
        }
    }
}
