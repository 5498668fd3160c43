//! Splits a loop that asks whether its counter is even, as a red-black sweep does, into its even and its odd turns.
//!
//! Each half then has constant bounds and no such test, and so is an ordinary strided nest.

use syclab_lang::ir::{BinaryOp, Expr, Loop, Node, Statement, Var};

use crate::passes::dependence::{constant_turns, is_independent};
use crate::passes::effects::{Place, expressions_mut, reads, vars_set};
use crate::passes::liveness::Liveness;

/// Subscripts are shallow.
const MAX_DEPTH: u32 = 12;

/// Whether the loop's tests or bounds take the parity of its counter.
pub fn has_colours(repeat: &Loop) -> bool {
    let is_colour = |node: &Expr| halved(node).is_some_and(|of| reads(of).contains(&Place::Var(repeat.counter)));
    let asks = |statement: &Statement| statement.expressions().iter().any(|expr| expr.any(is_colour));
    repeat.body.iter().any(|statement| statement.any(&asks))
}

/// Loops that do the same, if no turn depends on one of the other colour that comes later.
pub fn by_colour(repeat: &Loop) -> Option<Vec<Statement>> {
    let turns = constant_turns(repeat).filter(|&turns| turns > 1)?;
    let (counter, odd) = (Expr::var(repeat.counter), turns % 2);
    let half = |first: i64| {
        let turn = counter.with(BinaryOp::Mul, 2).with(BinaryOp::Add, first);
        let split = |statement: Statement| match &statement {
            Statement::Loop(inner) if has_colours(inner) => by_colour(inner),
            _ => Some(vec![statement]),
        };
        let body =
            substituted(&repeat.body, repeat.counter, &turn).into_iter().map(split).collect::<Option<Vec<_>>>()?;
        Some(Loop { turns: Some(Expr::int((turns - first + 1) / 2)), body: body.concat(), ..repeat.clone() })
    };
    // The half with the last turn goes last. It must read no scalar of the other's, and always set those that both set.
    let (early, late) = (half(odd)?, half(1 - odd)?);
    let (set_early, set_late) = (vars_set(&early.body), vars_set(&late.body));
    let unsure = &Liveness::uninterrupted(&late.body, &set_early & &set_late) & &set_early;
    // Each turn of this has two turns that follow each other.
    let before = substituted(&early.body, repeat.counter, &counter.with(BinaryOp::Sub, odd));
    let pairs = Loop { body: [before, late.body.clone()].concat(), ..late.clone() };
    (unsure.is_empty() && is_independent(&pairs)).then(|| vec![Statement::Loop(early), Statement::Loop(late)])
}

/// The integer whose parity this node is.
fn halved(node: &Expr) -> Option<&Expr> {
    match &**node {
        Node::Binary(BinaryOp::Mod, of, by) if by.as_int() == Some(2) => Some(of),
        Node::Binary(BinaryOp::And, of, by) if by.as_int() == Some(1) => Some(of),
        _ => None,
    }
}

fn parity(expr: &Expr) -> Option<i64> {
    match &**expr {
        _ if expr.depth() > MAX_DEPTH => None,
        Node::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) => Some(parity(a)? ^ parity(b)?),
        Node::Binary(BinaryOp::Mul, a, b) => match (parity(a), parity(b)) {
            (Some(0), _) | (_, Some(0)) => Some(0),
            (a, b) => a.and(b),
        },
        _ => Some(expr.as_int()? & 1),
    }
}

/// The statements with `value` for the variable, and without the parities and branches that this settles.
fn substituted(body: &[Statement], var: Var, value: &Expr) -> Vec<Statement> {
    let mut done = Vec::new();
    for mut statement in body.iter().cloned() {
        for expr in expressions_mut(&mut statement) {
            *expr = expr.rewrite(&mut |node| match **node == Node::Var(var) {
                true => Some(value.clone()),
                false => halved(node).and_then(parity).map(Expr::int),
            });
        }
        statement.bodies_mut().for_each(|inner| *inner = substituted(inner, var, value));
        match statement {
            Statement::If { ref condition, then, otherwise } if let Some(holds) = condition.scalar() => {
                done.extend(if holds.is_true() { then } else { otherwise });
            }
            _ => done.push(statement),
        }
    }
    done
}
