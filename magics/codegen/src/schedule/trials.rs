//! Strides that are run on trial: they store less, or do several turns at once, on the guess that the loop goes on.
//!
//! If a guard shows that it does not, the executor puts the arrays back as they were, and runs the turns one by one.

use std::collections::BTreeSet;

use itertools::Itertools;
use syclab_lang::ir::{Buffer, BufferId, Statement};

use super::{Repeat, buffers};
use crate::fused::guards;
use crate::passes::{Liveness, Place, buffers_among, writes};

/// A loop's body as a trial sees it.
pub struct Trial {
    pub body: Vec<Statement>,
    /// The guard for there being another turn.
    pub ahead: Option<Statement>,
    /// What a turn does that has passed it.
    pub follower: Vec<Statement>,
    /// The buffers whose contents such a turn may use, or leave as they are.
    pub needed: BTreeSet<BufferId>,
}

impl Trial {
    pub fn of(repeat: &Repeat) -> Self {
        let body = guards::guarded(&repeat.source.body);
        let (follower, ahead) = guards::ahead(&body, repeat.source.counter);
        let mut live = &repeat.live_between | &repeat.live_after;
        Liveness::keeping(repeat.live_after.clone()).before_all(&follower, &mut live);
        Self { body, ahead, follower, needed: buffers_among(&live) }
    }

    /// Those that are needed and that a turn changes.
    pub fn protected(&self) -> Vec<Buffer> {
        let is_protected = |statement: &Statement, buffer: &Buffer| {
            self.needed.contains(&buffer.id) && writes(statement).contains(&Place::Buffer(buffer.id))
        };
        let each = self.body.iter().flat_map(|it| buffers(it).into_iter().filter(|buffer| is_protected(it, buffer)));
        each.unique_by(|buffer| buffer.id).collect()
    }
}
