//! Runs several rows of a sequential sweep at once, each some columns behind the row before it.
//!
//! A point of a Gauss-Seidel sweep waits for the point before it, so a core stands mostly idle. Points of different
//! rows need not wait for each other. `lag` finds how far a row must trail for every point to read what it would have
//! read in order, and `replay` keeps the order of scalars that pass from point to point, such as a residual.

mod lag;
mod replay;

use syclab_lang::ir::{Access, BinaryOp, DType, Expr, Loop, Program, Statement};

use super::dependence::{constant_turns, only_assigns};
use super::effects::{self, Place, Places, loads, writes};
use super::liveness::Liveness;
use crate::Limits;
use crate::ids::{Ids, Labels};

/// A band of rows is not interrupted, and its scalars are held in memory.
const LONGEST: i64 = 1 << 16;

/// Two loops around statements that update one point.
struct Sweep<'a> {
    rows: &'a Loop,
    columns: &'a Loop,
    extents: [i64; 2],
    /// What the outer loop does before the inner one, and after. They set scalars, from no array that the sweep writes.
    before: &'a [Statement],
    after: &'a [Statement],
    /// All that the two loops set, their counters too.
    written: Places,
}

struct Skewer {
    /// The rows of a band.
    lanes: i64,
    /// The ids and labels that have been given out.
    used: usize,
}

/// The program with each sweep that lies inside a loop as a loop over bands. The outermost loop must keep its turns,
/// which an interrupt counts. `None` if no loop lies inside another.
pub fn skew_sweeps(program: &Program, limits: &Limits) -> Option<Program> {
    let is_nest = |it: &Statement| matches!(it, Statement::Loop(outer) if outer.body.iter().any(Statement::has_loop));
    if !program.body.iter().any(|statement| statement.any(&is_nest)) {
        return None;
    }
    let (mut skewed, mut liveness) = (program.clone(), Liveness::new(program));
    let live = liveness.at_end();
    Skewer { lanes: if limits.tiny_tiles { 3 } else { 8 }, used: 0 }.body(&mut liveness, &mut skewed.body, live, false);
    Some(skewed)
}

impl<'a> Sweep<'a> {
    fn of(rows: &'a Loop) -> Option<Self> {
        let inner = rows.body.iter().position(Statement::has_loop)?;
        let (before, [Statement::Loop(columns), after @ ..]) = rows.body.split_at(inner) else { return None };
        let extents = [constant_turns(rows)?, constant_turns(columns)?];
        if rows.independent || columns.independent || !extents.iter().all(|extent| (2..=LONGEST).contains(extent)) {
            return None;
        }
        let written: Places = rows.body.iter().flat_map(writes).chain([Place::Var(rows.counter)]).collect();
        let is_unchanged = |load: &Access| !written.contains(&Place::Buffer(load.buffer.id));
        let is_scalar =
            |it: &Statement| matches!(it, Statement::Set(_, value) if loads(value).iter().all(is_unchanged));
        let is_many = |it: &Statement| matches!(it, Statement::Loop(_)) || !effects::extents(it).is_empty();
        let is_point = only_assigns(columns) && !columns.body.iter().any(|statement| statement.any(&is_many));
        let is_plain = is_point && before.iter().chain(after).all(is_scalar);
        is_plain.then_some(Self { rows, columns, extents, before, after, written })
    }
}

impl Skewer {
    fn body(&mut self, liveness: &mut Liveness, body: &mut [Statement], mut live: Places, is_in_loop: bool) {
        if !body.iter().any(Statement::has_loop) {
            return;
        }
        for statement in body.iter_mut().rev() {
            let after = live.clone();
            liveness.before(statement, &mut live);
            if let (true, Statement::Loop(rows)) = (is_in_loop, &*statement)
                && let Some(bands) = Sweep::of(rows).and_then(|it| self.bands(&it, &(&after | &liveness.at_end())))
            {
                *statement = bands;
                continue;
            }
            let is_in_loop = is_in_loop || matches!(statement, Statement::Loop(_));
            liveness
                .change_bodies(statement, &after, |liveness, inner, live| self.body(liveness, inner, live, is_in_loop));
        }
    }

    fn fresh(&mut self) -> usize {
        self.used += 1;
        self.used
    }

    /// `live` is what may be read after any band.
    fn bands(&mut self, sweep: &Sweep, live: &Places) -> Option<Statement> {
        let (lanes, [height, width]) = (self.lanes, sweep.extents);
        // With one more, no point reads what another wrote in the same step. Long rows often share the cache's sets.
        let lag = (lag::needed(sweep, lanes)? + 1).max(if width >= 256 { 8 } else { 1 });
        let steps = width + (lanes - 1) * lag;
        if steps > 2 * width {
            return None;
        }
        let [band, lane, step] = [(); 3].map(|_| Ids::Wavefronts.var(self.fresh(), DType::I64));
        let (row, column) = (Expr::var(sweep.rows.counter), Expr::var(sweep.columns.counter));
        let replay::Split { point, replay } = replay::split(sweep, live, &mut |dtype| {
            let buffer = Ids::Wavefronts.buffer(self.fresh(), dtype, &[lanes as usize, width as usize]);
            Access { buffer, at: [Expr::var(lane), column.clone()].into() }
        })?;

        let mut repeat = |labels: Labels, counter, turns, body| {
            let (label, turns) = (labels.label(self.fresh()), Some(Expr::int(turns)));
            Statement::Loop(Loop { label, counter, turns, independent: false, body, line: sweep.rows.line })
        };
        let first_row = Expr::var(band).with(BinaryOp::Mul, lanes);
        let set_row = Statement::Set(sweep.rows.counter, first_row.binary(BinaryOp::Add, &Expr::var(lane)));
        let behind = Expr::var(lane).with(BinaryOp::Mul, lag);
        let set_column = Statement::Set(sweep.columns.counter, Expr::var(step).binary(BinaryOp::Sub, &behind));
        let only_if = |condition, then| vec![Statement::If { condition, then, otherwise: Vec::new() }];
        let has_row = row.with(BinaryOp::Lt, height);
        let has_column =
            Expr::int(0).binary(BinaryOp::Le, &column).binary(BinaryOp::And, &column.with(BinaryOp::Lt, width));

        let at_point = [vec![set_row.clone(), set_column], only_if(has_row.clone(), only_if(has_column, point))];
        let each_lane = repeat(Labels::Unbroken, lane, lanes, at_point.concat());
        let mut body = vec![repeat(Labels::Unbroken, step, steps, vec![each_lane])];
        if let Some(replayed) = replay {
            let each_column = repeat(Labels::Unbroken, sweep.columns.counter, width, replayed);
            let in_row = [sweep.before, &[each_column], sweep.after].concat();
            body.push(repeat(Labels::Unbroken, lane, lanes, [vec![set_row], only_if(has_row, in_row)].concat()));
        }
        Some(repeat(Labels::Bands, band, (height + lanes - 1) / lanes, body))
    }
}
