//! The buffer table, and a pool of memory that no buffer has now.
//!
//! The queue is in order, so memory can go back to the pool as soon as its last launch has been sent. Spares and
//! temporaries come from the pool, which saves the page faults of fresh memory at every turn.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use syclab_codegen::Argument;
use syclab_codegen::passes::{FIRST_BUFFER, Liveness, Place};
use syclab_codegen::plain::Command;
use syclab_codegen::schedule::{self, Task, Way};
use syclab_lang::ir::{self, Buffer, BufferId, Program};
use syclab_runtime::{self as runtime, Error, Queue, Result, Usm};

/// What the pool may keep without a use for it in sight.
const IDLE_BYTES: u64 = 96 << 20;
const IDLE_COUNT: usize = 256;

/// Memory of one size and kind is interchangeable.
pub type Size = (u64, Usm);

pub type Table = FxHashMap<BufferId, runtime::Buffer>;

#[derive(Default)]
pub struct Memory {
    table: Table,
    /// Oldest first.
    pool: Vec<runtime::Buffer>,
    /// The buffers that have been updated through a spare. The pool keeps one for each between cells.
    spared: FxHashSet<BufferId>,
    /// During a trial, the memory that some buffers had at its start. Nothing writes it, or takes it from the pool.
    pinned: Vec<(BufferId, runtime::Buffer)>,
}

pub fn size(buffer: &Buffer) -> Size {
    let usm = match buffer.usm {
        ir::Usm::Device => Usm::Device,
        ir::Usm::Shared => Usm::Shared,
        ir::Usm::Host => Usm::Host,
    };
    (buffer.bytes() as u64, usm)
}

fn size_of(memory: &runtime::Buffer) -> Size {
    (memory.bytes(), memory.usm())
}

impl Memory {
    pub fn held(&self, buffer: BufferId) -> Option<&runtime::Buffer> {
        self.table.get(&buffer)
    }

    pub fn table(&self) -> Table {
        self.table.clone()
    }

    pub fn restore(&mut self, table: Table) {
        let others = std::mem::take(&mut self.table).into_values().chain(std::mem::take(&mut self.pool));
        self.pool = others.filter(|memory| !table.values().any(|held| held == memory)).collect();
        self.table = table;
    }

    pub fn of(&mut self, queue: &Queue, buffer: &Buffer) -> Result<&runtime::Buffer> {
        // Schedules use the ids of their temporaries again, for other sizes.
        if self.table.get(&buffer.id).is_none_or(|memory| size_of(memory) != size(buffer)) {
            let memory = self.take(queue, size(buffer))?;
            self.table.insert(buffer.id, memory);
        }
        Ok(&self.table[&buffer.id])
    }

    /// Memory with unknown contents, which belongs to no buffer.
    pub fn take(&mut self, queue: &Queue, size: Size) -> Result<runtime::Buffer> {
        while let Some(place) = self.pool.iter().rposition(|memory| size_of(memory) == size && !self.is_pinned(memory))
        {
            let memory = self.pool.remove(place);
            if !memory.is_lost() {
                return Ok(memory);
            }
        }
        queue.alloc(size.0, size.1).or_else(|_| {
            self.empty_pool();
            queue.alloc(size.0, size.1)
        })
    }

    pub fn pin(&mut self, buffers: &[Buffer]) {
        self.pinned = buffers.iter().filter_map(|buffer| Some((buffer.id, self.held(buffer.id)?.clone()))).collect();
    }

    pub fn unpin(&mut self) {
        self.pinned.clear();
    }

    fn is_pinned(&self, memory: &runtime::Buffer) -> bool {
        self.pinned.iter().any(|(_, pinned)| pinned == memory)
    }

    /// Comes before a write in place. If the buffer's memory is pinned, it gets a copy.
    pub fn make_writable(&mut self, queue: &Queue, buffer: &Buffer) -> Result<()> {
        if let Some(pinned) = self.held(buffer.id).filter(|memory| self.is_pinned(memory)).cloned() {
            let copy = self.take(queue, size_of(&pinned))?;
            queue.copy(&pinned, 0..pinned.bytes(), &copy, 0)?;
            self.replace(buffer.id, copy);
        }
        Ok(())
    }

    /// Gives each pinned memory back to its buffer, in exchange for what that has now.
    pub fn return_to_pinned(&mut self) {
        for (buffer, pinned) in std::mem::take(&mut self.pinned) {
            match self.table.iter().find(|(_, memory)| **memory == pinned) {
                Some((&holder, _)) if holder == buffer => {}
                Some((&holder, _)) => self.swap(buffer, holder),
                None => {
                    self.pool.retain(|memory| *memory != pinned);
                    self.pool.extend(self.table.insert(buffer, pinned));
                }
            }
        }
    }

    pub fn give_back(&mut self, memory: runtime::Buffer) {
        self.pool.push(memory);
    }

    /// Makes `spare` the buffer's memory.
    pub fn replace(&mut self, buffer: BufferId, spare: runtime::Buffer) {
        self.spared.insert(buffer);
        self.pool.extend(self.table.insert(buffer, spare));
    }

    pub fn swap(&mut self, a: BufferId, b: BufferId) {
        self.permute(&[(a, b), (b, a)]);
    }

    /// Gives the first buffer of each pair the memory that the second had.
    pub fn permute(&mut self, moves: &[(BufferId, BufferId)]) {
        let moved: Vec<_> = moves.iter().map(|(to, from)| (*to, self.table.remove(from))).collect();
        self.table.extend(moved.into_iter().filter_map(|(to, memory)| Some((to, memory?))));
    }

    /// Gives each buffer's memory to a buffer that has none.
    pub fn rename(&mut self, pairs: impl Iterator<Item = (BufferId, BufferId)>) {
        for (from, to) in pairs {
            assert!(!self.table.contains_key(&to), "a buffer's new id is free");
            let moved = self.table.remove(&from);
            self.table.extend(moved.map(|memory| (to, memory)));
            if self.spared.remove(&from) {
                self.spared.insert(to);
            }
        }
    }

    /// Releases what is left of the buffers that schedules add.
    pub fn release_temporaries(&mut self) {
        self.pool.extend(self.table.extract_if(|buffer, _| buffer.0 >= FIRST_BUFFER).map(|(_, memory)| memory));
    }

    pub fn release(&mut self, buffer: BufferId) {
        self.spared.remove(&buffer);
        self.pool.extend(self.table.remove(&buffer));
    }

    pub fn lost(&self) -> usize {
        self.table.values().filter(|memory| memory.is_lost()).count()
    }

    pub fn pooled(&self) -> impl Iterator<Item = &runtime::Buffer> {
        self.pool.iter()
    }

    pub fn empty_pool(&mut self) {
        self.pool.clear();
    }

    pub fn trim_pool(&mut self) {
        self.keep_in_pool(FxHashMap::default());
    }

    /// Frees all of the pool but what is `needed`, the arrays' spares, and a little more.
    fn keep_in_pool(&mut self, needed: FxHashMap<Size, usize>) {
        let mut wanted = FxHashMap::default();
        for memory in self.spared.iter().filter_map(|buffer| self.table.get(buffer)) {
            *wanted.entry(size_of(memory)).or_default() += 1;
        }
        for (size, count) in needed {
            wanted.entry(size).and_modify(|spares: &mut usize| *spares = count.max(*spares)).or_insert(count);
        }
        let (mut idle_bytes, mut idle_count) = (0, 0);
        self.pool.reverse();
        self.pool.retain(|memory| match wanted.get_mut(&size_of(memory)) {
            Some(count) if *count > 0 => {
                *count -= 1;
                true
            }
            _ if idle_bytes + memory.bytes() > IDLE_BYTES || idle_count == IDLE_COUNT => false,
            _ => {
                (idle_bytes, idle_count) = (idle_bytes + memory.bytes(), idle_count + 1);
                true
            }
        });
        self.pool.reverse();
    }

    /// Puts all the memory that the tasks will need in the pool, or refuses them.
    pub fn prepare(&mut self, queue: &Queue, program: &Program, tasks: &[Task]) -> Result<()> {
        self.refuse_lost(program)?;
        let mut rehearsal = Rehearsal { memory: self, holds: FxHashMap::default(), stock: FxHashMap::default() };
        rehearsal.tasks(tasks);
        let needed: FxHashMap<_, _> =
            rehearsal.stock.into_iter().map(|(size, stock)| (size, stock.lowest.unsigned_abs())).collect();
        self.keep_in_pool(needed.clone());
        let sizes = needed.into_iter().flat_map(|(size, count)| std::iter::repeat_n(size, count));
        let taken = sizes.map(|size| self.take(queue, size)).collect::<Result<Vec<_>>>()?;
        self.pool.extend(taken.into_iter().rev());
        Ok(())
    }

    /// A lost buffer that the program makes anew is no obstacle.
    fn refuse_lost(&mut self, program: &Program) -> Result<()> {
        for buffer in program.body.iter().flat_map(schedule::buffers) {
            if let Entry::Occupied(entry) = self.table.entry(buffer.id)
                && entry.get().is_lost()
            {
                let mut liveness = Liveness::new(program);
                let mut live = liveness.at_end();
                liveness.before_all(&program.body, &mut live);
                if live.contains(&Place::Buffer(buffer.id)) {
                    return Err(Error::Lost);
                }
                entry.remove();
            }
        }
        Ok(())
    }
}

/// Goes through tasks without running them, taking every branch, to count what they take from the pool.
struct Rehearsal<'a> {
    memory: &'a Memory,
    holds: FxHashMap<BufferId, bool>,
    stock: FxHashMap<Size, Stock>,
}

/// How many pieces of one size the pool has gained, and the least that this has been.
#[derive(Default)]
struct Stock {
    now: isize,
    lowest: isize,
}

impl Rehearsal<'_> {
    fn tasks(&mut self, tasks: &[Task]) {
        for task in tasks {
            match task {
                Task::Commands { commands, .. } => commands.iter().for_each(|command| self.command(command)),
                Task::Upload(buffer, _) => self.set(buffer, true),
                Task::Free(buffer) => self.set(buffer, false),
                Task::Swap(a, b) => {
                    let moved = [(a.id, self.holds(b)), (b.id, self.holds(a))];
                    self.holds.extend(moved);
                }
                Task::If { then, otherwise, .. } => [then, otherwise].into_iter().for_each(|body| self.tasks(body)),
                Task::Block(_, body) => self.tasks(body),
                Task::Loop(repeat) => match &repeat.way {
                    Way::Tasks(body) => self.tasks(body),
                    Way::Sliced(sliced) => sliced.routine.buffers().for_each(|buffer| self.set(buffer, true)),
                },
                Task::Set(..) | Task::Leave(_) | Task::Emit(..) | Task::Fail(..) => {}
            }
        }
    }

    fn command(&mut self, command: &Command) {
        match command {
            Command::Fill { buffer, .. } | Command::Copy { to: buffer, .. } => self.set(buffer, true),
            Command::Launch(routine) => {
                routine.buffers().for_each(|buffer| self.set(buffer, true));
                for argument in &routine.arguments {
                    if let Argument::Spare(buffer) = argument {
                        [-1, 1].into_iter().for_each(|change| self.change(buffer, change));
                    }
                }
            }
        }
    }

    fn holds(&self, buffer: &Buffer) -> bool {
        self.holds.get(&buffer.id).copied().unwrap_or_else(|| self.memory.table.contains_key(&buffer.id))
    }

    fn set(&mut self, buffer: &Buffer, holds: bool) {
        self.change(buffer, isize::from(self.holds(buffer)) - isize::from(holds));
        self.holds.insert(buffer.id, holds);
    }

    fn change(&mut self, buffer: &Buffer, by: isize) {
        let stock = self.stock.entry(size(buffer)).or_default();
        stock.now += by;
        stock.lowest = stock.lowest.min(stock.now);
    }
}
