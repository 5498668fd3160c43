//! The statements that wait to be run, and the points at which they are.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use super::Evaluator;
use crate::diagnostic::{Halt, Result, error, unsupported};
use crate::ir::{
    Assign, Buffer, BufferId, DType, EventId, Expr, Label, Loop, MAX_AXES, Node, Program, Scalar, Statement, Stop, Usm,
    Var,
};
use crate::limits;
use crate::value::{Array, Memo, Register, Storage, Type, Value, shape_text};

/// The largest array, in elements, of which the host keeps a copy.
const TABLE_ELEMENTS: usize = 512;

type Handler<T> = Box<dyn Fn(&[Scalar]) -> T>;

/// What to do when the running program reports values.
pub(crate) enum Event {
    /// Gives text to print, if any.
    Effect(Handler<Result<Option<String>>>),
    Failure(Handler<Halt>),
}

#[derive(Default)]
pub(super) struct Recording {
    /// The innermost list of statements that is open.
    pub statements: Vec<Statement>,
    /// Tables that a captured loop uses, to be uploaded before it.
    uploads: Vec<Statement>,
    registers: Vec<Weak<Register>>,
    events: Vec<Event>,
    /// Elements that the statements write.
    pub work: usize,
    /// Whether this cell has run a program.
    pub launched: bool,
}

impl Evaluator {
    pub(crate) fn capturing(&self) -> bool {
        self.capture.is_some()
    }

    /// To be called before anything that a captured loop cannot do.
    pub fn require_real_turn(&self) -> Result<()> {
        if self.capturing() { Err(Halt::Uncapturable) } else { Ok(()) }
    }

    pub(crate) fn record(&mut self, statement: Statement) {
        if let Some(capture) = &mut self.capture {
            capture.statements += 1;
        }
        self.recording.statements.push(statement);
    }

    /// Gives the statements that `run` records, apart from the rest.
    pub(crate) fn recorded_by<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> (Vec<Statement>, T) {
        let outer = std::mem::take(&mut self.recording.statements);
        let result = run(self);
        (std::mem::replace(&mut self.recording.statements, outer), result)
    }

    pub(crate) fn new_var(&mut self, dtype: DType) -> Var {
        Var { id: self.tick(), dtype }
    }

    pub(crate) fn new_label(&mut self) -> Label {
        Label(self.tick() as u32)
    }

    pub(crate) fn new_event(&mut self, event: Event) -> EventId {
        self.recording.events.push(event);
        EventId(self.recording.events.len() as u32 - 1)
    }

    /// A number that takes its variable's value once the program has run.
    pub(crate) fn defer(&mut self, register: Register) -> Value {
        let register = Rc::new(register);
        self.recording.registers.push(Rc::downgrade(&register));
        Value::Deferred(register)
    }

    /// A new variable that is set to `value` here.
    pub(crate) fn set_register(&mut self, value: Expr, weak: bool) -> Register {
        let var = self.new_var(value.dtype());
        self.record(Statement::Set(var, value));
        Register::new(var, Type { dtype: var.dtype, weak })
    }

    /// The number that an expression without indices gives at this point.
    pub(crate) fn number(&mut self, value: Expr, weak: bool) -> Value {
        match value.scalar() {
            Some(known) => Value::number(known, weak),
            None => {
                let register = self.set_register(value, weak);
                self.defer(register)
            }
        }
    }

    /// An array whose elements are not written yet.
    pub fn allocate(&mut self, dtype: DType, shape: &[usize], usm: Usm) -> Result<Array> {
        check_rank(shape.len())?;
        let bytes = shape.iter().try_fold(dtype.bytes(), |bytes, &extent| bytes.checked_mul(extent.max(1)));
        if bytes.is_none_or(|bytes| bytes >= 1 << 60) {
            return Err(error("MemoryError", format!("no device holds an array of shape {}", shape_text(shape))));
        }
        if dtype == DType::F64 && !self.host.device_has("fp64")? {
            return Err(error("TypeError", "this device has no float64").hint("give the array `dtype=np.float32`"));
        }
        let buffer = Buffer { id: BufferId(self.tick()), dtype, shape: shape.into(), usm };
        self.host.reserve(&buffer)?;
        self.heap.live.borrow_mut().insert(buffer.id);
        let (heap, written) = (self.heap.clone(), Cell::new(self.clock));
        Ok(Array::whole(Rc::new(Storage { buffer, heap, written, memo: RefCell::default() })))
    }

    /// A new array with `value`, an expression in its indices, for each element.
    pub fn build(&mut self, shape: &[usize], value: Expr) -> Result<Array> {
        let array = self.allocate(value.dtype(), shape, Usm::Device)?;
        self.store(&array, value);
        Ok(array)
    }

    /// Writes each element of a view.
    pub fn store(&mut self, target: &Array, value: Expr) {
        self.store_at(target, &Expr::axes(target.rank()), &target.shape, value);
    }

    /// Writes `target[subscripts] = value` for each index in `extents`.
    pub(crate) fn store_at(&mut self, target: &Array, subscripts: &[Expr], extents: &[usize], value: Expr) {
        if extents.contains(&0) {
            return;
        }
        self.touch(&target.storage);
        self.recording.work = self.recording.work.saturating_add(extents.iter().product());
        let (extents, value) = (extents.to_vec(), value.cast(target.dtype()));
        let assign = Assign { target: target.access(subscripts), extents, value, groups: None, line: self.line() };
        self.record(Statement::Assign(assign));
    }

    /// The statement that `store_at` has just recorded.
    pub(crate) fn last_assign(&mut self) -> Option<&mut Assign> {
        if let Some(Statement::Assign(assign)) = self.recording.statements.last_mut() { Some(assign) } else { None }
    }

    /// Notes that a buffer changes, so that nothing remembered of it is used again.
    pub(crate) fn touch(&mut self, storage: &Storage) {
        storage.written.set(self.tick());
        if storage.memo.take().is_some()
            && let Some(capture) = &mut self.capture
        {
            capture.forgotten.push((storage.buffer.id.0, self.clock));
        }
    }

    /// An array with these bytes that nothing will write, so that one serves every turn of a loop.
    pub(crate) fn table(&mut self, dtype: DType, shape: &[usize], bytes: Arc<[u8]>) -> Result<Array> {
        let array = self.allocate(dtype, shape, Usm::Device)?;
        if array.size() > 0 {
            self.recording.uploads.push(Statement::Upload(array.buffer().clone(), bytes));
        }
        Ok(array)
    }

    /// A new array with these bytes, in row-major order.
    pub fn upload(&mut self, dtype: DType, shape: &[usize], bytes: Arc<[u8]>) -> Result<Array> {
        let mut array = self.table(dtype, shape, bytes.clone())?;
        if self.capturing() {
            // Each turn gets a copy of its own, which it may change.
            array = self.build(shape, array.element())?;
        }
        if array.size() <= TABLE_ELEMENTS {
            array.storage.memo.replace(Memo { bytes: Some(bytes), ..Memo::default() });
        }
        Ok(array)
    }

    /// Keeps a copy of a small array on the host, where that is possible now.
    pub(crate) fn remember(&mut self, array: &Array) -> Result<()> {
        let small = (1..=TABLE_ELEMENTS).contains(&array.buffer().elements());
        if small && !self.capturing() && array.storage.memo.borrow().bytes.is_none() {
            self.flush()?;
            array.storage.memo.borrow_mut().bytes = Some(self.host.read(array.buffer())?.into());
        }
        Ok(())
    }

    /// The array itself if it is a whole buffer in row-major order, or else a copy that is; in either case computed.
    pub fn dense(&mut self, array: &Array) -> Result<Array> {
        self.require_real_turn()?;
        let dense = if array.fills_buffer() { array.clone() } else { self.build(&array.shape, array.element())? };
        self.flush()?;
        Ok(dense)
    }

    /// The elements' bytes, in row-major order.
    pub fn fetch(&mut self, array: &Array) -> Result<Vec<u8>> {
        self.remember(array)?;
        if let Some(elements) = array.remembered() {
            return Ok(elements.into_iter().flat_map(Scalar::to_bytes).collect());
        }
        let dense = self.dense(array)?;
        if dense.size() == 0 { Ok(Vec::new()) } else { self.host.read(dense.buffer()) }
    }

    pub fn elements(&mut self, array: &Array) -> Result<Vec<Scalar>> {
        let dtype = array.dtype();
        Ok(self.fetch(array)?.chunks(dtype.bytes()).map(|bytes| Scalar::from_bytes(dtype, bytes)).collect())
    }

    /// Tells the evaluator that something outside it, such as a hand-written cell, may have changed the array.
    pub fn changed_outside(&mut self, array: &Array) {
        self.touch(&array.storage);
        self.recording.launched = true;
    }

    /// The value with a deferred number computed, which runs all that is recorded.
    pub fn concrete(&mut self, value: Value) -> Result<Value> {
        if value.is_pending() {
            self.flush()?;
        }
        Ok(value.settled())
    }

    /// Raises `failure`, made from `values`, if `bad` holds: now if it can be known, or else when the loop gets there.
    pub(crate) fn check(
        &mut self,
        bad: Expr,
        values: Vec<Expr>,
        failure: impl Fn(&[Scalar]) -> Halt + 'static,
    ) -> Result<()> {
        if bad.scalar().is_some_and(|bad| !bad.is_true()) {
            return Ok(());
        }
        if self.capturing() {
            let fail = self.failure(values, failure);
            self.record(Statement::If { condition: bad, then: vec![fail], otherwise: Vec::new() });
            return Ok(());
        }
        let numbers: Vec<_> = [bad].into_iter().chain(values).map(|value| self.number(value, false)).collect();
        let known = numbers.iter().map(|number| self.scalar(number)).collect::<Result<Vec<_>>>()?;
        if known[0].is_true() { Err(failure(&known[1..])) } else { Ok(()) }
    }

    /// Raises `failure`: now, or in a captured loop if the loop ever gets here.
    pub(crate) fn fail(&mut self, values: Vec<Expr>, failure: impl Fn(&[Scalar]) -> Halt + 'static) -> Halt {
        if !self.capturing() {
            return failure(&[]);
        }
        let statement = self.failure(values, failure);
        self.record(statement);
        Halt::Unreachable
    }

    /// A statement that raises an error at this place in the cell.
    fn failure(&mut self, values: Vec<Expr>, failure: impl Fn(&[Scalar]) -> Halt + 'static) -> Statement {
        let place = self.place.clone();
        let placed = move |values: &[Scalar]| failure(values).at(&place.source, place.span);
        Statement::Fail(self.new_event(Event::Failure(Box::new(placed))), values)
    }

    /// Records nested loops over `extents` for a function of the library. The first `independent` of them may run
    /// side by side.
    pub(crate) fn loop_nest(
        &mut self,
        extents: &[usize],
        independent: usize,
        body: impl FnOnce(&mut Self, &[Expr]),
    ) -> Statement {
        let counters: Vec<_> = extents.iter().map(|_| self.new_var(DType::I64)).collect();
        let indices: Vec<_> = counters.iter().copied().map(Expr::var).collect();
        let (mut body, ()) = self.recorded_by(|this| body(this, &indices));
        for (depth, (&extent, counter)) in extents.iter().zip(counters).enumerate().rev() {
            let (label, turns, line) = (self.new_label(), Some(Expr::int(extent as i64)), self.line());
            body = vec![Statement::Loop(Loop { label, counter, turns, independent: depth < independent, body, line })];
        }
        body.pop().expect("a nest has at least one loop")
    }

    /// Records a loop of the library's own. At the top level it ends a program, as every loop does.
    pub(crate) fn record_loop(&mut self, nest: Statement) -> Result<()> {
        self.record(nest);
        if self.capturing() { Ok(()) } else { self.flush() }
    }

    /// Runs what is recorded once there is enough of it, so that an interrupt never waits long and memory is bounded.
    pub(super) fn flush_if_long(&mut self, end_of_turn: bool) -> Result<()> {
        let (statements, work) = if end_of_turn { (500, 1 << 26) } else { (5000, 1 << 30) };
        let long = self.recording.statements.len() > statements || self.recording.work > work;
        match &self.capture {
            Some(capture) if capture.statements > limits::CAPTURED_STATEMENTS => Err(Halt::Uncapturable),
            None if long || self.journal_length() > 1 << 20 => self.flush(),
            _ => Ok(()),
        }
    }

    /// Runs all that is recorded.
    pub fn flush(&mut self) -> Result<()> {
        match self.run_recorded()? {
            None => Ok(()),
            Some(Err(failure)) => Err(failure),
            Some(Ok(_)) => Err(self.interruption()),
        }
    }

    /// Runs all that is recorded, and gives the interrupt or the failure that stopped it early.
    pub(super) fn run_recorded(&mut self) -> Result<Option<Result<Stop>>> {
        self.require_real_turn()?;
        let Recording { statements, uploads, registers, events, launched, .. } = std::mem::take(&mut self.recording);
        let registers: Vec<_> = registers.iter().filter_map(Weak::upgrade).collect();
        let mut program = Program { body: uploads.into_iter().chain(statements).collect(), ..Program::default() };
        self.recording.launched = launched;
        let (mut stop, mut refused) = (None, None);
        if !program.body.is_empty() {
            program.kept_vars = registers.iter().map(|register| register.var).collect();
            let (live, mut dropped) = (self.heap.live.borrow(), self.heap.dropped.borrow_mut());
            let used = buffers_in(&program.body);
            program.kept_buffers = used.iter().copied().filter(|id| live.contains(id)).collect();
            dropped.extract_if(.., |id| !used.contains(id)).for_each(|id| self.host.release(id));
            drop((live, dropped));
            let mut listener = |event: EventId, values: &[Scalar]| match &events[event.0 as usize] {
                Event::Effect(effect) => effect(values).unwrap_or_else(|halt| refused.replace(halt).and(None)),
                Event::Failure(_) => None,
            };
            let outcome = self.host.run(program, &mut listener).inspect_err(|_| self.discard())?;
            self.recording.launched = true;
            let values: rustc_hash::FxHashMap<_, _> = outcome.vars.into_iter().collect();
            for register in registers {
                register
                    .value
                    .set(Some(values.get(&register.var).copied().unwrap_or(Scalar::zero(register.var.dtype))));
            }
            stop = outcome.stop;
        }
        self.commit();
        self.release_dropped();
        Ok(refused.map(Err).or(stop.map(|stop| match &stop {
            Stop::Failed(event, values) if let Event::Failure(failure) = &events[event.0 as usize] => {
                Err(failure(values))
            }
            _ => Ok(stop),
        })))
    }

    /// Forgets what is recorded, and puts each name back as the last program left it.
    pub(super) fn discard(&mut self) {
        self.recording = Recording { launched: self.recording.launched, ..Recording::default() };
        self.roll_back();
    }

    pub(super) fn release_dropped(&mut self) {
        self.heap.dropped.take().into_iter().for_each(|id| self.host.release(id));
    }
}

pub(crate) fn check_rank(rank: usize) -> Result<()> {
    match rank > MAX_AXES {
        true => {
            Err(unsupported(format!("an array of {rank} axes"), format!("use at most {MAX_AXES}, or a list of arrays")))
        }
        false => Ok(()),
    }
}

/// Every buffer that the statements read or write.
pub(super) fn buffers_in(statements: &[Statement]) -> rustc_hash::FxHashSet<BufferId> {
    let mut found = rustc_hash::FxHashSet::default();
    let mut see = |statement: &Statement| {
        found.extend(statement.written().iter().map(|buffer| buffer.id));
        for expression in statement.expressions() {
            expression.visit(&mut |part| {
                found.extend(if let Node::Load(access) = &**part { Some(access.buffer.id) } else { None })
            });
        }
    };
    statements.iter().for_each(|statement| statement.visit(&mut see));
    found
}
