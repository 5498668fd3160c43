//! The ids of the buffers, variables and labels that passes and schedules add. Each purpose has a range of its own,
//! above all of the evaluator's, so that no two can clash.

use syclab_lang::ir::{Buffer, BufferId, DType, Label, Usm, Var};

const FIRST: u64 = 1 << 62;
const EACH: u64 = 1 << 48;

/// What a guard leaves. No loop or block has this label.
pub const ABANDON: Label = Label(u32::MAX);
/// The label of a block that completes a launch. An interrupt must not come between the two.
pub const COMPLETION: Label = Label(u32::MAX - 1);

/// What a label's loop is, by the label's top bits.
#[derive(Clone, Copy)]
pub enum Labels {
    /// Statements that stand as a loop of one turn.
    Stretches = 1,
    /// The loop over the bands of a sweep, and those inside a band, which an interrupt must not end.
    Bands,
    Unbroken,
}

impl Labels {
    const SHIFT: u32 = 29;

    pub fn label(self, number: usize) -> Label {
        Label(((self as u32) << Self::SHIFT) + number as u32)
    }

    pub fn has(self, label: Label) -> bool {
        label.0 >> Self::SHIFT == self as u32
    }
}

#[derive(Clone, Copy)]
pub enum Ids {
    /// A program's own buffers, once it is renumbered.
    Program,
    /// Arrays that stand for the scalars of a nest of loops.
    Nests,
    /// The counter of statements that stand as a loop of one turn.
    Stretches,
    /// The counters of a sweep's bands, and the scalars that they hold.
    Wavefronts,
    /// What lasts for one statement.
    Statement,
    /// Shifts of an index in a plain routine.
    Shifts,
    /// In a resident loop: the host's tables, the even and odd parts of arrays, an aligned copy, the values that no
    /// turn changes, the pieces of a minimum or a maximum, and the flag for a slice's first turn.
    Tables,
    Parts,
    Aligned,
    Invariants,
    Extremes,
    FirstTurn,
    /// In a fusion: what the host works out before it, the tests of its branches and of those that only set scalars,
    /// its stages, its rings' slices, its tiles' totals, the scalars that it gives for each turn, and their variables.
    Held,
    Tests,
    Sides,
    Stages,
    Slices,
    Totals,
    Series,
    Late,
}

impl Ids {
    pub const fn id(self, number: usize) -> u64 {
        FIRST + self as u64 * EACH + number as u64
    }

    /// The number of an id, if it is in this range.
    pub fn number(self, id: u64) -> Option<usize> {
        id.checked_sub(self.id(0)).filter(|&number| number < EACH).map(|number| number as usize)
    }

    pub const fn var(self, number: usize, dtype: DType) -> Var {
        Var { id: self.id(number), dtype }
    }

    pub fn buffer(self, number: usize, dtype: DType, shape: &[usize]) -> Buffer {
        Buffer { id: BufferId(self.id(number)), dtype, shape: shape.into(), usm: Usm::Device }
    }
}
