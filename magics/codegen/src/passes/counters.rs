//! Puts arithmetic on loop counters where it is used, inner loops included, so that each subscript shows how it
//! moves from turn to turn.

use rustc_hash::FxHashMap;
use syclab_lang::ir::{Access, Expr, Node, Program, Scalar, Statement, Var};

use super::effects::{Place, change_loads, expressions_mut, reads, writes};

/// Subscripts are shallow. Longer calculations keep their variables.
const MAX_DEPTH: u32 = 6;

pub fn spread_counters(mut program: Program) -> Program {
    spread_in(&mut program.body, FxHashMap::default());
    for position in 0..program.body.len() {
        let Statement::Set(var, ref value) = program.body[position] else { continue };
        let Node::Param(value @ Scalar::I64(_)) = **value else { continue };
        let is_unchanged = |statement: &&mut Statement| !writes(statement).contains(&Place::Var(var));
        let readers = program.body[position + 1..].iter_mut().take_while(is_unchanged);
        readers.for_each(|statement| fix_in_subscripts(statement, var, &Expr::constant(value)));
    }
    program
}

/// The schedules follow a subscript from turn to turn only if it is the counter plus a constant.
fn fix_in_subscripts(statement: &mut Statement, var: Var, value: &Expr) {
    let fixed =
        |access: &Access| access.map(|at| at.rewrite(&mut |node| (**node == Node::Var(var)).then(|| value.clone())));
    change_loads(statement, |access| Some(fixed(access)));
    if let Statement::Assign(assign) = statement {
        assign.target = fixed(&assign.target);
    }
    statement.bodies_mut().flatten().for_each(|inner| fix_in_subscripts(inner, var, value));
}

/// `known` has the variables whose values follow from the enclosing loops' counters and from parameters. Those
/// stand for themselves.
fn spread_in(body: &mut [Statement], mut known: FxHashMap<Var, Expr>) {
    for statement in body {
        if !known.is_empty() {
            for expr in expressions_mut(statement) {
                *expr =
                    expr.rewrite(&mut |node| if let Node::Var(var) = &**node { known.get(var).cloned() } else { None });
            }
        }
        for place in writes(statement) {
            if let Place::Var(var) = place
                && known.remove(&var) == Some(Expr::var(var))
            {
                known.retain(|_, value| !reads(value).contains(&place));
            }
        }
        match statement {
            // A parameter stays outside the loops, so that they are the same whatever its value.
            Statement::Set(var, value) if matches!(**value, Node::Param(Scalar::I64(_))) => {
                known.insert(*var, Expr::var(*var));
            }
            Statement::Set(var, value) if value.depth() <= MAX_DEPTH && is_of_counters(value, &known) => {
                known.insert(*var, value.clone());
            }
            Statement::Loop(repeat) => {
                let mut inside = known.clone();
                inside.insert(repeat.counter, Expr::var(repeat.counter));
                spread_in(&mut repeat.body, inside);
            }
            _ => statement.bodies_mut().for_each(|inner| spread_in(inner, known.clone())),
        }
    }
}

fn is_of_counters(value: &Expr, known: &FxHashMap<Var, Expr>) -> bool {
    let mut holds = true;
    value.visit(&mut |node| {
        holds &= match &**node {
            Node::Var(var) => known.get(var) == Some(node),
            Node::Load(_) | Node::Random(_) => false,
            _ => !node.dtype().is_float(),
        };
    });
    holds
}
