//! Turns a nest of loops whose turns are independent into array statements, with an index for each counter.
//!
//! A branch becomes a selection, and a scalar that is read from memory becomes a temporary array, which inlining
//! then usually removes. A scalar that passes from turn to turn becomes a reduction, if it is one of the `folds`. An
//! independent loop that cannot be turned so, such as one over line solves, is marked.

mod colours;
mod folds;

use std::collections::BTreeMap;

use folds::{Carried, Fold};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use syclab_lang::ir::{
    Access, Assign, BinaryOp, Buffer, BufferId, DType, Expr, Label, Loop, MAX_AXES, Node, Program, Reduce, Statement,
    Target, UnaryOp, Usm, Var,
};

use super::cost::cost;
use super::dependence::{are_elements_apart, carried_vars, constant_turns, is_independent};
use super::effects::{Place, Places, has_load, loads, reads, vars_among, writes};
use super::liveness::Liveness;
use super::subscripts::{range, simplify};
use crate::ids::Ids;
use crate::schedule::buffers;

/// A scalar that costs more than this is kept in a temporary array, wherever it came from.
const LARGEST_REPEATED: usize = 60;
/// A smaller nest is quicker in order than as a reduction. A single loop may lie in a long sequential one.
const FEWEST_FOLDED: usize = 256;
const FEWEST_FOLDED_IN_LINE: usize = 1 << 15;

pub fn flatten_nests(mut program: Program) -> Program {
    let mut liveness = Liveness::new(&program);
    let live = liveness.at_end();
    flatten_in(&mut liveness, &mut program.body, live, &mut Ids::Nests.id(0));
    program
}

fn flatten_in(liveness: &mut Liveness, body: &mut Vec<Statement>, mut live: Places, last_id: &mut u64) {
    if body.iter().all(|statement| statement.bodies().next().is_none()) {
        return;
    }
    let mut backwards = Vec::new();
    for mut statement in std::mem::take(body).into_iter().rev() {
        let after = live.clone();
        liveness.before(&statement, &mut live);
        if let Statement::Loop(repeat) = &statement {
            let mut flatten = |loops: &[Statement]| Flattener::new(last_id, loops).whole(loops, &after);
            let halves = || colours::has_colours(repeat).then(|| colours::by_colour(repeat))?;
            if let Some(flat) = flatten(std::slice::from_ref(&statement)).or_else(|| flatten(&halves()?)) {
                backwards.extend(flat.into_iter().rev());
                continue;
            }
        }
        if let Statement::Loop(repeat) = &mut statement {
            repeat.independent = is_independent(repeat);
        }
        liveness
            .change_bodies(&mut statement, &after, |liveness, inner, live| flatten_in(liveness, inner, live, last_id));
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
    /// Each stands for a carried variable as a turn finds it.
    starts: Places,
    /// The temporaries that have been filled since the last store, by their values.
    held: FxHashMap<Expr, Expr>,
    /// The reductions so far, by their results.
    totals: FxHashMap<Expr, Reduce>,
    /// The elements of the nest's largest array, which bound the size of its temporaries.
    largest: usize,
    line: u32,
    last_id: &'a mut u64,
}

impl<'a> Flattener<'a> {
    fn new(last_id: &'a mut u64, loops: &[Statement]) -> Self {
        let (done, extents, values, branches, blocks, starts, held, totals) = Default::default();
        let largest = loops.iter().flat_map(buffers).map(|buffer| buffer.elements()).max().unwrap_or(0);
        Self { done, extents, values, branches, blocks, starts, held, totals, largest, line: 0, last_id }
    }

    fn whole(mut self, loops: &[Statement], live: &Places) -> Option<Vec<Statement>> {
        self.body(loops)?;
        let has_stores = loops.iter().flat_map(writes).any(|place| matches!(place, Place::Buffer(_)));
        let is_large = |Reduce { extents, .. }: &Reduce| {
            extents.iter().product::<usize>() >= if extents.len() > 1 { FEWEST_FOLDED } else { FEWEST_FOLDED_IN_LINE }
        };
        if !(if self.totals.is_empty() { has_stores } else { self.totals.values().any(is_large) }) {
            return None;
        }
        let wanted = self.values.into_iter().filter(|(var, _)| live.contains(&Place::Var(*var)));
        let finals: Vec<_> = wanted.map(|(var, value)| Some((var, value?))).collect::<Option<_>>()?;
        // The values read no variable that the nest sets, so their order does not matter.
        self.done.extend(finals.into_iter().map(|(var, value)| Statement::Set(var, value)));
        Some(self.done)
    }

    fn repeat(&mut self, repeat: &Loop) -> Option<()> {
        let (turns, axis) = (constant_turns(repeat).filter(|&turns| turns > 0)?, self.extents.len());
        let written: Places = repeat.body.iter().flat_map(writes).collect();
        // Turns that store have an element each, so they are bounded too.
        let points = self.extents.iter().fold(turns as usize, |points, &extent| points.saturating_mul(extent));
        let is_bounded = points <= self.largest || written.iter().any(|place| matches!(place, Place::Buffer(_)));
        if axis == MAX_AXES || !is_bounded || !are_elements_apart(repeat) {
            return None;
        }
        let carried = vars_among(&carried_vars(&repeat.body)).collect_vec();
        let before = carried.iter().map(|&var| self.before_loop(var)).collect::<Option<Vec<_>>>()?;
        let starts = carried.iter().map(|var| self.fresh(var.dtype)).collect_vec();
        self.starts.extend(starts.iter().copied().map(Place::Var));
        self.values.extend(carried.iter().zip(&starts).map(|(&var, &start)| (var, Some(Expr::var(start)))));
        self.extents.push(turns as usize);
        self.values.insert(repeat.counter, Some(Expr::axis(axis)));
        self.line = repeat.line;
        self.held.clear();
        self.body(&repeat.body)?;

        let scalar = |(var, &start)| Some(Carried { start: Expr::var(start), end: self.values.get(var)?.clone()? });
        let scalars = carried.iter().zip(&starts).map(scalar).collect::<Option<Vec<_>>>()?;
        let folds = folds::folds(&scalars, &|expr| self.is_carried(expr))?;
        let results = folds.iter().enumerate().map(|(place, fold)| fold.result(place, &before, &self.total(fold)));
        let results = results.collect_vec();
        self.extents.pop();
        self.values.remove(&repeat.counter);
        self.held.clear();

        let not_always_set = Liveness::uninterrupted(&repeat.body, written.clone());
        let last = (0..axis).map(Expr::axis).chain([Expr::int(turns - 1)]).collect_vec();
        let starts: Places = starts.into_iter().map(Place::Var).collect();
        for (var, value) in self.values.iter_mut().filter(|(var, _)| written.contains(&Place::Var(**var))) {
            let is_set = !not_always_set.contains(&Place::Var(*var));
            let folded = scalars.iter().position(|scalar| is_set && Some(&scalar.end) == value.as_ref());
            *value = match carried.iter().position(|own| own == var).or(folded) {
                Some(place) => Some(results[place].clone()),
                None => value.take().filter(|it| is_set && reads(it).is_disjoint(&starts)).map(|it| it.at(&last)),
            };
        }
        Some(())
    }

    fn fresh(&mut self, dtype: DType) -> Var {
        *self.last_id += 1;
        Var { id: *self.last_id, dtype }
    }

    /// The variable's value so far. One from outside is copied, since the nest will set it.
    fn before_loop(&mut self, var: Var) -> Option<Expr> {
        self.values.get(&var).cloned().unwrap_or_else(|| {
            let copy = self.fresh(var.dtype);
            self.done.push(Statement::Set(copy, Expr::var(var)));
            Some(Expr::var(copy))
        })
    }

    fn is_carried(&self, expr: &Expr) -> bool {
        !self.starts.is_empty() && !reads(expr).is_disjoint(&self.starts)
    }

    /// Reduces over the innermost loop. A fold of an inner loop's totals is one reduction over both.
    fn total(&mut self, fold: &Fold) -> Expr {
        let (op, dtype, outer) = (fold.op, fold.value.dtype(), self.extents.len() - 1);
        let is_inner = |it: &&Reduce| it.op == op && it.reduced.iter().position(|&is| is) == Some(outer + 1);
        let nothing = Expr::constant(op.identity(dtype));
        let (value, extents) = match self.totals.get(&fold.value).filter(is_inner) {
            Some(inner) => (inner.value.clone(), inner.extents.clone()),
            // A NaN beats nothing.
            None if dtype.is_float() => {
                (fold.value.unary(UnaryOp::IsNan).select(&nothing, &fold.value), self.extents.clone())
            }
            None => (fold.value.clone(), self.extents.clone()),
        };
        let (value, reduced) =
            (fold.mask.select(&value, &nothing), (0..extents.len()).map(|axis| axis >= outer).collect_vec());
        let is_same = |it: &Reduce| (it.op, &it.extents, &it.reduced, &it.value) == (op, &extents, &reduced, &value);
        if let Some((total, _)) = self.totals.iter().find(|(_, known)| is_same(known)) {
            return total.clone();
        }
        let (target, total) = match outer {
            0 => {
                let var = self.fresh(dtype);
                (Target::Var(var), Expr::var(var))
            }
            _ => {
                let totals = self.temporary(dtype, outer);
                (Target::Buffer(totals.clone()), Expr::load(totals))
            }
        };
        let reduce = Reduce { target, op, extents, reduced, value, line: self.line };
        self.totals.insert(total.clone(), reduce.clone());
        self.done.push(Statement::Reduce(reduce));
        total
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
                self.blocks.push((*label, Expr::bool(true)));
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
        if target.at.iter().chain([&value]).any(|expr| self.is_carried(expr)) {
            return None;
        }
        self.held.clear();
        self.done.push(Statement::Assign(Assign { target, extents, value, groups: None, line: assign.line }));
        Some(())
    }

    /// Where the current statement runs.
    fn active(&self) -> Expr {
        let tests = self.branches.iter().chain(self.blocks.iter().map(|(_, inside)| inside));
        let all = tests.fold(Expr::bool(true), |all, test| all.binary(BinaryOp::And, test));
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
        if self.is_carried(&value) {
            return value.rewrite(&mut |node| {
                self.is_carried(node).then(|| {
                    node.map_children(|it| if self.is_carried(it) { it.clone() } else { self.held(it.clone()) })
                })
            });
        }
        // Logic on temporaries stays as it is, for `folds` to see through.
        let is_temporary = |from: &Access| Ids::Nests.number(from.buffer.id.0).is_some();
        let is_open = value.dtype() == DType::Bool || matches!(*value, Node::Load(_));
        let is_stable = if is_open { loads(&value).iter().all(is_temporary) } else { !has_load(&value) };
        if is_stable && cost(&value) <= LARGEST_REPEATED {
            return value;
        }
        if let Some(known) = self.held.get(&value) {
            return known.clone();
        }
        let target = self.temporary(value.dtype(), self.extents.len());
        self.held.insert(value.clone(), Expr::load(target.clone()));
        let assign =
            Assign { target: target.clone(), extents: self.extents.clone(), value, groups: None, line: self.line };
        self.done.push(Statement::Assign(assign));
        Expr::load(target)
    }

    /// A new array over the first `rank` loops.
    fn temporary(&mut self, dtype: DType, rank: usize) -> Access {
        let (id, shape) = (BufferId(self.fresh(dtype).id), self.extents[..rank].into());
        Access::whole(&Buffer { id, dtype, shape, usm: Usm::Device })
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
