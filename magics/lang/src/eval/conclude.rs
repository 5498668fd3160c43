//! Makes a loop statement of a trace that stands, and binds the names to what the loop leaves in them.

use super::Evaluator;
use super::capture::{Capture, Captured, Carried, Trace};
use super::carry::{Census, Moves, storages};
use super::join::{Arrival, births, changed_names, place_moves, zero_like};
use super::rest::Stretch;
use super::scope::{Binding, Origin, Slot};
use crate::diagnostic::{Halt, Result};
use crate::ir::{DType, Expr, Loop, Scalar, Statement, Stop};
use crate::numeric::{expr_of, range_of};
use crate::value::{Register, Storage, Type, Value};

/// The most turns in one program of a loop that leaves some turns to the host.
const SEGMENT: i64 = 1 << 20;

impl Evaluator {
    /// Ends each path with the statements that bring the carried values home, and gives where its arrays went.
    fn bring_home(&mut self, arrivals: &mut [Arrival], carried: &[Carried]) -> Result<Vec<Moves>> {
        let mut all = Vec::new();
        for arrival in arrivals.iter_mut() {
            let mut pairs = Vec::new();
            for name in carried {
                let value = name.at(arrival).ok_or(Halt::Uncapturable)?;
                pairs.extend(storages(&name.entry()).into_iter().zip(storages(&value)));
                arrival.moves.extend(name.home.sets(&value));
            }
            let mut moves = Moves::new(&pairs).ok_or(Halt::Uncapturable)?;
            arrival.moves.append(&mut moves.swaps);
            all.push(moves);
        }
        let mut census = Census::default();
        let before: Vec<_> =
            arrivals[arrivals.len() - 1].changes.iter().filter_map(|(binding, _)| binding.slot().value).collect();
        // Each of these is in its slot, and in `before`.
        before.iter().for_each(|value| census.count(value, 2));
        let held = arrivals
            .iter()
            .flat_map(|arrival| arrival.changes.iter().map(|(_, slot)| &slot.value).chain([&arrival.value]));
        held.chain(carried.iter().map(|name| &name.entry))
            .flatten()
            .chain(self.journalled())
            .for_each(|value| census.count(value, 1));
        all.iter().flat_map(Moves::slots).for_each(|slot| census.count_storage(slot));
        if !all.iter().flat_map(Moves::slots).all(|slot| census.accounts_for(slot)) {
            return Err(Halt::Uncapturable);
        }
        if all.iter().flat_map(Moves::slots).filter(|slot| self.forgets(slot)).count() > 0 {
            return Err(Halt::Uncapturable);
        }
        for (arrival, moves) in arrivals.iter_mut().zip(&all) {
            let values = arrival.changes.iter_mut().map(|(_, slot)| &mut slot.value).chain([&mut arrival.value]);
            values.flatten().for_each(|value| *value = moves.follow(value));
        }
        Ok(all)
    }

    /// Notes that a slot changes, and says whether a trace may have used what was remembered of it.
    fn forgets(&mut self, slot: &Storage) -> bool {
        let remembered = slot.memo.borrow().is_some();
        self.touch(slot);
        remembered
    }

    /// Records the loop, after the statements that put its carried numbers in their homes. The result says which
    /// exit was taken, from 1.
    fn record_captured(&mut self, trace: &mut Trace, turns: Option<Expr>, carried: &[Carried]) -> Value {
        let exits = trace.arrivals.len() - 1;
        let taken = self.new_var(DType::I64);
        for (number, exit) in (1..).zip(&mut trace.arrivals[..exits]) {
            exit.moves.push(Statement::Set(taken, Expr::int(number)));
        }
        let first_values = carried.iter().flat_map(Carried::first_sets);
        let before: Vec<_> = first_values.chain((exits > 0).then(|| Statement::Set(taken, Expr::int(0)))).collect();
        before.into_iter().for_each(|statement| self.record(statement));
        let mut body = std::mem::take(&mut trace.body);
        place_moves(&mut body, &mut trace.arrivals);
        let line = self.line();
        self.record(Statement::Loop(Loop {
            label: trace.label,
            counter: trace.counter,
            turns,
            independent: false,
            body,
            line,
        }));
        if exits == 0 { 0.into() } else { self.defer(Register::new(taken, Type::INT)) }
    }

    /// The names that are not carried.
    fn outputs(trace: &Trace, carried: &[Carried]) -> Vec<Binding> {
        let mut names = changed_names(&trace.arrivals);
        names.retain(|binding| carried.iter().all(|name| name.binding.key() != binding.key()));
        names
    }

    /// Whether an exit may find the name's value from the turn before overwritten.
    fn spoils(trace: &Trace, moves: &[Moves], binding: &Binding) -> bool {
        let (end, exits) = trace.arrivals.split_last().expect("a trace has an end");
        let Some(value) = end.slot(binding).and_then(|slot| slot.value.as_ref()).filter(|value| !value.is_number())
        else {
            return false;
        };
        let remade = |exit: &Arrival| births(value).iter().any(|born| (trace.start..exit.clock).contains(born));
        exits
            .iter()
            .zip(moves)
            .any(|(exit, moves)| exit.slot(binding).is_none() && (remade(exit) || moves.affects(value)))
    }

    /// Makes the loop a statement of the loop around it.
    pub(super) fn nest_loop(
        &mut self,
        mut trace: Trace,
        turns: Option<&Value>,
        carried: Vec<Carried>,
    ) -> Result<Captured> {
        let moves = self.bring_home(&mut trace.arrivals, &carried)?;
        let runs_out = trace.arrivals.len() == 1 && turns.and_then(range_of).is_some_and(|(least, _)| least > 0);
        let mut results = Vec::new();
        for binding in Self::outputs(&trace, &carried) {
            let spoiled = Self::spoils(&trace, &moves, &binding);
            let written = trace
                .arrivals
                .iter_mut()
                .filter_map(|arrival| Some((arrival.slot(&binding)?.clone(), &mut arrival.moves)));
            let (slots, mut paths): (Vec<Slot>, Vec<_>) = written.unzip();
            let last = slots[slots.len() - 1].clone();
            let old = binding.slot();
            let numbers: Vec<_> = slots.iter().chain([&old]).filter_map(|slot| slot.value.clone()).collect();
            let value = if runs_out {
                last.value
            } else if let Some(variable) = self.variable(&numbers) {
                let first = self.read(&binding).value.unwrap_or_else(|| zero_like(&numbers[0]));
                variable.sets(&first).into_iter().for_each(|statement| self.record(statement));
                for (slot, path) in slots.iter().zip(&mut paths) {
                    path.extend(slot.value.iter().flat_map(|value| variable.sets(value)));
                }
                Some(self.number_in(&variable))
            } else {
                let mut before = Vec::new();
                let mut unsure =
                    self.unsure(&binding, slots.iter().zip(paths).chain([(&old, &mut before)]), trace.start);
                before.into_iter().for_each(|statement| self.record(statement));
                if let Value::Unsure(shared) = &mut unsure
                    && let Some(unsure) = std::rc::Rc::get_mut(shared)
                {
                    unsure.spoiled |= spoiled;
                }
                Some(unsure)
            };
            results.push((binding, value, last.origin));
        }
        let taken = self.record_captured(&mut trace, turns.map(expr_of), &carried);
        let end = &trace.arrivals[trace.arrivals.len() - 1];
        for name in &carried {
            let old = name.binding.slot();
            let value = name.home.map(&old.value.unwrap_or(Value::None), &mut |home, _| self.number_in(&home.variable));
            let exact = name.at(end).filter(|last| runs_out && last.is_number());
            results.push((
                name.binding.clone(),
                exact.or(Some(value)),
                end.slot(&name.binding).map_or(old.origin, |slot| slot.origin),
            ));
        }
        results.into_iter().for_each(|(binding, value, origin)| self.write(&binding, value, origin));
        for (number, exit) in (1..).zip(trace.arrivals) {
            if let Some(value) = exit.value {
                let returned = self.is_case(&taken, number);
                self.branch(&returned, |_| Err(Halt::Return(value)), |_| Ok(Value::None))?;
            }
        }
        Ok(Captured::Ended(taken))
    }

    /// Runs an outermost loop, as far as the first turn that is left to the host, and binds the names that it leaves.
    pub(super) fn run_loop(
        &mut self,
        mut trace: Trace,
        turns: Option<&Value>,
        carried: Vec<Carried>,
        Capture { mut guards, mut rests, .. }: Capture,
    ) -> Result<Captured> {
        let total = turns.map(|turns| self.integer(turns)).transpose()?;
        let exits = trace.arrivals.len() - 1;
        if exits > 0 || total.is_none() {
            rests.drain(..).try_for_each(|rest| rest.into_guard().map(|guard| guards.push(guard)))?;
        }
        let limit = total.unwrap_or(SEGMENT).min(SEGMENT);
        let stretch = (guards.len() + rests.len() > 0).then(|| Stretch::within(limit, &guards, &rests));
        let count = stretch.as_ref().map(|stretch| stretch.turns).or(total);
        if let Some(count @ 0..3) = count {
            return Ok(Captured::Declined(count + 1));
        }
        let moves = self.bring_home(&mut trace.arrivals, &carried)?;
        let outputs = Self::outputs(&trace, &carried);
        let values =
            trace.arrivals.iter().flat_map(|arrival| &arrival.changes).filter_map(|(_, slot)| slot.value.as_ref());
        let spoiled = values.into_iter().any(|value| matches!(value, Value::Unsure(unsure) if unsure.spoiled));
        if spoiled || outputs.iter().any(|binding| Self::spoils(&trace, &moves, binding)) {
            return Err(Halt::Uncapturable);
        }
        drop(moves);
        stretch.inspect(Stretch::count_missed);
        let mut completed = Value::from(true);
        if exits > 0 {
            // A turn that leaves early has overwritten some of the variables of the turn before, so those are copied.
            let end = &mut trace.arrivals[exits];
            let is_output = |binding: &Binding| outputs.iter().any(|output| output.key() == binding.key());
            let numbers = end
                .changes
                .iter_mut()
                .filter(|(binding, _)| is_output(binding))
                .filter_map(|(_, slot)| slot.value.as_mut());
            for number in numbers.filter(|value| matches!(value, Value::Deferred(_))).chain([&mut completed]) {
                let (copy, statements) = self.copy_number(number);
                end.moves.extend(statements);
                *number = copy;
            }
        }
        let taken = self.record_captured(&mut trace, count.map(Expr::int), &carried);
        let homes: Vec<_> = (carried.iter())
            .map(|name| {
                name.home.map(&name.binding.slot().value.unwrap_or(Value::None), &mut |home, _| {
                    self.number_in(&home.variable)
                })
            })
            .collect();
        let stop = self.run_recorded()?;
        let exit = usize::try_from(self.integer(&taken)? - 1).ok().map(|exit| &trace.arrivals[exit]);
        let whole_turns = matches!(stop, None | Some(Ok(Stop::Interrupted { turns: 1.. })));
        let end = (whole_turns && completed.known().is_some_and(Scalar::is_true)).then(|| &trace.arrivals[exits]);
        for (name, home) in carried.iter().zip(homes) {
            let origin =
                end.and_then(|end| end.slot(&name.binding)).map_or(name.binding.slot().origin, |slot| slot.origin);
            self.write(&name.binding, Some(home), origin);
        }
        let stopped_in = match &stop {
            Some(Ok(Stop::InterruptedInTurn { turns, .. })) => Some(*turns as i64),
            Some(Err(_)) => trace.turn.as_ref().and_then(Value::known).map(|turn| turn.integer() as i64),
            _ => None,
        };
        for binding in outputs {
            // What each turn binds afresh may not have been stored, and the value from before the loop is out of date.
            if stopped_in.is_some_and(|turn| turn > 0)
                && trace.arrivals[exits]
                    .slot(&binding)
                    .is_some_and(|slot| !matches!(slot.value, Some(Value::Unsure(_))))
            {
                self.write(&binding, None, Origin::Plain);
            }
            let slots = exit.into_iter().chain(end).filter_map(|arrival| arrival.slot(&binding));
            if let Some((value, origin)) =
                slots.into_iter().find_map(|slot| Some((resolved(slot.value.clone())?, slot.origin)))
            {
                self.write(&binding, value, origin);
            }
        }
        self.commit();
        match (stop, exit.map(|exit| exit.value.clone())) {
            (Some(stop), _) => {
                let halt = stop.map_or_else(|failure| failure, |stop| self.stopped(stop));
                match stopped_in {
                    Some(turn) => Ok(Captured::Stopped(turn, halt)),
                    None => Err(halt),
                }
            }
            (None, Some(Some(value))) => Err(Halt::Return(value)),
            (None, None) if count != total => Ok(Captured::Ran(count.unwrap_or_default())),
            _ => Ok(Captured::Ended(taken)),
        }
    }
}

/// What a slot holds now that the program has run, or nothing if the loop never bound it.
fn resolved(value: Option<Value>) -> Option<Option<Value>> {
    let Some(Value::Unsure(unsure)) = &value else { return Some(value) };
    let key = unsure.tag.known()?.integer() as i64;
    unsure.options.iter().find(|(option, _)| *option == key).map(|(_, value)| Some(value.clone()))
}
