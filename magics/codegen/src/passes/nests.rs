//! Turns a nest of loops whose turns are independent into array statements, with an index for each counter.
//!
//! A branch becomes a selection, and a scalar that is read from memory becomes a temporary array, which inlining
//! then usually removes. An independent loop that cannot be turned so, such as one over line solves, is marked.

use std::collections::BTreeMap;

use itertools::Itertools;
use syclab_lang::ir::{
    Access, Assign, BinaryOp, Buffer, BufferId, Expr, Label, Loop, MAX_AXES, Node, Program, Scalar, Statement, UnaryOp,
    Usm, Var,
};

use super::cost::cost;
use super::dependence::{constant_turns, is_independent};
use super::effects::{Place, Places, has_load, reads, writes};
use super::liveness::Liveness;
use super::subscripts::{range, simplify};
use crate::ids::Ids;

/// A scalar that costs more than this is kept in a temporary array, wherever it came from.
const LARGEST_REPEATED: usize = 60;

pub fn flatten_nests(mut program: Program) -> Program {
    let mut liveness = Liveness::new(&program);
    let live = liveness.at_end();
    flatten_in(&mut liveness, &mut program.body, live, &mut Ids::Nests.id(0));
    program
}

fn flatten_in(liveness: &mut Liveness, body: &mut Vec<Statement>, mut live: Places, next_buffer: &mut u64) {
    if body.iter().all(|statement| statement.bodies().next().is_none()) {
        return;
    }
    let mut backwards = Vec::new();
    for mut statement in std::mem::take(body).into_iter().rev() {
        let after = live.clone();
        liveness.before(&statement, &mut live);
        if let Statement::Loop(repeat) = &mut statement {
            if let Some(flat) = Flattener::new(next_buffer).whole(repeat, &after) {
                backwards.extend(flat.into_iter().rev());
                continue;
            }
            repeat.independent = is_independent(repeat);
        }
        liveness.change_bodies(&mut statement, &after, |liveness, inner, live| {
            flatten_in(liveness, inner, live, next_buffer)
        });
        backwards.push(statement);
    }
    body.extend(backwards.into_iter().rev());
}

struct Flattener<'a> {
    done: Vec<Statement>,
    /// The turns of the enclosing loops of the nest.
    extents: Vec<usize>,
    /// Each variable that the nest has set, in terms of the indices. `None` if that depends on which turn set it last.
    values: BTreeMap<Var, Option<Expr>>,
    /// Where each enclosing branch is taken.
    branches: Vec<Expr>,
    /// Where each enclosing block has not been left.
    blocks: Vec<(Label, Expr)>,
    line: u32,
    next_buffer: &'a mut u64,
}

impl<'a> Flattener<'a> {
    fn new(next_buffer: &'a mut u64) -> Self {
        let (done, extents, values, branches, blocks) = Default::default();
        Self { done, extents, values, branches, blocks, line: 0, next_buffer }
    }

    fn whole(mut self, repeat: &Loop, live: &Places) -> Option<Vec<Statement>> {
        self.repeat(repeat)?;
        let wanted = self.values.into_iter().filter(|(var, _)| live.contains(&Place::Var(*var)));
        let finals: Vec<_> = wanted.map(|(var, value)| Some((var, value?))).collect::<Option<_>>()?;
        // The values read no variable that the nest sets, so their order does not matter.
        self.done.extend(finals.into_iter().map(|(var, value)| Statement::Set(var, value)));
        Some(self.done)
    }

    fn repeat(&mut self, repeat: &Loop) -> Option<()> {
        let (turns, axis) = (constant_turns(repeat).filter(|&turns| turns > 0)?, self.extents.len());
        // Its stores bound the size of its temporaries.
        let written: Places = repeat.body.iter().flat_map(writes).collect();
        if axis == MAX_AXES || written.iter().all(|place| matches!(place, Place::Var(_))) || !is_independent(repeat) {
            return None;
        }
        self.extents.push(turns as usize);
        self.values.insert(repeat.counter, Some(Expr::axis(axis)));
        self.line = repeat.line;
        self.body(&repeat.body)?;
        self.extents.pop();
        self.values.remove(&repeat.counter);

        let not_always_set = Liveness::uninterrupted(&repeat.body, written.clone());
        let last = (0..axis).map(Expr::axis).chain([Expr::int(turns - 1)]).collect_vec();
        for (var, value) in self.values.iter_mut().filter(|(var, _)| written.contains(&Place::Var(**var))) {
            *value = value.take().filter(|_| !not_always_set.contains(&Place::Var(*var))).map(|value| value.at(&last));
        }
        Some(())
    }

    fn body(&mut self, body: &[Statement]) -> Option<()> {
        body.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Option<()> {
        match statement {
            Statement::Assign(assign) => self.assign(assign)?,
            Statement::Set(var, value) => {
                let new = self.expr(value, &self.extents)?;
                let value = match self.values.get(var) {
                    Some(Some(old)) => self.active().select(&new, old),
                    Some(None) if self.active().scalar().is_none() => return None,
                    // Where it is not set it is not read: that would carry it from turn to turn.
                    _ => new,
                };
                let value = self.held(value);
                self.values.insert(*var, Some(value));
            }
            Statement::If { condition, then, otherwise } => {
                let holds = self.expr(condition, &self.extents)?;
                let holds = self.held(holds);
                for (taken, body) in [(holds.clone(), then), (holds.unary(UnaryOp::Not), otherwise)] {
                    self.branches.push(taken);
                    self.body(body)?;
                    self.branches.pop();
                }
            }
            Statement::Block(label, body) => {
                self.blocks.push((*label, Expr::constant(Scalar::Bool(true))));
                self.body(body)?;
                self.blocks.pop();
            }
            Statement::Leave(label) => {
                let staying = self.active().unary(UnaryOp::Not);
                let place = self.blocks.iter().rposition(|(block, _)| block == label)?;
                self.blocks[place].1 =
                    self.held(simplify(&self.blocks[place].1.binary(BinaryOp::And, &staying), &self.extents));
            }
            Statement::Loop(repeat) => self.repeat(repeat)?,
            _ => return None,
        }
        Some(())
    }

    fn assign(&mut self, assign: &Assign) -> Option<()> {
        let extents = [&self.extents[..], &assign.extents].concat();
        let own = (self.extents.len()..extents.len()).map(Expr::axis).collect_vec();
        if extents.len() > MAX_AXES {
            return None;
        }
        let at = assign.target.at.iter().map(|at| self.expr(&at.at(&own), &extents)).collect::<Option<_>>()?;
        let (target, active) = (Access { buffer: assign.target.buffer.clone(), at }, self.active());
        if active.scalar().is_none() && in_bounds(&target, &extents) != target {
            return None;
        }
        let value = active.select(&self.expr(&assign.value.at(&own), &extents)?, &Expr::load(target.clone()));
        self.done.push(Statement::Assign(Assign { target, extents, value, groups: None, line: assign.line }));
        Some(())
    }

    /// Where the current statement runs.
    fn active(&self) -> Expr {
        let tests = self.branches.iter().chain(self.blocks.iter().map(|(_, inside)| inside));
        let all = tests.fold(Expr::constant(Scalar::Bool(true)), |all, test| all.binary(BinaryOp::And, test));
        match simplify(&all, &self.extents) {
            // A test that is known to fail still guards accesses that may be out of bounds.
            never if never.scalar().is_some_and(|holds| !holds.is_true()) => Expr::axis(0).with(BinaryOp::Lt, 0),
            active => active,
        }
    }

    /// The expression in terms of the indices. It is now evaluated where a branch used to skip it, too.
    fn expr(&self, expr: &Expr, extents: &[usize]) -> Option<Expr> {
        let is_lost = |place: &Place| matches!(place, Place::Var(var) if self.values.get(var) == Some(&None));
        let is_guarded = self.active().scalar().is_none();
        let changed = expr.rewrite(&mut |node| match &**node {
            Node::Var(var) => self.values.get(var).cloned().flatten(),
            Node::Load(access) if is_guarded => Some(Expr::load(in_bounds(access, extents))),
            _ => None,
        });
        (!reads(expr).iter().any(is_lost)).then_some(changed)
    }

    /// The value as it is now, whatever is written later.
    fn held(&mut self, value: Expr) -> Expr {
        if !has_load(&value) && cost(&value) <= LARGEST_REPEATED {
            return value;
        }
        *self.next_buffer += 1;
        let (id, shape) = (BufferId(*self.next_buffer), self.extents[..].into());
        let target = Access::whole(&Buffer { id, dtype: value.dtype(), shape, usm: Usm::Device });
        let assign =
            Assign { target: target.clone(), extents: self.extents.clone(), value, groups: None, line: self.line };
        self.done.push(Statement::Assign(assign));
        Expr::load(target)
    }
}

/// The access with a clamp on each subscript that is not known to be in bounds.
fn in_bounds(access: &Access, extents: &[usize]) -> Access {
    let lengths = if access.is_flat() { vec![access.buffer.elements()] } else { access.buffer.shape.to_vec() };
    let clamp = |(at, length): (&Expr, usize)| match range(at, extents) {
        Some((low, high)) if low >= 0 && high < length as i128 => at.clone(),
        _ => at.with(BinaryOp::Max, 0).with(BinaryOp::Min, length as i64 - 1),
    };
    Access { buffer: access.buffer.clone(), at: access.at.iter().zip(lengths).map(clamp).collect() }
}
