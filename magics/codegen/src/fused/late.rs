//! What a run does with scalars that only its launch can give: reductions, and elements of the arrays that it writes.
//!
//! Such a scalar is *late*, and so is all that depends on it. No stage can use one. But a statement that only works
//! out another scalar, reports it, notes it in a small array or tests it can wait until the launch has ended:
//!
//! ```text
//!  u[1:-1] = f(u)               one launch of all the turns, which gives each turn's sum
//!  total = u.sum()      as      then, for each turn:  total = its sum
//!  history[t] = total                                 history[t] = total
//! ```

use itertools::Itertools;
use syclab_lang::ir::{
    Access, BinaryOp, Buffer, BufferId, DType, Expr, Node, Reduce, ReduceOp, Scalar, Statement, Target, Var,
};

use super::draft::Version;
use super::fusion::{Destination, Fold, Store};
use super::grid::Placement;
use super::guards::{fails, guard};
use super::record::{Reason, Recorder};
use crate::cpp::extreme;
use crate::ids::{ABANDON, Ids};
use crate::passes::{Place, Places, expressions_mut, loads, reads, writes};
use crate::reduce;

const FEEDS_BACK: Reason = "uses a scalar taken from an array that the run writes";
const ORDER: Reason = "is a reduction whose order or axes tiles cannot keep";

/// The most elements that a late statement writes.
const MOST_POINTS: usize = 64;

#[derive(Default)]
pub struct Late {
    /// The variables that are late now, and the buffers that late statements write.
    pub places: Places,
    pub statements: Vec<Statement>,
    /// Those that give the late scalars.
    pub stores: Vec<Store>,
    /// All that the run writes.
    written: Places,
    /// The scalars that one place in the body gives, one for each turn. The place is a statement's, and a count in it.
    series: Vec<((usize, usize), Buffer)>,
    /// Each scalar's variable, with its element of a series.
    taken: Vec<(Var, Access)>,
    place: (usize, usize),
    turn: usize,
    turns: usize,
}

impl Late {
    pub fn new(body: &[Statement], turns: u64) -> Self {
        Self { written: body.iter().flat_map(writes).collect(), turns: turns as usize, ..Self::default() }
    }

    pub fn begin_statement(&mut self, turn: u64, at: usize) {
        (self.turn, self.place) = (turn as usize, (at, 0));
    }

    pub fn is_read_by(&self, expr: &Expr) -> bool {
        !self.places.is_empty() && !reads(expr).is_disjoint(&self.places)
    }

    /// Whether a test among them may find that the turns should not have been run.
    pub fn has_guard(&self) -> bool {
        self.statements.iter().any(|statement| statement.any(&|inner| matches!(inner, Statement::Leave(_))))
    }

    /// To run once each series is complete. The host reads one series after another, each in one go.
    pub fn finish(&mut self) -> Vec<Statement> {
        let taken = self.taken.drain(..).sorted_by_key(|(_, element)| element.buffer.id);
        taken.map(|(var, element)| Statement::Set(var, Expr::load(element))).chain(self.statements.drain(..)).collect()
    }

    /// A new late scalar: the number of its series, its element there, and the variable that takes it.
    fn take(&mut self, dtype: DType) -> (usize, Access, Expr) {
        self.place.1 += 1;
        let known = self.series.iter().position(|(place, series)| (*place, series.dtype) == (self.place, dtype));
        let number = known.unwrap_or_else(|| {
            self.series.push((self.place, Ids::Series.buffer(self.series.len(), dtype, &[self.turns])));
            self.series.len() - 1
        });
        let element = Access { buffer: self.series[number].1.clone(), at: vec![Expr::int(self.turn as i64)] };
        let var = Ids::Late.var(self.taken.len(), dtype);
        self.taken.push((var, element.clone()));
        (number, element, Expr::var(var))
    }
}

impl Recorder {
    /// Refuses an array that both the launch and a late statement use, since they would not keep their order.
    pub fn check_late_buffers(&self) -> Result<(), Reason> {
        let is_late = |id: BufferId| self.late.places.contains(&Place::Buffer(id));
        let mut used = self.memories.iter().map(|memory| memory.buffer.id).chain(self.slots.keys().copied());
        if used.any(is_late) { Err(FEEDS_BACK) } else { Ok(()) }
    }

    /// Leaves a statement until after the launch.
    pub fn defer(&mut self, statement: &Statement) -> Result<(), Reason> {
        let guard = match statement {
            Statement::If { condition, then, otherwise } if otherwise.is_empty() && fails(then) => {
                guard(condition.clone())
            }
            _ => statement.clone(),
        };
        let (statement, written) = (&guard, writes(&guard));
        let may_keep_old = !matches!(statement, Statement::Set(..));
        for place in &written {
            match place {
                Place::Var(var) if may_keep_old && self.set.contains(var) => {
                    let old = self.as_of_now(&Expr::var(*var))?;
                    self.late.statements.push(Statement::Set(*var, old));
                    self.make_late(*var);
                }
                Place::Var(var) if may_keep_old => self.make_late(*var),
                Place::Var(_) => {}
                Place::Buffer(_) => _ = self.late.places.insert(*place),
            }
        }
        let mut statement = statement.clone();
        self.bring_to_now(&mut statement)?;
        if let Statement::Set(var, _) = statement {
            self.make_late(var);
        }
        self.late.statements.push(statement);
        Ok(())
    }

    fn make_late(&mut self, var: Var) {
        self.values.remove(&var);
        self.set.remove(&var);
        self.late.places.insert(Place::Var(var));
    }

    fn bring_to_now(&mut self, statement: &mut Statement) -> Result<(), Reason> {
        match statement {
            Statement::Assign(assign) if assign.extents.iter().product::<usize>() <= MOST_POINTS => {}
            Statement::Set(..) | Statement::If { .. } | Statement::Emit(..) => {}
            Statement::Leave(ABANDON) => {}
            Statement::Assign(_) => return Err(FEEDS_BACK),
            _ => return Err("is a test"),
        }
        for expr in expressions_mut(statement) {
            *expr = self.as_of_now(expr)?;
        }
        statement.bodies_mut().flatten().try_for_each(|inner| self.bring_to_now(inner))
    }

    /// An expression that gives, after the launch, what this one gives at this point of the run.
    fn as_of_now(&mut self, expr: &Expr) -> Result<Expr, Reason> {
        let mut samples = Vec::new();
        for access in loads(expr) {
            let place = Place::Buffer(access.buffer.id);
            if self.late.written.contains(&place) && !self.late.places.contains(&place) {
                let load = Expr::load(access);
                samples.push((self.sample(&load)?, load));
            }
        }
        let sampled = expr.rewrite(&mut |node| Some(samples.iter().find(|(_, load)| load == node)?.0.clone()));
        // The late statements may have changed a variable that an early value is in terms of.
        Ok(sampled.rewrite(&mut |node| {
            let Node::Var(var) = **node else { return None };
            let value = self.values.get(&var)?.clone();
            Some(if value.scalar().is_some() { value } else { self.held_once(value) })
        }))
    }

    fn sample(&mut self, load: &Expr) -> Result<Expr, Reason> {
        let Node::Load(access) = &**load else { unreachable!("it is a load") };
        if access.at.iter().any(|at| at.as_int().is_none()) {
            return Err(FEEDS_BACK);
        }
        let (_, element, var) = self.late.take(load.dtype());
        let store = self.elements(&element, &[], &self.renamed(load))?;
        self.late.stores.push(store);
        Ok(var)
    }

    pub fn fold(&mut self, reduce: &Reduce) -> Result<(), Reason> {
        let (Target::Var(into), band) = (&reduce.target, reduce::band(reduce)) else { return Err(ORDER) };
        let is_whole_sum = reduce.op == ReduceOp::Sum && !reduce.value.dtype().is_float();
        if self.late.is_read_by(&reduce.value) {
            return Err(FEEDS_BACK);
        }
        let value = match &*reduce.value {
            // A count is widened as it is added up, so that the vectors that make it stay full.
            Node::Cast(narrow) if is_whole_sum && narrow.dtype().bytes() == 1 => narrow,
            _ if is_whole_sum || band.is_some() || extreme::target(reduce).is_some() => &reduce.value,
            _ => return Err(ORDER),
        };
        let value = extreme::in_lanes(&self.renamed(value));
        let mut place = self.place_of(&value, &reduce.extents, Placement::is_dense)?;
        let dtype = extreme::in_lanes(&reduce.value).dtype();
        let (number, _, var) = self.late.take(dtype);
        // As a parameter, the turn leaves the text of each turn's loop the same.
        let (mut shape, mut at) = (vec![self.late.turns], vec![Expr::param(Scalar::I64(self.late.turn as i64))]);
        if let Some(band) = band {
            let mut axes = reduce.extents.iter().copied().enumerate().filter(|&(_, extent)| extent > 1);
            let (first, rows) = axes.next().expect("a band has rows");
            place = place.swept_from_start(first).ok_or(ORDER)?;
            shape.push(rows.div_ceil(band));
            at.push(Expr::axis(first).with(BinaryOp::FloorDiv, band as i64));
            for (axis, extent) in axes {
                shape.push(extent);
                at.push(Expr::axis(axis));
            }
        }
        let on_grid = self.on_grid(&value, &place)?;
        let stage = self.draft.add(value.dtype(), Version::Formula(on_grid));
        let totals = Access { buffer: Ids::Totals.buffer(number, dtype, &shape), at }.map(|at| place.on_grid(at));
        let (band, turn) = (band.map(|band| band as i64), self.late.turn as i64);
        let fold = Fold {
            number: self.late.stores.len(),
            op: reduce.op,
            dtype,
            band,
            series: number,
            turn,
            line: reduce.line,
        };
        self.late.stores.push(Store {
            stage,
            region: place.region(),
            to: Destination::Elements(totals),
            fold: Some(fold),
        });
        self.make_late(*into);
        self.late.statements.push(Statement::Set(*into, var.cast(into.dtype)));
        Ok(())
    }
}

/// The reductions that take each fold's totals, as a routine leaves them in `buffers`, to its series.
pub fn totalled(folds: impl Iterator<Item = Fold>, buffers: &[&Buffer]) -> Vec<Statement> {
    let each = folds.unique_by(|fold| fold.series).filter_map(|Fold { op, dtype, series, line, .. }| {
        let totals = buffers.iter().find(|buffer| buffer.id.0 == Ids::Totals.id(series))?;
        let extents = vec![totals.shape[0], totals.elements() / totals.shape[0]];
        let value = Expr::load(Access::whole(&Buffer { shape: extents[..].into(), ..(*totals).clone() }));
        let target = Target::Buffer(Access::whole(&Ids::Series.buffer(series, dtype, &extents[..1])));
        Some(Statement::Reduce(Reduce { target, op, extents, reduced: vec![false, true], value, line }))
    });
    each.collect()
}
