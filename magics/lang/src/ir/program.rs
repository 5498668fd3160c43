//! Statements over buffers and scalar variables, with structured control flow.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Access, DType, Expr, ReduceOp, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BufferId(pub u64);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Usm {
    #[default]
    Device,
    Shared,
    Host,
}

/// A slot of the buffer table: row-major, with at least one axis. It gets its memory when a program first uses it,
/// and no element is read before it is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Buffer {
    pub id: BufferId,
    pub dtype: DType,
    pub shape: Arc<[usize]>,
    pub usm: Usm,
}

/// A scalar variable, which lasts for one program and is zero until it is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var {
    pub id: u64,
    pub dtype: DType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

/// Names something that the evaluator does when it is told: a deferred `print`, or raising an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EventId(pub u32);

/// An `nd_range` that the user asked for, in array axis order. The extents are already cut to what it covers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WorkGroups {
    pub block: Vec<usize>,
}

/// `target = value` for each index in `extents`, reading old values. No two indices write one element.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Assign {
    pub target: Access,
    /// None is zero. With no axes, the statement writes one element.
    pub extents: Vec<usize>,
    /// Of the target's type.
    pub value: Expr,
    /// If given, the statement is one launch of this shape, and is fused with nothing.
    pub groups: Option<WorkGroups>,
    /// In the cell, from 1.
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Var(Var),
    /// A whole buffer, subscripted by the axes that are not reduced. `value` does not read it.
    Buffer(Access),
}

/// Folds `value`, in its own type, over the axes that `reduced` marks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reduce {
    pub target: Target,
    pub op: ReduceOp,
    /// At least one, and none is zero.
    pub extents: Vec<usize>,
    pub reduced: Vec<bool>,
    pub value: Expr,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    pub label: Label,
    /// An `int64` that counts turns from 0. Only the loop sets it, and only the body reads it.
    pub counter: Var,
    /// Evaluated once, and may be zero or less. With none, the loop runs until it is left.
    pub turns: Option<Expr>,
    /// The turns touch disjoint elements and pass on no variable, so they may run side by side.
    pub independent: bool,
    pub body: Vec<Statement>,
    pub line: u32,
}

/// Outside `Assign` and `Reduce`, expressions hold no `Index`, but may load single elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Statement {
    Assign(Assign),
    Reduce(Reduce),
    Set(Var, Expr),
    /// Fills a whole buffer with these bytes. Never inside a loop.
    Upload(Buffer, Arc<[u8]>),
    /// Exchanges the memory of two slots of one type, shape and kind. Either may hold nothing yet.
    Swap(Buffer, Buffer),
    If {
        condition: Expr,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Loop(Loop),
    /// Something to leave early: a turn with `continue`, or a function with several `return`s.
    Block(Label, Vec<Statement>),
    /// Goes on after the enclosing loop or block that has this label.
    Leave(Label),
    /// Reports the values to the evaluator, in order, and goes on.
    Emit(EventId, Vec<Expr>),
    /// Ends the program with `Stop::Failed`.
    Fail(EventId, Vec<Expr>),
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub body: Vec<Statement>,
    /// The buffers of the body that outlive it. The others may be freed, or never made.
    pub kept_buffers: BTreeSet<BufferId>,
    /// The variables whose final values the outcome gives, however the program stops.
    pub kept_vars: BTreeSet<Var>,
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub vars: Vec<(Var, Scalar)>,
    pub stop: Option<Stop>,
}

/// Why a program ended early. Only a loop is ever interrupted, and a top-level loop is its program's last statement.
#[derive(Clone, Debug)]
pub enum Stop {
    /// The top-level loop ended as if `turns` had been its count.
    Interrupted {
        turns: u64,
    },
    /// The top-level loop stopped after the statement on `line`, with `turns` whole turns behind it.
    InterruptedInTurn {
        turns: u64,
        line: u32,
    },
    Failed(EventId, Vec<Scalar>),
}

impl Buffer {
    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.elements() * self.dtype.bytes()
    }
}

impl Statement {
    /// The statement lists directly inside this one.
    pub fn bodies(&self) -> impl Iterator<Item = &Vec<Self>> {
        let bodies = match self {
            Self::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Self::Loop(Loop { body, .. }) | Self::Block(_, body) => [Some(body), None],
            _ => [None, None],
        };
        bodies.into_iter().flatten()
    }

    pub fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Vec<Self>> {
        let bodies = match self {
            Self::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Self::Loop(Loop { body, .. }) | Self::Block(_, body) => [Some(body), None],
            _ => [None, None],
        };
        bodies.into_iter().flatten()
    }

    /// Calls `see` on this statement and then on all inside it.
    pub fn visit(&self, see: &mut impl FnMut(&Self)) {
        see(self);
        self.bodies().flatten().for_each(|inner| inner.visit(see));
    }

    /// Whether this statement, or any inside it, passes the test.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.bodies().flatten().any(|inner| inner.any(test))
    }

    /// The source line of an array statement or a loop.
    pub fn line(&self) -> Option<u32> {
        match self {
            Self::Assign(Assign { line, .. }) | Self::Reduce(Reduce { line, .. }) | Self::Loop(Loop { line, .. }) => {
                Some(*line)
            }
            _ => None,
        }
    }

    pub fn has_loop(&self) -> bool {
        self.any(&|statement| matches!(statement, Self::Loop(_)))
    }

    /// The expressions that this statement itself evaluates, a target's subscripts included.
    pub fn expressions(&self) -> Vec<&Expr> {
        match self {
            Self::Assign(assign) => assign.target.at.iter().chain([&assign.value]).collect(),
            Self::Reduce(Reduce { value, .. }) | Self::Set(_, value) | Self::If { condition: value, .. } => vec![value],
            Self::Loop(repeat) => repeat.turns.iter().collect(),
            Self::Emit(_, values) | Self::Fail(_, values) => values.iter().collect(),
            Self::Upload(..) | Self::Swap(..) | Self::Block(..) | Self::Leave(_) => Vec::new(),
        }
    }

    /// The buffers that this statement itself changes.
    pub fn written(&self) -> Vec<&Buffer> {
        match self {
            Self::Assign(Assign { target, .. }) | Self::Reduce(Reduce { target: Target::Buffer(target), .. }) => {
                vec![&target.buffer]
            }
            Self::Upload(buffer, _) => vec![buffer],
            Self::Swap(a, b) => vec![a, b],
            _ => Vec::new(),
        }
    }
}
