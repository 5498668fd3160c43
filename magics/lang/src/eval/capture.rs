//! Records a loop once, with its counter deferred.
//!
//! A turn is traced, and taken back. Names that it both reads on entry and changes are carried (see `carry`), and the
//! turn is traced again with those deferred too, until nothing new is carried (see `conclude` for the rest).

use rustc_hash::FxHashMap;

use super::Evaluator;
use super::carry::Home;
use super::join::{Arrival, Jump, Landing, births, zero_like};
use super::record::buffers_in;
use super::rest::{Rest, holds};
use super::scope::Binding;
use crate::diagnostic::{Halt, Result};
use crate::ir::{BinaryOp, DType, Expr, Label, Statement, UnaryOp, Var};
use crate::numeric::{expr_of, range_of};
use crate::syntax::Name;
use crate::value::{Register, Value};

/// Traces of one loop before it is given up.
const ATTEMPTS: usize = 12;
/// Traces of all the loops inside one, which multiply with their depth.
pub(super) const TRACES: usize = 20_000;
/// Elements written between two turns on the host that make those turns' cost small, and the bounds on that gap.
const SEGMENT_WORK: usize = 1 << 28;
const GAPS: std::ops::RangeInclusive<i64> = 8..=1000;

/// Elements written in a turn that make counting the turns beforehand cheap beside running them.
const COUNTED_WORK: usize = 1 << 15;

/// The state of the outermost capture.
#[derive(Default)]
pub(super) struct Capture {
    pub start: u64,
    /// A container made before this may not change: the change would happen once, and not on each path or turn.
    pub fence: u64,
    pub last_jump: u64,
    pub landings: Vec<Landing>,
    /// For each name that is `Unsure` somewhere, the variable that says what it holds.
    pub tags: FxHashMap<(usize, Name), Var>,
    /// For each buffer whose remembered contents were overwritten: when it was made, and when that happened.
    pub forgotten: Vec<(u64, u64)>,
    pub statements: usize,
    /// Traces of the loops inside. Past `TRACES`, none is tried again.
    pub traces: usize,
    /// Tests on the counter. A turn for which one holds runs on the host.
    pub guards: Vec<Expr>,
    /// Tests on the counter that were recorded as branches.
    pub counter_tests: Vec<Expr>,
    /// A test that holds, or fails, no more often than once in this many turns is made a guard.
    rare: Option<i64>,
    /// The loop's count of turns, if it is known.
    turns: Option<i64>,
    pub rests: Vec<Rest>,
    /// The latest test on the counter that every turn makes, with the fence of the side on which it holds.
    pub under: Option<(u64, Expr)>,
}

impl Capture {
    /// Whether every turn of the outermost loop comes to what is being traced.
    pub fn is_on_every_path(&self) -> bool {
        self.fence == self.landings[0].region.start
    }

    /// A branch in a time loop keeps its turns from being blocked together, so a rare one is left to the host, where
    /// the turns between are work enough to pay for starting the loop again.
    pub fn splits_at(&self, test: &Expr) -> bool {
        const SAMPLES: i64 = 4;
        self.rare.is_some_and(|gap| {
            let sampled = self.turns.unwrap_or(i64::MAX).min(SAMPLES * gap);
            ((0..sampled).filter(|&turn| holds(test, turn)).count() as i64 - 1) * gap < sampled
        })
    }

    /// Whether a trace with this gap between rare turns would leave more of them to the host.
    fn gains_by(&mut self, rare: Option<i64>) -> bool {
        self.rare = rare;
        self.counter_tests.iter().any(|test| self.splits_at(test) || self.splits_at(&test.unary(UnaryOp::Not)))
    }

    pub fn leave_to_host(&mut self, guard: Expr, fence: u64) {
        self.guards.push(guard);
        self.fence = fence;
    }
}

/// One turn of a loop, given its number.
pub(super) type Body<'a> = dyn FnMut(&mut Evaluator, Value) -> Result<()> + 'a;

/// What the first trace of a loop shows, before anything is carried.
pub(super) struct Sketch {
    pub statements: usize,
    pub touches_arrays: bool,
    pub has_loops: bool,
}

pub(super) enum Captured {
    /// Not worth capturing: the host should run this many turns before it asks again.
    Declined(i64),
    /// Nothing has run, but the loop's test will hold for this many turns.
    Counted(i64),
    /// This many turns have run, and the loop goes on.
    Ran(i64),
    /// The loop is over; the value says whether by `break`.
    Ended(Value),
    /// An error or an interrupt stopped it in the midst of this turn.
    Stopped(i64, Halt),
}

pub(super) struct Carried {
    pub binding: Binding,
    pub home: Home,
    /// What the latest trace began with, where that is not the value from before the loop.
    pub entry: Option<Value>,
}

pub(super) struct Trace {
    pub label: Label,
    pub counter: Var,
    /// The turn's number, if the turn can fail.
    pub turn: Option<Value>,
    pub start: u64,
    pub body: Vec<Statement>,
    /// The exits, and last the end of the turn.
    pub arrivals: Vec<Arrival>,
}

impl Carried {
    pub fn entry(&self) -> Value {
        self.entry.clone().or_else(|| self.binding.slot().value).unwrap_or(Value::None)
    }

    /// The statements that put its numbers from before the loop in their homes.
    pub fn first_sets(&self) -> Vec<Statement> {
        self.home.sets(&self.binding.slot().value.unwrap_or(Value::None))
    }

    pub fn at(&self, arrival: &Arrival) -> Option<Value> {
        arrival.slot(&self.binding).map_or_else(|| Some(self.entry()), |slot| slot.value.clone())
    }
}

impl Evaluator {
    pub(super) fn captured(&mut self) -> &mut Capture {
        self.capture.as_mut().expect("a loop is being captured")
    }

    /// Captures a loop of `turns` turns, or of as many as it takes. `decline` may prefer the host.
    pub(super) fn capture_loop(
        &mut self,
        turns: Option<&Value>,
        body: &mut Body,
        decline: impl Fn(&Sketch) -> Option<i64>,
    ) -> Result<Captured> {
        let outermost = !self.capturing();
        let (mut carried, mut rare) = (Vec::new(), None);
        let mut decline = Some(decline);
        for _ in 0..ATTEMPTS {
            if outermost {
                let turns = turns.and_then(Value::known).map(|count| count.integer() as i64);
                self.capture = Some(Capture { start: self.tick(), rare, turns, ..Capture::default() });
            }
            let (counted, work) = (self.captured().statements, self.recording.work);
            let traced = self.trace(turns, &mut carried, body, outermost);
            // A real turn of an inner loop would only meet these again.
            let is_final = matches!(&traced, Err(Halt::Error(failure)) if ["RecursionError", "KeyboardInterrupt"].contains(&&*failure.kind));
            self.captured().traces += if is_final { TRACES } else { 1 };
            let settled = traced.and_then(|trace| Ok((self.find_carried(&trace, &mut carried)?, trace)));
            let statements = self.captured().statements - counted;
            let work = std::mem::replace(&mut self.recording.work, work).abs_diff(work);
            let mut capture = if outermost { self.capture.take() } else { None };
            if let Some(capture) = &mut self.capture {
                capture.statements = counted + if matches!(settled, Ok((true, _))) { statements } else { 0 };
            }
            // A branch whose sides cannot be joined is no obstacle if one of them is rare.
            if settled.is_err() && rare.is_none() && capture.as_mut().is_some_and(|it| it.gains_by(Some(*GAPS.start())))
            {
                (carried, rare) = (Vec::new(), Some(*GAPS.start()));
                continue;
            }
            let (settled, trace) = settled.map_err(|_| Halt::Uncapturable)?;
            if let Some(decline) = decline.take() {
                let has_loops = trace.body.iter().any(Statement::has_loop);
                let sketch = Sketch {
                    statements: statements - trace.arrivals.len(),
                    touches_arrays: !buffers_in(&trace.body).is_empty(),
                    has_loops,
                };
                if let Some(turns) = decline(&sketch) {
                    return Ok(Captured::Declined(turns));
                }
            }
            if outermost
                && settled
                && turns.is_none()
                && work >= COUNTED_WORK
                && let Some(count @ 3..) = forecast(&trace, &carried)
            {
                return Ok(Captured::Counted(count));
            }
            if let Some(capture) = capture.as_mut().filter(|_| settled && rare.is_none()) {
                rare = Some(((SEGMENT_WORK / work.max(1)) as i64).max(*GAPS.start())).filter(|gap| GAPS.contains(gap));
                if capture.gains_by(rare) {
                    continue;
                }
            }
            match capture {
                Some(capture) if settled => return self.run_loop(trace, turns, carried, capture),
                None if settled => return self.nest_loop(trace, turns, carried),
                _ => {}
            }
        }
        Err(Halt::Uncapturable)
    }

    fn trace(
        &mut self,
        turns: Option<&Value>,
        carried: &mut [Carried],
        body: &mut Body,
        outermost: bool,
    ) -> Result<Trace> {
        let region = self.open_region();
        let (label, counter) = (self.new_label(), self.new_var(DType::I64));
        let capture = self.captured();
        let outer_fence = std::mem::replace(&mut capture.fence, region.start);
        capture.landings.push(Landing { jump: Jump::Exit, label, region, arrivals: Vec::new() });
        let range = Some((0, turns.and_then(range_of).map_or(1 << 40, |(_, most)| (most - 1).max(0))));
        let formula = outermost.then(|| Expr::var(counter));
        let mut number = None;
        let (statements, end) = self.recorded_by(|this| {
            for Carried { binding, home, entry } in carried {
                let old = this.read(binding);
                let value = home.map(&old.value.unwrap_or(Value::None), &mut |home, first| {
                    let at_home = this.number_in(&home.variable);
                    let (copy, statements) = this.copy_number(&at_home);
                    statements.into_iter().for_each(|statement| this.record(statement));
                    let counts = home.stride.zip(formula.as_ref()).filter(|_| first.known().is_some());
                    let formula = counts
                        .map(|(stride, turn)| turn.with(BinaryOp::Mul, stride).binary(BinaryOp::Add, &expr_of(first)));
                    this.refine(copy, |register| register.formula = formula)
                });
                *entry = (!matches!(home, Home::Same)).then(|| value.clone());
                this.write(binding, Some(value), old.origin);
            }
            // The counter itself ends with the loop, so names get a copy.
            let copy = this.set_register(Expr::var(counter), true);
            let turn = number.insert(this.defer(Register { range, formula, ..copy })).clone();
            this.landing(Jump::Continue, |this| body(this, turn).map(|()| Value::None))
                .map(|_| this.arrival(region, None))
        });
        self.undo_region(region);
        let capture = self.captured();
        let mut arrivals = capture.landings.pop().map_or(Vec::new(), |landing| landing.arrivals);
        capture.fence = outer_fence;
        arrivals.push(end?);
        let turn = number.filter(|_| statements.iter().any(|it| it.any(&|inner| matches!(inner, Statement::Fail(..)))));
        Ok(Trace { label, counter, turn, start: region.start, body: statements, arrivals })
    }

    /// Adds to and widens `carried` by what a trace shows, and says whether the trace stands as it is.
    fn find_carried(&mut self, trace: &Trace, carried: &mut Vec<Carried>) -> Result<bool> {
        let (end, exits) = trace.arrivals.split_last().expect("a trace has an end");
        let mut settled =
            !self.captured().forgotten.iter().any(|&(born, when)| born < trace.start && trace.start < when);
        for (binding, slot) in &end.changes {
            let old = binding.slot();
            // An exit that comes before this turn binds the name finds the last turn's value, which must still be there.
            let is_overwritten = |exit: &Arrival| {
                let remade = |value: &Value| {
                    !value.is_number() && births(value).iter().any(|born| (trace.start..exit.clock).contains(born))
                };
                exit.slot(binding).is_none() && slot.value.as_ref().is_some_and(remade)
            };
            let needed = old.read >= trace.start || (old.value.is_some() && exits.iter().any(is_overwritten));
            if !needed || carried.iter().any(|known| known.binding.key() == binding.key()) {
                continue;
            }
            if let (None, Some(value)) = (&old.value, &slot.value) {
                value.is_number().then_some(()).ok_or(Halt::Uncapturable)?;
                self.write(binding, Some(zero_like(value)), old.origin);
                settled = false;
            }
            carried.push(Carried { binding: binding.clone(), home: Home::Same, entry: None });
        }
        for name in carried {
            for (place, arrival) in trace.arrivals.iter().enumerate().rev() {
                let (entry, value) = (name.entry(), name.at(arrival).ok_or(Halt::Uncapturable)?);
                if name.home.widen(&entry, &value, place == exits.len(), self).ok_or(Halt::Uncapturable)? {
                    settled = false;
                    break;
                }
            }
        }
        Ok(settled)
    }
}

fn forecast(trace: &Trace, carried: &[Carried]) -> Option<i64> {
    let end = trace.arrivals.last()?;
    let first: Vec<_> = carried.iter().flat_map(Carried::first_sets).collect();
    let last = carried.iter().filter_map(|name| Some(name.home.sets(&name.at(end)?))).flatten();
    super::forecast::count_turns(&first, &trace.body.iter().cloned().chain(last).collect::<Vec<_>>())
}
