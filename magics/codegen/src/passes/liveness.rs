//! Which buffers and variables hold a value that may still be read, found by walking statements backwards.
//!
//! A write of part of a buffer leaves it as live as it was. A loop may end before any turn, since an interrupt can
//! end it there.

use rustc_hash::FxHashMap;
use syclab_lang::ir::{Label, Loop, Program, Statement};

use super::dependence::constant_turns;
use super::effects::{Place, Places, add_reads};

pub struct Liveness {
    kept: Places,
    /// What is live after each enclosing loop and block, innermost last.
    exits: Vec<(Label, Places)>,
    /// The last answer for each loop. Starting from it keeps deep nests from costing exponential time.
    between_turns: FxHashMap<Label, Places>,
    is_interruptible: bool,
}

impl Liveness {
    pub fn new(program: &Program) -> Self {
        let buffers = program.kept_buffers.iter().map(|&buffer| Place::Buffer(buffer));
        Self::keeping(buffers.chain(program.kept_vars.iter().map(|&var| Place::Var(var))).collect())
    }

    pub fn keeping(kept: Places) -> Self {
        Self { kept, exits: Vec::new(), between_turns: FxHashMap::default(), is_interruptible: true }
    }

    /// What is live before the statements, given `live` after them, if each loop that should have a turn has one.
    pub fn uninterrupted(body: &[Statement], mut live: Places) -> Places {
        Self { is_interruptible: false, ..Self::keeping(Places::new()) }.before_all(body, &mut live);
        live
    }

    /// What is live when the program ends, by failing or otherwise.
    pub fn at_end(&self) -> Places {
        self.kept.clone()
    }

    /// Turns what is live after `statement` into what is live before it.
    pub fn before(&mut self, statement: &Statement, live: &mut Places) {
        self.before_effect(statement, live);
        statement.expressions().into_iter().for_each(|expr| add_reads(expr, live));
    }

    pub fn before_all(&mut self, body: &[Statement], live: &mut Places) {
        body.iter().rev().for_each(|statement| self.before(statement, live));
    }

    /// As `before`, but for the moment when the statement has evaluated its own expressions.
    pub fn before_effect(&mut self, statement: &Statement, live: &mut Places) {
        match statement {
            Statement::Swap(a, b) => {
                let [a, b] = [a, b].map(|buffer| Place::Buffer(buffer.id));
                let (had_a, had_b) = (live.remove(&a), live.remove(&b));
                live.extend(had_a.then_some(b).into_iter().chain(had_b.then_some(a)));
            }
            Statement::If { then, otherwise, .. } => {
                let mut other = live.clone();
                self.before_all(then, live);
                self.before_all(otherwise, &mut other);
                live.append(&mut other);
            }
            Statement::Loop(repeat) => {
                let after = live.clone();
                *live = self.after_turn(repeat, &after);
                let has_turn = repeat.turns.is_none() || constant_turns(repeat).is_some_and(|turns| turns > 0);
                if has_turn && !self.is_interruptible {
                    self.inside(repeat.label, after, |this| this.before_all(&repeat.body, live));
                    live.remove(&Place::Var(repeat.counter));
                }
            }
            Statement::Block(label, body) => self.inside(*label, live.clone(), |this| this.before_all(body, live)),
            Statement::Leave(label) => {
                // Someone who asks about a part of a program may not have entered the loop that this leaves.
                *live = self.exits.iter().rfind(|(exit, _)| exit == label).map_or(&self.kept, |(_, live)| live).clone();
            }
            Statement::Fail(..) => *live = self.at_end(),
            _ => {
                if let Some((place, true)) = Place::written_by(statement) {
                    live.remove(&place);
                }
            }
        }
    }

    /// What is live between two turns of a loop, given what is live after it.
    pub fn after_turn(&mut self, repeat: &Loop, after_loop: &Places) -> Places {
        let mut between = self.between_turns.remove(&repeat.label).unwrap_or_default();
        between.extend(after_loop);
        loop {
            let mut live = between.clone();
            self.inside(repeat.label, after_loop.clone(), |this| this.before_all(&repeat.body, &mut live));
            live.remove(&Place::Var(repeat.counter));
            if live.is_subset(&between) {
                self.between_turns.insert(repeat.label, between.clone());
                return between;
            }
            between.append(&mut live);
        }
    }

    /// Runs `work` for the inside of the loop or block `label`, after which `exit` is live.
    pub fn inside<T>(&mut self, label: Label, exit: Places, work: impl FnOnce(&mut Self) -> T) -> T {
        self.exits.push((label, exit));
        let result = work(self);
        self.exits.pop();
        result
    }

    /// Calls `change` on each body directly inside `statement`, with what is live at that body's end.
    pub fn change_bodies(
        &mut self,
        statement: &mut Statement,
        after: &Places,
        mut change: impl FnMut(&mut Self, &mut Vec<Statement>, Places),
    ) {
        match statement {
            Statement::Loop(repeat) => {
                let after_turn = self.after_turn(repeat, after);
                self.inside(repeat.label, after.clone(), |this| change(this, &mut repeat.body, after_turn));
            }
            Statement::Block(label, body) => {
                self.inside(*label, after.clone(), |this| change(this, body, after.clone()))
            }
            _ => statement.bodies_mut().for_each(|body| change(self, body, after.clone())),
        }
    }
}
