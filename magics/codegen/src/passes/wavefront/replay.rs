//! Takes out of a sweep's point the scalars whose values depend on the order of the points.
//!
//! The wavefront stores what those scalars are made from. They are then worked out for the whole band, in order.

use syclab_lang::ir::{Access, Assign, DType, Expr, Statement};

use super::Sweep;
use crate::passes::dependence::carried_vars;
use crate::passes::effects::{
    Place, Places, buffers_among, expressions_mut, loads, own_loads, reads, vars_set, writes,
};
use crate::passes::liveness::Liveness;

/// A carried expression is rebuilt as a tree.
const MAX_DEPTH: u32 = 10;

pub struct Split {
    /// What the wavefront does at a point.
    pub point: Vec<Statement>,
    /// The inner loop's body, if the band's rows must then be gone through in order.
    pub replay: Option<Vec<Statement>>,
}

/// `None` if an array depends on a carried scalar. `slot` gives a new element that is the point's own.
pub fn split(sweep: &Sweep, live: &Places, slot: &mut dyn FnMut(DType) -> Access) -> Option<Split> {
    let (row, point) = (&sweep.rows.body, &sweep.columns.body);
    let set = vars_set(point);
    let mut carried = &(&carried_vars(row) | &carried_vars(point)) | &(&vars_set(sweep.before) & &set);
    while spread(row, &mut carried) {}
    if !buffers_among(&carried).is_empty() {
        return None;
    }
    // The wavefront ends at the band's last point, so it leaves right what every point sets.
    let set_by_some = Liveness::uninterrupted(point, &set & live);
    let copied = &(&set_by_some | &Liveness::uninterrupted(sweep.after, Places::new())) & &set;
    let is_needed = !(carried.is_empty() && copied.is_empty() && sweep.after.is_empty());
    let before = sweep.before.iter().filter(|statement| !is_carried(statement, &carried)).cloned().collect::<Vec<_>>();
    let (point, replay) = match is_needed {
        true => Splitter { sweep, carried, copied, slot }.body(point)?,
        false => (point.clone(), Vec::new()),
    };
    Some(Split { point: [before, point].concat(), replay: is_needed.then_some(replay) })
}

fn reads_any(statement: &Statement, places: &Places) -> bool {
    statement.expressions().into_iter().any(|expr| !reads(expr).is_disjoint(places))
}

/// Whether the statement as a whole belongs to the replay.
fn is_carried(statement: &Statement, carried: &Places) -> bool {
    reads_any(statement, carried) || matches!(statement, Statement::Set(var, _) if carried.contains(&Place::Var(*var)))
}

/// Adds what the carried statements write, and tells whether that was more.
fn spread(body: &[Statement], carried: &mut Places) -> bool {
    let before = carried.len();
    for statement in body {
        statement.visit(&mut |inner| {
            if is_carried(inner, carried) {
                carried.extend(writes(inner));
            }
        });
    }
    carried.len() > before
}

struct Splitter<'a> {
    sweep: &'a Sweep<'a>,
    /// The variables that pass from point to point, and all that depend on them.
    carried: Places,
    /// Other variables whose values the replay must give in order.
    copied: Places,
    slot: &'a mut dyn FnMut(DType) -> Access,
}

impl Splitter<'_> {
    fn body(&mut self, body: &[Statement]) -> Option<(Vec<Statement>, Vec<Statement>)> {
        let (mut wave, mut replay) = (Vec::new(), Vec::new());
        for statement in body {
            match statement {
                _ if is_carried(statement, &self.carried) => replay.push(self.carried(statement, &mut wave)?),
                Statement::Set(var, _) if self.copied.contains(&Place::Var(*var)) => {
                    wave.push(statement.clone());
                    replay.push(Statement::Set(*var, self.held(&Expr::var(*var), &mut wave)));
                }
                Statement::If { condition, then, otherwise } => {
                    let (then, otherwise) = (self.body(then)?, self.body(otherwise)?);
                    if !then.1.is_empty() || !otherwise.1.is_empty() {
                        let condition = self.held(condition, &mut wave);
                        replay.push(Statement::If { condition, then: then.1, otherwise: otherwise.1 });
                    }
                    wave.push(Statement::If { condition: condition.clone(), then: then.0, otherwise: otherwise.0 });
                }
                Statement::Block(label, inside) => {
                    let inside = self.body(inside)?;
                    wave.push(Statement::Block(*label, inside.0));
                    replay.push(Statement::Block(*label, inside.1));
                }
                Statement::Leave(_) => [&mut wave, &mut replay].into_iter().for_each(|it| it.push(statement.clone())),
                _ => wave.push(statement.clone()),
            }
        }
        Some((wave, replay))
    }

    /// The statement for the replay. The wavefront works out all its inputs, whichever way its branches will go.
    fn carried(&mut self, statement: &Statement, wave: &mut Vec<Statement>) -> Option<Statement> {
        let always_loaded = own_loads(statement);
        let is_safe = |load: &Access| {
            always_loaded.contains(load) && load.at.iter().all(|at| reads(at).is_disjoint(&self.carried))
        };
        let is_unfit = |expr: &&Expr| expr.depth() > MAX_DEPTH || !loads(expr).iter().all(is_safe);
        if statement.any(&|inner| matches!(inner, Statement::Leave(_)) || inner.expressions().iter().any(is_unfit)) {
            return None;
        }
        let mut replayed = statement.clone();
        self.hold_inputs(&mut replayed, &mut Vec::new(), wave);
        Some(replayed)
    }

    fn hold_inputs(&mut self, statement: &mut Statement, known: &mut Vec<(Expr, Expr)>, wave: &mut Vec<Statement>) {
        for expr in expressions_mut(statement) {
            *expr = self.with_held_inputs(expr, known, wave);
        }
        statement.bodies_mut().flatten().for_each(|inner| self.hold_inputs(inner, known, wave));
    }

    fn with_held_inputs(&mut self, expr: &Expr, known: &mut Vec<(Expr, Expr)>, wave: &mut Vec<Statement>) -> Expr {
        let inputs = reads(expr);
        if !inputs.is_disjoint(&self.carried) {
            return expr.map_children(|child| self.with_held_inputs(child, known, wave));
        }
        if inputs.is_disjoint(&self.sweep.written) {
            return expr.clone();
        }
        known.iter().find(|(input, _)| input == expr).map(|(_, held)| held.clone()).unwrap_or_else(|| {
            let held = self.held(expr, wave);
            known.push((expr.clone(), held.clone()));
            held
        })
    }

    fn held(&mut self, value: &Expr, wave: &mut Vec<Statement>) -> Expr {
        let (target, line) = ((self.slot)(value.dtype()), self.sweep.columns.line);
        let assign = Assign { target: target.clone(), extents: Vec::new(), value: value.clone(), groups: None, line };
        wave.push(Statement::Assign(assign));
        Expr::load(target)
    }
}
