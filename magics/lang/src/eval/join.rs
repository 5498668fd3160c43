//! Branches on deferred numbers, inside a captured loop.
//!
//! Both sides are traced from one state. Each path ends at a landing (the end of the `if`, of the turn, of the loop or
//! of the call) and leaves there a snapshot of the names that it changed. Names that differ between the snapshots are
//! merged, by statements added at the end of each path.

use std::rc::Rc;

use itertools::Itertools;

use super::Evaluator;
use super::scope::{Binding, Region, Slot};
use crate::diagnostic::{Halt, Result};
use crate::ir::{BinaryOp, DType, Expr, Label, Statement, UnaryOp};
use crate::numeric::{FORMULA_DEPTH, formula_of};
use crate::value::{Register, Type, Value};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Jump {
    Break,
    Continue,
    Return,
    /// Out of a captured loop, by `break` or by `return`.
    Exit,
}

pub(super) struct Landing {
    pub jump: Jump,
    pub label: Label,
    pub region: Region,
    pub arrivals: Vec<Arrival>,
}

/// The end of one path.
pub(super) struct Arrival {
    /// An empty block that stands where `moves` go.
    marker: Label,
    pub moves: Vec<Statement>,
    pub clock: u64,
    pub changes: Vec<(Binding, Slot)>,
    /// What the path gives; for `Jump::Exit`, only if it returns.
    pub value: Option<Value>,
}

/// What a name holds where paths disagree and no variable can stand for all.
pub struct Unsure {
    /// Holds the key of the option that was bound last, or 0 if none was.
    pub(super) tag: Value,
    pub(super) options: Vec<(i64, Value)>,
    /// The name had no value before the loop, so a program that reads it has bound it.
    was_unbound: bool,
    /// A later turn may overwrite an option's contents.
    pub(super) spoiled: bool,
}

impl Unsure {
    pub(super) fn only_value(&self) -> Option<Value> {
        let (_, value) = self.options.iter().exactly_one().ok()?;
        (self.was_unbound && !self.spoiled).then(|| value.clone())
    }
}

impl Arrival {
    pub fn slot(&self, binding: &Binding) -> Option<&Slot> {
        let key = binding.key();
        self.changes.iter().find(|(changed, _)| changed.key() == key).map(|(_, slot)| slot)
    }
}

/// The names that any of the paths changed.
pub(super) fn changed_names(arrivals: &[Arrival]) -> Vec<Binding> {
    arrivals
        .iter()
        .flat_map(|arrival| &arrival.changes)
        .map(|(binding, _)| binding.clone())
        .unique_by(Binding::key)
        .collect()
}

/// Puts each path's moves where its marker stands.
pub(super) fn place_moves(statements: &mut Vec<Statement>, arrivals: &mut [Arrival]) {
    for mut statement in std::mem::take(statements) {
        let marks = |arrival: &&mut Arrival| matches!(statement, Statement::Block(label, _) if label == arrival.marker);
        match arrivals.iter_mut().find(marks) {
            Some(arrival) => statements.append(&mut arrival.moves),
            None => {
                statement.bodies_mut().for_each(|body| place_moves(body, arrivals));
                statements.push(statement);
            }
        }
    }
}

/// The clock at which each buffer and variable in a value was made.
pub(super) fn births(value: &Value) -> Vec<u64> {
    match value {
        Value::Deferred(register) => vec![register.var.id],
        Value::Array(array) => {
            array.shifts.iter().map(|shift| shift.register.var.id).chain([array.buffer().id.0]).collect()
        }
        Value::Tuple(items) => items.iter().flat_map(births).collect(),
        Value::Slice(parts) => parts.iter().flat_map(births).collect(),
        Value::List(list) => {
            list.items.borrow().iter().filter(|item| !matches!(item, Value::List(_))).flat_map(births).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether a side of a branch made at `fork` leaves nothing behind but a truth value.
fn is_idle(body: &[Statement], end: &Arrival, fork: u64) -> bool {
    let mut is_idle = end.changes.is_empty()
        && end.value.as_ref().is_none_or(|value| value.is_none() || truth_formula(value).is_some());
    let mut see = |statement: &Statement| {
        is_idle &= !matches!(statement, Statement::Emit(..) | Statement::Fail(..) | Statement::Leave(_))
            && statement.written().iter().all(|buffer| buffer.id.0 > fork);
    };
    body.iter().for_each(|statement| statement.visit(&mut see));
    is_idle
}

fn truth_formula(value: &Value) -> Option<Expr> {
    value.is_number().then(|| formula_of(value)).flatten().filter(|formula| formula.dtype() == DType::Bool)
}

/// The formula of `a and b` or `a or b`, from the test and the two sides.
fn joined_test(test: &Register, sides: &[Arrival]) -> Option<Expr> {
    let [then, otherwise] = <&[_; 2]>::try_from(sides).ok()?.each_ref().map(|side| truth_formula(side.value.as_ref()?));
    Some(test.formula.as_ref()?.select(&then?, &otherwise?)).filter(|formula| formula.depth() <= FORMULA_DEPTH)
}

impl Evaluator {
    /// Runs `then` if `test` is true, and else `otherwise`; where only the device will know, records both.
    pub(crate) fn branch(
        &mut self,
        test: &Value,
        then: impl FnOnce(&mut Self) -> Result<Value>,
        otherwise: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let test = self.truth_value(test)?;
        let register = match &test {
            Value::Deferred(register) if self.capturing() => register,
            _ => return if self.truth(&test)? { then(self) } else { otherwise(self) },
        };
        let (fence, rests, fork) = (self.captured().fence, self.captured().rests.len(), self.tick());
        let fails = register.formula.as_ref().map(|formula| formula.unary(UnaryOp::Not));
        if let Some(fails) = fails.clone().filter(|fails| self.captured().splits_at(fails)) {
            self.captured().leave_to_host(fails, fence);
            return then(self);
        }
        let under = register.formula.clone().filter(|_| self.captured().is_on_every_path());
        let (then_body, then_end) = self.side(|this| {
            let capture = this.captured();
            capture.under = under.map(|test| (capture.fence, test)).or(capture.under.take());
            then(this)
        });
        // A side that cannot be recorded, or is rare, is left to real turns, if the counter says which they are.
        if let Some(formula) = &register.formula
            && !matches!(&then_end, Ok(Some(end)) if is_idle(&then_body, end, fork))
        {
            if then_end.is_err() || self.captured().splits_at(formula) {
                self.forget_arrivals(fork);
                self.captured().rests.truncate(rests);
                self.captured().leave_to_host(formula.clone(), fence);
                return otherwise(self);
            }
            self.captured().counter_tests.push(formula.clone());
        }
        let then_end = then_end?;
        let (else_body, else_end) = self.side(otherwise);
        let else_end = match (else_end, fails) {
            (Err(_), Some(fails)) => {
                self.captured().leave_to_host(fails, fence);
                None
            }
            (end, _) => end?,
        };
        let mut arrivals: Vec<_> = [then_end, else_end].into_iter().flatten().collect();
        let formula = joined_test(register, &arrivals);
        let merged = self.merge(&mut arrivals, fork).map(|merged| match formula {
            Some(_) => self.refine(merged, |register| register.formula = formula),
            None => merged,
        });
        // What follows a side that jumped away runs on some paths only, so it may not change what came before.
        self.captured().fence = if self.captured().last_jump < fork { fence } else { self.tick() };
        let mut statements = vec![Statement::If { condition: register.expr(), then: then_body, otherwise: else_body }];
        place_moves(&mut statements, &mut arrivals);
        statements.into_iter().for_each(|statement| self.record(statement));
        merged
    }

    /// Traces one side of a branch and takes its changes back. It has an arrival unless it jumps away.
    fn side(&mut self, run: impl FnOnce(&mut Self) -> Result<Value>) -> (Vec<Statement>, Result<Option<Arrival>>) {
        let region = self.open_region();
        self.captured().fence = region.start;
        let (statements, end) = self.recorded_by(|this| match run(this) {
            Ok(value) => Ok(Some(this.arrival(region, Some(value)))),
            Err(halt) => this.jump(halt).map(|()| None),
        });
        self.undo_region(region);
        if end.is_err() {
            self.forget_arrivals(region.start);
            return (Vec::new(), end);
        }
        (statements, end)
    }

    fn forget_arrivals(&mut self, since: u64) {
        let landings = self.captured().landings.iter_mut();
        landings.for_each(|landing| landing.arrivals.retain(|arrival| arrival.clock < since));
    }

    pub(super) fn arrival(&mut self, region: Region, value: Option<Value>) -> Arrival {
        let marker = self.new_label();
        self.record(Statement::Block(marker, Vec::new()));
        Arrival { marker, moves: Vec::new(), clock: self.clock, changes: self.changes(region), value }
    }

    /// Records `break`, `continue` or `return` as a jump to its landing.
    pub(super) fn jump(&mut self, halt: Halt) -> Result<()> {
        let (jump, value) = match halt {
            Halt::Break => (Jump::Break, None),
            Halt::Continue => (Jump::Continue, None),
            Halt::Return(value) => (Jump::Return, Some(value)),
            Halt::Unreachable => return Ok(()),
            Halt::Error(_) | Halt::Uncapturable => return Err(halt),
        };
        let landings = &self.captured().landings;
        let place = landings
            .iter()
            .rposition(|landing| [jump, Jump::Exit].contains(&landing.jump))
            .ok_or(Halt::Uncapturable)?;
        let (region, label) = (landings[place].region, landings[place].label);
        let arrival = self.arrival(region, value);
        self.captured().last_jump = arrival.clock;
        self.captured().landings[place].arrivals.push(arrival);
        self.record(Statement::Leave(label));
        Ok(())
    }

    /// Runs `body`, which `jump` leaves: a loop, a turn or a call.
    pub(super) fn landing(&mut self, jump: Jump, body: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        let landed = |result| match (result, jump) {
            (Err(Halt::Break), Jump::Break) | (Err(Halt::Continue), Jump::Continue) => Ok(Value::None),
            (Err(Halt::Return(value)), Jump::Return) => Ok(value),
            (result, _) => result,
        };
        if !self.capturing() {
            return landed(body(self));
        }
        let (region, label) = (self.open_region(), self.new_label());
        self.captured().landings.push(Landing { jump, label, region, arrivals: Vec::new() });
        let (mut statements, (mut arrivals, result)) = self.recorded_by(|this| {
            let result = landed(body(this));
            let mut arrivals = this.captured().landings.pop().map_or(Vec::new(), |landing| landing.arrivals);
            let result = match result {
                result if arrivals.is_empty() => result,
                Ok(value) => {
                    arrivals.push(this.arrival(region, Some(value)));
                    Ok(Value::None)
                }
                Err(halt) => this.jump(halt).map(|()| Value::None),
            };
            (arrivals, result)
        });
        if arrivals.is_empty() || result.is_err() {
            self.close_region(region);
            self.recording.statements.append(&mut statements);
            return result;
        }
        self.undo_region(region);
        let first_jump = arrivals[0].clock;
        let merged = self.merge(&mut arrivals, first_jump);
        place_moves(&mut statements, &mut arrivals);
        self.record(Statement::Block(label, statements));
        merged
    }

    /// Binds each name to what stands for it on every path, and gives the same for the paths' values. Whatever was
    /// made before `fork` is made on every path.
    fn merge(&mut self, arrivals: &mut [Arrival], fork: u64) -> Result<Value> {
        if arrivals.is_empty() {
            return Err(Halt::Unreachable);
        }
        for binding in changed_names(arrivals) {
            let old = binding.slot();
            let slots = arrivals.iter().map(|arrival| arrival.slot(&binding).unwrap_or(&old).clone()).collect_vec();
            let origin = slots.iter().max_by_key(|slot| slot.written).map(|slot| slot.origin).unwrap_or_default();
            let keeps_old = arrivals.iter().any(|arrival| arrival.slot(&binding).is_none());
            let is_number = |slot: &Slot| slot.value.as_ref().is_some_and(Value::is_number);
            let value = match slots.iter().map(|slot| slot.value.clone()).collect::<Option<Vec<_>>>() {
                _ if slots.len() == 1 => slots[0].value.clone(),
                _ if keeps_old && slots.iter().all(|slot| is_number(slot) || slot.value.is_none()) => {
                    // An earlier turn's number lives on along one path, so the loop must carry it.
                    self.read(&binding);
                    let zero = slots.iter().find_map(|slot| slot.value.as_ref()).map(zero_like);
                    let values = slots.iter().filter_map(|slot| slot.value.clone().or(zero.clone())).collect_vec();
                    zero.map(|_| self.merge_values(&values, arrivals).ok_or(Halt::Uncapturable)).transpose()?
                }
                Some(values) if !keeps_old && let Some(value) = self.merge_values(&values, arrivals) => Some(value),
                _ => {
                    let paths = slots.iter().zip(arrivals.iter_mut().map(|arrival| &mut arrival.moves));
                    Some(self.unsure(&binding, paths, fork))
                }
            };
            self.write(&binding, value, origin);
        }
        let values = arrivals.iter().map(|arrival| arrival.value.clone().unwrap_or(Value::None)).collect_vec();
        self.merge_values(&values, arrivals).ok_or(Halt::Uncapturable)
    }

    fn merge_values(&mut self, values: &[Value], arrivals: &mut [Arrival]) -> Option<Value> {
        if values.iter().all(|value| value.is(&values[0])) {
            return Some(values[0].clone());
        }
        if let Value::Tuple(first) = &values[0] {
            let item = |value: &Value, place: usize| match value {
                Value::Tuple(items) if items.len() == first.len() => Some(items[place].clone()),
                _ => None,
            };
            let column = |place| {
                self.merge_values(&values.iter().map(|value| item(value, place)).collect::<Option<Vec<_>>>()?, arrivals)
            };
            return (0..first.len())
                .map(column)
                .collect::<Option<Vec<_>>>()
                .filter(|items| !items.is_empty())
                .map(Value::tuple);
        }
        let variable = self.variable(values)?;
        for (value, arrival) in values.iter().zip(arrivals) {
            arrival.moves.extend(variable.sets(value));
        }
        let ranges = values.iter().map(crate::numeric::range_of);
        let range = ranges.reduce(|a, b| Some((a?.0.min(b?.0), a?.1.max(b?.1)))).flatten();
        let merged = self.number_in(&variable);
        Some(self.refine(merged, |register| register.range = range))
    }

    /// Has each path say which value it leaves in `binding`.
    pub(super) fn unsure<'a>(
        &mut self,
        binding: &Binding,
        paths: impl Iterator<Item = (&'a Slot, &'a mut Vec<Statement>)>,
        fork: u64,
    ) -> Value {
        let fresh = self.new_var(DType::I64);
        let capture = self.captured();
        let (start, var) = (capture.start, *capture.tags.entry(binding.key()).or_insert(fresh));
        let tag = self.defer(Register::new(var, Type::INT));
        let mut unsure = Unsure { tag, options: Vec::new(), was_unbound: true, spoiled: false };
        for (slot, moves) in paths {
            match &slot.value {
                Some(Value::Unsure(earlier)) => {
                    unsure.options.extend(earlier.options.iter().cloned());
                    unsure.was_unbound &= earlier.was_unbound;
                    unsure.spoiled |= earlier.spoiled;
                }
                value if slot.written < start => unsure.was_unbound &= value.is_none(),
                None => {}
                Some(value) => {
                    // A name bound before the fork is bound afresh in each turn, along with what it refers to.
                    unsure.spoiled |=
                        slot.written > fork && births(value).iter().any(|born| (start..=fork).contains(born));
                    // Counted from the loop's start, so that a cell that is run again gives the same program.
                    let key = (self.tick() - start) as i64;
                    moves.push(Statement::Set(var, Expr::int(key)));
                    unsure.options.push((key, value.clone()));
                }
            }
        }
        unsure.options = unsure.options.into_iter().unique_by(|(key, _)| *key).collect();
        Value::Unsure(Rc::new(unsure))
    }

    /// `number == value`, for a number that names one of several cases.
    pub(super) fn is_case(&mut self, number: &Value, value: i64) -> Value {
        self.number(crate::numeric::expr_of(number).with(BinaryOp::Eq, value), true)
    }
}

/// Stands for a number that is not bound yet, which no right program reads.
pub(super) fn zero_like(number: &Value) -> Value {
    let ty = number.element_type().unwrap_or(Type::INT);
    Value::number(crate::ir::Scalar::zero(ty.dtype), ty.weak)
}
