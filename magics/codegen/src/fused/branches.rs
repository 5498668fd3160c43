//! Branches on scalars, which would otherwise split a loop's body and so stop it being blocked in time.
//!
//! A small branch, such as a source that is on for the first turns, becomes statements that always run. A large one
//! that is seldom taken, such as a `print` every hundred turns, is left out, and the plan then skips those turns.

use syclab_lang::ir::{Access, Assign, BinaryOp, DType, Expr, Node, Statement, UnaryOp};

use super::bounds::clamped;
use crate::passes::{loads, reads};

/// Statements that do what the two sides do, if those only set scalars and write at most `most_points` each.
pub fn without_branch(
    taken: &Expr,
    then: &[Statement],
    otherwise: &[Statement],
    most_points: usize,
) -> Option<Vec<Statement>> {
    let skipped = taken.unary(UnaryOp::Not);
    let sides =
        then.iter().map(|statement| (taken, statement)).chain(otherwise.iter().map(|statement| (&skipped, statement)));
    sides.map(|(test, statement)| only_if(test, statement, most_points)).collect()
}

fn only_if(test: &Expr, statement: &Statement, most_points: usize) -> Option<Statement> {
    let is_fixed = |target: &Access| target.at.iter().all(|at| at.affine().is_some());
    match statement {
        Statement::Set(var, value) if loads(value).is_empty() => {
            Some(Statement::Set(*var, test.select(value, &Expr::var(*var))))
        }
        Statement::Assign(assign)
            if is_fixed(&assign.target) && assign.extents.iter().product::<usize>() <= most_points =>
        {
            // The branch may be all that keeps `wavelet[t]` in bounds.
            let value = clamped(&assign.value, |subscript| !reads(subscript).is_empty(), |clamp| clamp);
            Some(Statement::Assign(Assign {
                value: test.select(&value, &Expr::load(assign.target.clone())),
                ..assign.clone()
            }))
        }
        Statement::If { condition, then, otherwise }
            if otherwise.is_empty() && matches!(then[..], [Statement::Fail(..)]) =>
        {
            Some(Statement::If {
                condition: test.binary(BinaryOp::And, condition),
                then: then.clone(),
                otherwise: Vec::new(),
            })
        }
        _ => None,
    }
}

/// Whether a test is like `t == 50` or `t % 100 == 0`.
pub fn seldom_holds(test: &Expr) -> bool {
    let is_short_cycle =
        |side: &Expr| matches!(&**side, Node::Binary(BinaryOp::Mod, _, by) if by.as_int().is_some_and(|by| by < 10));
    match &**test {
        Node::Binary(BinaryOp::Eq, a, b) => a.dtype() == DType::I64 && !is_short_cycle(a) && !is_short_cycle(b),
        Node::Binary(BinaryOp::And, a, b) => test.depth() < 12 && (seldom_holds(a) || seldom_holds(b)),
        Node::Binary(BinaryOp::Or, a, b) => test.depth() < 12 && seldom_holds(a) && seldom_holds(b),
        _ => false,
    }
}
