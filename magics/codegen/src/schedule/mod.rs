//! Turns an optimised program into the tree of tasks that the executor walks, on the plain schedule.

mod faster;
mod stretches;
mod traffic;
mod trials;

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use syclab_lang::ir::{
    Access, Assign, Buffer, BufferId, EventId, Expr, Label, Loop, Program, Reduce, Statement, Target, Usm, Var,
};

pub use faster::{Choice, Faster, Stride, choose};
pub use stretches::tasks_in_stretches;
pub use traffic::{Traffic, traffic};

use crate::ids::Labels;
use crate::passes::{self, Liveness, Place, Places};
use crate::plain::{self, Command};
use crate::serial::{self, InOrder, Sliced};
use crate::{Argument, Limits, Routine, reduce, temporary};

/// The turns that a loop is assumed to have when only running it can tell.
const UNKNOWN_TURNS: f64 = 200.0;

#[derive(Clone, Debug)]
pub enum Task {
    /// The commands of one statement, between which nothing may stop.
    Commands {
        commands: Vec<Command>,
        line: u32,
        work: f64,
    },
    /// On the host, which reads any elements from the device.
    Set(Var, Expr),
    Upload(Buffer, Arc<[u8]>),
    Swap(Buffer, Buffer),
    /// Nothing reads what the buffer holds now.
    Free(Buffer),
    If {
        condition: Expr,
        then: Vec<Task>,
        otherwise: Vec<Task>,
    },
    Loop(Arc<Repeat>),
    Block(Label, Vec<Task>),
    Leave(Label),
    Emit(EventId, Vec<Expr>),
    Fail(EventId, Vec<Expr>),
}

#[derive(Debug)]
pub struct Repeat {
    pub source: Loop,
    pub way: Way,
    /// A lighter way through any turn that a turn of `way` follows.
    pub early: Option<Arc<Repeat>>,
    /// What may be read once the loop has ended, in whatever way.
    pub live_after: Places,
    /// What may be read after a turn.
    pub live_between: Places,
    /// Whether every loop inside it has a constant count of turns, so that `work` is more than a guess.
    pub is_counted: bool,
    /// Of one turn, as `work` counts it.
    pub work: f64,
}

#[derive(Debug)]
pub enum Way {
    /// The executor runs these at each turn.
    Tasks(Vec<Task>),
    Sliced(Box<Sliced>),
}

/// A rough count of the operations in these statements, for pacing and for choosing a schedule.
pub fn work(body: &[Statement]) -> f64 {
    let of_one = |statement: &Statement| {
        let own = 1 + statement.expressions().into_iter().map(passes::cost).sum::<usize>();
        let inside: f64 = statement.bodies().map(|body| work(body)).sum();
        match statement {
            Statement::Assign(Assign { extents, .. }) | Statement::Reduce(Reduce { extents, .. }) => {
                own as f64 * extents.iter().product::<usize>() as f64
            }
            Statement::Loop(repeat) => 1.0 + expected_turns(repeat) * inside,
            _ => own as f64 + inside,
        }
    };
    body.iter().map(of_one).sum()
}

/// A rough time for the tasks, in seconds.
pub fn seconds(tasks: &[Task], limits: &Limits) -> f64 {
    let of_one = |task: &Task| match task {
        Task::Commands { commands, work, .. } => {
            let (launch, operation) = if limits.is_gpu { (4e-6, 4e-11) } else { (1e-5, 1e-10) };
            launch * commands.len() as f64 + operation * work / limits.compute_units as f64
        }
        Task::If { then, otherwise, .. } => seconds(then, limits).max(seconds(otherwise, limits)),
        Task::Block(_, body) => seconds(body, limits),
        Task::Loop(repeat) => match &repeat.way {
            Way::Tasks(body) => expected_turns(&repeat.source) * seconds(body, limits),
            Way::Sliced(_) => 5e-5 + 5e-10 * expected_turns(&repeat.source) * repeat.work,
        },
        _ => 0.0,
    };
    tasks.iter().map(of_one).sum()
}

pub fn expected_turns(repeat: &Loop) -> f64 {
    repeat.turns.as_ref().and_then(Expr::scalar).map_or(UNKNOWN_TURNS, |turns| turns.float().max(0.0))
}

/// The buffers that a statement, or any inside it, reads or writes.
pub fn buffers(statement: &Statement) -> Vec<Buffer> {
    let mut found = Vec::new();
    statement.visit(&mut |inner| found.extend(inner.written().into_iter().cloned().chain(loaded(inner))));
    found.into_iter().unique_by(|buffer| buffer.id).collect()
}

/// The buffers that the statement's own expressions read.
fn loaded(statement: &Statement) -> impl Iterator<Item = Buffer> {
    passes::own_loads(statement).into_iter().map(|access| access.buffer)
}

pub fn tasks(program: &Program, limits: &Limits) -> Vec<Task> {
    let mut planner = Planner::new(program, &program.kept_buffers, limits);
    with_early_turns(planner.body(&program.body, planner.liveness.at_end()), program, limits)
}

fn with_early_turns(mut tasks: Vec<Task>, program: &Program, limits: &Limits) -> Vec<Task> {
    let last_loop =
        tasks.iter_mut().rev().find_map(|task| if let Task::Loop(repeat) = task { Some(repeat) } else { None });
    if let Some(repeat) = last_loop.and_then(Arc::get_mut).filter(|repeat| expected_turns(&repeat.source) > 2.0)
        && let (Way::Tasks(_), Some(lighter)) = (&repeat.way, passes::early_turns(program))
        && let [Statement::Loop(early)] = &lighter.body[..]
    {
        let mut planner = Planner::new(&lighter, &program.kept_buffers, limits);
        let early = planner.repeat(early, &planner.liveness.at_end());
        repeat.early = Some(Arc::new(early)).filter(|early| matches!(early.way, Way::Tasks(_)));
    }
    tasks
}

/// Calls `see` on each task, and on those inside it.
pub fn visit<'a>(tasks: &'a [Task], see: &mut impl FnMut(&'a Task)) {
    for task in tasks {
        see(task);
        match task {
            Task::If { then, otherwise, .. } => [then, otherwise].into_iter().for_each(|body| visit(body, see)),
            Task::Block(_, body) => visit(body, see),
            Task::Loop(repeat) => repeat.bodies().for_each(|body| visit(body, see)),
            _ => {}
        }
    }
}

/// Every routine that these tasks may launch.
pub fn routines(tasks: &[Task]) -> Vec<&Routine> {
    let mut found = Vec::new();
    visit(tasks, &mut |task| match task {
        Task::Commands { commands, .. } => found.extend(commands.iter().filter_map(Command::routine)),
        Task::Loop(repeat) => {
            if let Way::Sliced(sliced) = &repeat.way {
                found.push(&sliced.routine);
            }
        }
        _ => {}
    });
    found
}

struct Planner<'a> {
    limits: &'a Limits,
    liveness: Liveness,
    /// These are never freed, even while dead: an interrupt may end the program at that moment.
    kept: &'a BTreeSet<BufferId>,
}

impl<'a> Planner<'a> {
    fn new(program: &Program, kept: &'a BTreeSet<BufferId>, limits: &'a Limits) -> Self {
        Self { limits, liveness: Liveness::new(program), kept }
    }

    fn body(&mut self, body: &[Statement], mut live: Places) -> Vec<Task> {
        let backwards = body.iter().rev().map(|statement| self.backwards_over(statement, &mut live)).collect_vec();
        backwards.into_iter().rev().flatten().collect()
    }

    /// Runs `plan` for the inside of the loop or block `label`, after which `after` is live.
    fn inside(&mut self, label: Label, after: &Places, plan: impl FnOnce(&mut Self) -> Vec<Task>) -> Vec<Task> {
        let (limits, kept) = (self.limits, self.kept);
        self.liveness.inside(label, after.clone(), |liveness| {
            let lent = std::mem::replace(liveness, Liveness::keeping(Places::new()));
            let mut inner = Self { limits, liveness: lent, kept };
            let tasks = plan(&mut inner);
            *liveness = inner.liveness;
            tasks
        })
    }

    fn frees(&self, used: impl IntoIterator<Item = Buffer>, live: &Places) -> Vec<Task> {
        let is_dead = |buffer: &Buffer| !live.contains(&Place::Buffer(buffer.id)) && !self.kept.contains(&buffer.id);
        used.into_iter().filter(is_dead).map(Task::Free).collect()
    }

    /// The tasks of a statement. It turns what is live after it into what is live before.
    fn backwards_over(&mut self, statement: &Statement, live: &mut Places) -> Vec<Task> {
        let mut tasks = self.statement(statement, live);
        tasks.extend(self.frees(buffers(statement), live));
        self.liveness.before(statement, live);
        tasks
    }

    fn statement(&mut self, statement: &Statement, after: &Places) -> Vec<Task> {
        let work = || work(std::slice::from_ref(statement));
        vec![match statement {
            Statement::Assign(assign) => {
                let commands = plain::assign(assign, self.limits);
                let held = (commands.len() > 1).then(|| {
                    Task::Free(temporary(0, assign.target.buffer.dtype, &assign.extents, assign.target.buffer.usm))
                });
                return [Task::Commands { commands, line: assign.line, work: work() }]
                    .into_iter()
                    .chain(held)
                    .collect();
            }
            Statement::Reduce(reduce) => return self.reduce(reduce, work()),
            Statement::Set(var, value) => Task::Set(*var, value.clone()),
            Statement::Upload(buffer, bytes) => Task::Upload(buffer.clone(), bytes.clone()),
            Statement::Swap(a, b) => Task::Swap(a.clone(), b.clone()),
            Statement::If { condition, then, otherwise } => {
                let [then, otherwise] = [then, otherwise].map(|body| self.body(body, after.clone()));
                Task::If { condition: condition.clone(), then, otherwise }
            }
            Statement::Loop(repeat) => Task::Loop(Arc::new(self.repeat(repeat, after))),
            Statement::Block(label, body) => {
                Task::Block(*label, self.inside(*label, after, |this| this.body(body, after.clone())))
            }
            Statement::Leave(label) => Task::Leave(*label),
            Statement::Emit(event, values) => Task::Emit(*event, values.clone()),
            Statement::Fail(event, values) => Task::Fail(*event, values.clone()),
        }]
    }

    fn reduce(&self, reduce: &Reduce, work: f64) -> Vec<Task> {
        let mut held = Vec::new();
        let stages = reduce::stages(reduce, &mut |dtype, shape| {
            held.push_mut(temporary(held.len(), dtype, shape, Usm::Device)).clone()
        });
        let commands = stages.iter().map(|stage| Command::Launch(reduce::launch(stage, self.limits))).collect();
        let mut tasks = vec![Task::Commands { commands, line: reduce.line, work }];
        if let (Target::Var(var), Some(result)) = (&reduce.target, held.last()) {
            tasks.push(Task::Set(*var, Expr::load(Access { buffer: result.clone(), at: vec![Expr::int(0)] })));
        }
        tasks.into_iter().chain(held.into_iter().map(Task::Free)).collect()
    }

    fn repeat(&mut self, repeat: &Loop, after: &Places) -> Repeat {
        let mut live_after: Places = after.union(&self.liveness.at_end()).copied().collect();
        let mut is_counted = true;
        Statement::Block(repeat.label, repeat.body.clone()).visit(&mut |inner| {
            if let Statement::Loop(inner) = inner {
                is_counted &= inner.turns.as_ref().and_then(Expr::scalar).is_some();
            }
            if let Statement::Leave(_) = inner {
                let mut there = Places::new();
                self.liveness.before(inner, &mut there);
                live_after.append(&mut there);
            }
        });
        let live_between = self.liveness.after_turn(repeat, after);
        let way = match self.as_one_routine(repeat, &live_after) {
            Some(sliced) => Way::Sliced(Box::new(sliced)),
            None => Way::Tasks(self.inside(repeat.label, after, |this| this.body(&repeat.body, live_between.clone()))),
        };
        Repeat {
            source: repeat.clone(),
            way,
            early: None,
            live_after,
            live_between,
            is_counted,
            work: work(&repeat.body),
        }
    }

    /// A loop of element statements, unless the executor does better to launch the independent loops inside it.
    fn as_one_routine(&self, repeat: &Loop, live: &Places) -> Option<Sliced> {
        // What a launch costs, in the operations that one work-item does in that time, with a margin.
        let worth_sharing = if self.limits.is_gpu { 2e3 } else { 3e5 };
        let is_wide = |inner: &Loop| inner.independent && expected_turns(inner) * work(&inner.body) > worth_sharing;
        let (mut has_arrays, mut has_wide_loop) = (false, false);
        for statement in &repeat.body {
            statement.visit(&mut |inner| match inner {
                Statement::Assign(assign) => has_arrays |= !assign.extents.is_empty(),
                Statement::Reduce(_) => has_arrays = true,
                Statement::Loop(inner) => has_wide_loop |= is_wide(inner),
                _ => {}
            });
        }
        if has_arrays {
            return None;
        }
        let shared = is_wide(repeat).then(|| serial::side_by_side(repeat, live, self.limits)).flatten();
        shared.or_else(|| serial::sliced(repeat, live, &mut InOrder, self.limits).ok().filter(|_| !has_wide_loop))
    }
}

impl Repeat {
    /// Whether each turn is several of a sweep's rows.
    pub fn is_over_bands(&self) -> bool {
        Labels::Bands.has(self.source.label)
    }

    /// The tasks of an early turn and of a full one, where the executor drives the loop.
    pub fn bodies(&self) -> impl Iterator<Item = &[Task]> {
        let ways = self.early.iter().map(|early| &early.way).chain([&self.way]);
        ways.filter_map(|way| if let Way::Tasks(body) = way { Some(&body[..]) } else { None })
    }
}

impl Command {
    pub fn routine(&self) -> Option<&Routine> {
        if let Self::Launch(routine) = self { Some(routine) } else { None }
    }
}

impl Routine {
    /// The buffers whose own memory it uses.
    pub fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Read(buffer) | Argument::Write(buffer) => Some(buffer),
            _ => None,
        })
    }
}
