//! Recognises the scalars that pass from turn to turn but do not depend on the turns' order: a running maximum or
//! minimum, a sum of integers, and a flag. A sum of floats is not one of them, since each addition rounds.

use itertools::Itertools;
use syclab_lang::ir::{BinaryOp, DType, Expr, Node, ReduceOp, UnaryOp};

/// Branches are compared by trying every outcome of their tests.
const MOST_TESTS: usize = 8;
/// Their selections are followed as trees.
const MAX_DEPTH: u32 = 16;

/// A reduction over the turns, of `value` wherever `mask` holds.
#[derive(Clone)]
pub struct Fold {
    pub op: ReduceOp,
    pub value: Expr,
    pub mask: Expr,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    Sum,
    Extreme,
    /// The scalar becomes this constant if any turn sets it.
    Flag(Expr),
    /// The scalar becomes this constant whenever the one at that place is beaten.
    Follower(usize, Expr),
}

/// A scalar as a turn finds it, and as the turn leaves it.
pub struct Carried {
    pub start: Expr,
    pub end: Expr,
}

/// A fold for each scalar. `is_carried` tells whether an expression depends on any scalar that a turn finds.
pub fn folds(scalars: &[Carried], is_carried: &dyn Fn(&Expr) -> bool) -> Option<Vec<Fold>> {
    let own = |scalar: &Carried| extreme(scalar, is_carried).or_else(|| flag_or_sum(scalar, is_carried));
    let follower = |scalar: &Carried| {
        let (value, when) = scalar.replacement().filter(|(value, _)| value.scalar().is_some())?;
        scalars.iter().enumerate().find_map(|(place, leader)| {
            let differs = when.binary(BinaryOp::Xor, &leader.replacement()?.1);
            let fold = extreme(leader, is_carried).filter(|_| never(&differs))?;
            Some(Fold { kind: Kind::Follower(place, value.clone()), ..fold })
        })
    };
    if scalars.iter().any(|scalar| scalar.end.depth() > MAX_DEPTH) {
        return None;
    }
    scalars.iter().map(|scalar| own(scalar).or_else(|| follower(scalar))).collect()
}

impl Fold {
    /// The value of the scalar at `place` after the loop, from the scalars before it and the reduction's result.
    pub fn result(&self, place: usize, before: &[Expr], total: &Expr) -> Expr {
        match &self.kind {
            Kind::Sum => before[place].binary(BinaryOp::Add, total),
            Kind::Extreme => beats(self.op, total, &before[place]).select(total, &before[place]),
            Kind::Flag(value) => total.select(value, &before[place]),
            Kind::Follower(leader, value) => beats(self.op, total, &before[*leader]).select(value, &before[place]),
        }
    }
}

impl Carried {
    /// The one other value that a turn may leave, and the test for that.
    fn replacement(&self) -> Option<(Expr, Expr)> {
        let mut others = Vec::new();
        let when = map_choices(&self.end, &mut |choice| {
            others.extend((*choice != self.start).then(|| choice.clone()));
            Some(Expr::bool(*choice != self.start))
        })?;
        Some((others.into_iter().all_equal_value().ok()?, when))
    }
}

fn beats(op: ReduceOp, new: &Expr, old: &Expr) -> Expr {
    if op == ReduceOp::Max { old.binary(BinaryOp::Lt, new) } else { new.binary(BinaryOp::Lt, old) }
}

fn extreme(scalar: &Carried, is_carried: &dyn Fn(&Expr) -> bool) -> Option<Fold> {
    let (value, when) = scalar.replacement().filter(|(value, _)| !is_carried(value) && value.dtype() != DType::Bool)?;
    [ReduceOp::Max, ReduceOp::Min].into_iter().find_map(|op| {
        let test = beats(op, &value, &scalar.start);
        let [otherwise, mask] = [false, true].map(|holds| assuming(&when, &test, holds));
        (never(&otherwise) && !is_carried(&mask)).then(|| Fold { op, value: value.clone(), mask, kind: Kind::Extreme })
    })
}

fn flag_or_sum(scalar: &Carried, is_carried: &dyn Fn(&Expr) -> bool) -> Option<Fold> {
    let (op, value, kind) = match scalar.replacement().filter(|(value, _)| value.scalar().is_some()) {
        Some((value, when)) => (ReduceOp::Max, when, Kind::Flag(value)),
        None if scalar.start.dtype().is_integer() => (ReduceOp::Sum, added(&scalar.end, &scalar.start)?, Kind::Sum),
        None => return None,
    };
    (!is_carried(&value)).then(|| Fold { op, value, mask: Expr::bool(true), kind })
}

/// `end - start`, if `end` only adds to `start`.
fn added(end: &Expr, start: &Expr) -> Option<Expr> {
    map_choices(end, &mut |choice| match &**choice {
        _ if choice == start => Some(Expr::int(0).cast(start.dtype())),
        Node::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => match added(a, start) {
            Some(sum) => Some(sum.binary(*op, b)),
            None => Some(added(b, start).filter(|_| *op == BinaryOp::Add)?.binary(*op, a)),
        },
        _ => None,
    })
}

/// The same selections among other values.
fn map_choices(expr: &Expr, change: &mut dyn FnMut(&Expr) -> Option<Expr>) -> Option<Expr> {
    match &**expr {
        Node::Select([test, a, b]) => {
            let (a, b) = (map_choices(a, change)?, map_choices(b, change)?);
            Some(if (&a, &b) == (&Expr::bool(true), &Expr::bool(false)) { test.clone() } else { test.select(&a, &b) })
        }
        _ => change(expr),
    }
}

fn assuming(expr: &Expr, test: &Expr, holds: bool) -> Expr {
    expr.rewrite(&mut |node| (node == test).then(|| Expr::bool(holds)))
}

/// Whether logic alone shows that the condition fails.
fn never(condition: &Expr) -> bool {
    fn tests(expr: &Expr) -> Vec<Expr> {
        match &**expr {
            _ if expr.scalar().is_some() => Vec::new(),
            Node::Select(_)
            | Node::Unary(UnaryOp::Not, _)
            | Node::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, ..) => {
                expr.children().flat_map(tests).unique().collect()
            }
            _ => vec![expr.clone()],
        }
    }
    let tests = tests(condition);
    let fails = |outcomes: usize| {
        let outcome =
            |node: &Expr| tests.iter().position(|test| test == node).map(|at| Expr::bool(outcomes >> at & 1 == 1));
        condition.rewrite(&mut |node| outcome(node)).scalar().is_some_and(|holds| !holds.is_true())
    };
    tests.len() <= MOST_TESTS && (0..1 << tests.len()).all(fails)
}
