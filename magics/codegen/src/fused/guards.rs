//! A loop's ways out, as guards: tests that abandon the turns in hand, which are then run again one by one.

use syclab_lang::ir::{BinaryOp, DType, Expr, Node, Statement, UnaryOp, Var};

use super::branches::without_branch;
use crate::ids::{ABANDON, Ids};
use crate::passes::has_load;

pub fn guard(test: Expr) -> Statement {
    Statement::If { condition: test, then: vec![Statement::Leave(ABANDON)], otherwise: Vec::new() }
}

pub fn fails(branch: &[Statement]) -> bool {
    matches!(branch.last(), Some(Statement::Fail(..)))
}

pub fn test_of(statement: &Statement) -> Option<&Expr> {
    match statement {
        Statement::If { condition, then, .. } if then[..] == [Statement::Leave(ABANDON)] => Some(condition),
        _ => None,
    }
}

/// The body with a guard for each branch that leaves the loop, and with no branch that only sets scalars.
pub fn guarded(body: &[Statement]) -> Vec<Statement> {
    let mut straight = Vec::new();
    add(body, &mut straight);
    straight
}

fn add(body: &[Statement], straight: &mut Vec<Statement>) {
    let ends = |side: &[Statement]| matches!(side.last(), Some(Statement::Leave(_)));
    for statement in body {
        let Statement::If { condition, then, otherwise } = statement else {
            straight.push(statement.clone());
            continue;
        };
        let taken = Ids::Sides.var(straight.len(), DType::Bool);
        let (first, rest) = match without_branch(&Expr::var(taken), then, otherwise, 0) {
            _ if ends(then) => (guard(condition.clone()), otherwise.clone()),
            _ if ends(otherwise) => (guard(condition.unary(UnaryOp::Not)), then.clone()),
            Some(sets) => (Statement::Set(taken, condition.clone()), sets),
            None => (statement.clone(), Vec::new()),
        };
        straight.push(first);
        add(&rest, straight);
    }
}

/// Takes the guards that come before any work from a guarded body. It gives what is left, and one guard that does
/// their job for the next turn.
pub fn ahead(body: &[Statement], counter: Var) -> (Vec<Statement>, Option<Statement>) {
    let mut values = vec![(counter, Expr::var(counter).with(BinaryOp::Add, 1))];
    let (mut rest, mut tests, mut is_head) = (Vec::new(), Vec::new(), true);
    for statement in body {
        let next = |expr: &Expr| {
            expr.rewrite(&mut |node| Some(values.iter().rfind(|(var, _)| **node == Node::Var(*var))?.1.clone()))
        };
        match (statement, test_of(statement)) {
            (_, Some(test)) if is_head && !has_load(test) => {
                tests.push(next(test));
                continue;
            }
            (Statement::Set(var, value), _) if is_head && !has_load(value) => values.push((*var, next(value))),
            _ => is_head = false,
        }
        rest.push(statement.clone());
    }
    (rest, tests.into_iter().reduce(|a, b| a.binary(BinaryOp::Or, &b)).map(guard))
}
