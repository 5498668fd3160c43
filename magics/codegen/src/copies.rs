//! Turns a copy that is taken before an update into a swap.
//!
//! ```text
//!  old = u.copy()                 u and old swap their memory
//!  u[1:-1] = f(old)    becomes    u[0], u[-1] = old[0], old[-1]
//!                                 u[1:-1] = f(old)
//! ```
//!
//! `u` is not whole again until the update, so nothing may stop the statements in between.

use syclab_lang::ir::{Access, Assign, Buffer, Expr, Node, Statement};

use crate::boxes;
use crate::passes::{Place, change_loads, writes};

/// What is copied back after the swap.
#[derive(Clone, Copy)]
pub enum Kept {
    Borders,
    /// That is simpler to fuse, and then costs no more.
    All,
}

/// `used` gives the extents of a buffer that hold anything.
pub fn swap_instead(body: &[Statement], used: &dyn Fn(&Buffer) -> Vec<usize>, kept: Kept) -> Vec<Statement> {
    let mut body = body.to_vec();
    for at in (0..body.len()).rev() {
        body[at].bodies_mut().for_each(|inner| *inner = swap_instead(inner, used, kept));
        if let Some((length, statements)) = swapped(&body[at..], used, kept) {
            body.splice(at..at + length, statements);
        }
    }
    body
}

/// What to run in place of so many statements, of which the first is the copy.
fn swapped(body: &[Statement], used: &dyn Fn(&Buffer) -> Vec<usize>, kept: Kept) -> Option<(usize, Vec<Statement>)> {
    let [Statement::Assign(copy @ Assign { target, value, groups: None, .. }), rest @ ..] = body else { return None };
    let Node::Load(source) = &**value else { return None };
    let (old, new, used) = (&target.buffer, &source.buffer, used(&target.buffer));
    let is_whole = [source, target].iter().all(|&access| *access == Access::whole(&access.buffer));
    if !is_whole || copy.extents != used || old.id == new.id || *old != (Buffer { id: old.id, ..new.clone() }) {
        return None;
    }
    let passes = |statement: &&Statement| {
        matches!(statement, Statement::Assign(_) | Statement::Reduce(_) | Statement::Set(..) | Statement::Swap(..))
            && [old, new].iter().all(|buffer| !writes(statement).contains(&Place::Buffer(buffer.id)))
    };
    let between = rest.iter().take_while(passes).count();
    let Statement::Assign(update) = rest.get(between)? else { return None };
    let inner = boxes::most_of(update, &used).filter(|_| update.target.buffer == *new)?;
    let copies = match kept {
        Kept::Borders => boxes::copy_borders(old, new, &inner, &used, update.line),
        Kept::All => vec![Assign { target: source.clone(), value: Expr::load(target.clone()), ..copy.clone() }],
    };
    let statements = (rest[..between].iter().map(|statement| reading(statement, old, new)))
        .chain([Statement::Swap(new.clone(), old.clone())])
        .chain(copies.into_iter().map(Statement::Assign))
        .chain([reading(&rest[between], new, old)]);
    Some((between + 2, statements.collect()))
}

/// The statement with its loads from one buffer made from another.
fn reading(statement: &Statement, from: &Buffer, instead: &Buffer) -> Statement {
    let mut statement = statement.clone();
    change_loads(&mut statement, |load| {
        (load.buffer.id == from.id).then(|| Access { buffer: instead.clone(), at: load.at.clone() })
    });
    statement
}
