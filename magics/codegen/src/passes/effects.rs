//! What statements and expressions read and write, with buffers and variables treated alike.

use std::collections::BTreeSet;

use syclab_lang::ir::{Access, Assign, BufferId, Expr, Node, Reduce, Statement, Target, Var};

/// Something that holds a value from one statement to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    Buffer(BufferId),
    Var(Var),
}

pub type Places = BTreeSet<Place>;

impl Place {
    /// What this node itself reads, leaving its operands aside.
    pub fn read_by(node: &Node) -> Option<Self> {
        match node {
            Node::Load(access) => Some(Self::Buffer(access.buffer.id)),
            Node::Var(var) => Some(Self::Var(*var)),
            _ => None,
        }
    }

    /// What an `Assign`, `Reduce`, `Set` or `Upload` writes, and whether nothing of its old value is left.
    pub fn written_by(statement: &Statement) -> Option<(Self, bool)> {
        Some(match statement {
            Statement::Assign(Assign { target, extents, .. }) => {
                (Self::Buffer(target.buffer.id), extents.iter().product::<usize>() == target.buffer.elements())
            }
            Statement::Reduce(Reduce { target: Target::Buffer(target), .. }) => (Self::Buffer(target.buffer.id), true),
            Statement::Upload(buffer, _) => (Self::Buffer(buffer.id), true),
            Statement::Reduce(Reduce { target: Target::Var(var), .. }) | Statement::Set(var, _) => {
                (Self::Var(*var), true)
            }
            _ => return None,
        })
    }
}

/// Adds all that `expr` reads.
pub fn add_reads(expr: &Expr, reads: &mut Places) {
    expr.visit(&mut |node| reads.extend(Place::read_by(node)));
}

pub fn reads(expr: &Expr) -> Places {
    let mut places = Places::new();
    add_reads(expr, &mut places);
    places
}

/// All that a statement, or any inside it, may write.
pub fn writes(statement: &Statement) -> Places {
    let mut places = Places::new();
    statement.visit(&mut |inner| match inner {
        Statement::Swap(a, b) => places.extend([a, b].map(|buffer| Place::Buffer(buffer.id))),
        Statement::Loop(repeat) => places.extend([Place::Var(repeat.counter)]),
        _ => places.extend(Place::written_by(inner).map(|(place, _)| place)),
    });
    places
}

/// The variables that the statements, or any inside them, may set.
pub fn vars_set(body: &[Statement]) -> Places {
    body.iter().flat_map(writes).filter(|place| matches!(place, Place::Var(_))).collect()
}

/// The loads in an expression, and in their subscripts.
pub fn loads(expr: &Expr) -> Vec<Access> {
    let mut found = Vec::new();
    expr.visit(&mut |node| {
        if let Node::Load(access) = &**node {
            found.push(access.clone());
        }
    });
    found
}

/// Those in a statement's own expressions.
pub fn own_loads(statement: &Statement) -> Vec<Access> {
    statement.expressions().into_iter().flat_map(loads).collect()
}

/// An assignment's target and the statement's own loads, each with whether it is written.
pub fn own_accesses(statement: &Statement) -> impl Iterator<Item = (Access, bool)> {
    let target = if let Statement::Assign(assign) = statement { Some((assign.target.clone(), true)) } else { None };
    target.into_iter().chain(own_loads(statement).into_iter().map(|access| (access, false)))
}

/// Replaces those of a statement's own loads for which `change` gives another.
pub fn change_loads(statement: &mut Statement, mut change: impl FnMut(&Access) -> Option<Access>) {
    for expr in expressions_mut(statement) {
        *expr =
            expr.rewrite(&mut |node| if let Node::Load(load) = &**node { change(load).map(Expr::load) } else { None });
    }
}

pub fn buffers_among(places: &Places) -> BTreeSet<BufferId> {
    places.iter().filter_map(|place| if let Place::Buffer(id) = place { Some(*id) } else { None }).collect()
}

pub fn vars_among(places: &Places) -> impl Iterator<Item = Var> {
    places.iter().filter_map(|place| if let Place::Var(var) = place { Some(*var) } else { None })
}

pub fn has_load(expr: &Expr) -> bool {
    reads(expr).iter().any(|place| matches!(place, Place::Buffer(_)))
}

/// The expressions of `Statement::expressions`, to be changed.
pub fn expressions_mut(statement: &mut Statement) -> Vec<&mut Expr> {
    match statement {
        Statement::Assign(assign) => assign.target.at.iter_mut().chain([&mut assign.value]).collect(),
        Statement::Reduce(Reduce { value, .. }) | Statement::Set(_, value) | Statement::If { condition: value, .. } => {
            vec![value]
        }
        Statement::Loop(repeat) => repeat.turns.iter_mut().collect(),
        Statement::Emit(_, values) | Statement::Fail(_, values) => values.iter_mut().collect(),
        Statement::Upload(..) | Statement::Swap(..) | Statement::Block(..) | Statement::Leave(_) => Vec::new(),
    }
}

/// The indices over which a statement evaluates its expressions.
pub fn extents(statement: &Statement) -> &[usize] {
    match statement {
        Statement::Assign(Assign { extents, .. }) | Statement::Reduce(Reduce { extents, .. }) => extents,
        _ => &[],
    }
}
