//! Goes through a program's tasks, sending commands and keeping its variables on the host.

use std::time::{Duration, Instant};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use syclab_codegen::passes::Numbering;
use syclab_codegen::plain::Command;
use syclab_codegen::schedule::{self, Task};
use syclab_codegen::{Argument, COMPLETION, Limits, Range, Routine};
use syclab_lang::ir::{Buffer, BufferId, EventId, Expr, Label, Outcome, Scalar, Stop};
use syclab_runtime::{self as runtime, Arg, Error, Queue, Result, Usm};

use super::choices::Choices;
use super::memory::{Memory, size};
use super::pace::Pace;
use super::plans::Planned;
use super::record::Counts;
use super::routines::{Routines, nd_range};
use super::values::Values;
use super::{Executor, Watch};

/// How often a loop looks for a routine that has compiled, and reports its progress.
pub(super) const LOOK_AROUND: Duration = Duration::from_millis(4);

/// A buffer of up to this many bytes takes no longer to read than one element.
const READ_WHOLE: usize = 256;

/// Where to go on after a task.
pub(super) enum Flow {
    Next,
    Left(Label),
    Stopped(Stop),
}

/// What a sliced routine takes besides buffers and values.
pub(super) struct Slice<'a> {
    pub turns: std::ops::Range<u64>,
    pub state: &'a runtime::Buffer,
}

pub(super) struct Walk<'a> {
    pub queue: &'a Queue,
    pub limits: &'a Limits,
    pub memory: &'a mut Memory,
    pub values: Values,
    pub pace: Pace<'a>,
    /// The turns that each sliced routine takes at a launch, by its name.
    pub slice_turns: FxHashMap<String, f64>,
    /// The whole turns behind the outermost loop, while inside it.
    pub outer_turns: Option<u64>,
    /// During a trial, its events so far.
    pub unreported: Option<Vec<(EventId, Vec<Scalar>)>>,
    /// Whether the tasks in hand complete a launch.
    is_completing: bool,
    /// The turns that each loop had when it last ended.
    pub last_turns: FxHashMap<Label, u64>,
    /// The small buffer that the host read last, if nothing has been sent or swapped since.
    pub last_read: Option<(BufferId, Vec<u8>)>,
    pub routines: &'a mut Routines,
    pub watch: &'a mut dyn Watch,
    pub planned: &'a Planned,
    numbering: &'a Numbering,
    /// Whether a better schedule may still be planned or compiled.
    pub awaits_routines: bool,
    /// The better schedules, once they have been found worth compiling.
    pub compiling: Option<&'a Choices>,
    /// How far the outermost loop has got, from 0 to 1. It stays 0 if that has no count of turns.
    pub share_done: f64,
    /// That of the last statement that was sent.
    pub line: u32,
    pub started: Instant,
    /// When to look for compiled routines next, and when to report progress.
    pub next_look: Instant,
    pub next_report: Instant,
    pub counts: Counts,
}

impl<'a> Walk<'a> {
    pub fn new(
        executor: &'a mut Executor,
        queue: &'a Queue,
        planned: &'a Planned,
        numbering: &'a Numbering,
        watch: &'a mut dyn Watch,
    ) -> Self {
        let Executor { memory, routines, interrupt, .. } = executor;
        let compiling = planned.consider(planned.guessed_seconds());
        Self {
            awaits_routines: compiling.is_none_or(|choices| choices.advance(routines, planned.runs_to_go_by())),
            compiling,
            share_done: 0.0,
            line: 1,
            values: Values::default(),
            pace: Pace::new(queue, interrupt),
            slice_turns: FxHashMap::default(),
            outer_turns: None,
            unreported: None,
            is_completing: false,
            last_turns: FxHashMap::default(),
            last_read: None,
            started: Instant::now(),
            next_look: Instant::now() + LOOK_AROUND,
            next_report: Instant::now() + LOOK_AROUND,
            counts: Counts::default(),
            queue,
            limits: &planned.limits,
            memory,
            watch,
            routines,
            planned,
            numbering,
        }
    }

    pub fn program(mut self) -> Result<(Outcome, Counts)> {
        let stop = if let Flow::Stopped(stop) = self.tasks(&self.planned.tasks)? { Some(stop) } else { None };
        let kept = self.planned.program.kept_vars.iter();
        let vars = kept.map(|&var| (self.numbering.old_var(var), self.values.get(var))).collect();
        self.planned.count_run(self.started.elapsed().as_secs_f64().max(self.pace.unfinished()));
        Ok((Outcome { vars, stop }, std::mem::take(&mut self.counts)))
    }

    pub fn report(&mut self, event: EventId, values: &[Scalar]) {
        match &mut self.unreported {
            Some(events) => events.push((event, values.into())),
            None => self.watch.event(self.numbering.old_event(event), values),
        }
    }

    pub fn failure(&self, event: EventId, values: Vec<Scalar>) -> Flow {
        Flow::Stopped(Stop::Failed(self.numbering.old_event(event), values))
    }

    pub fn tasks(&mut self, tasks: &[Task]) -> Result<Flow> {
        for task in tasks {
            match self.task(task)? {
                Flow::Next => {}
                other => return Ok(other),
            }
        }
        Ok(Flow::Next)
    }

    fn task(&mut self, task: &Task) -> Result<Flow> {
        if !matches!(task, Task::Set(..)) {
            self.last_read = None;
        }
        match task {
            Task::Commands { commands, line, .. } => {
                if let Some(turns) = self.outer_turns.filter(|_| !self.is_completing && self.pace.is_overdue()) {
                    return Ok(Flow::Stopped(Stop::InterruptedInTurn { turns, line: self.line }));
                }
                for command in commands {
                    self.command(command)?;
                    self.last_read = None;
                }
                self.line = *line;
                if self.outer_turns.is_some() {
                    self.pace.count(schedule::seconds(std::slice::from_ref(task), self.limits))?;
                }
            }
            Task::Set(var, value) => {
                let value = self.evaluate(value)?;
                self.values.set(*var, value);
            }
            Task::Upload(buffer, bytes) => self.queue.write(self.memory.of(self.queue, buffer)?, 0, bytes)?,
            Task::Swap(a, b) => self.memory.swap(a.id, b.id),
            Task::Free(buffer) => self.memory.release(buffer.id),
            Task::If { condition, then, otherwise } => {
                let body = if self.evaluate(condition)?.is_true() { then } else { otherwise };
                return self.tasks(body);
            }
            Task::Loop(repeat) => return Ok(self.repeat(repeat)?.after(repeat.source.label)),
            Task::Block(COMPLETION, body) => {
                self.is_completing = true;
                let flow = self.tasks(body);
                self.is_completing = false;
                return flow;
            }
            Task::Block(label, body) => return Ok(self.tasks(body)?.after(*label)),
            Task::Leave(label) => return Ok(Flow::Left(*label)),
            Task::Emit(event, values) => {
                let values = self.evaluate_all(values)?;
                self.report(*event, &values);
            }
            Task::Fail(event, values) => return self.evaluate_all(values).map(|values| self.failure(*event, values)),
        }
        Ok(Flow::Next)
    }

    fn command(&mut self, command: &Command) -> Result<()> {
        if let Command::Fill { buffer, .. } | Command::Copy { to: buffer, .. } = command {
            self.memory.make_writable(self.queue, buffer)?;
        }
        let mut span = |buffer: &Buffer, start: &Expr, count: usize| {
            let (start, width) = (self.evaluate(start)?.integer() as u64, buffer.dtype.bytes() as u64);
            Ok::<_, Error>((self.memory.of(self.queue, buffer)?.clone(), start * width..(start + count as u64) * width))
        };
        match command {
            Command::Launch(routine) => return self.launch(routine, &routine.range, None),
            Command::Fill { buffer, start, count, value } => {
                let (memory, range) = span(buffer, start, *count)?;
                self.queue.fill(&memory, range, &self.evaluate(value)?.to_bytes())?;
            }
            Command::Copy { from, from_start, to, to_start, count } => {
                let ((from, range), (to, target)) = (span(from, from_start, *count)?, span(to, to_start, *count)?);
                self.queue.copy(&from, range, &to, target.start)?;
            }
        }
        self.counts.launches += 1;
        Ok(())
    }

    pub fn launch(&mut self, routine: &Routine, range: &Range, slice: Option<Slice>) -> Result<()> {
        for argument in &routine.arguments {
            if let Argument::Write(buffer) = argument {
                self.memory.make_writable(self.queue, buffer)?;
            }
        }
        let mut memories = Vec::new();
        for argument in &routine.arguments {
            memories.push(match argument {
                Argument::Read(buffer) | Argument::Write(buffer) => self.memory.of(self.queue, buffer)?.clone(),
                Argument::Spare(buffer) => self.memory.take(self.queue, size(buffer))?,
                Argument::Scratch { bytes, .. } => self.memory.take(self.queue, (*bytes as u64, Usm::Device))?,
                _ => continue,
            });
        }
        let mut in_order = memories.iter();
        let mut next = || in_order.next().expect("each pointer has its memory");
        let slice = || slice.as_ref().expect("only a sliced routine has turns and a state");
        let args = routine.arguments.iter().map(|argument| {
            Ok(match argument {
                Argument::Read(_) => Arg::ReadOnly(next()),
                Argument::Write(_) | Argument::Spare(_) | Argument::Scratch { .. } => Arg::Buffer(next()),
                Argument::Value(value) => scalar_arg(self.evaluate(value)?),
                Argument::Local(bytes) => Arg::Local(*bytes as u32),
                Argument::State => Arg::Buffer(slice().state),
                Argument::FirstTurn => Arg::I64(slice().turns.start as i64),
                Argument::EndTurn => Arg::I64(slice().turns.end as i64),
                Argument::StopFlag => Arg::StopFlag,
            })
        });
        let args = args.collect::<Result<Vec<_>>>()?;
        let loaded = self.routines.get(routine).expect("a routine is loaded before it is chosen");
        self.queue.launch(loaded, nd_range(range), &args)?;
        self.counts.launches += 1;
        let mut memories = memories.into_iter();
        for argument in &routine.arguments {
            match argument {
                Argument::Spare(buffer) => {
                    memories.next().into_iter().for_each(|spare| self.memory.replace(buffer.id, spare))
                }
                Argument::Scratch { .. } => {
                    memories.next().into_iter().for_each(|memory| self.memory.give_back(memory))
                }
                Argument::Read(_) | Argument::Write(_) => drop(memories.next()),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn evaluate(&mut self, expr: &Expr) -> Result<Scalar> {
        if let Some(value) = expr.scalar() {
            return Ok(value);
        }
        self.values.evaluate(expr, &mut |buffer, position| {
            let (memory, width) = (self.memory.of(self.queue, buffer)?, buffer.dtype.bytes());
            let (mut element, at) = ([0; 8], position as usize * width);
            if buffer.bytes() > READ_WHOLE {
                self.queue.read(memory, at as u64, &mut element[..width])?;
            } else {
                let known = self.last_read.take().filter(|(id, _)| *id == buffer.id);
                let (_, bytes) = self.last_read.insert(known.unwrap_or((buffer.id, Vec::new())));
                if bytes.is_empty() {
                    bytes.resize(buffer.bytes(), 0);
                    self.queue.read(memory, 0, bytes)?;
                }
                element[..width].copy_from_slice(&bytes[at..at + width]);
            }
            Ok(Scalar::from_bytes(buffer.dtype, &element))
        })
    }

    fn evaluate_all(&mut self, exprs: &[Expr]) -> Result<Vec<Scalar>> {
        exprs.iter().map(|expr| self.evaluate(expr)).try_collect()
    }
}

impl Flow {
    /// The flow once the loop or block `label` has ended.
    fn after(self, label: Label) -> Self {
        if matches!(self, Self::Left(left) if left == label) { Self::Next } else { self }
    }
}

fn scalar_arg(value: Scalar) -> Arg<'static> {
    match value {
        Scalar::Bool(x) => Arg::U8(x.into()),
        Scalar::U8(x) => Arg::U8(x),
        Scalar::I32(x) => Arg::I32(x),
        Scalar::I64(x) => Arg::I64(x),
        Scalar::U64(x) => Arg::U64(x),
        Scalar::F32(x) => Arg::F32(x),
        Scalar::F64(x) => Arg::F64(x),
    }
}
