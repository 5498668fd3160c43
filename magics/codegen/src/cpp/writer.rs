//! Builds one routine: its parameters in order of first use, its lines, and the expressions in them.
//!
//! Every name is a letter and a count, so no id and no name of the user's reaches the text.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use syclab_lang::ir::{Access, Affine, Buffer, DType, Expr, MAX_AXES, Node, Scalar, Var};

use super::scalar::{bare, binary, cast, literal, type_name, unary};
use crate::routine::{Argument, Code, NAME, Range, Routine};

/// Gives the text for a node, or `None` for the usual. It sees each distinct node once, before its operands.
pub type Leaves<'a> = &'a mut dyn FnMut(&mut Writer, &Expr) -> Option<String>;

/// An expression longer than this gets a name, which keeps lines readable and the compiler's nesting shallow.
const LONGEST_INLINE: usize = 90;

/// Up to this many parameters, equal floats stay apart: which of them happen to be equal must not shape the text.
const SEPARATE_FLOATS: usize = 48;

/// Drivers take some 4 KiB of arguments. Past this many, floats are compiled in.
const MOST_PARAMETERS: usize = 400;

struct Parameter {
    argument: Argument,
    declared: String,
    name: String,
}

#[derive(Default)]
pub struct Writer {
    parameters: Vec<Parameter>,
    names: FxHashMap<Argument, usize>,
    locals: FxHashMap<Var, String>,
    counts: FxHashMap<&'static str, usize>,
    /// The shared helper code that it has asked for.
    pub preludes: Vec<&'static str>,
    body: String,
    depth: usize,
    /// Text to put before the routine: helper functions and types of its own, named with `NAME` in front.
    pub before: String,
    /// Attributes for the routine itself, which follow its name.
    pub attributes: String,
    /// The work-items in a group, and how many groups a compute unit must have the registers for.
    pub occupancy: Option<(u64, u64)>,
    /// Works out both sides of each `Select`, where `?:` would invite a branch.
    pub eager_selects: bool,
    /// Drops `__restrict` from the pointers, for a routine that exchanges them.
    pub pointers_alias: bool,
    /// Makes every `Param` of one value one parameter, for a routine that repeats its statements.
    pub share_floats: bool,
    /// Lets vector loops divide by multiplying, which takes longer to compile.
    pub spares_divider: bool,
}

impl Writer {
    /// The usual names of a statement's indices, which the routine must define as `int64_t`.
    pub const INDICES: [&str; MAX_AXES] = ["i", "j", "k", "l"];

    pub fn new() -> Self {
        Self::default()
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        for line in text.as_ref().lines() {
            self.body.extend(std::iter::repeat_n("  ", self.depth + 1).chain([line, "\n"]));
        }
    }

    /// Writes `head {` and indents.
    pub fn open(&mut self, head: impl AsRef<str>) {
        self.line(format!("{} {{", head.as_ref()).trim_start());
        self.depth += 1;
    }

    /// Ends the first branch of an `if`, and starts the second.
    pub fn otherwise(&mut self) {
        self.depth -= 1;
        self.open("} else");
    }

    pub fn close(&mut self) {
        self.close_with("");
    }

    /// Closes a brace that more text follows.
    pub fn close_with(&mut self, rest: &str) {
        self.depth -= 1;
        self.line(format!("}}{rest}"));
    }

    /// The lines so far, which it forgets: for writing a part before the part that comes ahead of it.
    pub fn take_lines(&mut self) -> String {
        std::mem::take(&mut self.body)
    }

    /// Appends what `take_lines` gave.
    pub fn put_lines(&mut self, lines: &str) {
        self.body.push_str(lines);
    }

    /// Asks for shared helper code.
    pub fn require(&mut self, prelude: &'static str) {
        if !self.preludes.contains(&prelude) {
            self.preludes.push(prelude);
        }
    }

    /// `stem0`, then `stem1`, and so on.
    pub fn fresh(&mut self, stem: &'static str) -> String {
        let count = self.counts.entry(stem).or_default();
        *count += 1;
        format!("{stem}{}", *count - 1)
    }

    /// Gives `text` a name.
    pub fn bind(&mut self, dtype: DType, text: &str) -> String {
        let name = self.fresh("t");
        self.line(format!("const {} {name} = {};", type_name(dtype), bare(text)));
        name
    }

    /// The parameter for `argument`, which is added if it is new. `Read` and `Write` of a buffer are one parameter.
    pub fn argument(&mut self, argument: Argument) -> String {
        let key = match &argument {
            Argument::Write(buffer) => Argument::Read(buffer.clone()),
            other => other.clone(),
        };
        let Some(&place) = self.names.get(&key) else {
            self.names.insert(key, self.parameters.len());
            return self.separate_argument(argument);
        };
        let parameter = &mut self.parameters[place];
        if let Argument::Write(_) = argument {
            (parameter.declared, parameter.argument) = (declaration(&argument).0, argument);
        }
        parameter.name.clone()
    }

    /// A parameter of its own, even if another has the same value.
    pub fn separate_argument(&mut self, argument: Argument) -> String {
        let (declared, stem) = declaration(&argument);
        let name = match argument {
            Argument::State | Argument::FirstTurn | Argument::EndTurn | Argument::StopFlag => stem.into(),
            _ => self.fresh(stem),
        };
        self.parameters.push(Parameter { argument, declared, name: name.clone() });
        name
    }

    pub fn read(&mut self, buffer: &Buffer) -> String {
        self.argument(Argument::Read(buffer.clone()))
    }

    pub fn write(&mut self, buffer: &Buffer) -> String {
        self.argument(Argument::Write(buffer.clone()))
    }

    pub fn spare(&mut self, buffer: &Buffer) -> String {
        self.argument(Argument::Spare(buffer.clone()))
    }

    /// A parameter that the host evaluates at each launch: a `Param`, a `Var`, or an expression of them.
    pub fn value(&mut self, value: &Expr) -> String {
        match **value {
            Node::Var(var) if self.locals.contains_key(&var) => return self.locals[&var].clone(),
            Node::Const(scalar) | Node::Param(scalar) if self.parameters.len() >= MOST_PARAMETERS => {
                return literal(scalar);
            }
            _ if value.depth() > 1 && !self.locals.is_empty() => return self.expr(value, &mut |_, _| None),
            _ => {}
        }
        let argument = Argument::Value(value.clone());
        let apart = matches!(**value, Node::Param(_)) && !self.share_floats && self.parameters.len() < SEPARATE_FLOATS;
        let name = if apart { self.separate_argument(argument) } else { self.argument(argument) };
        if value.dtype() == DType::Bool { format!("bool({name})") } else { name }
    }

    /// Keeps the floats that follow apart from equal ones so far, while there is room.
    pub fn part_floats(&mut self) {
        if self.parameters.len() < SEPARATE_FLOATS {
            self.names.retain(|argument, _| !matches!(argument, Argument::Value(value) if value.scalar().is_some()));
        }
    }

    /// Makes `var` a variable of the routine, which the caller declares, and not a parameter.
    pub fn local(&mut self, var: Var) -> String {
        if !self.locals.contains_key(&var) {
            let name = self.fresh("v");
            self.locals.insert(var, name);
        }
        self.locals[&var].clone()
    }

    /// For a CPU routine whose work-items each loop by themselves. The driver then does not try to vectorise across
    /// them, which would take many times as long as the rest of its build.
    pub fn lone_work_items(&mut self) {
        self.attributes = " [[sycl::reqd_sub_group_size(1)]] ".into();
    }

    /// Defines the indices along `axes`, from the text of their row-major position.
    pub fn unflatten(&mut self, position: &str, axes: &[usize], mut extent: impl FnMut(&mut Self, usize) -> String) {
        let Some((&first, inner)) = axes.split_first() else { return };
        let mut rest = position.to_string();
        for &axis in inner.iter().rev() {
            let extent = extent(self, axis);
            self.line(format!("const int64_t {} = uint64_t({rest}) % {extent};", Self::INDICES[axis]));
            rest = format!("uint64_t({rest}) / {extent}");
        }
        self.line(format!("const int64_t {} = {rest};", Self::INDICES[first]));
    }

    /// A size, stride or offset as an `int64_t` parameter of its own, so that the text does not depend on it.
    pub fn size(&mut self, stem: &'static str, value: i64) -> String {
        let name = self.fresh(stem);
        let argument = Argument::Value(Expr::int(value));
        self.parameters.push(Parameter { argument, declared: "int64_t".into(), name: name.clone() });
        name
    }

    /// The parameters so far, each with its name.
    pub fn arguments(&self) -> impl Iterator<Item = (&Argument, &str)> {
        self.parameters.iter().map(|parameter| (&parameter.argument, parameter.name.as_str()))
    }

    /// The parameters so far, declared as those of a helper function.
    pub fn declarations(&self) -> impl Iterator<Item = String> {
        self.parameters.iter().map(|Parameter { declared, name, .. }| format!("{declared} {name}"))
    }

    /// The text of `expr`, after any lines that name its shared parts. Unless `leaves` says otherwise, an index is
    /// one of `INDICES`, a load reads the buffer's parameter with its strides compiled in, and a `Param` or a `Var`
    /// is a parameter.
    pub fn expr(&mut self, expr: &Expr, leaves: Leaves) -> String {
        self.exprs(&[expr], leaves).remove(0)
    }

    /// The same for several expressions that share parts.
    pub fn exprs(&mut self, exprs: &[&Expr], leaves: Leaves) -> Vec<String> {
        let mut printer = Printer { uses: FxHashMap::default(), named: FxHashMap::default(), leaves };
        exprs.iter().for_each(|expr| printer.count(expr));
        exprs.iter().map(|expr| printer.print(self, expr)).collect()
    }

    /// The row-major position of an element, from the texts of its subscripts, with the strides compiled in.
    pub fn position(access: &Access, subscripts: &[String]) -> String {
        if access.is_flat() {
            return bare(&subscripts[0]).into();
        }
        let shape = &access.buffer.shape;
        let terms = subscripts.iter().enumerate().map(|(axis, text)| match shape[axis + 1..].iter().product() {
            1usize => text.clone(),
            stride => format!("{text} * {stride}L"),
        });
        bare(&terms.collect_vec().join(" + ")).into()
    }

    /// An affine subscript over these index names.
    pub fn affine(affine: &Affine, indices: &[&str]) -> String {
        let scaled = indices.iter().zip(affine.scales).filter(|&(_, scale)| scale != 0).map(|(index, scale)| {
            if scale == 1 { index.to_string() } else { format!("{} * {index}", literal(Scalar::I64(scale))) }
        });
        let sum = scaled.collect_vec().join(" + ");
        match affine.offset {
            _ if sum.is_empty() => literal(Scalar::I64(affine.offset)),
            0 if indices.contains(&sum.as_str()) => sum,
            0 => format!("({sum})"),
            offset if offset < 0 => format!("({sum} - {})", offset.unsigned_abs()),
            offset => format!("({sum} + {offset})"),
        }
    }

    pub fn finish(self, stem: &str, range: Range, summary: String, lines: Vec<u32>) -> Routine {
        let declared = self.parameters.iter().map(|Parameter { declared, name, argument }| {
            let restrict = declared.ends_with('*') && !self.pointers_alias && *argument != Argument::StopFlag;
            format!("{declared}{} {name}", if restrict { " __restrict" } else { "" })
        });
        let kernel = match self.occupancy {
            Some((items, groups)) => format!("BOUNDED_KERNEL({}, {items}, {groups})", range.local.len()),
            None => format!("KERNEL({})", range.local.len()),
        };
        let mut head = format!("{kernel} void {NAME}{}(", self.attributes);
        let mut column = usize::MAX / 2;
        for (place, parameter) in declared.enumerate() {
            head += if place == 0 { "" } else { "," };
            let gap = if column + parameter.len() > 112 { "\n    " } else { " " };
            column = if gap == " " { column + 2 } else { 4 } + parameter.len();
            head.extend([gap, &parameter]);
        }
        let text = format!("{}{head}) {{\n{}}}\n", self.before, self.body);
        let (arguments, names) =
            self.parameters.into_iter().map(|parameter| (parameter.argument, parameter.name)).unzip();
        Routine { code: Arc::new(Code::new(stem, &text, self.preludes, names)), arguments, range, summary, lines }
    }
}

/// A parameter's type, and the stem of its name.
fn declaration(argument: &Argument) -> (String, &'static str) {
    match argument {
        Argument::Read(buffer) => (format!("const {}*", type_name(buffer.dtype)), "a"),
        Argument::Write(buffer) => (format!("{}*", type_name(buffer.dtype)), "a"),
        Argument::Spare(buffer) => (format!("{}*", type_name(buffer.dtype)), "next"),
        Argument::Scratch { .. } => ("uint8_t*".into(), "scratch"),
        Argument::Value(value) if value.dtype() == DType::Bool => ("uint8_t".into(), "p"),
        Argument::Value(value) => (type_name(value.dtype()).into(), "p"),
        Argument::Local(_) => ("LocalMemory".into(), "local"),
        Argument::State => ("uint64_t*".into(), "state"),
        Argument::FirstTurn => ("int64_t".into(), "first_turn"),
        Argument::EndTurn => ("int64_t".into(), "end_turn"),
        Argument::StopFlag => ("const volatile unsigned*".into(), "stop"),
    }
}

struct Printer<'a> {
    uses: FxHashMap<Expr, u32>,
    named: FxHashMap<Expr, String>,
    leaves: Leaves<'a>,
}

impl Printer<'_> {
    fn count(&mut self, expr: &Expr) {
        let uses = self.uses.entry(expr.clone()).or_default();
        *uses += 1;
        if *uses == 1 {
            expr.children().for_each(|child| self.count(child));
        }
    }

    fn print(&mut self, writer: &mut Writer, expr: &Expr) -> String {
        if let Some(name) = self.named.get(expr) {
            return name.clone();
        }
        let mut text = (self.leaves)(writer, expr).unwrap_or_else(|| self.usual(writer, expr));
        if let Node::Const(_) | Node::Param(_) | Node::Var(_) | Node::Index(_) = **expr {
            return text;
        }
        let is_name = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_name && (self.uses[expr] > 1 || text.len() > LONGEST_INLINE) {
            text = writer.bind(expr.dtype(), &text);
        }
        if self.uses[expr] > 1 {
            self.named.insert(expr.clone(), text.clone());
        }
        text
    }

    fn usual(&mut self, writer: &mut Writer, expr: &Expr) -> String {
        let parts = expr.children().map(|child| self.print(writer, child)).collect_vec();
        match &**expr {
            Node::Const(value) => literal(*value),
            Node::Param(_) | Node::Var(_) => writer.value(expr),
            Node::Index(affine) => Writer::affine(affine, &Writer::INDICES),
            Node::Load(access) => format!("{}[{}]", writer.read(&access.buffer), Writer::position(access, &parts)),
            Node::Unary(op, a) => unary(*op, a.dtype(), &parts[0]),
            Node::Binary(op, a, _) => binary(*op, a.dtype(), &parts[0], &parts[1]),
            Node::Select(_) if writer.eager_selects => {
                format!("np::where({})", parts.iter().map(|part| bare(part)).join(", "))
            }
            Node::Select(_) => format!("({} ? {} : {})", parts[0], parts[1], parts[2]),
            Node::Cast(a) => cast(a.dtype(), expr.dtype(), &parts[0]),
            Node::Random(_) => format!("np::philox<uint64_t>({})", parts.iter().map(|part| bare(part)).join(", ")),
        }
    }
}
