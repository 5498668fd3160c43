//! A whole loop as one routine, which runs a slice of its turns at each launch.
//!
//! The executor keeps slices short, so it can report progress and stop between two. The two talk through `state`:
//!
//! ```text
//! | ending | turn | line | logged | a word for each of `vars` | one for each of `swapped` | the log … |
//! ```
//!
//! The executor writes the variables before a launch. The routine writes all of it: how the slice ended, the turn that
//! it reached, the line of the loop that saw the stop flag, the length of the log, and for each swapped buffer the
//! place in `swapped` of the one whose memory it now has. A record in the log is a place in `reports`, then the values.

mod arrays;

use itertools::Itertools;
use syclab_lang::ir::{Buffer, DType, EventId, Expr, Label, Loop, Statement, Var};

pub use arrays::{Arrays, InOrder, Scope};

use crate::cpp::{bare, type_name};
use crate::ids::Labels;
use crate::passes::{Liveness, Place, Places, has_load};
use crate::resident::Rehearsal;
use crate::schedule::work;
use crate::{Argument, Limits, Range, Refusal, Routine};

/// The helpers that turn values into words and back.
pub const STATE: &str = include_str!("state.hpp");

pub const ENDING: usize = 0;
pub const TURN: usize = 1;
pub const LINE: usize = 2;
pub const LOGGED: usize = 3;
pub const VARS: usize = 4;
pub const LOG_WORDS: usize = 1 << 16;

/// About this much work lies between two looks at the stop flag, which are slow on a GPU.
const WORK_BETWEEN_LOOKS: f64 = 200_000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// It ran its turns, or as many as the log has room for.
    Paused,
    /// It saw the stop flag inside a turn.
    Stopped,
    /// The last record of the log is that of a `Fail`.
    Failed,
    /// It left its own loop, or a loop or block around it.
    Left(Label),
}

#[derive(Clone, Debug)]
pub struct Sliced {
    pub routine: Routine,
    /// The variables that it changes and that are read later.
    pub vars: Vec<Var>,
    pub swapped: Vec<Buffer>,
    /// The meaning of each value of the word `ENDING`.
    pub endings: Vec<Ending>,
    pub reports: Vec<(EventId, Vec<DType>)>,
    /// Each turn is a work-item of its own. The executor sizes the range to the slice, whose last turn writes the state.
    pub side_by_side: bool,
    /// What the host does for each turn of a slice, beforehand.
    pub rehearsal: Vec<Rehearsal>,
}

impl Sliced {
    /// Where the log starts in the state.
    pub fn log_start(&self) -> usize {
        VARS + self.vars.len() + self.swapped.len()
    }

    /// Whether the executor must read the state after a slice that nothing interrupted.
    pub fn replies(&self) -> bool {
        self.log_start() > VARS || self.endings.len() > 2 || !self.reports.is_empty()
    }
}

/// The loop as a routine. `live` is all that may be read once it has ended, in whatever way.
pub fn sliced(repeat: &Loop, live: &Places, arrays: &mut dyn Arrays, limits: &Limits) -> Result<Sliced, Refusal> {
    let logged_in_turn = logged(&repeat.body).filter(|&words| words <= LOG_WORDS / 2);
    let logged_in_turn = logged_in_turn.ok_or("an inner loop may print or append too often")?;
    let mut emitter = Emitter::new(repeat, arrays, limits);
    let between = Liveness::keeping(live.clone()).after_turn(repeat, live);
    let vars = emitter.set.iter().copied().filter(|&var| between.contains(&Place::Var(var))).collect_vec();
    let (first, end) = (emitter.argument(Argument::FirstTurn), emitter.argument(Argument::EndTurn));
    let state = emitter.argument(Argument::State);
    emitter.scope.writer.require(STATE);

    let room = if logged_in_turn > 0 { format!(" && logged < {}", LOG_WORDS / 4) } else { String::new() };
    emitter.scope.writer.open(format!("for (; turn < {end}{room}; ++turn)"));
    emitter.turn(repeat);
    emitter.scope.writer.close();
    let turns = emitter.scope.writer.take_lines();

    let Emitter { mut scope, arrays, set, endings, reports, .. } = emitter;
    let swapped = scope.swapped.clone();
    let pointers = swapped.iter().map(|buffer| scope.writer.write(buffer)).collect_vec();
    scope.writer.line(format!("int64_t turn = {first};\nuint64_t ending = 0, line = 0, logged = 0;"));
    if !reports.is_empty() {
        scope.writer.line(format!("uint64_t* const log = {state} + {};", VARS + vars.len() + swapped.len()));
    }
    for &var in &set {
        let (element, name) = (type_name(var.dtype), scope.writer.local(var));
        let start = vars.iter().position(|&kept| kept == var);
        let start = start.map_or("0".into(), |place| format!("from_word<{element}>({state}[{}])", VARS + place));
        scope.writer.line(format!("{element} {name} = {start};"));
    }
    for pointer in &pointers {
        scope.writer.line(format!("const auto given_{pointer} = {pointer};"));
    }
    arrays.begin(&mut scope);
    scope.writer.put_lines(&turns);
    scope.writer.line("done:;");
    arrays.end(&mut scope);
    arrays.sync(&mut scope);

    let mut words = ["ending", "turn", "line", "logged"].map(String::from).to_vec();
    words.extend(vars.iter().map(|&var| format!("to_word({})", scope.writer.local(var))));
    for (buffer, pointer) in swapped.iter().zip(&pointers) {
        let alike = (1..swapped.len())
            .filter(|&other| (swapped[other].dtype, &swapped[other].shape) == (buffer.dtype, &buffer.shape));
        words.push(alike.map(|other| format!("{pointer} == given_{} ? {other} : ", pointers[other])).join("") + "0");
    }
    scope.writer.open(arrays.leader().map_or(String::new(), |leader| format!("if ({leader})")));
    for (place, word) in words.iter().enumerate() {
        scope.writer.line(format!("{state}[{place}] = {word};"));
    }
    scope.writer.close();
    let is_wave = |statement: &Statement| matches!(statement, Statement::Loop(it) if Labels::Unbroken.has(it.label));
    let summary = match repeat.body.iter().any(|statement| statement.any(&is_wave)) {
        true => "the whole loop, with bands of rows swept as wavefronts",
        false => "the whole loop",
    };
    let routine = scope.writer.finish("loop", arrays.range(), summary.into(), vec![repeat.line]);
    Ok(Sliced { routine, vars, swapped, endings, reports, side_by_side: false, rehearsal: Vec::new() })
}

/// A loop of element statements with a work-item for each turn, if its turns are independent and it reports nothing.
pub fn side_by_side(repeat: &Loop, live: &Places, limits: &Limits) -> Option<Sliced> {
    repeat.turns.as_ref().filter(|_| repeat.independent)?;
    let mut arrays = InOrder;
    let mut emitter = Emitter::new(repeat, &mut arrays, limits);
    let (first, end) = (emitter.argument(Argument::FirstTurn), emitter.argument(Argument::EndTurn));
    let writer = &mut emitter.scope.writer;
    writer.line(format!("const int64_t turn = {first} + get_nd_item<1>().get_global_id(0);\nuint64_t ending, line;"));
    for &var in &emitter.set {
        let name = writer.local(var);
        writer.line(format!("{} {name} = 0;", type_name(var.dtype)));
    }
    writer.open(format!("if (turn < {end})"));
    emitter.turn(repeat);
    let Emitter { mut scope, set, endings, reports, .. } = emitter;
    scope.writer.close();
    scope.writer.line("done:;");
    let vars = set.into_iter().filter(|&var| live.contains(&Place::Var(var))).collect_vec();
    let wanted: Places = vars.iter().copied().map(Place::Var).collect();
    let are_always_set = Liveness::uninterrupted(&repeat.body, wanted.clone()).is_disjoint(&wanted);
    if endings.len() > 2 || !reports.is_empty() || !scope.swapped.is_empty() || !are_always_set {
        return None;
    }
    if !vars.is_empty() {
        scope.writer.require(STATE);
        let (state, head) = (scope.writer.argument(Argument::State), ["0", &end, "0", "0"].map(String::from));
        let values = vars.iter().map(|&var| format!("to_word({})", scope.writer.local(var))).collect_vec();
        let stores = head.iter().chain(&values).enumerate().map(|(place, word)| format!("{state}[{place}] = {word};"));
        scope.writer.line(format!("if (turn + 1 == {end}) {{ {} }}", stores.format(" ")));
    }
    let routine = scope.writer.finish("loop", Range::single(), "a work-item for each turn".into(), vec![repeat.line]);
    Some(Sliced { routine, vars, swapped: Vec::new(), endings, reports, side_by_side: true, rehearsal: Vec::new() })
}

/// The most words that the statements add to the log, leaving aside the one `Fail` that may end them.
fn logged(body: &[Statement]) -> Option<usize> {
    body.iter().try_fold(0usize, |total, statement| {
        let inside = statement.bodies().map(|body| logged(body)).sum::<Option<usize>>()?;
        total.checked_add(match statement {
            Statement::Emit(_, values) => 1 + values.len(),
            Statement::Loop(repeat) if inside > 0 => {
                inside.checked_mul(repeat.turns.as_ref()?.as_int()?.max(0) as usize)?
            }
            _ => inside,
        })
    })
}

struct Emitter<'a> {
    scope: Scope,
    arrays: &'a mut dyn Arrays,
    /// The variables that the loop sets, counters aside, in the order of the text.
    set: Vec<Var>,
    /// The enclosing loops and blocks inside the routine, each with the name of the label after it.
    exits: Vec<(Label, String)>,
    endings: Vec<Ending>,
    reports: Vec<(EventId, Vec<DType>)>,
}

impl<'a> Emitter<'a> {
    fn new(repeat: &Loop, arrays: &'a mut dyn Arrays, limits: &Limits) -> Self {
        let mut scope = Scope::default();
        if !limits.is_gpu {
            scope.writer.lone_work_items();
            (scope.writer.share_floats, scope.writer.spares_divider) = (true, true);
            scope.register_bytes = Some(limits.vector_bytes);
        }
        let mut set = Vec::new();
        for statement in &repeat.body {
            statement.visit(&mut |inner| {
                if let Some((Place::Var(var), _)) = Place::written_by(inner) {
                    scope.writer.local(var);
                    set.push(var);
                }
            });
        }
        let (set, endings) = (set.into_iter().unique().collect(), vec![Ending::Paused, Ending::Stopped]);
        Self { scope, arrays, set, exits: Vec::new(), endings, reports: Vec::new() }
    }

    fn argument(&mut self, argument: Argument) -> String {
        self.scope.writer.argument(argument)
    }

    fn turn(&mut self, repeat: &Loop) {
        let counter = self.scope.writer.local(repeat.counter);
        self.scope.writer.line(format!("const int64_t {counter} = turn;"));
        self.body(&repeat.body);
    }

    fn body(&mut self, mut body: &[Statement]) {
        while let [first, ..] = body {
            let written = self.arrays.together(&mut self.scope, body);
            if written == 0 {
                self.statement(first);
            }
            self.scope.end_statement();
            body = &body[written.max(1)..];
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign(assign) => self.arrays.assign(&mut self.scope, assign),
            Statement::Reduce(reduce) => self.arrays.reduce(&mut self.scope, reduce),
            Statement::Set(var, value) => {
                let (name, value) = (self.scope.writer.local(*var), self.scalar(value));
                self.scope.writer.line(format!("{name} = {};", bare(&value)));
            }
            Statement::Upload(..) => unreachable!("no upload lies inside a loop"),
            Statement::Swap(a, b) => self.scope.swap(a, b),
            Statement::If { condition, then, otherwise } => {
                let condition = self.scalar(condition);
                self.scope.writer.open(format!("if ({})", bare(&condition)));
                self.body(then);
                if !otherwise.is_empty() {
                    self.scope.writer.otherwise();
                    self.body(otherwise);
                }
                self.scope.writer.close();
            }
            Statement::Loop(repeat) => self.inner_loop(repeat),
            Statement::Block(label, body) => self.labelled(*label, "", |this| this.body(body)),
            Statement::Leave(label) => match self.exits.iter().rfind(|(exit, _)| exit == label) {
                Some((_, name)) => self.scope.writer.line(format!("goto {name};")),
                None => self.end_with(Ending::Left(*label)),
            },
            Statement::Emit(event, values) => self.report(*event, values),
            Statement::Fail(event, values) => {
                self.report(*event, values);
                self.end_with(Ending::Failed);
            }
        }
    }

    fn inner_loop(&mut self, repeat: &Loop) {
        let turns = repeat.turns.as_ref().map(|turns| match turns.as_int() {
            Some(count) if Labels::Unbroken.has(repeat.label) => count.to_string(),
            Some(count) => self.scope.writer.size("turns", count),
            None => {
                let text = self.scalar(turns);
                self.scope.writer.bind(DType::I64, &text)
            }
        });
        let counter = self.scope.writer.local(repeat.counter);
        let test = turns.map_or(String::new(), |turns| format!("{counter} < {turns}"));
        self.labelled(repeat.label, &format!("for (int64_t {counter} = 0; {test}; ++{counter})"), |this| {
            this.body(&repeat.body);
            if Labels::Unbroken.has(repeat.label) {
                return;
            }
            // Whether it looks must not depend on the count of turns, which is a parameter.
            let period = ((WORK_BETWEEN_LOOKS / work(&repeat.body).max(1.0)) as u64 + 1).next_power_of_two();
            let (mask, flag) = (this.scope.writer.size("period", period as i64 - 1), this.argument(Argument::StopFlag));
            this.scope.writer.open(format!("if (__builtin_expect((~{counter} & {mask}) == 0, false))"));
            let is_set = this.arrays.is_set(&mut this.scope, &flag);
            let line = this.scope.writer.size("line", repeat.line.into());
            this.scope.writer.line(format!("if ({is_set}) {{ ending = 1, line = {line}; goto done; }}"));
            this.scope.writer.close();
        });
    }

    fn labelled(&mut self, label: Label, head: &str, inside: impl FnOnce(&mut Self)) {
        let name = self.scope.writer.fresh("after");
        self.exits.push((label, name.clone()));
        self.scope.writer.open(head);
        inside(self);
        self.scope.writer.close();
        self.scope.writer.line(format!("{name}:;"));
        self.exits.pop();
    }

    fn end_with(&mut self, ending: Ending) {
        if !self.endings.contains(&ending) {
            self.endings.push(ending);
        }
        let code = self.endings.iter().take_while(|&&known| known != ending).count();
        self.scope.writer.line(format!("ending = {code};\ngoto done;"));
    }

    fn report(&mut self, event: EventId, values: &[Expr]) {
        let mut words = vec![self.reports.len().to_string()];
        self.reports.push((event, values.iter().map(Expr::dtype).collect()));
        words.extend(values.iter().map(|value| format!("to_word({})", bare(&self.scalar(value)))));
        self.scope.writer.open(self.arrays.leader().map_or(String::new(), |leader| format!("if ({leader})")));
        for (place, word) in words.iter().enumerate() {
            self.scope.writer.line(format!("log[logged + {place}] = {word};"));
        }
        self.scope.writer.close();
        self.scope.writer.line(format!("logged += {};", words.len()));
    }

    /// An expression with no index. Its loads are over before any work-item goes on.
    fn scalar(&mut self, expr: &Expr) -> String {
        let text = self.scope.writer.expr(expr, &mut |_, _| None);
        if !has_load(expr) || self.arrays.leader().is_none() {
            return text;
        }
        let name = self.scope.writer.bind(expr.dtype(), &text);
        self.arrays.sync(&mut self.scope);
        name
    }
}
